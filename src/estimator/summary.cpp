#include "estimator/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "estimator/checks.hpp"
#include "estimator/rare_events.hpp"
#include "estimator/rates.hpp"
#include "estimator/single_level.hpp"
#include "estimator/trust.hpp"

namespace telescope {
namespace {

/// A sum of terms with their sample counts, taken or planned, and the levels whose samples give its value.
struct Sum {
  const Goal& goal;
  const Evidence& evidence;
  Levels sampled, levels;
  std::vector<double> samples;
  bool planned = false;
};

Sum as_sampled(const Goal& goal, const Evidence& evidence, const Levels& levels) {
  Sum sum{goal, evidence, levels, levels, {}};
  for (const Term term : levels.terms())
    sum.samples.push_back(static_cast<double>(evidence.latest(term, 0).value.count));
  return sum;
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

double interval_factor(const Goal& goal) {
  const double tail = (1 - goal.settings.confidence) / 2;
  return goal.is_sobol() ? quantile(complement(boost::math::students_t(pack_size - 1), tail))
                         : quantile(complement(boost::math::normal(), tail));
}

LevelResult level_result(const Sum& sum, const std::vector<Outlook>& outlooks, Term term, double samples) {
  LevelResult row;
  row.level = sum.goal.actual(term.level);
  row.coarse_level = sum.goal.actual(term).coarse;
  if (sum.goal.is_multi_index())
    row.index.assign(term.index.begin(),
                     term.index.begin() + static_cast<std::ptrdiff_t>(sum.goal.traits.directions));
  row.samples = static_cast<std::uint64_t>(samples);
  row.cost = sum.evidence.planning_cost(term);
  row.seconds = sum.evidence.seconds(term) * samples;
  for (std::size_t k = 0; k < outlooks.size(); ++k) {
    const OutputMoments& seen = sum.evidence.latest(term, k);
    const auto if_seen = [](const Moments& moments, double value) {
      return moments.count > 0 ? value : unknown;
    };
    row.mean.push_back(if_seen(seen.value, seen.value.mean));
    row.variance.push_back(outlooks[k].variance(term));
    row.kurtosis.push_back(std::isfinite(seen.value.kurtosis()) ? seen.value.kurtosis() : unknown);
    row.fine_mean.push_back(if_seen(seen.fine, seen.fine.mean));
    row.fine_variance.push_back(if_seen(seen.fine, seen.fine.variance()));
    row.coarse_mean.push_back(if_seen(seen.coarse, seen.coarse.mean));
    row.coarse_variance.push_back(if_seen(seen.coarse, seen.coarse.variance()));
    row.inconsistency.push_back(term.coupled() ? inconsistency(sum.evidence, term.level, k) : unknown);
  }
  return row;
}

OutputResult output_result(const Sum& sum, const std::vector<LevelResult>& rows, const Outlook& outlook,
                           std::size_t k) {
  const Goal& goal = sum.goal;
  const auto [value, sampled_error] = sum.evidence.estimate(sum.sampled, k);
  const TrainingError training = goal.model->training_error(k, {value, sampled_error});
  double variance = square(training.std_error);
  for (const LevelResult& row : rows) variance += row.variance[k] / static_cast<double>(row.samples);
  const double half_width = (sum.planned ? sampled_error : std::sqrt(variance)) * interval_factor(goal);
  const int finest = sum.levels.finest;
  const Target* target = goal.target_of(k);

  OutputResult result;
  result.name = goal.traits.outputs[k].name;
  result.estimate = value;
  result.std_error = std::sqrt(variance);
  result.bias = outlook.level_bias(finest) + training.bias;
  result.target = target != nullptr && goal.has_error_target ? wanted_error(*target, value) : unknown;
  // Levels are sampled only as far as the target needs. An error of under half of it must allow for that.
  if (const double room = square(result.target / 2) - variance;
      room > square(result.bias) && finest == sum.evidence.top())
    result.bias = std::clamp(outlook.unmeasured_bias() + training.bias, result.bias, std::sqrt(room));
  result.bias_basis = training.bias > 0                                              ? "empirical"
                      : goal.traits.top_is_exact && finest == goal.traits.last_level ? "none"
                      : goal.stated_bias(finest, k)                                  ? "declared"
                                                                                     : "empirical";
  if (const double unseen = unseen_error(goal, sum.evidence, sum.sampled, k);
      unseen > std::hypot(result.std_error, result.bias)) {
    result.bias = unseen;
    result.bias_basis = goal.model->rare_event_bound(k, 1) ? "declared" : "empirical";
  }
  result.rmse = std::hypot(result.std_error, result.bias);
  result.interval = {value - half_width, value + half_width};
  result.correction = value - sum.evidence.latest(Term::alone(sum.sampled.base), k).value.mean;
  return result;
}

std::string remedy(const Sum& sum, const OutputResult& result, std::size_t output) {
  const Settings& settings = sum.goal.settings;
  const int finest = sum.levels.finest;
  const TrainingError training = sum.goal.model->training_error(output, {result.estimate, result.std_error});
  if (training.bias > 0.9 * result.target ||
      training.bias > sum.goal.model->training_error(output, {}).bias) {
    return training.cause;
  }
  if (result.target == 0) return "An estimate of 0 has no relative error: use --eps";
  if (unseen_error(sum.goal, sum.evidence, sum.sampled, output) > result.target)
    return fmt::format("It never varied: raise {} to search longer",
                       settings.budget ? "--budget" : "--pilot-limit");
  if (finest == sum.goal.last && !(result.bias < 0.99 * result.target)) {
    if (finest == sum.goal.traits.last_level) return "The model has no finer level: loosen the target";
    return fmt::format("Raise {} above {}", settings.finest ? "--finest" : "--max-level", finest);
  }
  if (settings.budget) return "Raise --budget";
  return "The pilot was too hopeful: raise --safety or --pilot";
}

/// Why no bias can be inferred from the corrections, if that is so.
std::optional<Finding> unknown_bias(const Sum& sum, const OutputResult& result, std::size_t output,
                                    Trend trend) {
  const int top = sum.sampled.indices.empty() ? sum.evidence.top() : sum.sampled.finest;
  const auto finding = [&](const std::string& text) { return Finding{"bias-unknown", output, text}; };
  if (std::isnan(result.bias)) {
    return finding(
        fmt::format("one level alone shows no bias, so only the standard error ({:.3g}) is known. "
                    "Allow a finer level, or declare the bias in the model",
                    result.std_error));
  }
  switch (trend) {
    case Trend::decaying:
    case Trend::assumed:
      return std::nullopt;
    case Trend::identical:
      return Finding{"identical-levels", output, identical_levels_text(fmt::format("level {}", top))};
    case Trend::not_decaying:
      return finding(
          fmt::format("the corrections do not decay on level {}, so the bias may be far above {:.3g}. "
                      "Allow finer levels",
                      top, result.bias));
    case Trend::unclear:
      if (top == sum.goal.first + 1)
        return finding(
            "one correction cannot show that they decay. Allow a third level; or if you know how fast they "
            "do, say so with --weak-order");
      return finding(
          fmt::format("the corrections up to level {} are too few or too noisy to show that they decay, so "
                      "the bias may be far above {:.3g}. Raise --pilot-limit; or if you know how fast they "
                      "do, say so with --weak-order",
                      top, result.bias));
  }
  return std::nullopt;
}

std::vector<Finding> misses(const Sum& sum, const Report& report, const std::vector<Outlook>& outlooks) {
  std::vector<Finding> found;
  for (const Target& target : sum.goal.targets) {
    const std::size_t k = target.output;
    const OutputResult& result = report.outputs[k];
    if (const std::optional<Finding> finding = unknown_bias(sum, result, k, outlooks[k].trend())) {
      found.push_back(*finding);
    } else if (result.rmse > result.target * (1 + 1e-9) || std::isnan(result.rmse)) {
      found.push_back(
          {"target-missed", k,
           fmt::format(
               "the error is {:.3g} (standard error {:.3g}, bias {:.3g}), and {:.3g} was asked for. {}",
               result.rmse, result.std_error, result.bias, result.target, remedy(sum, result, k))});
    }
  }
  return found;
}

Report summarise(const Sum& sum, const char* success, bool judge_targets) {
  const Goal& goal = sum.goal;
  std::vector<Outlook> outlooks;
  for (std::size_t k = 0; k < goal.traits.outputs.size(); ++k) outlooks.emplace_back(goal, sum.evidence, k);

  Report report;
  report.cost = report.training_cost = sum.evidence.training_cost();
  const std::vector<Term> terms = sum.levels.terms();
  for (std::size_t i = 0; i < terms.size(); ++i) {
    report.levels.push_back(level_result(sum, outlooks, terms[i], sum.samples[i]));
    report.cost += sum.samples[i] * sum.evidence.counted_cost(terms[i]);
    report.core_seconds += report.levels.back().seconds;
  }
  for (std::size_t k = 0; k < outlooks.size(); ++k)
    report.outputs.push_back(output_result(sum, report.levels, outlooks[k], k));
  report.interval_kind = goal.is_frozen() || !judge_targets ? "fixed-sample" : "sequential";
  report.rates = fit_rates(sum.evidence, sum.evidence.ladder());
  for (std::size_t d = 0; goal.is_multi_index() && d < goal.traits.directions; ++d)
    report.direction_rates.push_back(fit_rates(sum.evidence, sum.evidence.axis(d)));
  report.boundary = goal.model->boundary();
  for (int level = goal.first; goal.may_drop_levels() && level < sum.levels.base; ++level) {
    if (goal.settings.method == Method::mc) break;
    report.dropped_levels.push_back({goal.actual(level), "it is cheaper to start above it"});
  }
  report.single_level_cost = single_level_cost(goal, sum.evidence, sum.levels, report, outlooks);

  std::uint64_t samples = 0;
  for (const LevelResult& row : report.levels) samples += row.samples;
  report.rarest_event = unseen_chance(samples);

  std::vector<Finding> fatal = fatal_findings(goal, sum.evidence, sum.sampled);
  if (judge_targets && !hopeless(goal, sum.evidence, sum.sampled))
    append(fatal, misses(sum, report, outlooks));
  report.status = fatal.empty() ? success : "unmet";
  report.warnings = to_warnings(fatal, goal.traits.outputs);
  append(report.warnings, to_warnings(cautions(goal, sum.evidence, sum.sampled), goal.traits.outputs));
  // Quick samples are timed too roughly, on a busy machine, to warn of in a run.
  const bool well_timed = goal.is_slow() || !judge_targets;
  if (well_timed && goal.settings.cost == CostKind::declared)
    append(report.warnings, cost_findings(goal, sum.evidence, sum.sampled));
  for (std::size_t k = 0; k < outlooks.size(); ++k) {
    if (!never_varied(goal, sum.evidence, sum.sampled, k)) continue;
    OutputResult& result = report.outputs[k];
    result.std_error = result.bias = result.rmse = result.interval[0] = result.interval[1] = unknown;
  }
  return report;
}

}  // namespace

Report summarise_run(const Goal& goal, const Evidence& evidence, const Levels& levels) {
  Report report = summarise(as_sampled(goal, evidence, levels), "converged", true);
  report.pilot_cost = std::max(evidence.cost_spent() - report.cost, 0.0);
  report.cost = evidence.cost_spent();
  report.saving = report.single_level_cost / report.cost;
  return report;
}

Report summarise_plan(const Goal& goal, const Evidence& evidence, const Levels& pilot_levels,
                      const Plan& plan) {
  Report report = summarise({goal, evidence, pilot_levels, plan.levels, plan.samples, true}, "planned", true);
  std::erase_if(report.warnings, [](const Warning& warning) { return warning.code == "few-samples"; });
  report.pilot_cost = evidence.cost_spent();
  report.saving = report.single_level_cost / report.cost;
  return report;
}

Report summarise_diagnosis(const Goal& goal, const Evidence& evidence, const Levels& levels) {
  Report report = summarise(as_sampled(goal, evidence, levels), "diagnosed", false);
  const std::vector<Term> terms = levels.terms();
  for (std::size_t i = 0; i < terms.size(); ++i) {
    for (std::size_t k = 0; k < report.outputs.size(); ++k)
      report.levels[i].variance[k] = evidence.latest(terms[i], k).value.variance();
  }
  report.saving = unknown;
  return report;
}

}  // namespace telescope
