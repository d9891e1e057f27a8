// α, β and γ: per level, in log₂, the decay of the corrections' mean and variance, and their cost's growth.
#pragma once

#include <cstddef>

#include "estimator/evidence.hpp"
#include "stats/fit.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// No correction's mean or variance is extrapolated to fall more slowly than this.
inline constexpr double slowest_rate = 0.5;

/// A mean that stands three standard errors clear of zero.
bool resolved(const Moments& moments);

/// The standard error of the sample variance, as a fraction of it.
double variance_error(const Moments& moments);

/// Each is fitted to the finest `count` corrections that can be measured.
Slope fit_alpha(const Evidence& evidence, std::size_t output, Line line, std::size_t count = 4);
Slope fit_beta(const Evidence& evidence, std::size_t output, Line line, std::size_t count = 4);

/// For the first output, with the cost that they predict.
Rates fit_rates(const Evidence& evidence, Line line);

/// The rates to extrapolate with, from those fitted.
double clamp_alpha(double fitted, const ModelTraits& traits);
double clamp_beta(double fitted);

}  // namespace telescope
