#include "models/gbm_path.hpp"

namespace telescope {
namespace {

/// The least of w·S. Within a step w·log S is a bridge, and one that rises by b falls as far as
/// (b − √(b² + 2σ²h·E))/2, with E exponential. A bridge in S itself gives corrections of ten times the
/// variance.
template <class Number>
struct Lookback : Watch<Number> {
  template <class Real>
  static Real draw(Sample<Real>& sample, const Grid& /*grid*/) {
    return sample.exponential();
  }
  void step(const auto& stepper, const Number& /*next*/, const auto& noise) { reach(fall(stepper, noise)); }
  void leap(const auto& stepper, const Number& /*next*/, const auto& first, const auto& second) {
    reach(min(fall(stepper, first),
              fma(this->contract.sign, stepper.log_rise(first.dw), fall(stepper, second))));
  }

  [[nodiscard]] Number fall(const auto& stepper, const auto& noise) const {
    const Number half = 0.5 * this->contract.sign * stepper.log_rise(noise.dw);
    return half - sqrt(fma(half, half, 0.5 * stepper.step_variance * noise.drawn));
  }
  /// w·S·e^(w·fall), to the order of a Milstein step. Under a strong carry the next order would be more
  /// than the path ever strays from its end.
  void reach(const Number& fall) {
    const double w = this->contract.sign;
    const Number factor = this->gbm.strong_carry ? w * exp(w * fall) : fma(fma(0.5 * w, fall, 1.0), fall, w);
    lowest = min(this->spot * factor, lowest);
  }

  [[nodiscard]] Number payoff(double /*strike*/) const {
    return max(this->contract.discount * (this->contract.sign * this->spot - lowest), 0.0);
  }

  Number lowest = this->contract.sign * this->spot;
};

}  // namespace

void sample_lookback(Block& block, const Contract& contract, const Gbm& gbm) {
  sample_paths<Lookback>(block, contract, gbm);
}

}  // namespace telescope
