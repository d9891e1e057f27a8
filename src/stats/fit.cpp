#include "stats/fit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace telescope {

Slope fit_slope(std::span<const Measurement> points) {
  if (points.size() < 2) return {};
  // No ladder follows a power law exactly, so no level may outweigh the others however well it is measured.
  constexpr double misfit = 0.1;
  const auto noise = [](const Measurement& p) { return p.relative_error / std::numbers::ln2; };
  const auto weight = [&](const Measurement& p) { return 1 / (noise(p) * noise(p) + misfit * misfit); };
  const auto sum = [&](const auto& term) {
    double total = 0;
    for (const Measurement& p : points) total += weight(p) * term(p);
    return total;
  };

  const double weights = sum([](const auto&) { return 1; });
  const double mid_x = sum([](const auto& p) { return p.level; }) / weights;
  const double mid_y = sum([](const auto& p) { return std::log2(p.value); }) / weights;
  const auto x = [&](const auto& p) { return p.level - mid_x; };
  const auto y = [&](const auto& p) { return std::log2(p.value) - mid_y; };
  const double spread = sum([&](const auto& p) { return x(p) * x(p); });
  const double slope = sum([&](const auto& p) { return x(p) * y(p); }) / spread;

  // The uncertainty is that of the sampling noise or of the scatter about the line, whichever is larger.
  const double from_noise =
      sum([&](const auto& p) { return weight(p) * std::pow(x(p) * noise(p), 2); }) / spread;
  const double residuals = sum([&](const auto& p) { return std::pow(y(p) - slope * x(p), 2); });
  const double from_scatter = points.size() > 2 ? residuals / static_cast<double>(points.size() - 2) : 0;
  return {slope, std::sqrt(std::max(from_noise, from_scatter) / spread)};
}

}  // namespace telescope
