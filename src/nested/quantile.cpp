#include "nested/quantile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

namespace telescope {
namespace {

constexpr double least_tail_count = 100;
constexpr std::uint64_t most_inner = 1ULL << 26;
constexpr int most_rounds = 40;
constexpr double kink_errors = 3.5;  // standard errors; a false kink costs one more round
constexpr double narrowest_reach = 0.005;

/// A round's set-up: the scenarios expected in the lesser tail, and the inner noise over the tail's scale.
struct Effort {
  double count = least_tail_count, noise = 0.35, widest = 0.4;

  /// The density is taken between the tails e^±reach times as large, which balances noise and curvature.
  [[nodiscard]] double reach() const {
    return count < least_tail_count ? 4 / std::sqrt(count) : std::min(widest, 1.3 * std::pow(count, -0.2));
  }

  /// Inner noise moves a quantile by about noise² of the scale, and changes the scale by as much.
  [[nodiscard]] Quantile yields(double place, double scale, double rare) const {
    return {place, scale / rare, scale * std::sqrt(1 / count + std::pow(noise, 4)),
            std::sqrt(1 / (2 * reach() * count) + std::pow(noise, 4) + std::pow(reach(), 4) / 16)};
  }

  void raise() {
    count *= 1.25;
    noise = std::min(noise, std::pow(count, -0.25));
  }
};

/// What one round's histogram shows.
struct Reading {
  Reading(double tail, double reach, const Census& census, const Histogram& seen) {
    const auto quantile = [&](double log_ratio) {
      const double more = std::expm1(log_ratio);
      return seen.exceeded_by(tail < 0.5 ? tail + tail * more : tail - (1 - tail) * more);
    };
    place = quantile(0);
    std::tie(low, high) = std::minmax({quantile(-reach), quantile(reach)});
    scale = std::max((high - low) / (2 * reach), 1e-13 * std::abs(place) + 1e-65);
    noise = std::sqrt(seen.near_variance() / static_cast<double>(census.counts.most));
    const Window& window = census.window;
    // Outside the window the inner counts are lower, which makes no difference to exact losses.
    in_window = census.law.is_exact() ||
                (low >= window.centre - window.below && high <= window.centre + window.above);
    doubt = (high - low) / 2 +
            (census.unit + std::abs(place - window.centre)) / (in_window ? Histogram::bins_per_unit : 1);
    // One density must hold across the reach, which an atom or a gap in it would break.
    is_even = std::abs(std::abs(quantile(reach / 2) - quantile(-reach / 2)) / (reach * scale) - 1) < 0.5;
    const bool has_fine_bins = std::max(census.unit, std::abs(place - window.centre)) < 4 * scale;
    is_sharp = in_window && is_even && has_fine_bins && noise < 0.4 * scale;

    // A small atom or gap shows only over a shorter reach r, which holds 2r·count scenarios.
    const double count = seen.sums[Histogram::scenarios] * std::min(tail, 1 - tail);
    for (int halvings = 1; square(std::ldexp(reach, -halvings)) * count > 1; ++halvings) {
      const double r = std::ldexp(reach, -halvings), half_width = std::abs(quantile(r) - quantile(-r)) / 2;
      const double departure = std::abs(half_width - r * scale);
      if (departure > r * scale * (kink_errors / std::sqrt(2 * r * count) + square(reach) / 2))
        kink = std::max(kink, departure);
    }
  }

  /// A Newton step across a kink would be wrong by about its size.
  void reject_kink_above(double size) {
    if (kink > size) is_even = is_sharp = false;
  }

