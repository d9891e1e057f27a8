// What a path did between two steps, taken as a Brownian bridge.
#pragma once

#include "telescope/math.hpp"

namespace telescope {

/// Where a coarse step passed at half time. `swing` is its volatility times dW₁ − dW₂, of its two halves.
auto bridge_midpoint(const auto& from, const auto& to, const auto& swing) {
  return 0.5 * (from + to + swing);
}

/// The chance that a path has not touched a barrier, given its distance from it at each step.
template <class Number>
class Survival {
 public:
  /// `clearance` is positive where the path starts on the safe side.
  explicit Survival(const Number& clearance) : chance_(select(clearance > 0.0, 1.0, 0.0)) {}

  /// A bridge that starts a and ends b from the barrier touches it with chance exp(−2ab/variance), or for
  /// sure where they differ in sign.
  void move(const Number& from, const Number& to, const auto& variance) {
    const Number exponent = to * (from * (-2.0 / variance));
    // On fine levels most steps are far from the barrier, or past it, for a whole pack.
    const auto near = exponent > -38.0 && chance_ > 0.0;
    if (any(near)) chance_ = select(near, max(chance_ - chance_ * exp(exponent), 0.0), chance_);
  }

  [[nodiscard]] const Number& chance() const { return chance_; }

 private:
  Number chance_;
};

}  // namespace telescope
