#include "estimator/allocation.hpp"

#include <random>

#include "support.hpp"

namespace telescope {
namespace {

TEST(Allocation, KnownCalibrationGivesTheTextbookPlan) {
  const auto model = make(calibration_model(), "--known");
  const Settings settings{.eps = 0.08838835, .coarsest = 0, .finest = 4};
  for (const Command command : {Command::plan, Command::run}) {
    const Report report = run(*model, settings, {.command = command});
    EXPECT_EQ(sample_counts(report), (std::vector<std::uint64_t>{720, 255, 90, 32, 12}));
    EXPECT_EQ(report.cost, 2038);
    EXPECT_EQ(report.single_level_cost, 5456);
    EXPECT_NEAR(std::pow(report.outputs[0].std_error, 2), 0.003877528, 1e-9);
    EXPECT_NEAR(std::pow(report.outputs[0].rmse, 2), 0.007783778, 1e-9);
    EXPECT_EQ(report.outputs[0].bias_basis, "declared");
  }
}

// At the optimum every level above its floor buys variance at one price, and no level at its floor beats it.
TEST(Allocation, MeetsItsLimitAndCannotBeImproved) {
  std::mt19937_64 random(1);
  const auto spread = [&] { return std::lognormal_distribution(0.0, 2.0)(random); };
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<Share> floors(1 + random() % 8);
    double floor_cost = 0;
    for (Share& share : floors) {
      const double cost = spread();
      share = {random() % 6 == 0 ? 0 : spread(), cost, cost, std::ceil(1000 * spread())};
      floor_cost += share.samples * cost;
    }
    const bool by_budget = trial % 2 == 0;
    const double limit = by_budget ? floor_cost * (1 + spread()) : 1e-4 * spread();
    std::vector<Share> shares = floors;
    by_budget ? allocate_for_budget(shares, limit) : allocate_for_variance(shares, limit);

    double used = 0, used_if_rounded_other_way = 0, best_gain = 0, worst_gain = INFINITY;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      const auto [variance, cost, price, samples, fall, seen_at] = shares[i];
      ASSERT_GE(samples, floors[i].samples);
      const bool raised = samples > floors[i].samples;
      used += by_budget ? samples * cost : variance / samples;
      used_if_rounded_other_way += by_budget ? (samples + 1) * cost : variance / (samples - (raised ? 1 : 0));
      best_gain = std::max(best_gain, variance / cost / std::pow(samples + 1, 2));
      if (raised) worst_gain = std::min(worst_gain, variance / cost / std::pow(samples - 1, 2));
    }
    ASSERT_LE(used, limit * (1 + 1e-12));
    ASSERT_LE(best_gain, worst_gain * (1 + 1e-12));
    ASSERT_TRUE(std::isinf(worst_gain) || used_if_rounded_other_way >= limit);
  }
}

}  // namespace
}  // namespace telescope
