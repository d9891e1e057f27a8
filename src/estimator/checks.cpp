#include "estimator/checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "estimator/rare_events.hpp"
#include "estimator/rates.hpp"
#include "estimator/trust.hpp"

namespace telescope {
namespace {

constexpr double suspicious_inconsistency = 4.5;
constexpr double certain_inconsistency = 6;

/// One output on the levels of a sum.
class Subject {
 public:
  Subject(const Goal& goal, const Evidence& evidence, const Levels& levels, std::size_t output)
      : goal_(goal), evidence_(evidence), levels_(levels), output_(output) {}

  void inconsistent_levels(bool certain, std::vector<Finding>& found) const {
    if (rare_events_are_negligible(goal_, evidence_, output_, 1)) return;
    for (int level = goal_.first + 1; level <= evidence_.top(); ++level) {
      const double size = std::abs(inconsistency(evidence_, level, output_));
      if (!(size >= suspicious_inconsistency) || (size >= certain_inconsistency) != certain) continue;
      return add(
          found, "inconsistent-levels",
          fmt::format("the coarse mean on level {} is {:.6g} and the fine mean on level {} is {:.6g}, {:.1f} "
                      "standard errors apart, so the levels {} not telescope. Give the coarse value exactly "
                      "the law of the fine value one level down",
                      goal_.actual(level), evidence_.fullest(Term::correction(level), output_).coarse.mean,
                      goal_.actual(level - 1), evidence_.fine(level - 1, output_).mean, size,
                      certain ? "do" : "may"));
    }
  }

  [[nodiscard]] bool never_varied() const {
    const auto constant = [&](Term term) {
      return moments(term).m2 == 0 && evidence_.variance(term, output_) == 0;
    };
    if (evidence_.best_sampled_value(output_).m2 > 0) return false;
    const auto terms = levels_.terms();
    return std::ranges::all_of(terms, constant) && !goal_.model->rare_event_bound(output_, 1) &&
           !std::ranges::all_of(terms, [&](Term t) { return declared(t); });
  }

  void no_variation(const char* advice, std::vector<Finding>& found) const {
    if (!never_varied()) return;
    std::uint64_t samples = 0;
    for (const Term term : levels_.terms()) samples += moments(term).count;
    add(found, "no-variation",
        fmt::format(
            "it was {} in all {} samples, so its error is unknown: it may be constant, or depend on a "
            "rare event. {}",
            evidence_.estimate(levels_, output_).value, samples, advice));
  }

  void near_zero(std::vector<Finding>& found) const {
    const auto [value, std_error] = evidence_.estimate(levels_, output_);
    if (std::abs(value) >= 3 * std_error || evidence_.cost_spent() < 8 * goal_.pilot_cost_limit) return;
    add(found, "estimate-near-zero",
        fmt::format(
            "{:.3g} ± {:.3g} cannot be told from zero, so a relative error is out of reach. Use --eps, or "
            "raise --pilot-limit",
            value, std_error));
  }

  // A plan for an error target leaves room for such a variance to be far larger. A budget leaves none, and
  // under a drift it means that the samples are in the wrong place.
  void unseen_tail(std::vector<Finding>& found) const {
    if (!goal_.settings.budget && evidence_.tuning().drift == 0) return;
    const auto levels = levels_where([&](Term term) {
      return variance_share(term) > 0.5 && !settled(evidence_.fullest(term, output_).value) &&
             !is_allowed_for(term);
    });
    if (levels.empty()) return;
    add(found, "error-unknown",
        fmt::format(
            "a few rare samples on {} carry most of the error, so it may be far larger than it seems. {}",
            levels,
            goal_.settings.budget ? "Raise --budget"
                                  : "Raise --coarsest or --pilot-limit, or do without importance sampling"));
  }

  void weak_coupling(std::vector<Finding>& found) const {
    const int top = evidence_.top();
    if (top == goal_.first || identical(top) || is_below_notice()) return;
    const OutputMoments& last = evidence_.fullest(Term::correction(top), output_);
    const Slope beta = fit_beta(evidence_, output_, evidence_.ladder(), 3);
    // Tiny corrections, in which errors cancel, may take a few levels more to find their rate.
    const int judged_from = goal_.first + (last.value.variance() < last.fine.variance() / 1000 ? 5 : 3);
    // A run's first levels may still be growing into a rare event, but a diagnosis is not to pass that.
    const bool flat = top >= judged_from && goal_.stated_bias(top, output_) != 0.0 &&
                      beta.value + 3 * beta.error < 0.25 && (beta.value > -0.25 || goal_.settings.samples);
    const bool unrelated = settled(last.value) && last.value.variance() > 1.5 * last.fine.variance() &&
                           last.value.variance() > 1.5 * last.coarse.variance();
    if (!flat && !unrelated) return;
    add(found, "weak-coupling",
        fmt::format(
            "the corrections' variance does not decay ({:.3g} on level {}, where the value's own is {:.3g}), "
            "so the levels save little. Drive the fine and coarse values with the same random numbers",
            last.value.variance(), top, last.fine.variance()));
  }

