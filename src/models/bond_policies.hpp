// When to put the bond, by each of `rate-contract`'s optimisers.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "models/short_rate.hpp"

namespace telescope {

/// Put where u is above a cubic in v.
struct Threshold {
  static constexpr std::size_t terms = 4;

  [[nodiscard]] auto at(std::size_t date, const auto& v) const {
    const double* c = &cubics[terms * date];
    return fma(fma(fma(c[3], v, c[2]), v, c[1]), v, c[0]);
  }
  [[nodiscard]] auto margin(const auto& /*problem*/, std::size_t date, double /*t*/, const auto& x) const {
    return x[0] - at(date, x[1]);
  }

  Dates dates;
  std::vector<double> cubics;  ///< by date from 0, lowest power first
};

/// The cubics through `edge(date, v)`, which may be ±never, on each date from the lockout on.
std::vector<double> cubics_through(const ShortRate& rate, const BondTerms& terms, Dates dates,
                                   const std::function<double(std::size_t date, double v)>& edge);

/// For one factor, on a lattice.
GridSolution by_dynamic_programming(const ShortRate& rate, const BondTerms& terms, Dates dates);

/// For two factors and equally spaced dates, by explicit finite differences.
GridSolution by_finite_differences(const ShortRate& rate, const BondTerms& terms, Dates dates, int density,
                                   const std::vector<double>& earlier);

}  // namespace telescope