  double place, low = 0, high = 0;
  double scale;     // the distance over which the tail grows e times
  double doubt;     // in the place, from the count of scenarios and the width of a bin
  double noise;     // of a mean near there
  double kink = 0;  // how far the quantiles near there lie from where one density would put them
  bool in_window, is_even, is_sharp;
};

/// The effort at which an atom that would spoil a Newton step shows as a kink: the quantile's standard error
/// is eps, and the inner noise blurs only a small part of the reach.
Effort to_show_kinks(Effort effort, double scale, double eps) {
  effort.count = std::max(effort.count, square(scale / eps));
  effort.noise = std::min(effort.noise, std::max(effort.reach() / 4, 1.5 * eps / scale));
  return effort;
}

Effort next_effort(Effort effort, const Reading& seen, const Measure& measure, double eps, bool seeks_kinks) {
  const double count = effort.count, rare = std::min(measure.parameter, 1 - measure.parameter);
  // While inner noise hides the tail's shape, a few scenarios show as much as many.
  if (effort.count <= least_tail_count)
    effort.count = seen.noise > seen.scale && rare < 0.2 ? 16 : least_tail_count;
  if (!seen.is_even && seen.in_window && seen.noise < 0.4 * seen.scale && count >= least_tail_count &&
      effort.widest > narrowest_reach) {
    // The reach must stay four standard errors of the quantile wide.
    const double reach = effort.reach() / 2;
    effort = {std::max(count, square(4 / reach)), seen.kink > 0 ? effort.noise / 2 : effort.noise, reach};
  }
  // The least effort that would do, approached in steps so that the window can follow.
  const auto falls_short = [&] {
    return effort.yields(seen.place, seen.scale, rare).error(measure) > 0.28 * eps;
  };
  while (seen.is_sharp && falls_short() && effort.count < 16 * count) effort.raise();
  if (seen.is_sharp && seeks_kinks)
    effort = to_show_kinks(effort, seen.scale, std::max(eps, seen.scale / std::sqrt(16 * count)));
  return effort;
}

Counts counts_up_to(double most, InnerLaw law) {
  if (law.is_exact()) return {1, pack_size};
  const auto power_of_two = [](double count) { return std::bit_ceil(static_cast<std::uint64_t>(count)); };
  return {std::max(law.least, power_of_two(std::sqrt(most))), std::min(power_of_two(most), most_inner)};
}

}  // namespace

// With s the distance over which the tail grows e times, a miss d leaves d·(gain's error) + d²/2s in the
// value at risk. The shortfall is least at the quantile, so it keeps only the second order.
double Quantile::error(const Measure& measure, double moved) const {
  if (bracket > 0) return bracket;
  const double tail = measure.parameter;
  if (measure.kind == Measure::Kind::es) return 1.5 * square(miss) / (gain * tail);
  const double distance = std::max(1.5 * miss, moved);
  return distance * gain_error + square(distance) / (2 * gain * std::min(tail, 1 - tail));
}

Quantile locate_quantile(const Measure& measure, const LossSurvey& survey, bool is_regular,
                         Surveyor& surveyor) {
  const Trainer& trainer = surveyor.trainer;
  const double tail = measure.parameter, rare = std::min(tail, 1 - tail);
  Census census{.window = {survey.mean},
                .unit = std::max(survey.deviation, 1e-9 * std::abs(survey.mean) + 1e-60),
                .counts = counts_up_to(static_cast<double>(survey.law.least), survey.law),
                .law = survey.law};

  const bool is_var = measure.kind == Measure::Kind::var;
  // Exact losses make the search cheap, and a book that expires at the horizon has atoms.
  const bool seeks_kinks = is_var && (!is_regular || survey.law.is_exact());

  Effort effort;
  for (int round = 0;; ++round) {
    const double count = effort.count, spent = trainer.cost_spent();
    Reading seen(tail, effort.reach(), census, surveyor.take(census, count / rare));
    const double eps = trainer.wanted_error(seen.place, seen.scale / std::sqrt(rare),
                                            (trainer.cost_spent() - spent) * rare / count);
    if (is_var) seen.reject_kink_above(eps / 2);
    const Quantile found =
        Effort{count, seen.noise / seen.scale, effort.widest}.yields(seen.place, seen.scale, rare);
    const bool must_end = round == most_rounds || (!survey.is_capped && survey.falls_short(surveyor)) ||
                          trainer.budget_left() < 16 * (trainer.cost_spent() - spent) ||
                          (!seen.is_sharp && seen.in_window && census.counts.most == most_inner);
    // An atom of the loss has no density, and a loose target needs none. A shortfall starts from just below
    // an atom, so that it counts, and otherwise from above the quantile, where a miss costs no more than its
    // size.
    const double room = (is_var ? 0.85 : 0.5) * eps - seen.doubt,
                 per_noise = std::sqrt(1.5 * std::log(2 / rare));
    const double bracket = seen.doubt + per_noise * seen.noise + 1e-65;
    const bool is_bracketed = seen.in_window && per_noise * seen.noise < room;
    if (is_var && is_bracketed)
      return {.place = seen.place, .miss = seen.scale / std::sqrt(count), .bracket = bracket};
    if (!is_var && seen.in_window && bracket < eps * tail / 8)
      return {.place = seen.low - eps * tail / 4, .bracket = 2 * bracket / tail + eps / 4};
    const Effort to_show = to_show_kinks(effort, seen.scale, eps);
    const bool would_show_kinks =
        1.5 * count > to_show.count && seen.noise < 1.4 * to_show.noise * seen.scale;
    const bool is_enough = found.error(measure) < 0.35 * eps && (!seeks_kinks || would_show_kinks);
    if (seen.is_sharp && count >= least_tail_count && (must_end || is_enough)) return found;
    if (must_end || (is_bracketed && seen.noise > seen.scale / 100))
      return {.place = is_var ? seen.place : seen.high,
              .miss = seen.scale / std::sqrt(count),
              .bracket = bracket + (is_var ? 0 : seen.doubt)};

    effort = next_effort(effort, seen, measure, eps, seeks_kinks);
    const double more =
        std::clamp(square(seen.noise / std::max(seen.scale * effort.noise, room / per_noise)), 1.0, 8.0);
    const double reach = effort.reach() * seen.scale + 2.5 * std::min(found.miss, seen.scale + seen.noise);
    census.window = {seen.place, reach, reach};
    census.unit = seen.scale * (seeks_kinks ? std::min(0.5, 8 / std::sqrt(effort.count)) : 0.5);
    census.counts = counts_up_to(more * static_cast<double>(census.counts.most), survey.law);
  }
}

}  // namespace telescope
