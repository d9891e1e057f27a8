#include "telescope/stopping/boundary.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace telescope {

std::optional<std::pair<double, double>> stopping_stretch(const std::function<bool(double)>& stops,
                                                          double from, double to) {
  constexpr int points = 48;
  const auto place = [&](int point) { return std::lerp(from, to, point / (points - 1.0)); };
  int best_first = 0, best_length = 0;
  for (int point = 0, length = 0; point < points; ++point) {
    length = stops(place(point)) ? length + 1 : 0;
    if (length > best_length) best_length = length, best_first = point + 1 - length;
  }
  if (best_length == 0) return std::nullopt;

  const auto edge = [&](int in, int out) {
    if (out < 0 || out == points) return no_edge;
    double inside = place(in), outside = place(out);
    for (int halving = 0; halving < 16; ++halving) {
      const double middle = std::midpoint(inside, outside);
      (stops(middle) ? inside : outside) = middle;
    }
    return inside;
  };
  const int best_last = best_first + best_length - 1;
  return std::pair{edge(best_first, best_first - 1), edge(best_last, best_last + 1)};
}

std::vector<BoundaryPoint> trace_boundary(const Dates& dates,
                                          const std::function<bool(std::size_t date, double)>& stops,
                                          double from, double to,
                                          const std::function<double(double)>& shown) {
  std::vector<BoundaryPoint> points;
  const std::size_t skip = 1 + dates.count() / (boundary_points + 1);
  for (std::size_t date = 1 + (dates.count() + skip - 2) % skip; date < dates.count(); date += skip) {
    const auto stretch = stopping_stretch([&](double x) { return stops(date, x); }, from, to);
    if (!stretch) continue;
    points.push_back({dates.time(date), shown(stretch->first), shown(stretch->second)});
    if (shown(from) > shown(to)) std::swap(points.back().low, points.back().high);
  }
  return points;
}

}  // namespace telescope
