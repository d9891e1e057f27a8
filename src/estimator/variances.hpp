// A term's variance where its own samples may have missed its rare values: what the other terms say of it.
#pragma once

#include <cstddef>
#include <optional>

#include "estimator/evidence.hpp"

namespace telescope {

/// A variance this many times smaller than expected has missed its rare values.
inline constexpr double quiet_ratio = 16;

/// Above this kurtosis a law has more of a tail than a normal one.
inline constexpr double tailed_kurtosis = 5;
/// Above this, rare values carry the variance.
inline constexpr double heavy_kurtosis = 20;

/// Where rare values carry the output's variance, whether this term's samples have met some, or would have.
bool has_met_the_tail(const Evidence& evidence, Term term, std::size_t output);

/// A dear correction whose few samples are clearly smaller than those below it gets a quarter of their
/// variance.
std::optional<double> inherited_variance(const Evidence& evidence, Term term, std::size_t output);

/// A correction is no larger than the output's own jumps, J. So its variance is taken as if four more samples
/// had been that large: V + 4J²/N.
std::optional<double> bounded_variance(const Evidence& evidence, Term term, std::size_t output);

/// Once two settled corrections show the variance decaying, those above them need not show their own: it is
/// taken to fall as it did between those two, by 2 a level to 3 a halving. Nothing without such a pair.
std::optional<double> implied_variance(const Evidence& evidence, Term term, std::size_t output);

/// Whether the term's own samples give its variance: they have met its rare values, and the output's.
bool shows_its_variance(const Evidence& evidence, Term term, std::size_t output);

/// For a term that does not: a cautious variance that takes the place of more samples, where there is one.
std::optional<double> stand_in_variance(const Evidence& evidence, Term term, std::size_t output);

/// The sample variance; or a larger one, where other terms show that the samples missed their rare values.
double credible_variance(const Evidence& evidence, Term term, std::size_t output);

}  // namespace telescope
