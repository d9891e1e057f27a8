#include "telescope/stopping/course.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>
#include <utility>

#include "telescope/options.hpp"

namespace telescope {
namespace {

constexpr int last_continuous_level = 9;
constexpr std::uint64_t most_dates = 1 << 20;
constexpr std::uint64_t most_training_dates = 1024;
constexpr std::uint64_t least_batches = 4, first_trial_dates = 16;
constexpr double most_batches = 1 << 15, most_inner = 1 << 18, most_outer = 1 << 18;
constexpr int attempts = 4;
constexpr double infinity = std::numeric_limits<double>::infinity();
// Training takes at most this many steps on a path, where a step is not exact. The gap takes `gap_refinement`
// times as many as training did.
constexpr std::uint64_t most_training_steps = 1024, gap_refinement = 4;
constexpr int least_step_levels = 3;
// So many dates to each of `Dynamics::drift_dates` let the noise outweigh the drift in a step.
constexpr double dates_per_drift_date = 4;

/// The level that has all of the contract's dates. Dates and steps are not refined together where that can be
/// helped, since their biases may cancel on one level and not on the next.
int dates_level(const StoppingOptions& options, bool exact_step) {
  if (options.dates == 0) return last_continuous_level;
  if (!exact_step && options.dates <= most_training_dates) return 0;
  return std::max(static_cast<int>(std::bit_width(options.dates)) - 2, 0) / 2;
}

}  // namespace

// A band that is moved to more dates wins back nearly all of the shortfall. The factor was fitted on puts,
// against dynamic programming on 4,096 dates.
double Trial::off_grid(std::uint64_t dates) const {
  return deviation > 0 ? 0.35 * shortfall(dates) * std::sqrt(std::min(shortfall(dates) / deviation, 1.0)) : 0;
}

void check_options(const StoppingOptions& options, bool band) {
  require_in_range("dates", static_cast<double>(options.dates),
                   {0, static_cast<double>(band ? most_dates : most_training_dates)});
  require_in_range("maturity", options.maturity, positive);
  require_in_range("smoothing", options.smoothing, non_negative);
  if (options.orders.size() > (band ? 1 : Regression::most_features) ||
      std::ranges::min(options.orders) < 1) {
    throw InputError(fmt::format("a stopping problem needs 1 to {} features, each with an order of 1 or more",
                                 band ? 1 : Regression::most_features));
  }
}

int last_level_of(const StoppingOptions& options, bool exact_step) {
  const int level = dates_level(options, exact_step);
  if (exact_step || options.dates == 0) return level;
  const int step_levels = (static_cast<int>(std::bit_width(most_dates / options.dates)) - 1) / 2;
  return level + (level > 0 ? std::max(step_levels, 1) : std::max(step_levels, least_step_levels));
}

std::size_t substeps_on(int level, const StoppingOptions& options, bool exact_step) {
  return std::size_t{1} << 2 * std::max(level - dates_level(options, exact_step), 0);
}

Dates dates_on(int level, const StoppingOptions& options, bool exact_step) {
  return {options.maturity, options.dates > 0 ? options.dates : most_dates,
          std::uint64_t{1} << 2 * std::max(dates_level(options, exact_step) - level, 0)};
}

template <class Rule>
Course<Rule>::Course(Trainer& trainer, StoppingOptions options, Band::Terrain terrain, Dynamics dynamics)
    : trainer_(trainer), options_(std::move(options)), terrain_(std::move(terrain)), dynamics_(dynamics) {}

template <class Rule>
std::vector<double> Course<Rule>::ask(const Question<Rule>& question, std::uint64_t batches) {
  const double before = trainer_.cost_spent();
  std::vector<double> sums = trainer_.study(to_knowledge(question), batches);
  batch_cost_ = (trainer_.cost_spent() - before) / static_cast<double>(batches);
  return sums;
}

template <class Rule>
void Course<Rule>::refit(std::uint64_t batches) {
  const std::vector<double> sums = ask({Task::fit, rule_, 0, 0, substeps_}, std::max(batches, least_batches));
  if constexpr (std::is_same_v<Rule, Band>) {
    rule_ = rule_.refitted(sums, terrain_);
  } else {
    rule_ = rule_.refitted(sums);
  }
}

// Policy iteration moves a boundary by about one step's deviation a round. So the dates double from round to
// round, and each starts from a rule that is that close.
template <class Rule>
Rule Course<Rule>::fit(Dates dates, std::uint64_t batches) {
  const auto never_stopping = [&](std::uint64_t count) {
    if constexpr (std::is_same_v<Rule, Band>) {
      return Band({dates.maturity, count}, survey_);
    } else {
      return Regression({dates.maturity, count}, survey_, options_.orders).with_degree(options_.degree);
    }
  };
  if (survey_.centre.empty()) {
    const std::size_t features = std::max<std::size_t>(options_.orders.size(), 1);
    survey_ = {std::vector(features, 0.0), std::vector(features, 1.0)};
    rule_ = never_stopping(std::min<std::uint64_t>(dates.count(), 8));
    if (dates.count() == 1) return rule_;
    std::vector<double> sums;
    for (std::uint64_t count = 1; count <= 256 && (sums.empty() || sums[0] < 256); count *= 16)
      sums = ask({Task::survey, rule_, 0, 0, substeps_}, count);
    survey_ = Survey::from(sums);
    rule_ = never_stopping(std::min<std::uint64_t>(dates.count(), 4));
    for (int round = 0; round < 2; ++round) refit(least_batches);
  }
  for (std::uint64_t count = 2 * rule_.dates.count(); 3 * count < 2 * dates.count(); count *= 2) {
    rule_ = rule_.on({dates.maturity, count});
    refit(batches * count / dates.count() / 8);
  }
  rule_ = rule_.on(dates);
  if (batches > least_batches) refit(batches / 4);
  refit(batches);
  return rule_;
}

// The outer paths double until enough have met a decision and the gap is small enough; or until it clearly is
// not, or showing that it is would cost more than a better rule.
template <class Rule>
PolicyLoss Course<Rule>::measure_gap(const Trial& trial, double inner, double share, double retraining) {
  const double eps = trial.eps, allowed = share * eps;
  const double patience = std::max(4 * trainer_.cost_spent(), 1e7), before = trainer_.cost_spent();
  double paths = 0, sum = 0, squares = 0, decisions = 0;
  // An outer path costs about half of inner × dates.
  const double affordable = trainer_.budget_left() / static_cast<double>(rule_.dates.count() * gap_substeps_);
  inner = std::max(std::min(inner, affordable / 64), 64.0);
  for (double more = affordable < 256 * inner ? 32 : 128;; more = paths) {
    const double outer = std::clamp(std::floor(more / 64), 4.0, 256.0);
    const std::vector<double> sums = ask({Task::gap, rule_, static_cast<std::uint64_t>(outer),
                                          static_cast<std::uint64_t>(inner), gap_substeps_},
                                         static_cast<std::uint64_t>(more / outer));
    paths += sums[0];
    sum += sums[1];
    squares += sums[2];
    decisions += sums[3];
    const double gap = sum / paths, error = std::sqrt(std::max(squares / paths - square(gap), 0.0) / paths);
    const double spent = trainer_.cost_spent() - before;
    // A region that one path in N reaches can hide a loss of about deviation/N.
    const bool searched = (decisions >= 64 && paths >= trial.deviation / eps / 8) || spent > patience;
    const bool decided = gap + 2 * error < allowed || error < gap / 8;
    const bool too_dear =
        16 * spent > retraining && gap + 2 * error * std::sqrt(spent / (spent + retraining)) > allowed;
    if ((searched && decided) || too_dear || gap - 2 * error > 0.8 * eps || paths >= most_outer ||
        spent > trainer_.budget_left())
      return {gap, error};
  }
}

template <class Rule>
Trial Course<Rule>::try_out(std::uint64_t dates) {
  fit({options_.maturity, dates}, least_batches);
  const std::vector<double> sums = ask({Task::trial, rule_, 0, 0, substeps_}, 2 * least_batches);
  const double mean = sums[1] / sums[0];
  const double deviation = std::sqrt(std::max(sums[2] / sums[0] - square(mean), 0.0));
  const double path_cost = batch_cost_ / batch_paths;
  const double correction = std::abs(sums[3] / sums[0]);
  return {deviation, trainer_.wanted_error(mean, deviation, path_cost),
          correction * static_cast<double>(dates), path_cost, correction + 2 * std::sqrt(sums[4]) / sums[0]};
}

// A rule that is fitted to values which are wrong by b loses about b²/deviation.
template <class Rule>
double Course<Rule>::choose_substeps(std::uint64_t dates, Trial& trial) {
  // A coarse step may be unstable, so there are as many as the drift needs.
  const auto may_double = [&] { return 2 * substeps_ * dates <= most_training_steps; };
  substeps_ = 2;
  while (may_double() && static_cast<double>(substeps_ * dates) < dynamics_.drift_dates) substeps_ *= 2;
  for (;; substeps_ *= 2) {
    trial = try_out(dates);
    if (!may_double() || 16 * square(trial.correction) <= trial.eps * trial.deviation)
      return trial.correction;
  }
}

template <class Rule>
Policy<Rule> Course<Rule>::graduate() {
  constexpr bool band = std::is_same_v<Rule, Band>;
  const std::uint64_t contract = options_.dates > 0 ? options_.dates : most_dates;
  int last_level = last_level_of(options_, dynamics_.exact_step);
  if (contract == 1) return {fit({options_.maturity, 1}, 0), survey_, {}, last_level};

  std::uint64_t count = std::min(contract, first_trial_dates);
  // A few dates cannot show what more would add, where the drift carries a path past the boundary between
  // them.
  const double drift_dates =
      std::min(dates_per_drift_date * dynamics_.drift_dates, static_cast<double>(contract));
  const bool needs_all = contract <= most_training_dates && 2 * drift_dates > static_cast<double>(contract);
  const bool on_own_dates = options_.dates > 0 && (contract <= few_dates || !band || needs_all);
  const bool is_resolved = on_own_dates || drift_dates <= most_training_dates;
  while (!on_own_dates && is_resolved && static_cast<double>(count) < drift_dates) count *= 2;
  const std::uint64_t least_count = count;

  Trial trial;
  double step_bias = 0;
  if (on_own_dates && !dynamics_.exact_step) {
    step_bias = choose_substeps(count, trial);
    // The contract's own dates take over some of those steps.
    step_bias *= std::min(static_cast<double>(substeps_ * count) / static_cast<double>(contract), 1.0);
    substeps_ = std::bit_ceil((substeps_ * count + contract - 1) / contract);
    gap_substeps_ = gap_refinement * substeps_;
  } else {
    trial = try_out(count);
  }
  if (!is_resolved) return {rule_, survey_, {.off_grid = infinity}, std::min(last_level, 2)};
  if (on_own_dates) {
    count = contract;
  } else if (band) {
    // Few dates can miss most of what stopping is worth, so the trial is repeated on the way up.
    while (count < std::min(contract, most_training_dates) &&
           (count == first_trial_dates || trial.off_grid(count) > trial.eps / 3) &&
           trainer_.budget_left() > 4 * trainer_.cost_spent()) {
      count = std::min(2 * count, contract);
      if (count <= few_dates) trial = try_out(count);
    }
  } else {  // a regression is not used past its own dates
    for (last_level = 2, count = 64;
         count < most_training_dates && (count < least_count || trial.shortfall(count) > trial.eps / 3);
         count *= 4)
      ++last_level;
  }
  const double deviation = trial.deviation, eps = trial.eps;

  // The losses from noise fall as deviation/paths, in the fit and in the gap's inner means alike.
  Policy<Rule> best{rule_, survey_, {infinity}, last_level};
  double effort = deviation / eps;
  for (int attempt = 0; attempt < attempts; ++attempt, effort *= 3) {
    if constexpr (!band) rule_ = rule_.with_degree(options_.degree + attempt);
    const double paths = (band ? 50 : 60 * (1 + std::sqrt(rule_.fitting_cost()))) * effort;
    const double inner = 8 * effort * std::sqrt(std::max(static_cast<double>(count) / 64, 1.0));
    const double affordable = trainer_.budget_left() / 4 / (batch_paths * 8.0 * static_cast<double>(count));
    // A rule that never stops may show no deviation, and must still get more paths each time.
    const double fewest = 8 * std::pow(3, attempt);
    const double before = trainer_.cost_spent();
    fit({options_.maturity, count},
        static_cast<std::uint64_t>(
            std::clamp(std::min(std::max(paths / batch_paths, fewest), affordable), 1.0, most_batches)));
    const bool is_last = attempt + 1 == attempts || trainer_.budget_left() < 2 * trainer_.cost_spent();
    const double retraining = is_last ? infinity : 4 * (trainer_.cost_spent() - before);
    // A gap of 0.8 ε doubles the run's samples, which is worth it where they cost less than a better rule.
    const bool run_is_cheap = count == contract && square(deviation / eps) * trial.path_cost < retraining;
    const double share = run_is_cheap ? 0.8 : 0.5 + 0.1 * attempt;

    PolicyLoss loss = measure_gap(trial, std::clamp(inner, 256.0, most_inner), share, retraining);
    // Steps that are too long cost a rule in proportion to the square of their error. Of that loss, the gap
    // sees (3/4)² on steps a quarter as long. The rest is also less than what those steps get wrong.
    const double unseen = std::min(loss.gap * 7 / 9, step_bias / gap_refinement);
    loss.off_grid = band && count < contract ? trial.off_grid(count) : unseen;
    const bool has_stalled = loss.gap - loss.gap_error > 0.8 * best.loss.gap && attempt > 1;
    if (loss.bound() < best.loss.bound()) best = {rule_, survey_, loss, last_level};
    if (loss.bound() + unseen < share * eps || has_stalled || is_last) break;
    if (step_bias > eps && 2 * substeps_ * count <= most_training_steps) {
      substeps_ *= 2;
      gap_substeps_ *= 2;
      step_bias /= 2;
    }
  }
  return best;
}

template class Course<Band>;
template class Course<Regression>;

}  // namespace telescope
