#include "models/gbm_path.hpp"

namespace telescope {
namespace {

/// The integral of the spot: a trapezoid for each step, plus the area under its bridge, which is N(0, h³/12).
template <class Number>
struct Asian : Watch<Number> {
  template <class Real>
  static Real draw(Sample<Real>& sample, const Grid& grid) {
    return sample.normal() * (grid.root_h / std::sqrt(12.0));
  }
  void step(const auto& stepper, const Number& next, const auto& noise) {
    add(this->spot, next, stepper.sigma * this->spot, noise.drawn, stepper.h);
  }
  void leap(const auto& stepper, const Number& next, const auto& first, const auto& second) {
    const Number vol = stepper.sigma * this->spot;
    const Number middle = bridge_midpoint(this->spot, next, vol * (first.dw - second.dw));
    add(this->spot, middle, vol, first.drawn, stepper.h);
    add(middle, next, vol, second.drawn, stepper.h);
  }
  void add(const Number& from, const Number& to, const Number& vol, const auto& drawn, double h) {
    average = fma(fma(vol, drawn, 0.5 * (from + to)), h / this->contract.maturity, average);
  }

  [[nodiscard]] const Number& underlying() const { return average; }
  static double underlying_mean(double growth, double steps) {
    return growth == 0 ? 1 : (1 + growth / 2) * std::expm1(steps * std::log1p(growth)) / (steps * growth);
  }
  [[nodiscard]] Number payoff(double strike) const { return this->contract.vanilla(average, strike); }

  Number average = 0;
};

}  // namespace

void sample_asian(Block& block, const Contract& contract, const Gbm& gbm) {
  sample_paths<Asian>(block, contract, gbm);
}

}  // namespace telescope
