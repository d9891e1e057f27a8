#pragma once

#include <map>
#include <vector>

#include "estimator/allocation.hpp"
#include "estimator/evidence.hpp"
#include "estimator/outlook.hpp"

namespace telescope {

/// A pilot spends about this share of the job.
inline constexpr double pilot_share = 0.05;

struct Plan {
  Levels levels;
  std::vector<double> samples;  ///< for each term, in all
  double cost = 0;              ///< of all those samples
  double cost_left = 0;         ///< of those not yet taken
  std::vector<Term> next{};     ///< to be added to the levels in hand

  /// 0 for a term outside the plan.
  [[nodiscard]] std::uint64_t samples_of(Term term) const;
};

/// Throws InputError where a target of `eps` needs more samples on one level than can be counted.
void require_countable(const Goal& goal, double samples, double eps, const char* advice = "");

/// Chooses the levels and the production samples together, from the evidence as it stands.
class Planner {
 public:
  /// Levels only move up from `current`, all of whose terms have been sampled.
  Planner(const Goal& goal, const Evidence& evidence, const Levels& current);

  /// The cheapest way to the error targets; where the budget binds, the least error for it. Throws
  /// InputError where a term would need more than 2^62 samples.
  [[nodiscard]] Plan best() const;

  /// The samples that the current levels need whatever the bias turns out to be.
  [[nodiscard]] Plan without_bias() const;

  /// The same with no margin on any variance: a forecast, while the samples are too few to plan on.
  [[nodiscard]] Plan first_guess() const;

  /// Whether the top correction is measured well enough to be the reason for another level.
  [[nodiscard]] bool bias_is_resolved() const;

 private:
  enum class Basis { first_guess, without_bias, with_bias };

  struct Aim {
    std::size_t output = 0;
    double eps = 0;
    Outlook outlook;
  };

  /// What every candidate plan needs to know of a term.
  struct Prospect {
    Share least;                    ///< its fewest samples, with the weighted sum of the variances
    std::vector<double> variances;  ///< for each aim
  };

  [[nodiscard]] std::vector<Levels> candidates(int finest) const;
  [[nodiscard]] bool may_end_on(int finest) const;
  [[nodiscard]] bool bias_fits(int finest) const;
  [[nodiscard]] double samples_to_settle(Term term) const;
  [[nodiscard]] double weight(const Aim& aim) const { return square(aims_.front().eps / aim.eps); }
  [[nodiscard]] const Prospect& prospect(Term term) const;
  [[nodiscard]] Plan to_plan(const Levels& levels, const std::vector<Share>& shares) const;
  [[nodiscard]] Plan for_error(const Levels& levels, Basis basis) const;
  [[nodiscard]] Plan for_budget(const Levels& levels) const;
  [[nodiscard]] double weighted_error(const Plan& plan) const;
  [[nodiscard]] double margin(const Levels& levels) const;
  [[nodiscard]] Plan best_index_set() const;
  [[nodiscard]] Plan best_for_error() const;
  [[nodiscard]] Plan best_for_budget() const;
  [[nodiscard]] double budget_left() const { return goal_.budget - evidence_.cost_spent(); }

  const Goal& goal_;
  const Evidence& evidence_;
  Levels current_;
  std::vector<Aim> aims_;
  mutable std::map<Term, Prospect> prospects_;
};

/// What is left of ε² for the variance; half of it where the bias puts the target out of reach.
double variance_budget(double eps, double bias);

}  // namespace telescope
