#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "telescope/model.hpp"
#include "telescope/stopping/dates.hpp"

namespace telescope {

inline constexpr double no_edge = std::numeric_limits<double>::quiet_NaN();

/// The ends of the longest stretch of [from, to] on which `stops` holds; `no_edge` for `from` or `to`.
std::optional<std::pair<double, double>> stopping_stretch(const std::function<bool(double)>& stops,
                                                          double from, double to);

/// At most about this many dates of a boundary are reported.
inline constexpr std::size_t boundary_points = 128;

/// That stretch on some of the dates, as the variable that `shown` makes of it.
std::vector<BoundaryPoint> trace_boundary(const Dates& dates,
                                          const std::function<bool(std::size_t date, double)>& stops,
                                          double from, double to, const std::function<double(double)>& shown);

}  // namespace telescope