  void unstable_levels(std::vector<Finding>& found) const {
    const std::optional<int> level = unstable_level(evidence_, levels_.base, output_);
    if (!level || goal_.traits.top_is_exact || is_below_notice()) return;
    const OutputMoments& seen = evidence_.fullest(Term::correction(*level), output_);
    add(found, "unstable-levels",
        fmt::format("its variance goes from {:.3g} to {:.3g} at level {}, as where a solver blows up on long "
                    "steps. Raise --coarsest",
                    seen.coarse.variance(), seen.fine.variance(), *level));
  }

  /// A run judges its last levels with its bias; this is for the table of `diagnose`.
  void identical_levels(std::vector<Finding>& found) const {
    const auto levels = levels_where([&](Term term) { return term.coupled() && identical(term.level); });
    if (levels.empty() || never_varied()) return;
    add(found, "identical-levels", identical_levels_text(levels));
  }

  void high_kurtosis(std::vector<Finding>& found) const {
    const auto levels = levels_where([&](Term term) {
      return moments(term).m2 > 0 && !settled(evidence_.fullest(term, output_).value) &&
             !identical(term.level) && (goal_.settings.samples || !is_allowed_for(term)) &&
             !negligible(
                 evidence_, term, output_,
                 overshoot_margin * goal_.caution().slack * evidence_.estimate(levels_, output_).std_error) &&
             (matters(term) || moments(term).count >= goal_.most_pilot_samples(term) ||
              goal_.settings.samples);
    });
    const double finest = moments(levels_.terms().back()).kurtosis();
    if (levels.empty() && goal_.settings.samples && finest > 100 && std::isfinite(finest) &&
        !identical(levels_.finest)) {
      add(found, "high-kurtosis",
          fmt::format(
              "the kurtosis is {:.0f} on level {}, so a run needs thousands of samples on each fine level to "
              "trust its variance. Smooth the output if you can",
              finest, levels_.finest));
    }
    if (levels.empty()) return;
    add(found, "high-kurtosis",
        fmt::format(
            "a few rare samples carry the variance on {} (fewer than 5 samples for each unit of kurtosis), "
            "so the standard error is itself uncertain. Smooth the output, or raise {}",
            levels, goal_.settings.samples ? "--samples" : "--pilot-limit"));
  }

  void few_samples(std::vector<Finding>& found) const {
    const double std_error = evidence_.estimate(levels_, output_).std_error;
    std::vector<int> levels;
    for (const Term term : levels_.terms()) {
      if (has_too_few_samples(evidence_, term, output_, std_error) && !is_allowed_for(term))
        levels.push_back(goal_.actual(term.level));
    }
    if (levels.empty()) return;
    add(found, "few-samples",
        fmt::format("{} had too few samples for a normal interval. Raise "
                    "--min-samples or tighten the target",
                    name_levels(levels)));
  }

 private:
  [[nodiscard]] const Moments& moments(Term term) const { return evidence_.latest(term, output_).value; }
  [[nodiscard]] bool declared(Term term) const { return goal_.known_variance(term, output_).has_value(); }

  [[nodiscard]] double variance_share(Term term) const {
    return evidence_.variance(term, output_) / static_cast<double>(moments(term).count) /
           std::pow(evidence_.estimate(levels_, output_).std_error, 2);
  }
  [[nodiscard]] bool matters(Term term) const { return variance_share(term) > share_that_matters; }

  [[nodiscard]] bool identical(int level) const {
    return level > goal_.first && is_identical(evidence_, Term::correction(level), output_);
  }

  /// All that the samples show is far less than the error that is reported for what they may have missed.
  [[nodiscard]] bool is_below_notice() const {
    return rare_events_are_negligible(goal_, evidence_, output_, 1) ||
           unseen_error(goal_, evidence_, levels_, output_) >
               100 * evidence_.estimate(levels_, output_).std_error;
  }

