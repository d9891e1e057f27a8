#include "telescope/sde.hpp"

#include "schedule/unit.hpp"
#include "support.hpp"
#include "telescope/nested.hpp"  // one program may use both

namespace telescope {
namespace {

struct KnockOut : Sde {
  auto drift(const auto& s, double /*t*/) const { return 0.05 * s; }
  auto diffusion(const auto& s, double /*t*/) const { return 0.2 * s; }
  auto payoff(const auto& s) const { return exp(-0.05) * max(s - 100.0, 0.0); }

  double start = 100, down_and_out = 85;
};

// An Euler step has no slope to shape its bridge by, so there only the prices agree.
TEST(Sde, AUsersBarrierOptionIsTheBuiltInOne) {
  const auto built_in = make(gbm_model(), "--payoff barrier");
  for (std::uint64_t index = 0; index < 100; ++index) {
    const Series series{Purpose::production, Term::correction(3)};
    const SampleValue a = replay(SdeModel<KnockOut>(), 1, series, index)[0],
                      b = replay(*built_in, 1, series, index)[0];
    ASSERT_NEAR(a.fine, b.fine, 1e-10);
    ASSERT_NEAR(a.coarse, b.coarse, 1e-10);
  }
  const Report euler = run(SdeModel(KnockOut{{.scheme = Scheme::euler}}), {.eps = 0.005});
  EXPECT_NEAR(euler.outputs[0].estimate, 9.9492703086, 0.02);
}

// A martingale that comes to rest at 0 reaches 1 with the chance `start`. By maturity all but 1e-4 have
// ended.
struct Fading : Sde {
  double drift(const auto& /*x*/, double /*t*/) const { return 0; }
  auto diffusion(const auto& x, double /*t*/) const { return sqrt(max(x, 0.0)); }
  double payoff(const auto& /*x*/) const { return 1; }

  double start = 0.3, up_and_out = 1;
};

TEST(Sde, ABarrierIsRightWhereTheVolatilityVanishes) {
  const Report report = run(SdeModel(Fading{{.maturity = 5, .first_level = 5}}), {.eps = 0.002});
  EXPECT_TRUE(report.ok());
  EXPECT_NEAR(report.outputs[0].estimate, 0.7, 0.007);
}

// x = sinh(W + asinh 10), so it reaches 0 when W falls by asinh 10. One or two Milstein steps never fall so
// far.
struct Volatile : Sde {
  auto drift(const auto& x, double /*t*/) const { return 0.5 * x; }
  auto diffusion(const auto& x, double /*t*/) const { return sqrt(1.0 + x * x); }
  double payoff(const auto& /*x*/) const { return 1; }

  double start = 10, down_and_out = 0;
};

TEST(Sde, ABarrierOutOfReachOfCoarseStepsIsStillSeen) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const Report report = run(SdeModel<Volatile>(), {.eps = 0.0004, .seed = seed});
    EXPECT_NEAR(report.outputs[0].estimate, 2 * normal_cdf(std::asinh(10.0)) - 1, 0.0016) << seed;
  }
}

struct Reverting : Sde {
  auto drift(const auto& x, double /*t*/) const { return -kappa * x; }
  auto diffusion(const auto& /*x*/, double /*t*/) const { return 0.5; }
  auto payoff(const auto& x) const { return x * x; }

  double start = 1, kappa = 0;
};

TEST(Sde, FastReversionStartsOnAStableLevel) {
  for (const double kappa : {0.7, 14.0, 300.0}) {
    const double decay = std::exp(-4 * kappa), exact = decay + 0.125 * (1 - decay) / kappa;
    const Report report = run(SdeModel<Reverting>({{.maturity = 2}, 1, kappa}), {.rel_eps = 0.02});
    EXPECT_TRUE(report.ok()) << kappa;
    EXPECT_NEAR(report.outputs[0].estimate / exact, 1, 0.07) << kappa;
  }
}

struct Rough : Sde {
  auto drift(const auto& x, double t) const {
    return curve.at(static_cast<std::size_t>(2 * t)) - sqrt(abs(x));
  }
  auto diffusion(const auto& /*x*/, double /*t*/) const { return 0.5; }
  auto payoff(const auto& x) const { return x; }

  double start = 0;
  std::array<double, 2> curve{1, 2};
};

TEST(Sde, ADriftThatIsSteepAtOnePointOrEndsAtMaturityIsNotStiff) {
  EXPECT_EQ(SdeModel<Rough>().traits().first_level, 0);
}

// Clark and Cameron: dx = dW₁, dy = x dW₂, whose Lévy area no scheme on increments alone can follow.
// E y(1)² = 1/2 for any correlation.
struct ClarkCameron : Sde {
  template <class T>
  std::array<T, 2> drift(const std::array<T, 2>& /*x*/, double /*t*/) const {
    return {0, 0};
  }
  template <class T>
  std::array<std::array<T, 2>, 2> diffusion(const std::array<T, 2>& x, double /*t*/) const {
    return {{{1, 0}, {0, x[0]}}};
  }
  auto payoff(const auto& x) const { return std::array{x[1] * x[1], x[1] * x[0] * x[0]}; }

  std::array<double, 2> start{};
};

