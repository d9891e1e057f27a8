#include "support.hpp"

namespace telescope {
namespace {

/// Four models of one quantity with mean 3, of which level 2 is poor. It couples only adjacent levels.
auto fidelities() {
  const auto function = [](int level, Sample<double>& sample) {
    const std::array<double, 4> z{sample.normal(), sample.normal(), sample.normal(), sample.normal()};
    const auto value = [&](int on) {
      return z[0] + std::array{0.3, 0.03, 0.8, 0.0}[on] * z[(on + 1) % 4] + on;
    };
    return std::pair{value(level), level > 0 ? value(level - 1) : 0};
  };
  return FunctionModel(function, {.pace = quick_samples, .last_level = 3, .top_is_exact = true},
                       [](int level) { return std::pow(8.0, level); });
}

std::vector<std::pair<int, int>> terms_of(const Report& report) {
  std::vector<std::pair<int, int>> terms;
  for (const LevelResult& level : report.levels) terms.emplace_back(level.level, level.coarse_level);
  return terms;
}

TEST(Selection, SkipsALevelThatDoesNotPayAndSaysWhy) {
  for (const PlanKind plan : {PlanKind::adaptive, PlanKind::frozen}) {
    const Report chosen = run(fidelities(), {.eps = 0.003, .plan = plan});
    EXPECT_EQ(terms_of(chosen), (std::vector<std::pair<int, int>>{{0, -1}, {1, 0}, {3, 1}}));
    ASSERT_EQ(chosen.dropped_levels.size(), 1);
    EXPECT_EQ(chosen.dropped_levels[0].level, 2);
    EXPECT_TRUE(contains(chosen.dropped_levels[0].reason, "% more"));
    EXPECT_TRUE(chosen.ok());
    EXPECT_NEAR(chosen.outputs[0].estimate, 3, 0.01);
    EXPECT_EQ(chosen.outputs[0].bias_basis, "none");
  }
}

TEST(Selection, AnOptionKeepsEveryLevel) {
  const Report all = run(fidelities(), {.eps = 0.006, .keep_levels = true});
  EXPECT_EQ(all.levels.size(), 4);
  EXPECT_TRUE(all.dropped_levels.empty());
  EXPECT_GT(all.cost, 10 * run(fidelities(), {.eps = 0.006}).cost);
}

TEST(Selection, ASmallJobPaysForNoPairs) {
  const Report report = run(fidelities(), {.eps = 0.3});
  EXPECT_LT(report.pilot_cost, report.cost);
  for (const auto& [level, coarse] : terms_of(report))
    EXPECT_TRUE(coarse == Term::none || coarse == level - 1);
}

TEST(Selection, PlainMonteCarloSamplesTheTargetAlone) {
  const Report report = run(fidelities(), {.eps = 0.02, .method = Method::mc});
  EXPECT_EQ(terms_of(report), (std::vector<std::pair<int, int>>{{3, -1}}));
  EXPECT_EQ(report.pilot_cost, 0);
}

}  // namespace
}  // namespace telescope
