#include "estimator/convergence.hpp"

#include <algorithm>
#include <cmath>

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

/// Its variance is known to a sixth, so a further level would tell more than further samples.
bool is_well_measured(const Moments& moments) {
  return static_cast<double>(moments.count) >= 36 * moments.kurtosis();
}

/// One output's corrections.
class Corrections {
 public:
  Corrections(const Goal& goal, const Evidence& evidence, std::size_t output)
      : goal_(goal), evidence_(evidence), output_(output), lowest_(goal.first + 1), top_(evidence.top()) {}

  /// Whether the bias is to be inferred from them at all.
  [[nodiscard]] bool give_the_bias() const {
    return top_ >= lowest_ && !goal_.is_multi_index() && !goal_.stated_bias(top_, output_) &&
           !rare_events_are_negligible(goal_, evidence_, output_, 1);
  }

  [[nodiscard]] Trend trend() const {
    if (is_contradicted_ahead(goal_, evidence_, output_)) return Trend::not_decaying;
    if (is_identical(evidence_, top_, output_)) return trend_of_identical();
    if (top_ == lowest_) return as_declared();
    if (mean_stays() || variance_excess(top_, top_ - 1, variance_growth) > shows_no_decay)
      return Trend::not_decaying;
    if (mean_falls()) return Trend::decaying;
    if (variance_stays(top_)) return is_weakly_coupled() ? as_declared() : Trend::not_decaying;
    return variance_falls() ? Trend::decaying : as_declared();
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
    while (level >= lowest_ && is_identical(evidence_, level, output_)) --level;
    return level;
  }

  [[nodiscard]] bool is_weakly_coupled() const {
    if (on(top_).variance() > evidence_.fine(top_, output_).variance()) return true;
    const int below = top_ - levels_compared;
    return below >= lowest_ && variance_excess(top_, below, least_fall) > shows_no_decay &&
           variance_excess(top_, below, variance_growth) < 0;
  }

 private:
  [[nodiscard]] const Moments& on(int level) const {
    return evidence_.fullest(Term::correction(level), output_).value;
  }
  [[nodiscard]] Trend as_declared() const {
    return goal_.traits.weak_order ? Trend::assumed : Trend::unclear;
  }

  [[nodiscard]] bool stands_out(int level, double errors) const {
    return std::abs(on(level).mean) >
           errors * on(level).std_error() + rounding(evidence_.fine(level, output_));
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
      const Slope alpha = fit_alpha(evidence_, output_, evidence_.ladder(), levels);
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
    const bool is_rounding = std::sqrt(on(level).variance()) <= rounding(evidence_.fine(level, output_));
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
    const bool is_bounded = goal_.model->rare_event_bound(output_, 1).has_value();
    // An output that never varied at all has a verdict of its own.
    if (is_bounded ? goal_.traits.weak_order.has_value() : last < lowest_ && value.m2 == 0)
      return Trend::decaying;
    if (last < lowest_) {
      // Two values may differ too rarely to be seen, but only in the few samples that a slow model can
      // afford.
      if (!value.has_two_values()) return Trend::identical;
      if (on(top_).count < goal_.most_pilot_samples(Term::correction(top_))) return Trend::unclear;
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
    if (expected >= differences_expected && !evidence_.fine(top_, output_).has_two_values())
      return Trend::identical;
    return variance_falls() ? Trend::decaying : as_declared();
  }

  const Goal& goal_;
  const Evidence& evidence_;
  std::size_t output_;
  int lowest_, top_;
};

}  // namespace

Trend trend_of(const Goal& goal, const Evidence& evidence, std::size_t output) {
  const Corrections corrections(goal, evidence, output);
  return corrections.give_the_bias() ? corrections.trend() : Trend::decaying;
}

bool needs_a_further_level(const Goal& goal, const Evidence& evidence, std::size_t output, Trend trend) {
  const Corrections corrections(goal, evidence, output);
  if (!corrections.give_the_bias()) return false;
  if (trend == Trend::not_decaying) return true;
  const int top = evidence.top(), last_different = corrections.last_different();
  // Where no level has differed yet, the ladder may simply start late.
  if (trend == Trend::identical || (last_different == goal.first && !goal.model->rare_event_bound(output, 1)))
    return top - last_different < identical_levels_tried && evidence.best_sampled_value(output).m2 > 0;
  const Moments& seen = evidence.fullest(Term::correction(top), output).value;
  const bool is_in_doubt =
      corrections.leave_doubt(trend) ? settled(seen) : trend == Trend::assumed && is_well_measured(seen);
  if (is_in_doubt && !corrections.is_weakly_coupled()) return true;
  // A frozen plan should not wait for production to show the growth.
  return corrections.have_just_turned() || (goal.is_frozen() && corrections.may_be_growing());
}

bool needs_more_samples(const Goal& goal, const Evidence& evidence, Term term, std::size_t output,
                        Trend trend) {
  const int top = evidence.top();
  const Moments& seen = evidence.fullest(term, output).value;
  if (!term.coupled() || term.level < top - 2 || top == goal.first + 1 || is_well_measured(seen))
    return false;
  const bool is_quick = static_cast<double>(seen.count) * evidence.counted_cost(term) < goal.quick_cost() / 4;
  return Corrections(goal, evidence, output).leave_doubt(trend) || (trend == Trend::assumed && is_quick);
}

}  // namespace telescope
