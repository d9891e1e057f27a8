// Searching for losses that crowd at a probability's threshold. Each of them is found above it half the time,
// on every level alike, so no correction shows the bias.
#pragma once

#include <cstdint>

#include "nested/census.hpp"

namespace telescope {

struct Atom {
  double share = 0;  ///< of the scenarios whose loss no number of inner samples told from the threshold
  /// The last inner count at which losses crowded, if more samples then told them from the threshold.
  std::uint64_t crowded_at = 0;
};

/// Finds any atom that holds twice the wanted error. A crowd that the budget cannot resolve counts as one.
Atom atom_at(double threshold, InnerLaw law, bool is_regular, Surveyor& surveyor);

}  // namespace telescope
