#include "estimator/rare_events.hpp"

#include <algorithm>
#include <cmath>

#include "estimator/trust.hpp"

namespace telescope {
namespace {

// Of the target. Beside a standard error of the whole target, this adds 3%.
constexpr double negligible_share = 0.25;
// No sampled output claims less. So far below the target, the run has not looked at its error.
constexpr double least_share = 1e-3;

/// 0 for an output with no error target.
double target_error(const Goal& goal, const Evidence& evidence, std::size_t output) {
  const Target* target = goal.target_of(output);
  if (target == nullptr || !goal.has_error_target) return 0;
  return std::isinf(target->rel_eps) ? target->eps : wanted_error(*target, evidence.estimate(output).value);
}

/// With no bound from the model: two jumps as large as the output's own, among the samples of the first
/// correction. Those above it are taken to jump ever more rarely.
double unseen_jumps(const Evidence& evidence, const Levels& levels, std::size_t output) {
  const Moments& value = evidence.best_sampled_value(output);
  if (value.kurtosis() < tailed_kurtosis) return 0;
  for (const Term term : levels.terms()) {
    if (term.coupled() && !is_identical(evidence, term, output))
      return 2 * std::sqrt(value.jump_squared()) /
             static_cast<double>(evidence.latest(term, output).value.count);
  }
  return 0;
}

}  // namespace

double unseen_chance(std::uint64_t samples) { return std::min(3 / static_cast<double>(samples), 1.0); }

bool rare_events_are_negligible(const Goal& goal, const Evidence& evidence, std::size_t output,
                                double chance) {
  const std::optional<double> bound = goal.model->rare_event_bound(output, chance);
  return bound && *bound < negligible_share * target_error(goal, evidence, output);
}

bool unseen_is_negligible(const Goal& goal, const Evidence& evidence, Term term, std::size_t output) {
  const std::uint64_t samples = evidence.latest(term, output).value.count;
  return rare_events_are_negligible(goal, evidence, output, unseen_chance(samples));
}

// Samples that vary give the error themselves, so the bound then only keeps one that is far below the target
// from resting on a few of them.
double unseen_error(const Goal& goal, const Evidence& evidence, const Levels& levels, std::size_t output) {
  std::uint64_t most = 0, fewest_unsettled = sample_limit;
  bool varied = false;
  for (const Term term : levels.terms()) {
    if (goal.known_variance(term, output)) continue;
    const Moments& seen = evidence.latest(term, output).value;
    most = std::max(most, seen.count);
    if (!shows_its_variance(evidence, term, output))
      fewest_unsettled = std::min(fewest_unsettled, seen.count);
    varied = varied || seen.m2 > 0;
  }
  if (most == 0) return 0;
  const double target = target_error(goal, evidence, output);
  const auto bound = [&](double chance) { return goal.model->rare_event_bound(output, chance); };
  if (!varied) return std::max(bound(unseen_chance(fewest_unsettled)).value_or(0), least_share * target);
  // No target has sized the samples for this output. A drift makes the bound too loose to be of use.
  if (target == 0) return evidence.tuning().drift == 0 ? bound(1 / static_cast<double>(most)).value_or(0) : 0;
  const double unseen =
      bound(unseen_chance(std::min(most, fewest_unsettled))).value_or(unseen_jumps(evidence, levels, output));
  return std::clamp(unseen, least_share * target, negligible_share * target);
}

double error_scale(const Goal& goal, const Evidence& evidence, std::size_t output) {
  const double reached = overshoot_margin * evidence.estimate(output).std_error;
  const double target = target_error(goal, evidence, output);
  if (target == 0) return reached;
  const double chance = unseen_chance(evidence.best_sampled_value(output).count);
  const double unseen =
      std::min(goal.model->rare_event_bound(output, chance).value_or(0), negligible_share * target);
  return std::max(std::min(reached, target), unseen);
}

}  // namespace telescope
