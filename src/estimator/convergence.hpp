// Whether the levels in hand show that the ladder converges. Without that, no bias can be inferred from them.
#pragma once

#include <cstddef>

#include "estimator/evidence.hpp"

namespace telescope {

enum class Trend {
  decaying,      ///< the corrections are seen to decay, or no bias is inferred from them
  assumed,       ///< they are too rare or too noisy to tell, and the model's declared order stands in
  unclear,       ///< the same with no declared order
  not_decaying,  ///< they stay level or grow, here or on a level that was looked ahead to
  identical,     ///< the fine and coarse values have stopped differing, and not because they rarely do
};

/// Of one output's corrections, up to the evidence's top level.
Trend trend_of(const Goal& goal, const Evidence& evidence, std::size_t output);

/// Whether a sum may not end on the top level, because a finer one would tell more.
bool needs_a_further_level(const Goal& goal, const Evidence& evidence, std::size_t output, Trend trend);

/// Whether more samples of this term would tell more of the trend, at a cost that is worth it.
bool needs_more_samples(const Goal& goal, const Evidence& evidence, Term term, std::size_t output,
                        Trend trend);

}  // namespace telescope
