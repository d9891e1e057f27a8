#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "telescope/stopping/holder.hpp"

namespace telescope {

/// Follows many continuations of a few paths until each has stopped. Most stop soon and a few run long, so at
/// each date those that go on are packed together, and no lane idles.
template <class Problem>
class Crowd {
 public:
  /// A path on its way to `date`, which has seen the increments `dw` of that step, and has some time left in
  /// it.
  struct Fork {
    std::size_t date = 1;
    StateOf<Problem, double> x{}, dw{};
    double root_time_left = 0;
    double sum = 0, sum_of_squares = 0;  ///< of its continuations' values
  };

  /// Adds `copies` continuations to each fork's sums, and returns their cost. Forks are in order of date.
  template <class Rule, class Random>
  double follow(const Holder<Problem, Rule>& holder, std::span<Fork> forks, std::size_t copies,
                Random& random) {
    size_ = holder.problem.size;
    room_ = forks.size() * copies + 2 * pack_size;
    if (cells_.size() < columns * room_) cells_.resize(columns * room_);
    going_ = stopped_ = 0;
    std::size_t steps = 0;
    for (std::size_t date = 0, next = 0; going_ > 0 || next < forks.size();) {
      date = going_ > 0 ? date + 1 : forks[next].date;
      const std::size_t first_new = going_;
      for (; next < forks.size() && forks[next].date == date; ++next) join(forks[next], next, copies, holder);
      steps += going_;
      advance(holder, date, first_new, random);
    }
    collect<typename Random::Real>(holder, forks);
    return static_cast<double>(steps) + static_cast<double>(stopped_) * holder.value_cost();
  }

 private:
  static constexpr std::size_t most = capacity_of<Problem>;
  // Columns: the state and fork of paths that go on; the same and the time of those that have stopped; and
  // for those that have just joined, their increments so far and the root of their time left.
  static constexpr std::size_t going = 0, stopped = most + 1, joined = 2 * most + 3, columns = 3 * most + 4;

  double* column(std::size_t index) { return &cells_[index * room_]; }

  void join(const Fork& fork, std::size_t index, std::size_t copies, const auto& holder) {
    const auto fill = [&](std::size_t at, double value) { std::fill_n(column(at) + going_, copies, value); };
    for (std::size_t i = 0; i < size_; ++i) fill(going + i, fork.x[i]);
    for (std::size_t i = 0; i < holder.problem.factors; ++i) fill(joined + i, fork.dw[i]);
    fill(going + most, static_cast<double>(index));
    fill(joined + most, fork.root_time_left);
    going_ += copies;
  }

  template <class Random, class Real = typename Random::Real>
  void advance(const auto& holder, std::size_t date, std::size_t first_new, Random& random) {
    const Problem& problem = holder.problem;
    const Leg leg = holder.legs[date];
    const std::size_t count = std::exchange(going_, 0), stopped_before = stopped_;
    for (std::size_t at = 0; at < count; at += pack_size) {
      const auto load = [&](std::size_t index) { return Real::load(column(index) + at); };
      const Real place = lane_numbers<Real>() + static_cast<double>(at);
      StateOf<Problem, Real> x, dw = holder.increments(random, leg.root_length);
      for (std::size_t i = 0; i < problem.size; ++i) x[i] = load(going + i);
      if (at + pack_size > first_new && count > first_new) {
        const auto is_new = place >= static_cast<double>(first_new);
        const Real shortened = load(joined + most) * (1 / leg.root_length);
        for (std::size_t i = 0; i < problem.factors; ++i)
          dw[i] = select(is_new, fma(shortened, dw[i], load(joined + i)), dw[i]);
      }
      holder.step(x, date, dw);

      const Real fork = load(going + most);
      const auto present = place < static_cast<double>(count), stops = holder.stops(date, x);
      const auto move = [&](std::size_t to, std::size_t& size, const auto& mask) {
        for (std::size_t i = 0; i < problem.size; ++i) compress(x[i], mask, column(to + i) + size);
        size += compress(fork, mask, column(to + most) + size);
      };
      if (any(present && stops)) move(stopped, stopped_, present && stops);
      move(going, going_, present && !stops);
    }
    std::fill(column(stopped + most + 1) + stopped_before, column(stopped + most + 1) + stopped_, leg.to);
  }

  template <class Real>
  void collect(const auto& holder, std::span<Fork> forks) {
    for (std::size_t index = stopped; index < joined && stopped_ > 0; ++index)
      std::fill_n(column(index) + stopped_, -stopped_ % pack_size, *column(index));
    for (std::size_t at = 0; at < stopped_; at += pack_size) {
      StateOf<Problem, Real> x;
      for (std::size_t i = 0; i < holder.problem.size; ++i) x[i] = Real::load(column(stopped + i) + at);
      const Real value = holder.value(Real::load(column(stopped + most + 1) + at), x);
      if (forks.size() == 1) {
        const Real present = select(lane_numbers<Real>() < static_cast<double>(stopped_ - at), value, 0.0);
        forks[0].sum += total(present);
        forks[0].sum_of_squares += total(present * present);
        continue;
      }
      const std::array values = lanes_of(value);
      for (std::size_t lane = 0; lane < std::min(pack_size, stopped_ - at); ++lane) {
        Fork& fork = forks[static_cast<int>(column(stopped + most)[at + lane])];
        fork.sum += values[lane];
        fork.sum_of_squares += square(values[lane]);
      }
    }
  }

  std::vector<double> cells_;
  std::size_t size_ = 0, room_ = 0, going_ = 0, stopped_ = 0;
};

}  // namespace telescope
