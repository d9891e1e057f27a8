#pragma once

#include <limits>
#include <span>

namespace telescope {

/// A positive quantity on one level, and its standard error as a fraction of it.
struct Measurement {
  int level = 0;
  double value = 0, relative_error = 0;
};

struct Slope {
  double value = std::numeric_limits<double>::quiet_NaN();
  double error = std::numeric_limits<double>::quiet_NaN();
};

/// The slope of log₂ value against level, by weighted least squares. NaN for fewer than two points.
Slope fit_slope(std::span<const Measurement> points);

}  // namespace telescope
