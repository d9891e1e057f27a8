#include "estimator/convergence.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "estimator/look_ahead.hpp"
#include "estimator/rare_events.hpp"
#include "estimator/rates.hpp"
#include "estimator/trust.hpp"

namespace telescope {
namespace {

// A fall by less than 2^(1/4) a level is no decay: the rest of such a series is too long to judge.
constexpr double least_rate = 0.25;
const double least_fall = std::exp2(-least_rate);
// In standard errors. A false "no decay" costs a level, or a false alarm on the last one.
constexpr double shows_decay = 2, shows_no_decay = 2.5;
// The corrections of a Greek may grow by √2 in variance and still converge.
constexpr double variance_growth = 1.5;
// A variance that stays level for so long does so by the model's nature, and not for want of resolution.
constexpr int levels_compared = 5;
// Identical levels that are gone through in search of one that differs.
constexpr int identical_levels_tried = 3;
// So many differences do not all fail to turn up by chance: e⁻⁷ < 0.1%.
constexpr double differences_expected = 7;
// Of the error: corrections this small have converged, whatever follows them.
constexpr double vanished = 1e-3;
// Of the error: below this, a variance that grows with the steps is their rounding.
constexpr double rounding_floor = 1e-8;

/// Its variance is known to a sixth, so a further level would tell more than further samples.
bool is_well_measured(const Moments& moments) {
  return static_cast<double>(moments.count) >= 36 * moments.kurtosis();
}

/// One output's corrections along a line.
class Corrections {
 public:
  Corrections(const Goal& goal, const Evidence& evidence, std::size_t output, Line line)
      : goal_(goal),
        evidence_(evidence),
        output_(output),
        line_(line),
        lowest_(goal.first + 1),
        top_(line.top) {}

  [[nodiscard]] Trend trend() const { return give_the_bias() ? seen_trend() : Trend::decaying; }

  [[nodiscard]] bool need_a_further_level() const {
    if (!give_the_bias()) return false;
    const Trend trend = seen_trend();
    if (trend == Trend::not_decaying) return true;
    // Where no level has differed yet, the ladder may simply start late.
    const int last = last_different();
    if (trend == Trend::identical || (last < lowest_ && !goal_.traits.levels_converge))
      return top_ - last < identical_levels_tried && evidence_.best_sampled_value(output_).m2 > 0;
    const bool is_in_doubt =
        leave_doubt(trend) ? settled(on(top_)) : trend == Trend::assumed && is_well_measured(on(top_));
    if (is_in_doubt && !is_weakly_coupled()) return true;
    // A frozen plan should not wait for production to show the growth.
    return have_just_turned() || (goal_.is_frozen() && may_be_growing());
  }

  [[nodiscard]] std::vector<Term> terms_to_double() const {
    if (evidence_.best_sampled_value(output_).m2 == 0) return {};
    const Trend trend = this->trend();
    std::vector<Term> terms;
    for (int level = std::max(top_ - 2, lowest_); level <= top_ && top_ > lowest_; ++level) {
      if (trend != Trend::assumed && trend != Trend::unclear) break;
      const double cost = static_cast<double>(on(level).count) * evidence_.counted_cost(line_.on(level));
      if (!is_well_measured(on(level)) && (leave_doubt(trend) || cost < goal_.quick_cost() / 4))
        terms.push_back(line_.on(level));
    }
    return terms;
  }

 private:
  /// Whether the bias is to be inferred from them at all.
  [[nodiscard]] bool give_the_bias() const {
    return top_ >= lowest_ && !goal_.stated_bias(top_, output_) &&
           !rare_events_are_negligible(goal_, evidence_, output_, 1);
  }

  [[nodiscard]] Trend seen_trend() const {
    if (is_contradicted_ahead(goal_, evidence_, output_, line_) || value_still_grows())
      return Trend::not_decaying;
    if (is_identical(evidence_, line_.on(top_), output_)) return trend_of_identical();
    if (top_ == lowest_) return as_declared();
    if (variance_excess(top_, top_ - 1, variance_growth) > shows_no_decay && !is_noise_floor(rounding_floor))
      return Trend::not_decaying;
    if (goal_.traits.weak_order && is_noise_floor(vanished)) return Trend::decaying;
    if (mean_stays()) return Trend::not_decaying;
    if (mean_falls()) return Trend::decaying;
    if (variance_stays(top_)) return is_weakly_coupled() ? as_declared() : Trend::not_decaying;
    return variance_falls() ? Trend::decaying : as_declared();
  }

