// Coupled Brownian paths: the coarse increment is the sum of the two fine ones that it spans.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "telescope/sample.hpp"

namespace telescope {

/// Equal steps over [0, maturity].
struct Grid {
  Grid(double maturity, std::uint64_t steps)
      : steps(steps), h(maturity / static_cast<double>(steps)), root_h(std::sqrt(h)) {}
  /// 2^level steps.
  Grid(double maturity, Term term) : Grid(maturity, std::uint64_t{1} << term.level) {}

  std::uint64_t steps;
  double h, root_h;
};

/// The step from t to t + h, with one Brownian increment for each factor.
template <class Real, std::size_t Factors>
struct Step {
  double t, h;
  std::array<Real, Factors> dw;
};

/// Calls `fine(step)` for each step of the grid. On a coupled term it also calls `coarse(step)`, or
/// `coarse(step, first_half, second_half)`, after each two fine steps.
template <std::size_t Factors = 1, class Real, class Fine, class Coarse>
void walk(Sample<Real>& sample, const Grid& grid, const Fine& fine, const Coarse& coarse) {
  using OneStep = Step<Real, Factors>;
  const auto take_fine = [&](std::uint64_t n) {
    OneStep step{static_cast<double>(n) * grid.h, grid.h, {}};
    for (Real& dw : step.dw) dw = grid.root_h * sample.normal();
    fine(step);
    return step;
  };

  if (!sample.coupled()) {
    for (std::uint64_t n = 0; n < grid.steps; ++n) take_fine(n);
    return;
  }
  for (std::uint64_t n = 0; n < grid.steps; n += 2) {
    const OneStep first = take_fine(n);
    const OneStep second = take_fine(n + 1);
    OneStep whole{first.t, 2 * grid.h, {}};
    for (std::size_t k = 0; k < Factors; ++k) whole.dw[k] = first.dw[k] + second.dw[k];
    if constexpr (std::is_invocable_v<Coarse, OneStep, OneStep, OneStep>) {
      coarse(whole, first, second);
    } else {
      coarse(whole);
    }
  }
}

}  // namespace telescope
