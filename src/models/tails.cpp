#include "models/tails.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace telescope {
namespace {

// The powers are 1 + x and −x, with x growing by √2 between these.
constexpr double least_step = 1.0 / 64;
constexpr int powers = 96;

}  // namespace

Tails::Tails(const std::function<double(double)>& log_moment) : upper_{{1, log_moment(1), 0}} {
  for (const bool upper : {true, false}) {
    double x = least_step;
    for (int n = 0; n < powers; ++n) {
      const double power = upper ? 1 + x : -x, log_value = log_moment(power);
      if (!std::isfinite(log_value)) break;
      (upper ? upper_ : lower_).push_back({power, log_value, -x * std::log1p(1 / x) - std::log1p(x)});
      x *= std::numbers::sqrt2;
    }
  }
}

// Each bound falls and then rises with the power.
double Tails::least(double side, const auto& bound) const {
  double best = std::numeric_limits<double>::infinity();
  for (const Moment& moment : side > 0 ? upper_ : lower_) {
    const double next = bound(moment);
    if (next > best) break;
    best = next;
  }
  return best;
}

double Tails::chance(double side, double level) const {
  const double log_level = std::log(level);
  return std::min(std::exp(least(side, [&](const Moment& m) { return m.log_value - m.power * log_level; })),
                  1.0);
}

double Tails::excess(double side, double level) const {
  if (level == 0) return side > 0 ? std::exp(upper_.front().log_value) : 0;
  const double log_level = std::log(level);
  return std::exp(
      least(side, [&](const Moment& m) { return m.log_excess + m.log_value - (m.power - 1) * log_level; }));
}

double Tails::extreme(double side, double chance) const {
  const double log_chance = std::log(chance);
  return std::exp(
      side * least(side, [&](const Moment& m) { return (m.log_value - log_chance) / std::abs(m.power); }));
}

// |M − 1| = max(M, 1) − min(M, 1), and each of those has at most twice the moments of M.
double Tails::departure(double chance) const {
  if (chance < std::numeric_limits<double>::min()) return 0;
  return chance * (extreme(1, chance / 2) - extreme(-1, chance / 2));
}

}  // namespace telescope
