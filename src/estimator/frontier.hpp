// What lies beyond the index set of a multi-index run.
#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "estimator/evidence.hpp"

namespace telescope {

/// Carries one output's mixed differences outwards from the sampled set, at each direction's own rate.
class Frontier {
 public:
  Frontier(const Goal& goal, const Evidence& evidence, std::size_t output);

  /// The sum of the sizes of all the differences outside the set.
  [[nodiscard]] double bias() const { return bias_; }

  /// Of the indices whose lower neighbours are all in the set, the one that removes the most bias for its
  /// work. The variance to be reached is eps².
  [[nodiscard]] std::optional<Term> most_profitable(double eps) const;

 private:
  struct Size {
    double mean = 0, variance = 0;
    bool sampled = false;
  };

  const Goal& goal_;
  const Evidence& evidence_;
  std::map<MultiIndex, Size> sizes_;
  double bias_ = 0;
};

}  // namespace telescope
