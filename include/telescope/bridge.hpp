// What a path did between two steps, taken as a Brownian bridge.
#pragma once

#include "telescope/math.hpp"

namespace telescope {

/// Where a coarse step passed at half time. `swing` is its volatility times the first fine increment less the
/// second.
auto bridge_midpoint(const auto& from, const auto& to, const auto& swing) { return 0.5 * (from + to + swing); }

/// The chance that a path has not touched a barrier, given its steps.
template <class Number>
class Survival {
 public:
  /// `side` is +1 for a barrier below the path and −1 for one above it.
  Survival(double barrier, double side, const Number& start) : barrier_(barrier), side_(side), distance_(distance_of(start)) {}

  /// A bridge that starts a and ends b from the barrier touches it with chance exp(−2ab/variance).
  void move(const Number& to, const auto& variance) {
    const Number next_distance = distance_of(to);
    const Number product = distance_ * next_distance;
    distance_ = next_distance;
    // On fine levels most steps are far from the barrier, or past it, for a whole pack.
    const auto near = product < 19.0 * variance && product > 0.0;
    if (any(near)) chance_ = select(near, chance_ - chance_ * exp(-2.0 * product / variance), chance_);
    chance_ = select(product <= 0.0, 0.0, chance_);
  }

  [[nodiscard]] const Number& chance() const { return chance_; }

 private:
  [[nodiscard]] Number distance_of(const Number& x) const { return max(side_ * (x - barrier_), 0.0); }

  double barrier_, side_;
  Number distance_, chance_ = 1;
};

}  // namespace telescope
