#include "models/gbm_path.hpp"

namespace telescope {
namespace {

/// The bridges are in 2(S − B)/(S + B), which near the barrier B is log(S/B) and so has the constant
/// volatility σ. Bridges in S itself, with σS frozen over a step, give corrections of ten times the variance.
template <class Number>
struct Barrier : Watch<Number> {
  void step(const auto& stepper, const Number& next, const auto& /*noise*/) {
    move(distance_of(next), stepper.step_variance);
  }
  void leap(const auto& stepper, const Number& next, const auto& first, const auto& second) {
    const Number end = distance_of(next);
    move(bridge_midpoint(distance, end, stepper.sigma * (first.dw - second.dw)), stepper.step_variance);
    move(end, stepper.step_variance);
  }
  void move(const Number& to, const auto& variance) {
    survival.move(distance, to, variance);
    distance = to;
  }

  // An Euler step can take S below 0. A strong carry goes far from the barrier in one step, which takes the
  // next term of log(S/B) = d + d³/12 + ….
  [[nodiscard]] auto distance_of(const auto& s) const {
    const auto d = (s - this->gbm.barrier) / fma(abs(s), 0.5, 0.5 * this->gbm.barrier);
    return this->gbm.strong_carry ? d * fma(d * d, 1.0 / 12, 1.0) : d;
  }

  [[nodiscard]] Number payoff(double strike) const {
    return (this->gbm.knocks_in ? 1.0 - survival.chance() : survival.chance()) *
           this->contract.vanilla(this->spot, strike);
  }

  Number distance = distance_of(this->spot);
  Survival<Number> survival{this->gbm.barrier_side * distance};
};

}  // namespace

void sample_barrier(Block& block, const Contract& contract, const Gbm& gbm) {
  sample_paths<Barrier>(block, contract, gbm);
}

}  // namespace telescope
