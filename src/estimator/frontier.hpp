// What lies beyond the index set of a multi-index run.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "estimator/evidence.hpp"

namespace telescope {

/// Carries one output's mixed differences outwards from the sampled set, at each direction's own rate.
class Frontier {
 public:
  Frontier(const Goal& goal, const Evidence& evidence, std::size_t output);

  /// The sum of the sizes of all the differences outside the set.
  [[nodiscard]] double bias() const { return bias_; }

  /// Indices to add, those that remove the most bias for their work first, until the bias is `allowed` or has
  /// halved. The run's error is to be eps.
  [[nodiscard]] std::vector<Term> extension(double allowed, double eps) const;
  /// The last level keeps most of the bias out of reach.
  [[nodiscard]] bool is_capped() const { return bias_ < 1.1 * out_of_reach_; }

 private:
  struct Size {
    double mean = 0, variance = 0;
    bool sampled = false;
  };

  const Goal& goal_;
  const Evidence& evidence_;
  std::map<MultiIndex, Size> sizes_;
  double bias_ = 0, out_of_reach_ = 0;
};

}  // namespace telescope
