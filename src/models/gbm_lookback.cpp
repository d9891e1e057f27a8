#include "models/gbm_path.hpp"

namespace telescope {
namespace {

/// The least of w·S. A bridge from a to b falls to (a + b − √((b − a)² + 2h·vol²·E))/2, with E exponential.
template <class Number>
struct Lookback : Watch<Number> {
  template <class Real>
  static Real draw(Sample<Real>& sample, const Grid& grid) {
    return 2 * grid.h * sample.exponential();
  }
  void move(const Number& next, double /*h*/, const Number& vol, const auto& drawn) {
    const Number rise = next - this->spot;
    lowest = min(0.5 * (this->contract.sign * (this->spot + next) - sqrt(fma(rise, rise, vol * vol * drawn))),
                 lowest);
  }

  [[nodiscard]] Number payoff(double /*strike*/) const {
    return this->contract.discount * (this->contract.sign * this->spot - lowest);
  }

  Number lowest = this->contract.sign * this->spot;
};

}  // namespace

void sample_lookback(Block& block, const Contract& contract, const Gbm& gbm) {
  sample_paths<Lookback>(block, contract, gbm);
}

}  // namespace telescope