  /// Coarse levels can be blind to the event that matters. Their corrections are then small only because the
  /// value itself still is.
  [[nodiscard]] bool value_still_grows() const {
    const int last = last_different();
    if (goal_.traits.levels_converge || last < std::max(top_ - 1, lowest_)) return false;
    const OutputMoments& seen = evidence_.fullest(line_.on(last), output_);
    // A thin level may differ by one stray sample, so the coarsest level's many must agree.
    const double coarsest = evidence_.fine(evidence_.base(), output_).variance();
    return seen.fine.variance() >
               variance_growth * std::max(seen.coarse.variance(), last > evidence_.base() ? coarsest : 0) &&
           std::sqrt(seen.fine.variance()) > rounding(seen.fine);
  }

  /// Whether the top correction has no mean to speak of, and is below this share of the error.
  [[nodiscard]] bool is_noise_floor(double share) const {
    return !stands_out(top_, 4) &&
           std::sqrt(on(top_).mean_square()) < share * error_scale(goal_, evidence_, output_);
  }

  /// Just past a change of sign they may be about to grow, unless they alternate.
  [[nodiscard]] bool have_just_turned() const {
    const auto turns = [&](int level) { return level > lowest_ && on(level).mean * on(level - 1).mean < 0; };
    return turns(top_) && !turns(top_ - 1) && stands_out(top_, 2) && stands_out(top_ - 1, 2);
  }

  [[nodiscard]] bool may_be_growing() const {
    return top_ > lowest_ && stands_out(top_, 2) && std::abs(on(top_).mean) > largest_below_top(0);
  }

  /// Whether more evidence is needed. A declared order is no answer to a variance that seems not to fall.
  [[nodiscard]] bool leave_doubt(Trend trend) const {
    if (trend != Trend::assumed || top_ == lowest_) return trend == Trend::unclear;
    return settled(on(top_)) && on(top_).variance() > least_fall * on(top_ - 1).variance() &&
           !is_weakly_coupled();
  }

  /// The highest level on which the values differ; below the lowest correction if there is none.
  [[nodiscard]] int last_different() const {
    int level = top_;
    while (level >= lowest_ && is_identical(evidence_, line_.on(level), output_)) --level;
    return level;
  }

  [[nodiscard]] bool is_weakly_coupled() const {
    if (on(top_).variance() > fine(top_).variance()) return true;
    const int below = top_ - levels_compared;
    return below >= lowest_ && variance_excess(top_, below, least_fall) > shows_no_decay &&
           variance_excess(top_, below, variance_growth) < 0;
  }

  [[nodiscard]] const Moments& on(int level) const {
    return evidence_.fullest(line_.on(level), output_).value;
  }
  [[nodiscard]] const Moments& fine(int level) const {
    return evidence_.fullest(line_.on(level), output_).fine;
  }
  [[nodiscard]] Trend as_declared() const {
    return goal_.traits.weak_order ? Trend::assumed : Trend::unclear;
  }

  [[nodiscard]] bool stands_out(int level, double errors) const {
    return std::abs(on(level).mean) > errors * on(level).std_error() + rounding(fine(level));
  }

  /// Of the two corrections below the top, with so many standard errors added.
  [[nodiscard]] double largest_below_top(double errors) const {
    double largest = 0;
    for (int level = std::max(top_ - 2, lowest_); level < top_; ++level)
      largest = std::max(largest, std::abs(on(level).mean) + errors * on(level).std_error());
    return largest;
  }

  [[nodiscard]] bool mean_stays() const {
    return stands_out(top_, shows_no_decay) &&
           std::abs(on(top_).mean) - shows_no_decay * on(top_).std_error() >
               least_fall * largest_below_top(1);
  }

