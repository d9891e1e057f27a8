// Paths of `gbm`, and the prices of the payoffs that watch them.
#pragma once

#include <cmath>
#include <cstddef>

#include "models/gbm.hpp"
#include "telescope/bridge.hpp"
#include "telescope/dual.hpp"
#include "telescope/path.hpp"

namespace telescope {

/// S ← S (1 + μh + σ dW + c (dW² − h)), with c = σ²/2 for Milstein and 0 for Euler. Under a strong carry it
/// is S ← S e^(μh) (1 + σ dW + c (dW² − h)).
template <class Number>
struct GbmStep {
  GbmStep(const Gbm& gbm, const Number& sigma, double h)
      : scale(gbm.strong_carry ? 1 + gbm.growth(h) : 1),
        linear(sigma * scale),
        quadratic(sigma * sigma * (gbm.milstein ? 0.5 * scale : 0)),
        constant(1 + gbm.growth(h) - quadratic * h) {}

  [[nodiscard]] auto operator()(const auto& s, const auto& dw) const {
    return s * fma(fma(quadratic, dw, linear), dw, constant);
  }
  /// A Milstein step multiplies S by scale·(½(1 + σ dW)² + least).
  [[nodiscard]] Number least() const { return constant / scale - 0.5; }

  double scale;
  Number linear, quadratic, constant;
};

template <class Number>
struct GbmStepper {
  GbmStepper(const Gbm& gbm, const Number& sigma, double h)
      : fine(gbm, sigma, h),
        coarse(gbm, sigma, 2 * h),
        sigma(sigma),
        step_variance(sigma * sigma * h),
        log_drift(gbm.carry * h - 0.5 * step_variance),
        h(h) {}

  /// What log S gains in a fine step.
  [[nodiscard]] auto log_rise(const auto& dw) const { return fma(sigma, dw, log_drift); }

  GbmStep<Number> fine, coarse;
  Number sigma, step_variance, log_drift;
  double h;
};

/// Of one fine step.
template <class Real>
struct Noise {
  const Real &dw, &drawn;
};

/// What a payoff watches between the steps. This one watches nothing, and pays on the last spot.
template <class Number>
struct Watch {
  /// The random number, if any, that decides what a step's Brownian bridge did.
  template <class Real>
  static Real draw(Sample<Real>& /*sample*/, const Grid& /*grid*/) {
    return 0;
  }
  /// The spot goes to `next` in one fine step.
  void step(const auto& /*stepper*/, const Number& /*next*/, const auto& /*noise*/) {}
  /// It goes there in one coarse step, whose bridge shares the noise of each half with the fine path.
  void leap(const auto& /*stepper*/, const Number& /*next*/, const auto& /*first*/, const auto& /*second*/) {}

  /// The control variate, and its exact mean over S₀ under either scheme.
  [[nodiscard]] const Number& underlying() const { return spot; }
  static double underlying_mean(double growth, double steps) { return std::exp(steps * std::log1p(growth)); }
  [[nodiscard]] Number payoff(double strike) const { return contract.vanilla(spot, strike); }

  const Contract& contract;
  const Gbm& gbm;
  Number spot;
};

template <class Path, class Real>
void walk_paths(Sample<Real>& sample, const Grid& grid, const auto& stepper, Path& fine, Path& coarse) {
  Real earlier = 0, later = 0;
  walk(
      sample, grid,
      [&](const auto& step) {
        earlier = later;
        later = Path::draw(sample, grid);
        const auto next = stepper.fine(fine.spot, step.dw[0]);
        fine.step(stepper, next, Noise<Real>{step.dw[0], later});
        fine.spot = next;
      },
      [&](const auto& whole, const auto& first, const auto& second) {
        const auto next = stepper.coarse(coarse.spot, whole.dw[0]);
        coarse.leap(stepper, next, Noise<Real>{first.dw[0], earlier}, Noise<Real>{second.dw[0], later});
        coarse.spot = next;
      });
}

/// Prices a payoff that is continuous in the path, with pathwise Greeks.
template <template <class> class Payoff>
void sample_paths(Block& block, const Contract& contract, const Gbm& gbm) {
  const Grid grid(contract.maturity, block.term());
  const auto steps = static_cast<double>(grid.steps);
  const double growth = gbm.growth(grid.h), coarse_growth = gbm.growth(2 * grid.h);
  const double fine_mean = contract.s0 * Payoff<double>::underlying_mean(growth, steps);
  const double coarse_mean =
      block.term().coupled() ? contract.s0 * Payoff<double>::underlying_mean(coarse_growth, steps / 2) : 0;

  const auto price = [&]<class Number>(auto& sample, const Number& s0, const auto& stepper) {
    Payoff<Number> fine{{contract, gbm, s0}}, coarse{{contract, gbm, s0}};
    walk_paths(sample, grid, stepper, fine, coarse);
    const std::size_t strikes = contract.strikes.size();
    for (std::size_t k = 0; k < strikes; ++k) {
      const Number on_fine = fine.payoff(contract.strikes[k]);
      const Number on_coarse = sample.coupled() ? coarse.payoff(contract.strikes[k]) : on_fine;
      sample.set(k, value_of(on_fine), value_of(on_coarse));
      if constexpr (is_dual<Number>) {
        for (std::size_t j = 0; j < 2; ++j)
          sample.set((j + 1) * strikes + k, on_fine.slope[j], on_coarse.slope[j]);
      }
    }
    sample.set_control(0, value_of(fine.underlying()) - fine_mean,
                       value_of(coarse.underlying()) - coarse_mean);
  };

  if (gbm.greeks) {
    return in_lanes(block, [&]<class Real>(Sample<Real>& sample) {
      price(sample, Dual<Real, 2>::input(contract.s0, 0),
            GbmStepper(gbm, Dual<Real, 2>::input(gbm.sigma, 1), grid.h));
    });
  }
  const GbmStepper stepper(gbm, gbm.sigma, grid.h);
  in_lanes(block, [&]<class Real>(Sample<Real>& sample) { price(sample, Real(contract.s0), stepper); });
}

}  // namespace telescope
