#include "estimator/variances.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace telescope {
namespace {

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

}  // namespace

bool has_met_the_tail(const Evidence& evidence, Term term, std::size_t output) {
  const Moments& value = evidence.best_sampled_value(output);
  const double kurtosis = value.kurtosis();
  if (term.is_mixed() || kurtosis < heavy_kurtosis || std::isinf(kurtosis)) return true;
  const OutputMoments& own = evidence.latest(term, output);
  return static_cast<double>(own.value.count) >= 10 * kurtosis ||
         std::max(own.fine.variance(), own.coarse.variance()) >= value.variance() / 4;
}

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

double credible_variance(const Evidence& evidence, Term term, std::size_t output) {
  const double seen = evidence.latest(term, output).value.variance();
  if (!term.coupled()) return pooled_variance(evidence, term, output).value_or(seen);
  if (const auto stand_in = stand_in_variance(evidence, term, output)) return *stand_in;
  const double implied = implied_variance(evidence, term, output).value_or(0);
  return seen < implied / quiet_ratio ? implied : seen;
}

}  // namespace telescope