  /// The error allows for what the term's samples may have missed.
  [[nodiscard]] bool is_allowed_for(Term term) const {
    return stand_in_variance(evidence_, term, output_) ||
           unseen_is_negligible(goal_, evidence_, term, output_) ||
           unseen_error(goal_, evidence_, levels_, output_) > 10 * moments(term).std_error();
  }

  static std::string name_levels(const std::vector<int>& levels) {
    return levels.empty() ? ""
                          : fmt::format("level{} {}", levels.size() > 1 ? "s" : "", fmt::join(levels, ", "));
  }

  template <class Test>
  [[nodiscard]] std::string levels_where(const Test& test) const {
    std::vector<int> levels;
    for (const Term term : levels_.terms()) {
      if (!declared(term) && test(term)) levels.push_back(goal_.actual(term.level));
    }
    return name_levels(levels);
  }

  void add(std::vector<Finding>& found, const char* code, const std::string& message) const {
    found.push_back({code, output_, message});
  }

  const Goal& goal_;
  const Evidence& evidence_;
  Levels levels_;
  std::size_t output_;
};

}  // namespace

std::string identical_levels_text(const std::string& levels) {
  return fmt::format(
      "the fine and coarse values never differed on {}, so no bias could be seen there. Check that the model "
      "uses the level; if its last level is exact, say so with --top-is-exact",
      levels);
}

bool never_varied(const Goal& goal, const Evidence& evidence, const Levels& levels, std::size_t output) {
  return Subject(goal, evidence, levels, output).never_varied();
}

bool hopeless(const Goal& goal, const Evidence& evidence, const Levels& levels) {
  std::vector<Finding> found;
  bool any_varies = false;
  for (const Target& target : goal.targets) {
    const Subject subject(goal, evidence, levels, target.output);
    subject.inconsistent_levels(true, found);
    if (std::isfinite(target.rel_eps)) subject.near_zero(found);
    any_varies = any_varies || !subject.never_varied();
  }
  return !found.empty() || !any_varies;
}

std::vector<Finding> fatal_findings(const Goal& goal, const Evidence& evidence, const Levels& levels) {
  std::vector<Finding> found;
  for (const Target& target : goal.targets) {
    const Subject subject(goal, evidence, levels, target.output);
    subject.inconsistent_levels(true, found);
    subject.no_variation(goal.settings.budget
                             ? "Raise --budget to search longer"
                             : "Raise --pilot-limit to search longer, or give its range with --bounds",
                         found);
    if (!goal.settings.samples) subject.unseen_tail(found);
    if (std::isfinite(target.rel_eps)) subject.near_zero(found);
  }
  return found;
}

std::vector<Finding> cautions(const Goal& goal, const Evidence& evidence, const Levels& levels) {
  std::vector<Finding> found;
  for (std::size_t output = 0; output < goal.traits.outputs.size(); ++output) {
    const Subject subject(goal, evidence, levels, output);
    const bool steers = goal.target_of(output) != nullptr;
    subject.inconsistent_levels(false, found);
    if (!steers) subject.inconsistent_levels(true, found);
    if (!steers) subject.no_variation("Give it a target to search longer", found);
    subject.unstable_levels(found);
    subject.weak_coupling(found);
    if (goal.settings.samples) subject.identical_levels(found);
    subject.high_kurtosis(found);
    if (steers) subject.few_samples(found);
  }
  return found;
}

std::vector<Warning> cost_findings(const Goal& goal, const Evidence& evidence, const Levels& levels) {
  // Shorter timings are mostly overhead.
  std::vector<Term> timed = levels.terms();
  std::erase_if(timed, [&](Term term) {
    return evidence.seconds(term) * static_cast<double>(evidence.latest(term, 0).value.count) < 0.05;
  });
  if (timed.empty()) return {};
  const auto pace = [&](Term term) { return evidence.seconds(term) / evidence.planning_cost(term); };
  const auto [cheap, dear] = std::ranges::minmax(timed, {}, pace);
  if (pace(dear) < 4 * pace(cheap)) return {};
  return {{"cost-mismatch",
           fmt::format(
               "a unit of declared cost takes {:.0f} times as long on level {} as on level {}, which wastes "
               "time but not accuracy. Correct the declared costs, or use --cost measured.",
               pace(dear) / pace(cheap), goal.actual(dear.level), goal.actual(cheap.level))}};
}

}  // namespace telescope
