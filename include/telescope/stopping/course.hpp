// The course of a rule's training: which questions go to the workers, and when the rule is good enough.
#pragma once

#include <cstdint>
#include <vector>

#include "telescope/draws.hpp"
#include "telescope/stopping/band.hpp"
#include "telescope/stopping/regression.hpp"
#include "telescope/training.hpp"

namespace telescope {

struct StoppingOptions {
  double maturity = 1;
  std::uint64_t dates = 0;  ///< equally spaced up to maturity; 0 to stop at any time
  /// Above 0, decisions are logistic in place of split, with about this many steps' width.
  double smoothing = 0;
  int degree = 3;             ///< of a regression at first
  std::vector<int> orders{};  ///< what a power of each feature counts towards the degree; by default 1
};

/// Up to here a rule is always trained on the contract's own dates.
inline constexpr std::uint64_t few_dates = 128;

/// Throws InputError.
void check_options(const StoppingOptions& options, bool band);

/// The ladder: each level has a quarter of the next one's steps. Where a step is exact, each ends on a date,
/// and the contract's own dates are the last level. Otherwise further levels take several steps to a date.
int last_level_of(const StoppingOptions& options, bool exact_step = true);
Dates dates_on(int level, const StoppingOptions& options, bool exact_step = true);
std::size_t substeps_on(int level, const StoppingOptions& options, bool exact_step);

/// What a look at a problem's `step` shows.
struct Dynamics {
  bool exact_step = true;
  /// Σ drift²·T / Σ volatility², for the part of the state where that is greatest. On fewer dates than this,
  /// the drift moves a path further in a step than the noise does.
  double drift_dates = 0;
};

enum class Task {
  survey,  ///< Survey::add
  fit,     ///< the rule's `add`
  trial,   ///< the count, Σ value, Σ value², and the sum and the sum of squares of the correction
  solve,   ///< a deterministic solver's one batch
  gap,     ///< the count of outer paths, Σ gap, Σ gap², and how many met a decision
};

template <class Rule>
struct Question {
  Task task = Task::survey;
  Rule rule;
  std::uint64_t outer = 0, inner = 0;  ///< paths in a batch, and at most on each of their dates
  std::size_t substeps =
      1;  ///< a trial's correction is from half as many; if there is one, from half the dates

  static void fields(auto& self, const auto& visit) {
    visit(self.task, self.rule, self.outer, self.inner, self.substeps);
  }
};

/// What a rule may be losing against the best one.
struct PolicyLoss {
  double gap = 0, gap_error = 0;
  double off_grid = 0;  ///< from its use on more dates or steps than the gap was measured on

  [[nodiscard]] double bound() const { return gap + gap_error; }
  static void fields(auto& self, const auto& visit) { visit(self.gap, self.gap_error, self.off_grid); }
};

template <class Rule>
struct Policy {
  Rule rule;
  Survey survey;
  PolicyLoss loss;
  int last_level = 0;

  static void fields(auto& self, const auto& visit) {
    visit(self.rule, self.survey, self.loss, self.last_level);
  }
};

/// What a first look at a rule shows.
struct Trial {
  double deviation = 0, eps = 0;
  double shortfall_times_dates = 0;
  double path_cost = 0;
  double correction = 0;  ///< its size, and two standard errors

  /// What so many dates lose against stopping at any time.
  [[nodiscard]] double shortfall(std::uint64_t dates) const {
    return shortfall_times_dates / static_cast<double>(dates);
  }
  [[nodiscard]] double off_grid(std::uint64_t dates) const;
};

/// Takes a rule through its rounds. `Rule` is Band or Regression.
template <class Rule>
class Course {
 public:
  /// A Band needs the terrain, and a Regression `options.orders`.
  Course(Trainer& trainer, StoppingOptions options, Band::Terrain terrain = {}, Dynamics dynamics = {});

  /// A rule on these dates, fitted last to this many batches, with no check of what it loses.
  Rule fit(Dates dates, std::uint64_t batches);

  /// A rule that is as good as the run's target needs, if that can be had, and its duality gap.
  Policy<Rule> graduate();

 private:
  std::vector<double> ask(const Question<Rule>& question, std::uint64_t batches);
  void refit(std::uint64_t batches);
  Trial try_out(std::uint64_t dates);
  /// Sets the steps that training takes to a date, and returns about what they still get wrong in the price.
  double choose_substeps(std::uint64_t dates, Trial& trial);
  /// `share` of the error is allowed to the gap, and a better rule would cost `retraining`.
  PolicyLoss measure_gap(const Trial& trial, double inner, double share, double retraining);

  Trainer& trainer_;
  StoppingOptions options_;
  Band::Terrain terrain_;
  Dynamics dynamics_;
  Survey survey_;
  Rule rule_;
  std::size_t substeps_ = 1, gap_substeps_ = 1;
  double batch_cost_ = 0;  // of the last question
};

extern template class Course<Band>;
extern template class Course<Regression>;

/// Answers the tasks `survey` and `fit`.
template <class Problem, class Rule>
void study_paths(const Problem& problem, const Question<Rule>& question, Batch& batch) {
  const Holder holder(problem, question.rule, 1, question.substeps);
  const std::function<void(const Observations&)> observe = [&](const Observations& seen) {
    if (question.task == Task::survey) return Survey::add(seen, batch.sums);
    holder.rule.add(seen, batch.sums);
  };
  vectorised([&]<class Real>() {
    Draws<Real> random(batch.key, 0, batch.index);
    sweep(holder, holder.rule.features(), random, observe);
  });
  batch.cost = static_cast<double>(batch_paths * holder.rule.dates.count()) *
               (static_cast<double>(holder.substeps) + holder.value_cost() + holder.rule.fitting_cost());
}

}  // namespace telescope
