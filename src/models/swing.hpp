#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "models/grid_policy.hpp"

namespace telescope {

/// The log price is its mean plus the factor.
struct SwingTerms {
  Factor factor;
  double x0 = 0, mu = 0, rate = 0, strike = 0, maturity = 0;
  std::size_t dates = 1, rights = 1;

  [[nodiscard]] double step() const { return maturity / static_cast<double>(dates); }
  [[nodiscard]] double mean(double t) const { return mu + (x0 - mu) * std::exp(-factor.kappa * t); }
  /// The policy has a row for each date from 1: the factor's threshold with 1, 2, … rights left.
  [[nodiscard]] std::size_t row(std::size_t date) const { return (date - 1) * rights; }
};

/// Dynamic programming over the date, the factor and the rights left.
GridSolution solve_swing(const SwingTerms& terms, int density, const std::vector<double>& earlier);

}  // namespace telescope
