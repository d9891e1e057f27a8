#include <atomic>
#include <chrono>
#include <thread>

#include "support.hpp"

namespace telescope {
namespace {

constexpr Pace quick{256, 256, 1 << 20};

/// P_level = value(level, z₀, z₁), for standard normals.
template <class Value>
auto ladder_of(Value value, ModelTraits traits = {.pace = quick}) {
  return FunctionModel(
      [value](int level, Sample<double>& sample) {
        const double z0 = sample.normal(), z1 = sample.normal();
        sample.set(value(level, z0, z1), value(std::max(level - 1, 0), z0, z1));
      },
      std::move(traits));
}

double halving(int level, double z0, double z1) { return z0 + std::exp2(-level) * (1 + z1); }

TEST(Convergence, IdenticalLastLevelsAreUnmetUnlessDeclaredExact) {
  const auto saturates = [](int level, double z0, double z1) { return halving(std::min(level, 3), z0, z1); };
  for (const Pace pace : {quick, slow_samples}) {
    for (const std::optional<double> order : {std::optional<double>(), std::optional(1.0)}) {
      const Report report = run(ladder_of(saturates, {.pace = pace, .weak_order = order}), {.eps = 0.03});
      EXPECT_TRUE(!report.ok() && warns(report, "identical-levels"));
    }
  }
  const Report exact =
      run(ladder_of(saturates, {.pace = quick, .last_level = 5, .top_is_exact = true}), {.eps = 0.03});
  EXPECT_TRUE(exact.ok() && exact.warnings.empty());
  EXPECT_NEAR(exact.outputs[0].estimate, 0.125, 0.12);
}

TEST(Convergence, CorrectionsThatFallToRoundingHaveConverged) {
  const auto spectral = [](int level, double z0, double z1) {
    return z0 + std::pow(1e-7, level * level) * (1 + z1);
  };
  const Report report = run(ladder_of(spectral), {.eps = 0.03});
  EXPECT_TRUE(report.ok() && report.warnings.empty());
  EXPECT_NEAR(report.outputs[0].estimate, 0, 0.12);
}

TEST(Convergence, ADeclaredOrderStandsInForCorrectionsThatAreOnlyASolversTolerance) {
  const auto value = [](int level, double z0, double z1) {
    return z0 + 1e-6 * std::sin(1e3 * z1 * (level + 1));
  };
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    EXPECT_TRUE(
        run(ladder_of(value, {.pace = quick, .last_level = 4, .weak_order = 2}), {.eps = 0.05, .seed = seed})
            .ok())
        << seed;
}

TEST(Convergence, CorrectionsWhoseVarianceGrowsAreFollowed) {
  // Their means are 0 until level 7, and add up to 1 after it.
  const auto value = [](int level, double z0, double z1) {
    return z0 + 0.3 * std::exp2(-std::abs(level - 7)) * z1 + (level > 7 ? 1 - std::exp2(7 - level) : 0);
  };
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const Report report = run(ladder_of(value, {.weak_order = 1}), {.eps = 0.1, .seed = seed});
    EXPECT_TRUE(report.ok()) << seed;
    EXPECT_NEAR(report.outputs[0].estimate, 1, 0.4) << seed;
  }
}

TEST(Convergence, OneCorrectionShowsNoDecayUnlessTheOrderIsDeclared) {
  const auto small = [](int level, double z0, double z1) { return halving(level + 8, z0, z1); };
  EXPECT_TRUE(warns(run(ladder_of(small, {.last_level = 1}), {.eps = 0.1}), "bias-unknown"));
  EXPECT_TRUE(run(ladder_of(small, {.last_level = 1, .weak_order = 1}), {.eps = 0.1}).ok());
}

TEST(Convergence, OneLevelIsExactUnlessTheModelSaysOtherwise) {
  const Report report = run(ladder_of(halving, {.last_level = 0}), {.eps = 0.1});
  EXPECT_TRUE(report.ok() && report.outputs[0].bias_basis == "none");
  EXPECT_TRUE(
      warns(run(ladder_of(halving, {.last_level = 0, .weak_order = 1}), {.eps = 0.1}), "bias-unknown"));
}

double resolved_late(int level, double z0, double z1) {
  return halving(level + 4, z0, z1) + (level >= 6 ? 1 + z1 : 0);
}

TEST(LookAhead, FindsWhatOnlyAFineLevelResolves) {
  for (const Settings& settings : std::vector<Settings>{{.eps = 0.05},
                                                        {.eps = 0.05, .plan = PlanKind::frozen},
                                                        {.eps = 0.05, .method = Method::mc},
                                                        {.eps = 0.05, .sampler = Points::sobol},
                                                        {.budget = 1e6}}) {
    const Report report = run(ladder_of(resolved_late), settings);
    EXPECT_TRUE(report.ok());
    EXPECT_NEAR(report.outputs[0].estimate, 1, 0.2);
  }
}

TEST(LookAhead, TakesAFewPercentOfASlowJob) {
  EXPECT_NEAR(run(ladder_of(resolved_late, {.pace = slow_samples}), {.eps = 0.007}).outputs[0].estimate, 1,
              0.028);
  const Report report = run(ladder_of(halving, {.pace = slow_samples}), {.eps = 0.01});
  EXPECT_GT(report.pilot_cost, 0);
  EXPECT_LT(report.pilot_cost, 0.04 * report.cost);
}

TEST(LookAhead, AModelMayFailOnLevelsThatItDoesNotNeed) {
  const auto tabulated = [](int level, double z0, double z1) {
    return halving(std::array{4, 5, 6, 7, 8}.at(level), z0, z1);
  };
  const Report report = run(ladder_of(tabulated), {.eps = 0.05});
  EXPECT_TRUE(report.ok() && report.warnings.empty());
  EXPECT_EQ(bits_of(run(ladder_of(tabulated), {.eps = 0.05, .threads = 3})), bits_of(report));
}

TEST(LookAhead, EndsOnALevelThatIsFarDearerThanDeclared) {
  std::atomic<int> finest = 0;
  const auto value = [&](int level, double z0, double z1) {
    if (level > finest.exchange(std::max(finest.load(), level)) && level == 4)
      std::this_thread::sleep_for(std::chrono::seconds(1));
    return halving(level + 6, z0, z1);
  };
  EXPECT_TRUE(run(ladder_of(value), {.eps = 0.05, .threads = 1}).ok());
  EXPECT_EQ(finest, 4);
}

}  // namespace
}  // namespace telescope
