#include "estimator/trust.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "estimator/rare_events.hpp"

namespace telescope {
namespace {

// Above this, rare values carry a variance.
constexpr double heavy_kurtosis = 20;

// Past the second differences, a mixed difference falls in each direction as those on that axis do.
std::optional<double> implied_by_axes(const Evidence& evidence, Term term, std::size_t output) {
  MultiIndex anchor = term.index;
  double fall = 1;
  for (std::size_t d = 0; d < anchor.size(); ++d) {
    if (anchor[d] <= 2) continue;
    MultiIndex own{};
    own[d] = std::exchange(anchor[d], 2);
    const Term on_axis = Term::mixed(own);
    const Moments& seen = evidence.fullest(on_axis, output).value;
    const std::optional<double> variance =
        settled(seen) ? seen.variance() : implied_variance(evidence, on_axis, output);
    if (!variance) return std::nullopt;
    fall *= evidence.fullest(on_axis.on_level(2), output).value.variance() / *variance;
  }
  const Moments& anchored = evidence.fullest(Term::mixed(anchor), output).value;
  if (!(fall > 1) || !settled(anchored)) return std::nullopt;
  return std::max(anchored.variance() / fall, evidence.latest(term, output).value.variance());
}

/// A value's variance from its own samples and those of the corrections above it, where that is four times
/// its own. Of a correction's two sides the tamer counts, so that only what the levels share does.
std::optional<double> pooled_variance(const Evidence& evidence, Term alone, std::size_t output) {
  const Moments& own = evidence.latest(alone, output).value;
  double squares = own.m2;
  auto count = static_cast<double>(own.count);
  for (int level = alone.level + 1; level <= evidence.top(); ++level) {
    const OutputMoments& seen = evidence.fullest(Term::correction(level), output);
    squares += level == alone.level + 1 ? seen.coarse.m2 : std::min(seen.fine.m2, seen.coarse.m2);
    count += static_cast<double>(seen.value.count);
  }
  return squares > 4 * count * own.variance() ? std::optional(squares / count) : std::nullopt;
}

/// Where rare values carry the output's variance, whether this term's samples have met some, or would have.
bool has_met_the_tail(const Evidence& evidence, Term term, std::size_t output) {
  const Moments& value = evidence.best_sampled_value(output);
  const double kurtosis = value.kurtosis();
  if (term.is_mixed() || kurtosis < heavy_kurtosis || std::isinf(kurtosis)) return true;
  const OutputMoments& own = evidence.latest(term, output);
  return static_cast<double>(own.value.count) >= 10 * kurtosis ||
         std::max(own.fine.variance(), own.coarse.variance()) >= value.variance() / 4;
}

/// A dear correction whose few samples are clearly smaller than those below it gets a quarter of their
/// variance.
std::optional<double> inherited_variance(const Evidence& evidence, Term term, std::size_t output) {
  if (!evidence.goal().is_dear(term)) return std::nullopt;
  const Term lower = Term::correction(term.coarse);
  const Moments& own = evidence.latest(term, output).value;
  const Moments& below = evidence.latest(lower, output).value;
  if (own.m2 == 0 || below.count == 0) return std::nullopt;
  const double variance_below = std::max(below.variance(), credible_variance(evidence, lower, output) / 4);
  const bool is_smaller =
      own.variance() < variance_below / 2 && own.mean_square() < (square(below.mean) + variance_below) / 2;
  return is_smaller ? std::optional(std::max(own.variance(), variance_below / 4)) : std::nullopt;
}

/// A correction is no larger than the output's own jumps, J. So its variance is taken as if four more samples
/// had been that large: V + 4J²/N.
std::optional<double> bounded_variance(const Evidence& evidence, Term term, std::size_t output) {
  const Moments& value = evidence.best_sampled_value(output);
  const Moments& own = evidence.latest(term, output).value;
  const bool jump_is_known =
      (static_cast<double>(value.count) >= 25 * value.kurtosis() || value.has_two_values()) &&
      own.jump_squared() <= 4 * value.jump_squared();
  if (!term.coupled() || term.is_mixed() || own.count == 0 || !jump_is_known) return std::nullopt;
  const double jump = std::max(value.jump_squared(), own.jump_squared());
  return own.variance() + 4 * jump / (own.dependence * static_cast<double>(own.count));
}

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

std::optional<double> implied_variance(const Evidence& evidence, Term term, std::size_t output) {
  if (!evidence.steps_are_even()) return std::nullopt;
  if (std::ranges::count(term.index, 0) + 1 < std::ssize(term.index))
    return implied_by_axes(evidence, term, output);
  double implied = 0;         // until a decay is believed
  double fall = 2, jump = 0;  // the square of the values that carry the last believed variance
  double dependence = 0;      // with Sobol points, what such values gain from them
  // Samples that would have met 30 such values, had those carried the implied variance, show a real drop.
  const auto drops = [&](const Moments& seen) {
    return seen.variance() < implied / quiet_ratio && settled(seen) &&
           static_cast<double>(seen.count) * implied >= 30 * jump;
  };
  for (int level = 2; term.coupled() && level < term.level; ++level) {
    const Moments& lower = evidence.fullest(term.on_level(level - 1), output).value;
    const Moments& here = evidence.fullest(term.on_level(level), output).value;
    if (drops(here)) implied = 0;
    // A fall of more than 8 a halving may only mean that this level has yet to meet its rare values.
    const bool decays = settled(lower) && settled(here) && here.variance() < lower.variance() / 1.5 &&
                        here.variance() > lower.variance() / evidence.per_level(8) &&
                        static_cast<double>(here.count) >= 10 * lower.kurtosis();
    if (decays && here.variance() >= implied / quiet_ratio) {
      dependence = std::min(here.dependence, 1.0);
      fall = std::clamp(lower.variance() / here.variance(), 2.0, evidence.per_level(3));
      jump = std::max({here.kurtosis() * here.variance(), lower.kurtosis() * lower.variance(),
                       evidence.fullest(term.on_level(level), output).fine.variance()});
      implied = here.variance() / fall;
    } else if (implied > 0) {
      implied = std::max(implied, here.variance()) / fall;
    }
  }
  const Moments& own = evidence.latest(term, output).value;
  if (implied == 0 || drops(own)) return std::nullopt;
  return std::max(implied * std::max(dependence / own.dependence, 1.0), own.variance());
}

bool shows_its_variance(const Evidence& evidence, Term term, std::size_t output) {
  const Moments& own = evidence.latest(term, output).value;
  if (!settled(own) || !has_met_the_tail(evidence, term, output)) return false;
  if (!term.coupled()) return !pooled_variance(evidence, term, output);
  if (!inherited_variance(evidence, term, output)) return true;
  const double kurtosis_below = evidence.latest(Term::correction(term.coarse), output).value.kurtosis();
  return static_cast<double>(own.count) >= std::max(32.0, 3 * kurtosis_below);
}

std::optional<double> stand_in_variance(const Evidence& evidence, Term term, std::size_t output) {
  if (!term.coupled() || shows_its_variance(evidence, term, output)) return std::nullopt;
  if (const auto inherited = inherited_variance(evidence, term, output)) return inherited;
  if (const auto implied = implied_variance(evidence, term, output)) return implied;
  // The bound is of no use for a correction that is a hundred times smaller.
  const std::optional<double> bounded = bounded_variance(evidence, term, output);
  const double seen = evidence.latest(term, output).value.variance();
  const bool is_of_use =
      seen == 0 ? evidence.best_sampled_value(output).has_two_values() : bounded <= 100 * seen;
  return is_of_use ? bounded : std::nullopt;
}

// Cochran's rule for a normal mean, N ≥ 25 skewness², applied to the term's share of the whole variance.
bool has_too_few_samples(const Evidence& evidence, Term term, std::size_t output, double std_error) {
  const Moments& own = evidence.latest(term, output).value;
  const auto samples = static_cast<double>(own.count);
  const double share = evidence.variance(term, output) / samples / square(std_error);
  return share > share_that_matters &&
         samples < std::max(30.0, 25 * square(own.skewness()) * std::pow(share, 3));
}

double credible_variance(const Evidence& evidence, Term term, std::size_t output) {
  const double seen = evidence.latest(term, output).value.variance();
  if (!term.coupled()) return pooled_variance(evidence, term, output).value_or(seen);
  if (const auto stand_in = stand_in_variance(evidence, term, output)) return *stand_in;
  const double implied = implied_variance(evidence, term, output).value_or(0);
  return seen < implied / quiet_ratio ? implied : seen;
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
