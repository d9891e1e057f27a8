// The samples of a stopping problem: one holder alone, or a fine and a coarse one on the same Brownian path.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <vector>

#include "telescope/draws.hpp"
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
        ratio(on_coarse.rule.dates.stride / on_fine.rule.dates.stride *
              (on_fine.substeps / on_coarse.substeps)),
        steps_left((on_fine.last_date() - 1) % ratio + 1) {
    for (std::size_t i = 0; i < on_fine.problem.size; ++i) pending[i] = 0;
  }

  /// True where the coarse path has reached a date too.
  bool step(const auto& on_fine, const auto& on_coarse, std::size_t date, auto& random) {
    const auto dw = on_fine.increments(random, on_fine.legs[date].root_length);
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
      : sides_{{{fine}, {coarse}}},
        copies_(copies),
        group_(std::clamp<std::size_t>(std::bit_floor((1 << 16) / fine.last_date()), pack_size, 256)) {}

  /// The continuations of a group of samples go on together, to fill the lanes. Groups are always computed
  /// whole, so a sample is still a pure function of its index.
  template <class Real>
  void fill(Block& block) {
    Draws<Real> continuations(block.key(), 1);
    const std::uint64_t end = block.first() + block.size();
    for (std::uint64_t first = block.first() / group_ * group_; first < end; first += group_) {
      for (std::size_t at = 0; at < group_; at += pack_size) {
        Normals<Real> random{block.stream(Variate::normal)};
        random.stream.start((first + at) / pack_size);
        follow_both(random, at);
      }
      continuations.start(first / group_);
      const std::uint64_t from = std::max(first, block.first()), to = std::min(first + group_, end);
#pragma GCC unroll 1
      for (Side& side : sides_) {
        const double cost = crowd_.follow(side.holder, std::span(side.forks), copies_, continuations);
        block.add_cost(cost * static_cast<double>(to - from) / static_cast<double>(group_));
        for (const Fork& fork : side.forks) side.values[fork.owner] = fork.sum / static_cast<double>(copies_);
        side.forks.clear();
        std::copy(&side.values[from - first], &side.values[from - first] + (to - from),
                  &(&side == sides_.data() ? block.fine() : block.coarse())[from - block.first()]);
      }
    }
  }

 private:
  using Fork = typename Crowd<Problem>::Fork;

  template <class Number>
  struct Normals {
    using Real = Number;
    Real normal() { return Real::load(stream.next()); }
    Stream& stream;
  };

  struct Side {
    const Holder<Problem, Rule>& holder;
    std::vector<Fork> forks{};
    std::array<double, 256> values{};
  };

  template <class Real>
  void follow_both(Normals<Real>& random, std::size_t at) {
    const Holder<Problem, Rule>&fine = sides_[0].holder, &coarse = sides_[1].holder;
    detail::PathPair<Problem, Real> paths(fine, coarse), at_stop = paths;
    Real when = 0;
    std::array<Real, 2> next_date{0, 0};  // 0 for a holder who stopped
    auto open = when == 0.0;
    for (std::size_t date = 1; date <= fine.last_date(); ++date) {
      const bool at_coarse_date = paths.step(fine, coarse, date, random);
      const auto fine_stops = fine.stops(date, paths.fine);
      const auto coarse_stops =
          at_coarse_date ? coarse.stops(paths.coarse_date, paths.coarse) : open && !open;
      const auto now = open && (fine_stops || coarse_stops);
      if (!any(now)) continue;
      detail::keep_where(fine.problem, now, paths.fine, at_stop.fine);
      detail::keep_where(fine.problem, now, paths.coarse, at_stop.coarse);
      detail::keep_where(fine.problem, now, paths.pending, at_stop.pending);
      when = select(now, fine.legs[date].to, when);
      next_date[0] = select(now && !fine_stops, static_cast<double>(date + 1), next_date[0]);
      next_date[1] = select(now && !coarse_stops, static_cast<double>(paths.coarse_date + 1), next_date[1]);
      open = open && !now;
      if (!any(open)) break;
    }
#pragma GCC unroll 1
    for (std::size_t k = 0; k < 2; ++k)
      note(sides_[k], at, k == 0 ? at_stop.fine : at_stop.coarse, at_stop.pending, when, next_date[k]);
  }

  // The fine holder goes on only from a coarse date, where nothing is pending.
  template <class Real>
  static void note(Side& side, std::size_t at, const StateOf<Problem, Real>& x,
                   const StateOf<Problem, Real>& pending, const Real& when, const Real& next_date) {
    side.holder.value(when, x).store(&side.values[at]);
    std::array<double, 2 * pack_size> lanes;  // NOLINT(*-member-init)
    const std::size_t count = compress(lane_numbers<Real>(), next_date > 0.0, lanes.data());
    side.forks.resize(side.forks.size() + count);
    const auto copy = [&](const Real& from, const auto& set) {
      const std::array numbers = lanes_of(from);
      for (std::size_t n = 0; n < count; ++n)
        set(side.forks.rbegin()[n], numbers[static_cast<int>(lanes[n])]);
    };
    copy(lane_numbers<Real>(), [&](Fork& fork, double lane) { fork.owner = at + static_cast<int>(lane); });
    copy(next_date, [](Fork& fork, double date) { fork.date = static_cast<int>(date); });
    copy(when,
         [&](Fork& fork, double t) { fork.root_time_left = std::sqrt(side.holder.legs[fork.date].to - t); });
    for (std::size_t i = 0; i < side.holder.problem.size; ++i) {
      copy(x[i], [i](Fork& fork, double value) { fork.x[i] = value; });
      copy(pending[i], [i](Fork& fork, double value) { fork.dw[i] = value; });
    }
  }

  std::array<Side, 2> sides_;
  std::size_t copies_, group_;
  Crowd<Problem> crowd_;
};

/// Sets the first output of a block, splitting into this many continuations where its term is coupled.
template <class Problem, class Rule>
void sample_stopping(Block& block, const Holder<Problem, Rule>& fine, const Holder<Problem, Rule>& coarse,
                     std::size_t copies) {
  if (!block.term().coupled())
    return in_lanes(block, [&](auto& sample) { sample.set(stop_alone(fine, sample), 0); });
  Splitter splitter(fine, coarse, copies);
  vectorised([&]<class Real>() { splitter.template fill<Real>(block); });
}

/// A holder who stops with the chance 1/(1 + e^(−margin/width)), and the mean value of that along one path.
template <class Problem, class Real>
class SmoothStop {
 public:
  /// `width` is in units of the margin's change over one step. At 0 the decision is sharp.
  void visit(const auto& holder, std::size_t date, const StateOf<Problem, Real>& x, double width) {
    if (!holder.decides_on(date)) return;
    Real chance = select(holder.stops(date, x), 1.0, 0.0);
    if (width > 0 && date < holder.last_date()) {
      const Real steepness =
          holder.margin(date, x) * (-1 / (width * holder.rule.margin_step(holder.rule_date(date))));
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

/// The fine and the coarse value under smoothed decisions. For an uncoupled term, give one holder twice.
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
