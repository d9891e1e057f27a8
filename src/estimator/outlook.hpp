#pragma once

#include <cstddef>
#include <vector>

#include "estimator/evidence.hpp"

namespace telescope {

/// What the evidence says of one output on every level allowed, sampled or not.
class Outlook {
 public:
  Outlook(const Goal& goal, const Evidence& evidence, std::size_t output);

  /// The variance to plan with: raised where the samples cannot be trusted, and by the safety factor.
  [[nodiscard]] double planning_variance(Term term) const;
  /// The best guess at the variance, with no margin.
  [[nodiscard]] double variance(Term term) const;
  /// The bias of a sum that ends on `level`, at or above the evidence's top. NaN with no correction to go by.
  [[nodiscard]] double bias(int level) const;

  /// The top correction is clearly larger than those below it, so they say nothing about the rest.
  [[nodiscard]] bool still_growing() const;

 private:
  [[nodiscard]] const Moments& correction(int level) const;
  [[nodiscard]] double fine_variance(int level) const;
  [[nodiscard]] double top_correction_size() const;

  const Goal* goal_;
  const Evidence* evidence_;
  std::size_t output_;
  double alpha_, beta_, top_size_;
};

}  // namespace telescope
