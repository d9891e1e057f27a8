#include "telescope/multi_index.hpp"

#include <map>
#include <set>

#include "support.hpp"

namespace telescope {
namespace {

constexpr std::array<double, 4> orders{1, 2, 1, 1.5};

/// (1 + Z) Π (1 + 2^(−order·level) (1 + Z_d)/2), whose mean tends to 1.
auto product(std::size_t directions) {
  return multi_index_model(
      [directions](const Corner& corner, auto& random) {
        auto value = 1.0 + random.normal();
        for (std::size_t d = 0; d < directions; ++d)
          value *= 1.0 + std::exp2(-1 - orders[d] * corner.index[d]) * (1.0 + random.normal());
        return value;
      },
      std::vector(directions, 2.0), {.pace = vector_samples, .weak_order = 2});
}

TEST(MultiIndex, MixedDifferencesOverABoxAddUpToItsCorner) {
  std::map<MultiIndex, int> weights;
  for (const MultiIndex& index : indices_up_to({2, 1, 3})) {
    for (const Corner& corner : corners_of(Term::mixed(index), 3))
      weights[corner.index] += corner.adds ? 1 : -1;
  }
  std::erase_if(weights, [](const auto& entry) { return entry.second == 0; });
  EXPECT_EQ(weights, (std::map<MultiIndex, int>{{{2, 1, 3}, 1}}));
}

TEST(MultiIndex, EachDirectionMustShowDecay) {
  const auto with_second = [](const std::function<double(int)>& error) {
    return multi_index_model(
        [error](const Corner& corner, auto& random) {
          const auto value = random.normal() + std::exp2(-3 - corner.index[0]);
          return value + error(corner.index[1]) * (1.0 + random.normal());
        },
        {2.0, 2.0}, {.pace = vector_samples});
  };
  const Settings settings{.eps = 0.02, .method = Method::mimc};
  for (const auto& error : std::vector<std::function<double(int)>>{
           [](int level) { return std::exp2(-std::max(level, 2)); },
           [](int level) { return std::exp2(-5 - level) + (level < 7 ? 1 : 0); }}) {
    const Report report = run(*with_second(error), settings);
    EXPECT_TRUE(report.ok());
    EXPECT_NEAR(report.outputs[0].estimate, 0, 0.08);
  }
  const Report stuck = run(*with_second([](int level) { return std::exp2(-std::min(level, 2)); }), settings);
  EXPECT_TRUE(!stuck.ok() && warns(stuck, "identical-levels"));
}

TEST(MultiIndex, TheSetIsClosedDownwardsAndItsBiasIsKnown) {
  for (const std::size_t directions : {2, 3, 4}) {
    const Report report = run(*product(directions), {.eps = 0.04, .method = Method::mimc});
    EXPECT_TRUE(report.ok());
    std::set<std::vector<int>> set;
    double mean = 0;
    for (const LevelResult& term : report.levels) {
      double own = 1;
      for (std::size_t d = 0; d < directions; ++d) {
        std::vector<int> below = term.index;
        EXPECT_TRUE(--below[d] < 0 || set.contains(below));
        own *= below[d] < 0 ? 1.5 : std::exp2(-1 - orders[d] * term.index[d]) * (1 - std::exp2(orders[d]));
      }
      set.insert(term.index);
      mean += own;
    }
    EXPECT_LT(std::abs(mean - 1), 1.5 * report.outputs[0].bias) << directions;
    EXPECT_NEAR(report.outputs[0].estimate, mean, 4 * report.outputs[0].std_error);
  }
}

TEST(MultiIndex, DiagnoseFindsEachDirectionsRates) {
  const Report report = run(*product(2), {.method = Method::mimc}, {.command = Command::diagnose});
  ASSERT_EQ(report.direction_rates.size(), 2);
  for (std::size_t d = 0; d < 2; ++d) {
    EXPECT_NEAR(report.direction_rates[d].alpha, orders[d], 0.05);
    EXPECT_NEAR(report.direction_rates[d].beta, 2 * orders[d], 0.05);
    EXPECT_NEAR(report.direction_rates[d].gamma, 1, 1e-9);
  }
}

TEST(MultiIndex, ItBeatsOneLadderInThreeDirections) {
  const auto cost = [](Method method) { return run(*product(3), {.eps = 0.003, .method = method}).cost; };
  EXPECT_LT(3 * cost(Method::mimc), cost(Method::mlmc));
}

TEST(MultiIndex, ACapOrABudgetEndsItHonestly) {
  const Report capped = run(*product(2), {.eps = 0.01, .method = Method::mimc, .max_level = 3});
  EXPECT_EQ(capped.status, "unmet");
  EXPECT_GT(capped.outputs[0].bias, 17.0 / 16 * 129 / 128 - 1);
  const Report frugal = run(*product(2), {.budget = 1e6, .method = Method::mimc});
  EXPECT_LE(frugal.cost, 1e6);
  EXPECT_NEAR(frugal.outputs[0].estimate, 1, 4 * frugal.outputs[0].rmse);
  EXPECT_LT(frugal.outputs[0].rmse, 0.05);
}

}  // namespace
}  // namespace telescope
