#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "estimator/goal.hpp"
#include "estimator/sampler.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// A variance is trusted once there are five samples for each unit of kurtosis, and as many as a normal law
/// needs.
inline bool settled(const Moments& moments) {
  return static_cast<double>(moments.count) >= 5 * std::max(moments.kurtosis(), 3.0);
}

/// The corrections of a ladder, or those along one direction of a multi-index model.
struct Line {
  Term first = Term::correction(1);
  int top = 0;

  [[nodiscard]] Term on(int level) const { return first.on_level(level); }
};

/// Every sample taken so far. A lookup of what was never sampled gives empty moments.
class Evidence {
 public:
  Evidence(const Goal& goal, Sampler& sampler);
  /// In mid-round: all that `known` has, brought up to date with the samples in hand on these levels.
  Evidence(const Evidence& known, const Levels& levels, Purpose purpose);
  Evidence(const Evidence&) = delete;
  Evidence& operator=(const Evidence&) = delete;

  /// Sets the tuning of all samples, what it cost to train the model, and the choice that the tuning follows.
  void begin(const Tuning& tuning, double training_cost, const Reduction& reduction);
  /// Unlike the lookups, this takes terms in the model's own numbers.
  void extend(std::vector<Request> requests);

  [[nodiscard]] std::uint64_t samples(const Series& series) const;
  /// The moments that an estimate rests on: production's, or failing that the pilot's.
  [[nodiscard]] const OutputMoments& latest(Term term, std::size_t output) const;
  /// The moments of whichever purpose has more samples.
  [[nodiscard]] const OutputMoments& fullest(Term term, std::size_t output) const;
  /// The best-sampled moments of P_level, from either of its terms.
  [[nodiscard]] const Moments& fine(int level, std::size_t output) const;
  /// The best view of the output's tails: its values on the level that has the most samples alone. If those
  /// never varied, on the best-sampled level where they did.
  [[nodiscard]] const Moments& best_sampled_value(std::size_t output) const;
  /// Null where that term was not looked ahead to.
  [[nodiscard]] const Tally* ahead(Term term) const;
  /// Declared, or the latest sample variance; with Sobol points, that of independent samples as good.
  [[nodiscard]] double variance(Term term, std::size_t output) const;
  [[nodiscard]] Estimate estimate(const Levels& levels, std::size_t output) const;
  /// Over the levels from `base()` to `top()`; in a multi-index run, index 0 alone.
  [[nodiscard]] Estimate estimate(std::size_t output) const;

  /// The highest level that was sampled alone; the goal's first level if there is none.
  [[nodiscard]] int base() const;
  /// The highest level whose correction was sampled; the goal's first level if there is none.
  [[nodiscard]] int top() const { return std::max(top_, goal_.first); }

  /// A factor for one halving of the step, for a level: the model may say that one does the work of two.
  [[nodiscard]] double per_level(double factor) const {
    return goal_.traits.usual_order > 1 ? factor * factor : factor;
  }
  /// False once a chain is chosen: its steps differ in size, so one says little about the next.
  [[nodiscard]] bool steps_are_even() const { return goal_.chain.empty(); }
  [[nodiscard]] Line ladder() const { return {.top = top()}; }
  [[nodiscard]] Line axis(std::size_t direction) const;
  /// The ladder, or each axis of a multi-index run.
  [[nodiscard]] std::vector<Line> lines() const;

  /// For one sample, in the model's units. Terms not yet sampled follow the declared costs.
  [[nodiscard]] double counted_cost(Term term) const;
  /// The counted cost; with `--cost measured`, the seconds, scaled so that both add up to the same.
  [[nodiscard]] double planning_cost(Term term) const;
  [[nodiscard]] double seconds(Term term) const;

  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] const Reduction& reduction() const { return reduction_; }
  [[nodiscard]] const Goal& goal() const { return goal_; }
  [[nodiscard]] double cost_spent() const { return preparation_cost() + cost_spent_ + cost_ahead_; }
  /// Parts of that.
  [[nodiscard]] double preparation_cost() const { return training_cost_ + reduction_.cost; }
  [[nodiscard]] double cost_ahead() const { return cost_ahead_; }
  [[nodiscard]] double training_cost() const { return training_cost_; }

 private:
  struct Known {
    const Tally *production, *pilot;
  };

  void record(const Series& series, Tally tally);
  void add_up_costs();
  [[nodiscard]] Known known(Term term) const;
  [[nodiscard]] const Tally& latest_tally(Term term) const;
  [[nodiscard]] Term timed_like(Term term) const;

  const Goal& goal_;
  Sampler& sampler_;
  std::map<Series, Tally> tallies_;
  Tally nothing_;
  // With many outputs a plan makes millions of lookups. So a ladder's own terms are found by their level.
  std::vector<Known> on_ladder_;
  std::unordered_map<std::uint64_t, Known> others_;
  const Tally* best_sampled_ = &nothing_;
  int top_, highest_alone_ = 0;
  Tuning tuning_;
  Reduction reduction_;
  double training_cost_ = 0, cost_spent_ = 0, cost_ahead_ = 0, seconds_spent_ = 0;
};

}  // namespace telescope
