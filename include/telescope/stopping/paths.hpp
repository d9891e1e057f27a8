// The samples of a stopping problem: one holder alone, or a fine and a coarse one on the same Brownian path.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "telescope/sample.hpp"
#include "telescope/stopping/crowd.hpp"

namespace telescope {
namespace detail {

template <class Problem, class Real>
void keep_where(const Problem& problem, const auto& mask, const StateOf<Problem, Real>& from,
                StateOf<Problem, Real>& to) {
  for (std::size_t i = 0; i < problem.size; ++i) to[i] = select(mask, from[i], to[i]);
}

/// Steps a fine and a coarse path together. The coarse dates are some of the fine ones.
template <class Problem, class Real>
struct PathPair {
  template <class Rule>
  PathPair(const Holder<Problem, Rule>& on_fine, const Holder<Problem, Rule>& on_coarse)
      : fine(on_fine.template start<Real>()),
        coarse(on_coarse.template start<Real>()),
        ratio(on_coarse.rule.dates.stride / on_fine.rule.dates.stride),
        steps_left((on_fine.last_date() - 1) % ratio + 1) {
    for (std::size_t i = 0; i < on_fine.problem.size; ++i) pending[i] = 0;
  }

  /// True where the coarse path has reached a date too.
  bool step(const auto& on_fine, const auto& on_coarse, std::size_t date, Sample<Real>& sample) {
    const auto dw = on_fine.increments(sample, on_fine.legs[date].root_length);
    on_fine.step(fine, date, dw);
    for (std::size_t i = 0; i < on_fine.problem.factors; ++i) pending[i] += dw[i];
    if (--steps_left > 0) return false;
    steps_left = ratio;
    on_coarse.step(coarse, ++coarse_date, pending);
    for (std::size_t i = 0; i < on_fine.problem.factors; ++i) pending[i] = 0;
    return true;
  }

  StateOf<Problem, Real> fine, coarse;
  StateOf<Problem, Real> pending;  ///< the increments since the last coarse date
  std::size_t ratio, steps_left, coarse_date = 0;
};

}  // namespace detail

template <class Problem, class Rule, class Random, class Real = typename Random::Real>
Real stop_alone(const Holder<Problem, Rule>& holder, Random& random) {
  StateOf<Problem, Real> x = holder.template start<Real>(), at_stop = x;
  Real when = 0;
  auto open = when == 0.0;
  for (std::size_t date = 1; date <= holder.last_date(); ++date) {
    holder.step(x, date, holder.increments(random, holder.legs[date].root_length));
    const auto now = open && holder.stops(date, x);
    if (!any(now)) continue;
    detail::keep_where(holder.problem, now, x, at_stop);
    when = select(now, holder.legs[date].to, when);
    open = open && !now;
    if (!any(open)) break;
  }
  return holder.value(when, at_stop);
}

/// Splitting at the first disagreement. Two holders follow one path until either stops. The other's value is
/// then the mean of many continuations: that keeps its expectation, and takes away most of the difference.
template <class Problem, class Rule>
class Splitter {
 public:
  Splitter(const Holder<Problem, Rule>& fine, const Holder<Problem, Rule>& coarse, std::size_t copies)
      : fine_(fine), coarse_(coarse), copies_(copies) {}

  /// The fine and the coarse value. Adds the continuations' cost to `cost`.
  template <class Real>
  std::array<Real, 2> operator()(Sample<Real>& sample, double& cost) {
    detail::PathPair<Problem, Real> paths(fine_, coarse_), at_stop = paths;
    Real when = 0, fine_date = 0, coarse_date = 0;  // a date is 0 for a holder who stopped
    auto open = when == 0.0;
    for (std::size_t date = 1; date <= fine_.last_date(); ++date) {
      const bool at_coarse_date = paths.step(fine_, coarse_, date, sample);
      const auto fine_stops = fine_.stops(date, paths.fine);
      const auto coarse_stops =
          at_coarse_date ? coarse_.stops(paths.coarse_date, paths.coarse) : open && !open;
      const auto now = open && (fine_stops || coarse_stops);
      if (!any(now)) continue;
      detail::keep_where(fine_.problem, now, paths.fine, at_stop.fine);
      detail::keep_where(fine_.problem, now, paths.coarse, at_stop.coarse);
      detail::keep_where(fine_.problem, now, paths.pending, at_stop.pending);
      when = select(now, fine_.legs[date].to, when);
      fine_date = select(now && !fine_stops, static_cast<double>(date + 1), fine_date);
      coarse_date = select(now && !coarse_stops, static_cast<double>(paths.coarse_date + 1), coarse_date);
      open = open && !now;
      if (!any(open)) break;
    }

    std::array<Real, 2> values;
#pragma GCC unroll 1
    for (std::size_t side = 0; side < 2; ++side) {
      values[side] = finish(side == 0 ? fine_ : coarse_, side == 0 ? at_stop.fine : at_stop.coarse,
                            at_stop.pending, when, side == 0 ? fine_date : coarse_date, sample, cost);
    }
    return values;
  }