TEST(Sde, TheAntitheticSchemeGivesBetaTwoWithoutLevyAreas) {
  for (const auto& [scheme, beta] : {std::pair{Scheme::milstein, 1}, {Scheme::antithetic_milstein, 2}}) {
    const SdeModel<ClarkCameron> model(
        {{.scheme = scheme, .correlation = {{1, 0.6}, {0.6, 1}}, .outputs = {{"square"}, {"mixed"}}}});
    const Report table = run(model, {.finest = 6}, {.command = Command::diagnose});
    EXPECT_NEAR(table.rates.beta, beta, 0.15);
    EXPECT_FALSE(warns(table, "inconsistent-levels"));
    // E[y x²] = 2ρ ∫ E x² dt = ρ.
    const Report report = run(model, {.eps = 0.003, .named_eps = {{"mixed", 0.005}}});
    EXPECT_NEAR(report.outputs[0].estimate, 0.5, 0.012);
    EXPECT_NEAR(report.outputs[1].estimate, 0.6, 0.02);
  }
}

// dx = t dt + (1 + t) dW, so E x(2)² = 2² + 26/3.
struct TimeDependent : Sde {
  double drift(const auto& /*x*/, double t) const { return t; }
  double diffusion(const auto& /*x*/, double t) const { return 1 + t; }
  auto payoff(const auto& x) const { return x * x; }

  double start = 0;
};

TEST(Sde, CoefficientsMayDependOnTimeAlone) {
  EXPECT_NEAR(run(SdeModel<TimeDependent>({{.maturity = 2}}), {.eps = 0.02}).outputs[0].estimate,
              4 + 26.0 / 3, 0.08);
}

// Black and Scholes's price for the same total variance is 11.465.
constexpr double storm_begins = 50.0 / 365, storm_ends = 57.0 / 365, storm_price = 11.465;

struct Storm : Sde {
  auto drift(const auto& s, double /*t*/) const { return 0.05 * s; }
  auto diffusion(const auto& s, double t) const {
    return (t > storm_begins && t <= storm_ends ? 0.8 : 0.2) * s;
  }
  auto payoff(const auto& s) const { return exp(-0.05) * max(s - 100.0, 0.0); }

  double start = 100;
};

TEST(Sde, AWeekOfHighVolatilityIsSeenWhetherItIsNamedOrNot) {
  const Report named = run(SdeModel(Storm{{.change_times = {storm_ends, storm_begins}}}), {.eps = 0.03});
  const Report unnamed = run(SdeModel<Storm>(), {.eps = 0.03});
  for (const Report& report : {named, unnamed}) {
    EXPECT_TRUE(report.ok());
    EXPECT_NEAR(report.outputs[0].estimate, storm_price, 4 * report.outputs[0].rmse);
  }
  EXPECT_LT(named.cost, unnamed.cost / 2);
}

// A Brownian motion on a changed clock, whose variance at maturity is v. Its steps and bridges are exact.
struct ChangedClock : Sde {
  double drift(const auto& /*x*/, double /*t*/) const { return 0; }
  double diffusion(const auto& /*x*/, double t) const { return t >= 0.3 && t < 0.35 ? 4 : 1; }
  auto payoff(const auto& x) const { return std::array{1.0 + 0.0 * x, select(x > 4.0, 1.0, 0.0)}; }

  double start = 0, down_and_out = -1;
};

TEST(Sde, BridgesAndDriftsAreRightAcrossNamedTimes) {
  const double root_v = std::sqrt(0.95 + 16 * 0.05), survives = 2 * normal_cdf(1 / root_v) - 1;
  const double ends_high = normal_cdf(-4 / root_v) - normal_cdf(-6 / root_v);
  Sde sde{.outputs = {{"survives"}, {"high"}}, .change_times = {0, 0.3, 0.35, 0.35, 7}};
  const Report table = run(SdeModel(ChangedClock{sde}), {.finest = 4}, {.command = Command::diagnose});
  EXPECT_FALSE(warns(table, "inconsistent-levels"));
  EXPECT_NEAR(table.levels[4].fine_mean[0], survives, 0.01);

  sde.exact_steps = true;
  for (const bool sobol : {false, true}) {
    Settings settings{.eps = 0.001, .named_eps = {{"high", 1e-5}}};
    if (sobol) settings.sampler = Points::sobol;
    const Report report = run(SdeModel(ChangedClock{sde}), settings);
    EXPECT_TRUE(report.ok());
    EXPECT_NEAR(report.outputs[0].estimate, survives, 0.004);
    EXPECT_NEAR(report.outputs[1].estimate, ends_high, 4e-5);
  }
}

TEST(Sde, OnlyACorrelationMatrixIsAccepted) {
  const auto refusal = [](const Matrix& matrix) { return message_of([&] { correlation_root(matrix, 3); }); };
  EXPECT_TRUE(contains(refusal({{1, 0}, {0, 1}}), "3 by 3"));
  EXPECT_TRUE(contains(refusal({{1, 0.9, 0.9}, {0.9, 1, -0.9}, {0.9, -0.9, 1}}), "positive semidefinite"));
  EXPECT_TRUE(contains(refusal({{1, 0.5, 0}, {0.4, 1, 0}, {0, 0, 1}}), "symmetric"));
  const Matrix singular{{1, -1, 0.5}, {-1, 1, -0.5}, {0.5, -0.5, 1}};
  const Matrix root = correlation_root(singular, 3);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j)
      EXPECT_NEAR(root[i][0] * root[j][0] + root[i][1] * root[j][1] + root[i][2] * root[j][2], singular[i][j],
                  1e-12);
  }
}

}  // namespace
}  // namespace telescope
