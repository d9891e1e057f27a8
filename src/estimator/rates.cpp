#include "estimator/rates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

namespace telescope {
namespace {

template <class Measure>
Slope fit_finest(const Evidence& evidence, std::size_t output, Line line, std::size_t count,
                 const Measure& measure) {
  std::vector<Measurement> points;
  for (int level = line.top; level > 0 && points.size() < count; --level) {
    const Moments& moments = evidence.fullest(line.on(level), output).value;
    if (moments.count == 0) break;
    if (const std::optional<Measurement> point = measure(level, moments)) points.push_back(*point);
  }
  return fit_slope(points);
}

Slope decay(Slope growth) { return {-growth.value, growth.error}; }

// The complexity theorem of Giles (2008), with the cost of rounding each level up to one sample.
std::string complexity(const Rates& rates) {
  const double alpha = rates.alpha, beta = rates.beta, gamma = rates.gamma;
  const double tie = std::max(0.15, 2 * std::hypot(rates.beta_error, rates.gamma_error));
  if (!(alpha > 2 * rates.alpha_error) || !std::isfinite(beta + gamma)) return "unknown";
  std::string cost = "eps^-2";
  if (beta < gamma - tie) {
    cost = fmt::format("eps^-{:.2f}", 2 + (gamma - beta) / alpha);
  } else if (beta <= gamma + tie) {
    cost += " log(eps)^2";
  }
  if (alpha + 2 * rates.alpha_error < std::min(beta, gamma) / 2)
    cost += fmt::format(" + eps^-{:.2f}", gamma / alpha);
  return cost;
}

}  // namespace

double clamp_alpha(double fitted, const ModelTraits& traits) {
  const double usual = traits.usual_order;
  return std::min(std::isnan(fitted) ? usual : std::max({fitted, usual - 0.5, slowest_rate}),
                  traits.weak_order.value_or(1));
}

double clamp_beta(double fitted) { return fitted > slowest_rate ? std::min(fitted, 2.0) : slowest_rate; }

bool resolved(const Moments& moments) { return std::abs(moments.mean) > 3 * moments.std_error(); }

double variance_error(const Moments& moments) {
  return std::sqrt(std::max(moments.kurtosis() - 1, 2.0) / static_cast<double>(moments.count));
}

Slope fit_alpha(const Evidence& evidence, std::size_t output, Line line, std::size_t count) {
  return decay(fit_finest(evidence, output, line, count,
                          [&](int level, const Moments& m) -> std::optional<Measurement> {
                            // Among levels lost in noise, one that stands out by chance would flatten the
                            // fit.
                            const Moments& below = evidence.fullest(line.on(level - 1), output).value;
                            const bool alone = below.count > 0 && !resolved(below);
                            if (!resolved(m) || (alone && std::abs(m.mean) < 5 * m.std_error()))
                              return std::nullopt;
                            return Measurement{level, std::abs(m.mean), m.std_error() / std::abs(m.mean)};
                          }));
}

Slope fit_beta(const Evidence& evidence, std::size_t output, Line line, std::size_t count) {
  return decay(fit_finest(evidence, output, line, count,
                          [](int level, const Moments& m) -> std::optional<Measurement> {
                            if (!std::isfinite(m.kurtosis())) return std::nullopt;
                            return Measurement{level, m.variance(), variance_error(m)};
                          }));
}

Rates fit_rates(const Evidence& evidence, Line line) {
  const Slope alpha = fit_alpha(evidence, 0, line);
  const Slope beta = fit_beta(evidence, 0, line);
  const Slope gamma = fit_finest(evidence, 0, line, 4, [&](int level, const Moments& /*moments*/) {
    return Measurement{level, evidence.planning_cost(line.on(level)), 0};
  });
  Rates rates{alpha.value, beta.value, gamma.value, alpha.error, beta.error, gamma.error, {}};
  rates.complexity = complexity(rates);
  return rates;
}

}  // namespace telescope
