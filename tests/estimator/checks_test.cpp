#include <numeric>

#include "support.hpp"
#include "telescope/path.hpp"

namespace telescope {
namespace {

Report diagnose(const Model& model, const Settings& settings = {}) {
  return run(model, settings, {.command = Command::diagnose});
}

TEST(Checks, CalibrationHasItsRates) {
  const Report report = diagnose(*make(calibration_model()));
  EXPECT_NEAR(report.rates.alpha, 1, 0.01);
  EXPECT_NEAR(report.rates.beta, 2, 0.01);
  EXPECT_DOUBLE_EQ(report.rates.gamma, 1);
  EXPECT_EQ(report.rates.complexity, "eps^-2");
  EXPECT_TRUE(report.warnings.empty());
}

TEST(Checks, LevelsThatBlowUpAreNamed) {
  const auto stiff = scalar_model([](int /*level*/, Sample<double>& sample) {
    double fine = 1, coarse = 1;
    const auto euler = [](double& x) {
      return [&](const auto& step) { x += step.dw[0] - 400 * x * step.h; };
    };
    walk(sample, Grid(1, sample.term()), euler(fine), euler(coarse));
    sample.set(fine, coarse);
  });
  EXPECT_TRUE(warns(diagnose(stiff, {.finest = 4}), "unstable-levels"));
  EXPECT_TRUE(contains(message_of([&] { run(stiff, {.eps = 0.001}); }), "raise Settings::coarsest"));
  EXPECT_TRUE(run(stiff, {.eps = 0.003, .coarsest = 9}).warnings.empty());
}

TEST(Checks, RatesPredictTheComplexity) {
  const auto predicted = [](double alpha, double beta) {
    const auto mean = [=](int level) { return 100 * std::exp2(-alpha * level); };
    return diagnose(scalar_model([=](int level, Sample<double>& sample) {
             const double z = sample.normal();
             sample.set(z + mean(level) + std::exp2(-beta * level / 2) * sample.normal(),
                        z + mean(level - 1));
           }))
        .rates.complexity;
  };
  EXPECT_EQ(predicted(1, 1), "eps^-2 log(eps)^2");
  EXPECT_TRUE(contains(predicted(1, 0.45), "eps^-2.5"));
  EXPECT_EQ(predicted(0.25, 2), "eps^-2 + eps^-4.00");
}

TEST(Checks, UncoupledLevelsAreWeak) {
  const auto model = make(calibration_model(), "--uncoupled");
  const Report table = diagnose(*model, {.finest = 7});
  EXPECT_NEAR(table.levels.back().variance[0], 8.0 / 3, 0.04);
  EXPECT_TRUE(warns(table, "weak-coupling"));
  const Report report = run(*model, {.eps = 0.05});
  EXPECT_TRUE(report.ok() && warns(report, "weak-coupling"));
  EXPECT_NEAR(report.outputs[0].estimate, 0, 0.2);
}

TEST(Checks, TinyCorrectionsThatStartFlatAreNotWeak) {
  const auto model = scalar_model([](int level, Sample<double>& sample) {
    const double z = sample.normal(), step = 1e-3 * (sample.normal() + std::exp2(3 - level));
    sample.set(z + step, z + 1e-3 * std::exp2(4 - level));
  });
  const auto warns_up_to = [&](int finest) {
    return warns(run(model, {.eps = 0.01, .finest = finest, .min_samples = 4096}), "weak-coupling");
  };
  EXPECT_FALSE(warns_up_to(3));
  EXPECT_TRUE(warns_up_to(6));
}

TEST(Checks, ARunThatOvershootsItsTargetStillFoundsItsError) {
  const auto model =
      make(gbm_model(), "--payoff digital --rate 0.07 --sigma 0.138 --maturity 0.077 --strike 96.3");
  for (std::uint64_t seed = 0; seed < 30; ++seed)
    EXPECT_FALSE(warns(run(*model, {.eps = 4e-5, .seed = seed, .sampler = Points::sobol}), "high-kurtosis"))
        << seed;
}

TEST(Checks, LevelsThatDoNotTelescopeAreFatal) {
  const auto model = scalar_model([](int level, Sample<double>& sample) {
    const auto [fine, coarse] = ladder(level, sample);
    sample.set(fine, coarse + 0.2);
  });
  for (const Report& report :
       {diagnose(model), run(model, {.eps = 0.01}), run(model, {.eps = 0.01, .plan = PlanKind::frozen})}) {
    EXPECT_EQ(report.status, "unmet");
    EXPECT_TRUE(warns(report, "inconsistent-levels"));
  }
}

// The coarse value has the right mean, but gets it from a tail that the first samples mostly miss.
TEST(Checks, AnUnseenTailIsNotCalledInconsistent) {
  const auto model = scalar_model([](int level, Sample<double>& sample) {
    const double z = 0.1 * sample.normal(), spike = sample.uniform() < 0.004 ? 25 : 0;
    sample.set(z + (level == 0 ? 0.1 : spike), z + spike);
  });
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    EXPECT_FALSE(warns(run(model, {.eps = 0.02, .seed = seed}), "inconsistent-levels")) << seed;
}

TEST(Checks, AModelThatIgnoresItsLevelIsPointedOut) {
  const Report report = run(scalar_model([](int /*level*/, Sample<double>& sample) {
                              const double z = sample.normal();
                              sample.set(z, z);
                            }),
                            {.eps = 0.01});
  EXPECT_TRUE(warns(report, "identical-levels"));
}

TEST(Checks, HighKurtosisAndFewSamplesAreReported) {
  const auto digital = make(gbm_model(), "--payoff digital --scheme euler");
  EXPECT_TRUE(warns(diagnose(*digital, {.finest = 7, .samples = 20'000}), "high-kurtosis"));
  const auto wild = scalar_model([](int level, Sample<double>& sample) {
    const auto [fine, coarse] = ladder(level, sample);
    const double spike = std::exp(4 * sample.normal() - 8);
    sample.set(fine + spike, coarse + spike);
  });
  EXPECT_TRUE(warns(run(wild, {.eps = 10, .pilot_limit = 256}), "high-kurtosis"));
  EXPECT_TRUE(warns(run(*make(calibration_model(), "--known"), {.eps = 0.5}), "few-samples"));
}

TEST(Checks, GrowingCorrectionsLeaveTheBiasUnknown) {
  const auto model = scalar_model([](int level, Sample<double>& sample) {
    const double z = sample.normal();
    sample.set(z + 1e-5 * std::exp2(level), z + 1e-5 * std::exp2(level - 1));
  });
  const Report report = run(model, {.eps = 0.05, .max_level = 5});
  EXPECT_EQ(report.levels.back().level, 5);
  EXPECT_TRUE(!report.ok() && warns(report, "bias-unknown"));
}

TEST(Checks, CorrectionsThatGrowPastAChangeOfSignAreFollowed) {
  constexpr std::array corrections{24.0, 3.0, -4.0, -9.0, -8.0, -4.0};  // and then they halve
  const auto bias = [&](int level) {
    return level < 6 ? 4 - std::reduce(corrections.begin() + level, corrections.end()) : std::exp2(8 - level);
  };
  const auto model = scalar_model([&](int level, Sample<double>& sample) {
    const double z = sample.normal();
    sample.set(z + bias(level), z + bias(std::max(level - 1, 0)));
  });
  EXPECT_NEAR(run(model, {.eps = 10}).outputs[0].estimate, 0, 10);
}

// The second correction is the larger by about as much as a pilot can tell.
TEST(Checks, AFrozenPlanDoesNotEndOnCorrectionsThatMayGrow) {
  const auto model = make(
      gbm_model(), "--payoff digital --rate 0.0029 --sigma 0.053 --maturity 0.44 --kind put --strike 99.08");
  for (std::uint64_t seed = 0; seed < 40; ++seed)
    EXPECT_TRUE(run(*model, {.eps = 0.004, .seed = seed, .plan = PlanKind::frozen}).ok()) << seed;
}

}  // namespace
}  // namespace telescope
