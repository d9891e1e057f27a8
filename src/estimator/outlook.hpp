#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "estimator/convergence.hpp"
#include "estimator/evidence.hpp"
#include "estimator/frontier.hpp"

namespace telescope {

/// What the evidence says of one output on every level allowed, sampled or not.
class Outlook {
 public:
  Outlook(const Goal& goal, const Evidence& evidence, std::size_t output, Estimate so_far = {});

  /// The variance to plan with: raised where the samples cannot be trusted, and by the safety factor.
  [[nodiscard]] double planning_variance(Term term) const;
  /// The best guess at the variance, with no margin.
  [[nodiscard]] double variance(Term term) const;
  /// The bias of a sum that ends on `level`. NaN with no correction to go by.
  [[nodiscard]] double level_bias(int level) const;
  /// What the bias on the top level may be, where the corrections are few or lost in noise; otherwise 0.
  [[nodiscard]] double unmeasured_bias() const;
  [[nodiscard]] double training_bias() const { return training_bias_; }
  [[nodiscard]] double bias(int level) const { return level_bias(level) + training_bias_; }
  /// An estimated one raised by the safety factor, and for a frozen plan by the doubt about α.
  [[nodiscard]] double planning_bias(int level) const;

  /// In a multi-index run.
  [[nodiscard]] const Frontier& frontier() const { return *frontier_; }

  [[nodiscard]] Trend trend() const { return trend_of(*goal_, *evidence_, output_); }
  [[nodiscard]] const std::vector<Term>& terms_to_add() const;
  [[nodiscard]] bool needs_a_further_level() const { return !terms_to_add().empty(); }

 private:
  /// The corrections past the top, as a geometric series.
  struct Decay {
    double alpha, top_size;

    [[nodiscard]] double sum_after(int levels_past_top) const;
  };

  [[nodiscard]] Decay decay(double errors_below_fit) const;
  [[nodiscard]] const Moments& correction(int level) const;
  [[nodiscard]] double fine_variance(int level) const;
  [[nodiscard]] double top_correction_size(double alpha) const;

  const Goal* goal_;
  const Evidence* evidence_;
  std::size_t output_;
  double training_bias_, beta_;
  Decay likely_, cautious_;
  std::optional<Frontier> frontier_;
  mutable std::optional<std::vector<Term>> terms_to_add_;
  mutable std::vector<double> fine_variances_;  // from the first level, as far as they were asked for
};

}  // namespace telescope
