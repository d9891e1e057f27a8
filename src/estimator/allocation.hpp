// N_l ∝ √(V_l/C_l), the least cost for a variance and the least variance for a cost.
#pragma once

#include <span>

namespace telescope {

struct Share {
  double variance = 0, cost = 1;
  double price = 1;    ///< what a sample takes from a budget
  double samples = 1;  ///< in: the fewest allowed; out: the allocation, a whole number
  double fall = 2;     ///< of the mean's variance when Sobol points double
  double seen_at = 1;  ///< the samples for which `variance` holds, where `fall` is not 2
};

/// Raises the samples until Σ V/N ≤ variance_budget, rounding up.
void allocate_for_variance(std::span<Share> shares, double variance_budget);

/// For Sobol points, whose counts are powers of two: doubles the share that removes the most variance for its
/// cost, until the variance is within `variance_budget`, or no doubling is within `budget`.
void allocate_by_doubling(std::span<Share> shares, double variance_budget, double budget);

/// Raises the samples while Σ N·price ≤ budget, rounding down.
void allocate_for_budget(std::span<Share> shares, double budget);

}  // namespace telescope
