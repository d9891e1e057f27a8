// When to put the bond, by each of `rate-contract`'s optimisers.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "models/short_rate.hpp"

namespace telescope {

/// Put where u is above a polynomial in v.
class Threshold {
 public:
  /// For each date from 0: the two values of v outside which the polynomial stays flat, then its coefficients
  /// from the highest power down.
  Threshold(Dates dates, std::vector<double> table)
      : dates(dates), table_(std::move(table)), row_(table_.size() / (dates.count() + 1)) {
    require_fit(row_ >= 3);
  }

  template <class Real>
  [[nodiscard]] Real at(std::size_t date, const Real& v) const {
    return on_row(std::span(table_).subspan(row_ * date, row_), v);
  }
  template <class Real>
  [[nodiscard]] static Real on_row(std::span<const double> row, const Real& v) {
    if (row[0] == row[1]) return row.back();
    const Real held = min(max(v, row[0]), row[1]);
    Real sum = row[2];
    for (const double coefficient : row.subspan(3)) sum = fma(sum, held, coefficient);
    return sum;
  }
  [[nodiscard]] auto margin(const auto& /*problem*/, std::size_t date, double /*t*/, const auto& x) const {
    return x[0] - at(date, x[1]);
  }

  Dates dates;

 private:
  std::vector<double> table_;
  std::size_t row_;
};

/// The table through `edge(date, v)`, which may be ±never, on each date from the lockout on.
std::vector<double> thresholds_through(const ShortRate& rate, const BondTerms& terms, Dates dates,
                                       const std::function<double(std::size_t date, double v)>& edge);

/// For one factor, on a lattice.
GridSolution by_dynamic_programming(const ShortRate& rate, const BondTerms& terms, Dates dates);

/// For two factors and equally spaced dates, by explicit finite differences.
GridSolution by_finite_differences(const ShortRate& rate, const BondTerms& terms, Dates dates, int density,
                                   const std::vector<double>& earlier);

}  // namespace telescope
