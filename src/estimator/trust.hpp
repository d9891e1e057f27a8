// When a term has enough samples for its mean and variance to be believed.
#pragma once

#include <cstddef>
#include <optional>

#include "estimator/evidence.hpp"

namespace telescope {

/// The coarse mean on `level` less the fine mean below it, in standard errors. NaN with too few samples.
double inconsistency(const Evidence& evidence, int level, std::size_t output);

/// Whether the value's variance is a hundred times less on some level than below it, or as much greater on
/// the top one: the sign of a solver that blows up on long steps. Gives the highest such level.
std::optional<int> unstable_level(const Evidence& evidence, int base, std::size_t output);

/// Once two settled corrections show the variance decaying, those above them need not show their own: it is
/// taken to fall as it did between those two, by 2 a level to 3 a halving. Nothing without such a pair.
std::optional<double> implied_variance(const Evidence& evidence, Term term, std::size_t output);

/// The sample variance; or the implied one, where that shows that the samples missed their rare values.
double credible_variance(const Evidence& evidence, Term term, std::size_t output);

/// Whether the term has varied, and that variance puts its standard error below a tenth of `error`.
bool negligible(const Evidence& evidence, Term term, std::size_t output, double error);

/// `error` is the one that the output is to reach.
bool trusted(const Goal& goal, const Evidence& evidence, Term term, std::size_t output, double error);

}  // namespace telescope
