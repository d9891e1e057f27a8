// Whether the levels in hand show that the ladder converges. Without that, no bias can be inferred from them.
#pragma once

#include <cstddef>
#include <vector>

#include "estimator/evidence.hpp"

namespace telescope {

/// From the best to the worst.
enum class Trend {
  decaying,      ///< the corrections are seen to decay, or no bias is inferred from them
  assumed,       ///< they are too rare or too noisy to tell, and the model's declared order stands in
  unclear,       ///< the same with no declared order
  not_decaying,  ///< they stay level or grow, here or on a level that was looked ahead to
  identical,     ///< the fine and coarse values have stopped differing, and not because they rarely do
};

/// Of one output's corrections, up to the finest that was sampled. In a multi-index run, the worst of its
/// axes.
Trend trend_of(const Goal& goal, const Evidence& evidence, std::size_t output);

/// The next correction of each line on which a sum may not end yet, because a finer level would tell more.
std::vector<Term> terms_to_add(const Goal& goal, const Evidence& evidence, std::size_t output);

/// The corrections of which more samples would tell more of the trend, at a cost that is worth it.
std::vector<Term> terms_to_double(const Goal& goal, const Evidence& evidence, std::size_t output);

}  // namespace telescope
