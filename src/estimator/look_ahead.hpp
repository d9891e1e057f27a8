// A few samples of the levels past the top one. They are in no estimate, and show what only fine levels
// resolve.
#pragma once

#include <cstddef>

#include "estimator/evidence.hpp"

namespace telescope {

/// Samples further levels, one by one, while that is cheap. Returns true where the plan must be made again:
/// they contradict the levels in hand, or they took from a budget.
bool look_ahead(const Goal& goal, Evidence& evidence);

/// Whether those samples show corrections that matter, and that the levels in hand do not lead one to expect.
bool is_contradicted_ahead(const Goal& goal, const Evidence& evidence, std::size_t output, Line line);

}  // namespace telescope
