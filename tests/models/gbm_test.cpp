#include <fmt/format.h>

#include "schedule/unit.hpp"
#include "support.hpp"

namespace telescope {
namespace {

// Euler's error has a part from the payoff, with β = 1, and one from the barrier, with β = 1/2. The default
// barrier is far enough from where the call pays for the two to be of one size on these levels.
TEST(Gbm, EveryPayoffAndSchemeHasItsBetaAndTelescopes) {
  struct Expected {
    const char* payoff;
    double milstein, euler;
  };
  for (const auto [payoff, milstein, euler] :
       std::vector<Expected>{{"european", 2, 1},
                             {"asian", 2, 1},
                             {"lookback", 2, 1},
                             {"digital", 1.5, 0.5},
                             {"barrier", 1.5, 0.75},
                             {"barrier --kind put --direction up --knock in --barrier 118", 1.5, 0.5}}) {
    for (const auto& [scheme, beta] : {std::pair{"milstein", milstein}, {"euler", euler}}) {
      const auto model = make(gbm_model(), fmt::format("--payoff {} --scheme {}", payoff, scheme));
      const auto with_greeks =
          make(gbm_model(), fmt::format("--payoff {} --scheme {} --greeks", payoff, scheme));
      EXPECT_FALSE(
          warns(run(*with_greeks, {.finest = 4}, {.command = Command::diagnose}), "inconsistent-levels"))
          << payoff << ' ' << scheme;
      const Report report = run(*model, {.finest = 8, .samples = 200'000}, {.command = Command::diagnose});
      EXPECT_NEAR(report.rates.beta, beta, 0.25) << payoff << ' ' << scheme;
      EXPECT_FALSE(warns(report, "inconsistent-levels")) << payoff << ' ' << scheme;
    }
  }
}

TEST(Gbm, WatchingThePathAddsLittleVarianceToAStepsOwn) {
  const auto variance = [](const std::string& payoff) {
    const auto model = make(gbm_model(), "--payoff " + payoff);
    return run(*model, {.finest = 4, .samples = 100'000}, {.command = Command::diagnose})
        .levels[4]
        .variance[0];
  };
  const double european = variance("european");
  EXPECT_LT(variance("barrier"), 2 * european);
  EXPECT_LT(variance("lookback"), 2 * european);
  EXPECT_LT(variance("digital --cash 100"), 5 * european);
}

// A call spread on the same level counts the Milstein paths that end above the strike.
TEST(Gbm, TheDigitalsLastStepIsAMilsteinStep) {
  for (const int level : {0, 2}) {
    const auto means = [&](const std::string& options) {
      const Settings settings{.coarsest = level, .finest = level, .samples = 4'000'000};
      return run(*make(gbm_model(), "--sigma 0.3 " + options), settings, {.command = Command::diagnose})
          .levels[0]
          .mean;
    };
    const std::vector calls = means("--strike 79.9,80.1,129.9,130.1"),
                      digitals = means("--payoff digital --strike 80,130");
    EXPECT_NEAR(digitals[0], (calls[0] - calls[1]) / 0.2, 0.001) << level;
    EXPECT_NEAR(digitals[1], (calls[2] - calls[3]) / 0.2, 0.001) << level;
  }
}

TEST(Gbm, PathwiseGreeksAreTheSlopesOfEachSample) {
  for (const char* payoff : {"european", "asian --kind put", "lookback", "lookback --kind put",
                             "barrier --barrier 95", "barrier --direction up --knock in --barrier 110"}) {
    for (std::uint64_t index = 0; index < 20; ++index) {
      const auto sample = [&](double s0, double sigma) {
        const auto model =
            make(gbm_model(), fmt::format("--payoff {} --greeks --s0 {} --sigma {}", payoff, s0, sigma));
        return replay(*model, 1, {Purpose::production, Term::correction(3)}, index);
      };
      const auto at = sample(100, 0.2);
      EXPECT_NEAR(at[1].fine, (sample(100 + 1e-6, 0.2)[0].fine - sample(100 - 1e-6, 0.2)[0].fine) / 2e-6,
                  1e-6)
          << payoff;
      EXPECT_NEAR(at[2].coarse,
                  (sample(100, 0.2 + 1e-8)[0].coarse - sample(100, 0.2 - 1e-8)[0].coarse) / 2e-8, 1e-4)
          << payoff;
    }
  }
}

TEST(Gbm, StrikesShareTheirPaths) {
  const Series series{Purpose::production, Term::correction(2)};
  const auto listed = replay(*make(gbm_model(), "--payoff asian --strike 20,30 --strike 40"), 1, series, 9);
  EXPECT_EQ(listed.at(2).output, "price_40");
  EXPECT_EQ(listed[1].fine, replay(*make(gbm_model(), "--payoff asian --strike 30"), 1, series, 9)[0].fine);
}

TEST(Gbm, EdgeInputsGiveTheirKnownValues) {
  const double discount = std::exp(-0.05), call = 10.4505835722;
  for (const auto& [options, truth] : std::vector<std::pair<std::string, double>>{
           {"--maturity 0 --strike 90", 10},
           {"--maturity 0 --payoff digital", 0},
           {"--maturity 0 --payoff asian --kind put --strike 105", 5},
           {"--maturity 0 --payoff lookback", 0},
           {"--sigma 0", 100 - 100 * discount},
           {"--sigma 1e-9", 100 - 100 * discount},
           {"--sigma 0 --payoff digital", discount},
           {"--sigma 0 --payoff asian", discount * (2000 * std::expm1(0.05) - 100)},
           {"--sigma 0 --payoff lookback", 100 - 100 * discount},
           {"--sigma 0 --payoff lookback --kind put", 0},
           {"--sigma 0 --payoff barrier --direction up --barrier 103", 0},
           {"--sigma 0 --payoff barrier --direction up --barrier 103 --knock in", 100 - 100 * discount},
           {"--sigma 0 --payoff barrier --knock in", 0},
           {"--payoff barrier --barrier 100", 0},
           {"--payoff barrier --barrier 110", 0},
           {"--payoff barrier --barrier 100 --knock in", call},
           {"--payoff barrier --direction up --barrier 90 --knock in", call},
           {"--payoff barrier --direction up --barrier 120 --strike 120", 0},
           {"--payoff barrier --kind put --strike 80", 0},
           {"--strike 0 --dividend 0.03", 100 * std::exp(-0.03)},
           {"--strike 0 --kind put", 0},
           {"--strike 0 --payoff digital --cash 7", 7 * discount},
           {"--strike 0 --payoff asian", discount * 2000 * std::expm1(0.05)},
           {"--strike 0,100 --kind put", 0},
           {"--rate 0 --sigma 1.5 --maturity 10", 100 * (2 * normal_cdf(0.75 * std::sqrt(10)) - 1)},
           {"--rate 0 --sigma 3 --maturity 5 --kind put", 100 * (2 * normal_cdf(1.5 * std::sqrt(5)) - 1)},
       }) {
    const double eps = truth > 95 && truth < 100 && options.starts_with("--rate") ? 0.3 : 0.01;
    const Report report = run(*make(gbm_model(), options), {.eps = eps});
    EXPECT_TRUE(report.ok()) << options;
    EXPECT_NEAR(report.outputs[0].estimate, truth, 4 * report.outputs[0].rmse + 1e-12) << options;
  }
}

// With 1 + μh for the growth, coarse paths would end many deviations short of the strike.
TEST(Gbm, LowVolatilityAgainstAHighRate) {
  const double d2 = (std::log(100.0 / 127) + 0.24) / 0.001 - 0.0005,
               digital = std::exp(-0.24) * normal_cdf(d2);
  const double call = 100 * normal_cdf(d2 + 0.001) - 127 * digital;
  const auto price = [](const std::string& options) {
    const Report report = run(*make(gbm_model(), "--sigma 0.001 --rate 0.24 " + options), {.eps = 0.002});
    return report.ok() ? report.outputs[0].estimate : NAN;
  };
  EXPECT_NEAR(price("--strike 127"), call, 0.008);
  EXPECT_NEAR(price("--strike 127 --payoff digital"), digital, 0.008);
  // The mean is all but normal, with the variance σ² ∫ (∫_t^T E S)² dt.
  const double mean = 100 * std::expm1(0.24) / 0.24, growth = std::exp(0.24);
  const double deviation =
      0.1 / 0.24 *
      std::sqrt(growth * growth - 2 * growth * std::expm1(0.24) / 0.24 + std::expm1(0.48) / 0.48);
  EXPECT_NEAR(price(fmt::format("--payoff asian --strike {}", mean)), deviation * normal_pdf(0.0) / growth,
              0.008);
}

TEST(Gbm, RefusalsNameTheOption) {
  for (const auto& [options, message] : std::vector<std::pair<std::string, std::string>>{
           {"--sigma 20", "--sigma 20 with --maturity 1"},
           {"--sigma 200 --kind put", "over 4096 steps"},
           {"--rate 30", "--rate 30"},
           {"--greeks --sigma 0", "--greeks needs"},
           {"--barrier 90", "--barrier 90: needs --payoff barrier"},
           {"--cash 5", "--cash 5: needs --payoff digital"},
           {"--payoff lookback --strike 90", "--strike 90"},
           {"--strike 90,90", "given twice"},
       }) {
    EXPECT_TRUE(contains(message_of([&, &options = options] { make(gbm_model(), options); }), message));
  }
}

}  // namespace
}  // namespace telescope
