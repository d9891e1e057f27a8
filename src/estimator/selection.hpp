// Which levels of a finite ladder are worth keeping.
#pragma once

#include <vector>

#include "estimator/evidence.hpp"
#include "telescope/report.hpp"

namespace telescope {

struct Selection {
  std::vector<int> chain;  ///< ends at the target
  std::vector<DroppedLevel> dropped;
};

/// Whether the pairs have been sampled.
bool pairs_were_tried(const Goal& goal, const Evidence& evidence);

/// Measures pairs of levels on the pilot's streams, and finds the cheapest chain. Every level has been
/// sampled already. There is no chain while `job`, the cost still to come, is too small to pay for that.
Selection select_levels(const Goal& goal, Evidence& evidence, double job);

}  // namespace telescope
