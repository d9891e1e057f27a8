// How much a rule can be losing: the duality gap of Andersen and Broadie (2004).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "telescope/stopping/course.hpp"
#include "telescope/stopping/crowd.hpp"

namespace telescope {

/// With Z the value of stopping and Q that of going on under the rule, an outer path gives
/// max_k [1{go on at k}(Z_k − Q_k) − Σ_{j<k, stop at j}(Z_j − Q_j)]. Its mean bounds the rule's loss.
template <class Problem, class Rule>
class DualPath {
 public:
  DualPath(const Holder<Problem, Rule>& holder, std::uint64_t most_inner)
      : holder_(holder), most_inner_(most_inner) {}

  void visit(std::size_t date, const StateOf<Problem, double>& x, bool stops, auto& random) {
    const double now = holder_.value(holder_.legs[date].to, x), side = stops ? 1 : -1;
    typename Crowd<Problem>::Fork fork{date + 1, x, {}, holder_.legs[date + 1].root_length};
    // Noise in Q only raises the gap. So the inner paths double only while this date might raise it.
    double count = 0, lead = 0, error = 0;
    for (bool settled = false; !settled && count < static_cast<double>(most_inner_);) {
      const double more = std::clamp(count, 64.0, 2048.0);
      cost += crowd_.follow(holder_, std::span(&fork, 1), static_cast<std::size_t>(more), random);
      count += more;
      const double later = fork.sum / count;
      lead = side * (now - later);
      error = std::sqrt(std::max(fork.sum_of_squares / count - later * later, 0.0) / count);
      settled = gap + cushion_ + lead >= 3 * error;
      if (settled) lead -= error;  // stopping on a lead flatters it
    }
    gap = std::max(gap, -(cushion_ + lead));
    if (stops) cushion_ += lead;
    met_a_decision = met_a_decision || stops || gap > 0;
  }

  void restart() {
    gap = cushion_ = 0;
    met_a_decision = false;
  }

  double gap = 0, cost = 0;
  bool met_a_decision = false;

 private:
  const Holder<Problem, Rule>& holder_;
  std::uint64_t most_inner_;
  double cushion_ = 0;
  Crowd<Problem> crowd_;
};

/// Answers the task `gap`.
template <class Problem, class Rule>
void study_gap(const Holder<Problem, Rule>& holder, const Question<Rule>& question, Batch& batch) {
  /// The outer paths are few, and go one by one.
  struct Outer {
    using Real [[maybe_unused]] = double;
    double normal() {
      if (next % pack_size == 0) pack = stream.next();
      return pack[next++ % pack_size];
    }

    Stream stream;
    const double* pack = nullptr;
    std::size_t next = 0;
  } outer{{batch.key, Variate::normal, 1}};
  outer.stream.start(batch.index);

  constexpr double lone_value_cost = 8;  // of a value that shares no vector, against one that does
  DualPath path(holder, question.inner);
  batch.sums = {static_cast<double>(question.outer), 0, 0, 0};
  vectorised([&]<class Real>() {
    Draws<Real> inner(batch.key, 0, batch.index);
    for (std::uint64_t n = 0; n < question.outer; ++n, path.restart()) {
      auto x = holder.template start<double>();
      for (std::size_t date = 1; date < holder.last_date(); ++date) {
        holder.step(x, date, holder.increments(outer, holder.legs[date].root_length));
        if (!holder.decides_on(date)) continue;
        const bool stops = holder.stops(date, x);
        if (!stops && !holder.may_stop(date, x)) continue;
        if (stops || !holder.is_dominated(date, x)) {
          path.visit(date, x, stops, inner);
        } else {
          path.cost += lone_value_cost * holder.value_cost();
        }
      }
      batch.sums[1] += path.gap;
      batch.sums[2] += square(path.gap);
      batch.sums[3] += path.met_a_decision ? 1 : 0;
    }
  });
  batch.cost = path.cost + static_cast<double>(question.outer) * holder.path_cost();
}

}  // namespace telescope