 private:
  using Fork = typename Crowd<Problem>::Fork;

  // The fine holder goes on only from a coarse date, where nothing is pending.
  template <class Real>
  Real finish(const Holder<Problem, Rule>& holder, const StateOf<Problem, Real>& x,
              const StateOf<Problem, Real>& pending, const Real& when, const Real& next_date,
              Sample<Real>& sample, double& cost) {
    std::array values = lanes_of(holder.value(when, x));
    // Sorting these keys orders the lanes that go on by date.
    std::array<double, 2 * pack_size> keys;  // NOLINT(*-member-init)
    const Real key = fma(next_date, pack_size, lane_numbers<Real>());
    forks_.resize(compress(key, next_date > 0.0, keys.data()));
    std::sort(keys.begin(), keys.begin() + forks_.size());
    const auto lane_of = [&](std::size_t n) { return static_cast<std::size_t>(keys[n]) % pack_size; };

    for (std::size_t i = 0; i < holder.problem.size; ++i) {
      const std::array states = lanes_of(x[i]), increments = lanes_of(pending[i]);
      for (std::size_t n = 0; n < forks_.size(); ++n) {
        forks_[n].x[i] = states[lane_of(n)];
        forks_[n].dw[i] = increments[lane_of(n)];
      }
    }
    const std::array times = lanes_of(when);
    for (std::size_t n = 0; n < forks_.size(); ++n) {
      Fork& fork = forks_[n];
      fork.date = static_cast<std::size_t>(keys[n]) / pack_size;
      fork.root_time_left = std::sqrt(holder.legs[fork.date].to - times[lane_of(n)]);
      fork.sum = 0;
    }
    cost += crowd_.follow(holder, std::span(forks_), copies_, sample);
    for (std::size_t n = 0; n < forks_.size(); ++n)
      values[lane_of(n)] = forks_[n].sum / static_cast<double>(copies_);
    return Real::load(values.data());
  }

  const Holder<Problem, Rule>& fine_;
  const Holder<Problem, Rule>& coarse_;
  std::size_t copies_;
  std::vector<Fork> forks_;
  Crowd<Problem> crowd_;
};

/// Sets the first output of a block, splitting into this many continuations where its term is coupled.
template <class Problem, class Rule>
void sample_stopping(Block& block, const Holder<Problem, Rule>& fine, const Holder<Problem, Rule>& coarse,
                     std::size_t copies) {
  if (!block.term().coupled())
    return in_lanes(block, [&](auto& sample) { sample.set(stop_alone(fine, sample), 0); });
  Splitter split(fine, coarse, copies);
  double cost = 0;
  in_lanes(block, [&](auto& sample) {
    const auto values = split(sample, cost);
    sample.set(values[0], values[1]);
  });
  block.add_cost(cost);
}

/// A holder who stops with the chance 1/(1 + e^(−margin/width)), and the mean value of that along one path.
template <class Problem, class Real>
class SmoothStop {
 public:
  /// `width` is in units of the margin's change over one step. At 0 the decision is sharp.
  void visit(const auto& holder, std::size_t date, const StateOf<Problem, Real>& x, double width) {
    Real chance = select(holder.stops(date, x), 1.0, 0.0);
    if (width > 0 && date < holder.last_date()) {
      const Real steepness = holder.margin(date, x) * (-1 / (width * holder.rule.margin_step(date)));
      chance = select(holder.may_stop(date, x), 1.0 / (1.0 + exp(steepness)), 0.0);
    }
    const Real share = remaining_ * chance;
    if (!any(share > 0.0)) return;
    value_ = fma(share, holder.value(holder.legs[date].to, x), value_);
    remaining_ -= share;
  }

  [[nodiscard]] const Real& value() const { return value_; }

 private:
  Real remaining_ = 1, value_ = 0;
};

/// The fine and the coarse value under smoothed decisions. For a term that stands alone, give one holder
/// twice.
template <class Problem, class Rule, class Real>
std::array<Real, 2> stop_smoothly(const Holder<Problem, Rule>& fine, const Holder<Problem, Rule>& coarse,
                                  std::array<double, 2> widths, Sample<Real>& sample) {
  detail::PathPair<Problem, Real> paths(fine, coarse);
  std::array<SmoothStop<Problem, Real>, 2> stops;
  for (std::size_t date = 1; date <= fine.last_date(); ++date) {
    const std::size_t sides = paths.step(fine, coarse, date, sample) && sample.coupled() ? 2 : 1;
#pragma GCC unroll 1
    for (std::size_t side = 0; side < sides; ++side) {
      stops[side].visit(side == 0 ? fine : coarse, side == 0 ? date : paths.coarse_date,
                        side == 0 ? paths.fine : paths.coarse, widths[side]);
    }
  }
  return {stops[0].value(), stops[1].value()};
}

}  // namespace telescope