  // Either the resolved means have a slope, or the top one is clearly less than one of those below it.
  [[nodiscard]] bool mean_falls() const {
    for (const std::size_t levels : {4, 8}) {
      const Slope alpha = fit_alpha(evidence_, output_, line_, levels);
      if (alpha.value - shows_decay * alpha.error > least_rate) return true;
    }
    if (on(top_).m2 == 0 || (variance_stays(top_) && !is_weakly_coupled())) return false;
    const double top_at_most = std::abs(on(top_).mean) + shows_decay * on(top_).std_error();
    for (int below = lowest_; below < top_; ++below) {
      const double at_least = std::abs(on(below).mean) - shows_decay * on(below).std_error();
      if (top_at_most < at_least * std::pow(least_fall, top_ - below)) return true;
    }
    return false;
  }

  [[nodiscard]] double variance_excess(int level, int below, double ratio) const {
    const bool is_rounding = std::sqrt(on(level).variance()) <= rounding(fine(level));
    const double excess = excess_of_variance(on(level), on(below), std::pow(ratio, level - below));
    return is_rounding ? std::min(excess, 0.0) : excess;
  }
  [[nodiscard]] bool variance_stays(int level) const {
    return level > lowest_ && variance_excess(level, level - 1, least_fall) > shows_no_decay;
  }

  // On any of the last three, since the top ones may have too few samples to show it themselves.
  [[nodiscard]] bool variance_falls() const {
    for (int level = std::max(top_ - 2, lowest_); level <= top_; ++level) {
      for (int below = std::max(level - levels_compared, lowest_); below < level; ++below) {
        if (variance_excess(level, below, least_fall) < -shows_decay) return true;
      }
    }
    return false;
  }

  [[nodiscard]] Trend trend_of_identical() const {
    const Moments& value = evidence_.best_sampled_value(output_);
    const int last = last_different();
    if (goal_.traits.levels_converge) return Trend::decaying;
    // An output that never varied at all has a verdict of its own, unless the model bounds it.
    if (last < lowest_ && value.m2 == 0)
      return goal_.model->rare_event_bound(output_, 1) ? as_declared() : Trend::decaying;
    if (last < lowest_) {
      // Two values may differ too rarely to be seen, but only in the few samples that a slow model can
      // afford.
      if (!value.has_two_values()) return Trend::identical;
      if (on(top_).count < goal_.most_pilot_samples(line_.on(top_))) return Trend::unclear;
      return goal_.is_slow() ? as_declared() : Trend::identical;
    }
    if (std::sqrt(on(last).mean_square()) < vanished * error_scale(goal_, evidence_, output_))
      return Trend::decaying;

    // The chance of a difference may fall four times for each halving of the step, or as the model declares.
    const double fall = std::max(evidence_.per_level(4), std::exp2(goal_.traits.weak_order.value_or(0)));
    double expected = 0;
    for (int level = last + 1; level <= top_; ++level)
      expected +=
          static_cast<double>(on(level).count) * on(last).least_nonzero() / std::pow(fall, level - last);
    if (expected >= differences_expected && !fine(top_).has_two_values()) return Trend::identical;
    return variance_falls() ? Trend::decaying : as_declared();
  }

  const Goal& goal_;
  const Evidence& evidence_;
  std::size_t output_;
  Line line_;
  int lowest_, top_;
};

}  // namespace

Trend trend_of(const Goal& goal, const Evidence& evidence, std::size_t output) {
  Trend worst = Trend::decaying;
  for (const Line line : evidence.lines())
    worst = std::max(worst, Corrections(goal, evidence, output, line).trend());
  return worst;
}

std::vector<Term> terms_to_add(const Goal& goal, const Evidence& evidence, std::size_t output) {
  std::vector<Term> terms;
  for (const Line line : evidence.lines()) {
    if (Corrections(goal, evidence, output, line).need_a_further_level())
      terms.push_back(line.on(line.top + 1));
  }
  return terms;
}

std::vector<Term> terms_to_double(const Goal& goal, const Evidence& evidence, std::size_t output) {
  std::vector<Term> terms;
  for (const Line line : evidence.lines())
    std::ranges::copy(Corrections(goal, evidence, output, line).terms_to_double(), std::back_inserter(terms));
  return terms;
}

}  // namespace telescope
