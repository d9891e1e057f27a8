// Paths of dS = (r − q) S dt + σ S dW, with 2^l steps on level l.
#pragma once

#include <cmath>
#include <cstddef>

#include "models/contract.hpp"
#include "telescope/bridge.hpp"
#include "telescope/dual.hpp"
#include "telescope/path.hpp"

namespace telescope {

struct Gbm {
  double sigma = 0;
  bool milstein = true, greeks = false;
  double barrier = 0, barrier_side = 1;  // +1 where the spot starts above it
  bool knocks_in = false;
  double carry = 0;
  bool exact_growth = false;

  /// A step's mean is S (1 + growth).
  [[nodiscard]] double growth(double h) const { return exact_growth ? std::expm1(carry * h) : carry * h; }
};

/// A step is S ← S (1 + μh + σ dW + c (dW² − h)), with c = σ²/2 for Milstein and 0 for Euler.
template <class Number>
class GbmStepper {
 public:
  GbmStepper(const Number& sigma, bool milstein, double h, double growth, double coarse_growth)
      : sigma_(sigma),
        ito_(sigma * sigma * (milstein ? 0.5 : 0)),
        fine_(1 + growth - ito_ * h),
        coarse_(1 + coarse_growth - ito_ * (2 * h)) {}

  [[nodiscard]] auto fine(const auto& s, const auto& dw) const {
    return s * fma(fma(ito_, dw, sigma_), dw, fine_);
  }
  [[nodiscard]] auto coarse(const auto& s, const auto& dw) const {
    return s * fma(fma(ito_, dw, sigma_), dw, coarse_);
  }

 private:
  Number sigma_, ito_, fine_, coarse_;
};

// Each payoff is a file of its own, so that they compile side by side.
void sample_european(Block& block, const Contract& contract, const Gbm& gbm);
void sample_asian(Block& block, const Contract& contract, const Gbm& gbm);
void sample_lookback(Block& block, const Contract& contract, const Gbm& gbm);
void sample_barrier(Block& block, const Contract& contract, const Gbm& gbm);
void sample_digital(Block& block, const Contract& contract, const Gbm& gbm);

/// What a payoff watches between the steps. This one watches nothing, and pays on the last spot.
template <class Number>
struct Watch {
  /// The random number, if any, that decides what a step's Brownian bridge did.
  template <class Real>
  static Real draw(Sample<Real>& /*sample*/, const Grid& /*grid*/) {
    return 0;
  }
  /// The spot goes to `next` in time h along a Brownian bridge of volatility `vol`.
  void move(const Number& /*next*/, double /*h*/, const Number& /*vol*/, const auto& /*drawn*/) {}

  /// The control variate, and its exact mean over S₀ under either scheme.
  [[nodiscard]] const Number& underlying() const { return spot; }
  static double underlying_mean(double growth, double steps) { return std::exp(steps * std::log1p(growth)); }
  [[nodiscard]] Number payoff(double strike) const { return contract.vanilla(spot, strike); }

  const Contract& contract;
  const Gbm& gbm;
  Number spot;
};

template <class Path, class Real>
void walk_paths(Sample<Real>& sample, const Grid& grid, const auto& sigma, const auto& stepper, Path& fine,
                Path& coarse) {
  const auto move = [&](Path& path, const auto& next, const auto& vol, const Real& drawn) {
    path.move(next, grid.h, vol, drawn);
    path.spot = next;
  };
  Real earlier = 0, later = 0;
  walk(
      sample, grid,
      [&](const auto& step) {
        earlier = later;
        later = Path::draw(sample, grid);
        move(fine, stepper.fine(fine.spot, step.dw[0]), sigma * fine.spot, later);
      },
      // The coarse path passes through its bridge's midpoint, and shares the fine path's draws on each half.
      [&](const auto& whole, const auto& first, const auto& second) {
        const auto vol = sigma * coarse.spot;
        const auto end = stepper.coarse(coarse.spot, whole.dw[0]);
        move(coarse, bridge_midpoint(coarse.spot, end, vol * (first.dw[0] - second.dw[0])), vol, earlier);
        move(coarse, end, vol, later);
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

  const auto price = [&]<class Number>(auto& sample, const Number& s0, const auto& sigma,
                                       const auto& stepper) {
    Payoff<Number> fine{{contract, gbm, s0}}, coarse{{contract, gbm, s0}};
    walk_paths(sample, grid, sigma, stepper, fine, coarse);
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
      const auto sigma = Dual<Real, 2>::input(gbm.sigma, 1);
      price(sample, Dual<Real, 2>::input(contract.s0, 0), sigma,
            GbmStepper(sigma, gbm.milstein, grid.h, growth, coarse_growth));
    });
  }
  const GbmStepper stepper(gbm.sigma, gbm.milstein, grid.h, growth, coarse_growth);
  in_lanes(block,
           [&]<class Real>(Sample<Real>& sample) { price(sample, Real(contract.s0), gbm.sigma, stepper); });
}

}  // namespace telescope
