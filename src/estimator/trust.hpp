// When a term has enough samples for its mean and variance to be believed.
#pragma once

#include <cstddef>
#include <optional>

#include "estimator/evidence.hpp"
#include "estimator/variances.hpp"

namespace telescope {

/// The coarse mean on `level` less the fine mean below it, in standard errors. NaN with too few samples.
double inconsistency(const Evidence& evidence, int level, std::size_t output);

/// The fine and coarse values of this correction never differed by more than rounding.
bool is_identical(const Evidence& evidence, Term term, std::size_t output);

/// Whether the value's variance is a hundred times less on some level than below it, or as much greater on
/// the top one: the sign of a solver that blows up on long steps. Gives the highest such level.
std::optional<int> unstable_level(const Evidence& evidence, int base, std::size_t output);

/// A term matters where it has more than this share of the estimate's variance.
inline constexpr double share_that_matters = 0.1;

/// Whether the term matters, and its mean is too far from normal for the interval.
bool has_too_few_samples(const Evidence& evidence, Term term, std::size_t output, double std_error);

/// A run that overshoots its target prints a smaller error, which must be as well founded. So variances are
/// checked against this many standard errors, where that is less than the target.
inline constexpr double overshoot_margin = 2;

/// Whether other terms show that this one's standard error is below a tenth of `error`.
bool negligible(const Evidence& evidence, Term term, std::size_t output, double error);

/// `target` is the error that the output is to reach, and `std_error` the one that it has.
bool trusted(const Goal& goal, const Evidence& evidence, Term term, std::size_t output, double target,
             double std_error);

}  // namespace telescope
