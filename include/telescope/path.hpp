// Coupled Brownian paths: the coarse increment is the sum of the two fine ones that it spans.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "telescope/sample.hpp"

namespace telescope {

/// Equal steps over [0, maturity].
struct Grid {
  Grid(double maturity, std::uint64_t steps)
      : steps(steps),
        share(1 / static_cast<double>(steps)),
        h(maturity * share),
        root_h(std::sqrt(h)),
        root_maturity(std::sqrt(maturity)),
        per_root_maturity(maturity > 0 ? 1 / root_maturity : 0) {}
  /// 2^level steps.
  Grid(double maturity, Term term) : Grid(maturity, std::uint64_t{1} << term.level) {}

  /// 2^level steps from `from` to `to`, as one piece of a path to `maturity`.
  static Grid piece(double maturity, Term term, double from, double to) {
    Grid grid(maturity, term);
    if (to - from == maturity) return grid;
    grid.start = from;
    grid.h = (to - from) * grid.share;
    grid.root_h = std::sqrt(grid.h);
    grid.share = grid.h / maturity;
    return grid;
  }

  std::uint64_t steps;  ///< lower it to stop short of maturity
  double share, h, root_h, root_maturity, per_root_maturity;
  double start = 0;
};

/// The step from t to t + h, with one increment for each of some independent Brownian motions.
template <class Real, std::size_t Factors>
struct Step {
  double t, h;
  std::array<Real, Factors> dw;
};

namespace detail {

/// Adds the first factor's increments to `w`.
template <std::size_t Factors, class Real, class Fine, class Coarse>
void take_steps(Sample<Real>& sample, const Grid& grid, Real& w, const Fine& fine, const Coarse& coarse) {
  using OneStep = Step<Real, Factors>;
  const Real drift = sample.drift() * (grid.share * grid.root_maturity);
  const auto take_fine = [&](std::uint64_t n) {
    OneStep step{grid.start + static_cast<double>(n) * grid.h, grid.h, {}};
    step.dw[0] = fma(grid.root_h, sample.path_normal(), drift);
    for (std::size_t k = 1; k < Factors; ++k) step.dw[k] = grid.root_h * sample.path_normal();
    w += step.dw[0];
    fine(step);
    return step;
  };

  std::uint64_t n = 0;
  for (; sample.coupled() && n + 1 < grid.steps; n += 2) {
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
  for (; n < grid.steps; ++n) take_fine(n);
}

}  // namespace detail

/// Calls `fine(step)` for each step of the grid. On a coupled term it also calls `coarse(step)`, or
/// `coarse(step, first_half, second_half)`, after each two fine steps. Returns the first factor's last value,
/// which is the sample's driver: importance sampling gives it a drift.
template <std::size_t Factors = 1, class Real, class Fine, class Coarse>
Real walk(Sample<Real>& sample, const Grid& grid, const Fine& fine, const Coarse& coarse) {
  Real w = 0;
  sample.start_path(grid.steps, Factors);
  detail::take_steps<Factors>(sample, grid, w, fine, coarse);
  if (grid.h > 0) sample.drive(w * grid.per_root_maturity, static_cast<double>(grid.steps) * grid.share);
  return w;
}

/// As `walk`, over pieces that follow each other from 0 to maturity. No coarse step spans two of them.
template <std::size_t Factors = 1, class Real, class Fine, class Coarse>
Real walk_pieces(Sample<Real>& sample, std::span<const Grid> pieces, const Fine& fine, const Coarse& coarse) {
  std::uint64_t steps = 0;
  for (const Grid& piece : pieces) steps += piece.steps;
  Real w = 0;
  sample.start_path(steps, Factors);
  for (const Grid& piece : pieces) detail::take_steps<Factors>(sample, piece, w, fine, coarse);
  if (pieces.front().root_maturity > 0) sample.drive(w * pieces.front().per_root_maturity, 1);
  return w;
}

/// Calls `coarse(step)` after each `every` steps of the grid, with their sum. The grids of a mixed difference
/// then share one Brownian path.
template <std::size_t Factors = 1, class Real, class Coarse>
Real walk_coarsely(Sample<Real>& sample, const Grid& grid, std::uint64_t every, const Coarse& coarse) {
  Step<Real, Factors> whole{0, grid.h * static_cast<double>(every), {}};
  whole.dw.fill(0);
  std::uint64_t left = every;
  const auto add = [&](const auto& step) {
    for (std::size_t k = 0; k < Factors; ++k) whole.dw[k] += step.dw[k];
    if (--left > 0) return;
    coarse(whole);
    whole.t += whole.h;
    whole.dw.fill(0);
    left = every;
  };
  return walk<Factors>(sample, grid, add, [](const auto& /*pair*/) {});
}

}  // namespace telescope
