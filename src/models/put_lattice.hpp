// When to exercise a Bermudan put on a geometric Brownian motion, by dynamic programming.
#pragma once

#include <cmath>
#include <vector>

#include "telescope/stopping/dates.hpp"

namespace telescope {

/// A put on S = strike·e^x, where x starts at x0.
struct PutTerms {
  double strike, x0, rate, dividend, sigma;

  [[nodiscard]] double drift() const { return rate - dividend - sigma * sigma / 2; }
  /// A proven bound on the value of the right to exercise between these two times.
  [[nodiscard]] double bound(double from, double to) const;
};

struct PutSolution {
  std::vector<double> low, high;  ///< by date from 0: the holder stops where x lies between them
  double value = 0;

  static void fields(auto& self, const auto& visit) { visit(self.low, self.high, self.value); }
};

/// The lattice follows the drift, and spans this many deviations each way. No normal variate is larger.
inline constexpr double lattice_reach = 6.8;

/// The lattice has `density` nodes to the deviation of a step. There must be two or more dates.
PutSolution solve_put(const PutTerms& terms, Dates dates, double density);
/// Of that, in steps of a path.
double lattice_cost(Dates dates, double density);

}  // namespace telescope
