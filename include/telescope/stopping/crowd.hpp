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
  /// A path part of the way to `date`, which has seen the increments `dw` of that step.
  struct Fork {
    std::size_t date = 1;
    StateOf<Problem, double> x{}, dw{};
    double root_time_left = 0;
    double sum = 0, sum_of_squares = 0;  ///< of its continuations' values; the second for a lone fork only
    std::size_t owner = 0;               ///< for the caller
  };

  /// Adds `copies` continuations to each fork's sums, and returns their cost.
  template <class Rule, class Random>
  double follow(const Holder<Problem, Rule>& holder, std::span<Fork> forks, std::size_t copies,
                Random& random) {
    size_ = holder.problem.size;
    room_ = forks.size() * copies + 2 * pack_size;
    if (cells_.size() < columns * room_) cells_.resize(columns * room_);
    going_ = stopped_ = 0;
    std::size_t steps = 0;
    std::size_t waiting = forks.size();
    for (std::size_t date = line_up(forks, holder.last_date()); going_ + waiting > 0; ++date) {
      const std::size_t first_new = going_;
      for (std::size_t& next = first_on_date_[date]; next > 0; next = next_in_line_[next - 1], --waiting)
        join(forks[next - 1], next - 1, copies, holder);
      steps += going_;
      if (going_ > 0) advance(holder, date, first_new, random);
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

  /// Makes a list of the forks on each date, of their indices plus 1. Returns the earliest date.
  std::size_t line_up(std::span<const Fork> forks, std::size_t last_date) {
    first_on_date_.resize(std::max(first_on_date_.size(), last_date + 1));
    next_in_line_.clear();
    for (const Fork& fork : forks) {
      next_in_line_.push_back(std::exchange(first_on_date_[fork.date], next_in_line_.size() + 1));
      last_date = std::min(last_date, fork.date);
    }
    return last_date;
  }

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
        forks[static_cast<int>(column(stopped + most)[at + lane])].sum += values[lane];
      }
    }
  }

  std::vector<double> cells_;
  std::vector<std::size_t> first_on_date_, next_in_line_;
  std::size_t size_ = 0, room_ = 0, going_ = 0, stopped_ = 0;
};

}  // namespace telescope
