#include "estimator/trust.hpp"

#include <algorithm>
#include <cmath>

#include "estimator/rare_events.hpp"

namespace telescope {
namespace {

// N samples may miss jumps as large as the output's own, J, and so about J/N of the mean. That must not
// matter on a coarsest level that has moved up, nor on the first two corrections; those above jump ever more
// rarely.
double samples_for_jumps(const Evidence& evidence, Term term, std::size_t output, double target) {
  const Goal& goal = evidence.goal();
  const Moments& value = evidence.best_sampled_value(output);
  if (term.is_mixed() || value.kurtosis() < (goal.is_slow() ? heavy_kurtosis : tailed_kurtosis)) return 0;
  const double samples = 2 * std::sqrt(value.jump_squared()) / target;
  if (!term.coupled()) return std::fmin(samples, static_cast<double>(value.count));
  int varied_below = 0;
  for (int level = goal.first + 1; level < term.level && varied_below < 2; ++level)
    varied_below += is_identical(evidence, Term::correction(level), output) ? 0 : 1;
  return varied_below == 0 ? samples : varied_below == 1 && !goal.is_slow() ? samples / 2 : 0;
}

}  // namespace

double inconsistency(const Evidence& evidence, int level, std::size_t output) {
  const Moments& coarse = evidence.fullest(Term::correction(level), output).coarse;
  const Moments& fine = evidence.fine(level - 1, output);
  if (coarse.count == 0 || fine.count == 0) return unknown;
  // Both should have one law. The larger variance guards against a side that has yet to see a rare value.
  const Moments& wider = coarse.variance() > fine.variance() ? coarse : fine;
  // Where the model bounds rare events, a side that never varied has only missed them.
  const bool has_missed =
      (coarse.m2 == 0 || fine.m2 == 0) && evidence.goal().model->rare_event_bound(output, 1);
  if (!settled(wider) || has_missed) return unknown;
  const double variance = wider.variance();
  const auto fewer = static_cast<double>(std::min(coarse.count, fine.count));
  const auto more = static_cast<double>(std::max(coarse.count, fine.count));
  const double difference = coarse.mean - fine.mean;
  const double rounding = 1e-13 * std::abs(fine.mean);
  if (std::abs(difference) <= rounding) return 0;
  const double t = difference / (std::sqrt(variance / fewer + variance / more) + rounding);
  // Wallace's approximation turns Student's t into a normal deviate, for levels with a handful of samples.
  const double freedom = more - 1;
  return std::copysign(
      std::sqrt(freedom * std::log1p(t * t / freedom)) * (8 * freedom + 1) / (8 * freedom + 3), t);
}

bool is_identical(const Evidence& evidence, Term term, std::size_t output) {
  const OutputMoments& seen = evidence.fullest(term, output);
  return seen.value.count > 0 && std::sqrt(seen.value.mean_square()) <= rounding(seen.fine);
}

std::optional<int> unstable_level(const Evidence& evidence, int base, std::size_t output) {
  for (int level = evidence.top(); level > base; --level) {
    const OutputMoments& seen = evidence.fullest(Term::correction(level), output);
    const double growth = seen.fine.variance() / seen.coarse.variance();
    if (settled(seen.fine) && settled(seen.coarse) &&
        (growth < 0.01 || (growth > 100 && level == evidence.top())))
      return level;
  }
  return std::nullopt;
}

// Cochran's rule for a normal mean, N ≥ 25 skewness², applied to the term's share of the whole variance.
bool has_too_few_samples(const Evidence& evidence, Term term, std::size_t output, double std_error) {
  const Moments& own = evidence.latest(term, output).value;
  const auto samples = static_cast<double>(own.count);
  const double share = evidence.variance(term, output) / samples / square(std_error);
  return share > share_that_matters &&
         samples < std::max(30.0, 25 * square(own.skewness()) * std::pow(share, 3));
}

bool negligible(const Evidence& evidence, Term term, std::size_t output, double error) {
  const Moments& own = evidence.latest(term, output).value;
  const std::optional<double> variance =
      own.m2 > 0 ? implied_variance(evidence, term, output) : bounded_variance(evidence, term, output);
  return variance && own.dependence * *variance / static_cast<double>(own.count) <= error * error / 100;
}

bool trusted(const Goal& goal, const Evidence& evidence, Term term, std::size_t output, double target,
             double std_error) {
  if (goal.known_variance(term, output)) return true;
  const Moments& own = evidence.latest(term, output).value;
  const auto samples = static_cast<double>(own.count);
  // Levels that are the same say nothing of the ones above them.
  int level_below = term.level - 1;
  while (!term.is_mixed() && level_below > goal.first &&
         is_identical(evidence, term.on_level(level_below), output))
    --level_below;
  const bool is_first = term.coupled() && !term.is_mixed() && level_below <= goal.first;
  const Moments& below = is_first ? evidence.fine(goal.first, output)
                                  : evidence.fullest(term.on_level(level_below), output).value;
  const Moments& above = evidence.fullest(term.on_level(term.level + 1), output).value;

  // A correction that is small but for rare jumps looks tame until it meets one. Its neighbours show how rare
  // they are, and a variance far below theirs is a sign of having met none.
  const auto enough_for = [&](const Moments& neighbour, double factor, double usual_ratio) {
    const bool too_quiet = own.variance() < neighbour.variance() * usual_ratio / quiet_ratio;
    return !term.coupled() || std::isinf(neighbour.kurtosis()) ||
           samples >= factor * (too_quiet ? 10 : 1) * neighbour.kurtosis();
  };
  // An unseen tail can make levels look inconsistent. More samples tell: a real gap only gets clearer.
  const auto in_doubt = [&](int level, const Moments& other_side) {
    const double size = std::abs(inconsistency(evidence, level, output));
    return size > 4 && size < 20 && own.count <= other_side.count;
  };
  // A frozen plan stakes all on its pilot, whose variances are still a little low when they first settle.
  const double margin = goal.is_frozen() ? 5 : 1, slack = goal.is_frozen() ? 1 : goal.caution().slack;
  // Below the first correction lies the output itself, whose tails a slow model can afford to meet only once.
  const bool is_excused = is_first && goal.is_slow();
  const auto tails_seen = [&] {
    return samples >= samples_for_jumps(evidence, term, output, target) &&
           samples >= margin * goal.caution().tail_samples * own.kurtosis() &&
           (is_excused || enough_for(below, 10, 0.25)) && enough_for(above, 2.5, 2) &&
           has_met_the_tail(evidence, term, output) &&
           credible_variance(evidence, term, output) == own.variance() &&
           !has_too_few_samples(evidence, term, output, std_error);
  };
  // A bound counts in the error, so the plan can take over once it is within the target.
  const auto stands_in = [&] {
    const std::optional<double> variance = stand_in_variance(evidence, term, output);
    return variance && variance == bounded_variance(evidence, term, output) &&
           own.dependence * (*variance - own.variance()) / samples <= square(target) / 4;
  };
  const double error = slack * std::min(target, overshoot_margin * std_error) / std::sqrt(margin);
  return (tails_seen() || negligible(evidence, term, output, error) ||
          inherited_variance(evidence, term, output) || stands_in() ||
          unseen_is_negligible(goal, evidence, term, output)) &&
         !(term.coupled() && in_doubt(term.level, evidence.fine(term.coarse, output))) &&
         !in_doubt(term.level + 1, above);
}

}  // namespace telescope
