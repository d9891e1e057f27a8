// The training paths of least-squares Monte Carlo.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "telescope/stopping/holder.hpp"

namespace telescope {

inline constexpr std::size_t batch_paths = 1024;

/// One date of a batch of training paths, as columns.
struct Observations {
  std::size_t date = 0;
  std::vector<double> features;  ///< one column for each
  /// 1 where stopping may pay, else 0; the margin of the rule in force; what going on gained over stopping.
  std::vector<double> relevant = std::vector<double>(batch_paths), margin = relevant, gain = relevant;
};

template <class Problem>
concept StopsInOneInterval = Problem::one_interval;

template <class Problem>
concept HasFeatures = requires(const Problem& problem, StateOf<Problem, double> x) {
  problem.features(0.0, x);
};

/// The numbers that a rule looks at: the problem's `features`, or else its state and then its payoff.
template <class Problem, class Real>
auto features_of(const Problem& problem, double t, const StateOf<Problem, Real>& x) {
  if constexpr (HasFeatures<Problem>) {
    return problem.features(t, x);
  } else if constexpr (StopsInOneInterval<Problem>) {
    return x;
  } else {
    std::array<Real, capacity_of<Problem> + 1> all;  // NOLINT(*-member-init): only `size` + 1 are used
    std::copy_n(x.begin(), problem.size, all.begin());
    all[problem.size] = problem.payoff(t, x);
    return all;
  }
}

/// Draws a batch of paths, and goes back along them under the holder's rule, calling `observe` for each date
/// before the last. Fitting a new rule to those gains and sweeping again is policy iteration, whose fixed
/// point is the rule of Longstaff and Schwartz; unlike their one pass, it needs only sums from each batch.
template <class Problem, class Rule, class Random, class Real = typename Random::Real>
void sweep(const Holder<Problem, Rule>& holder, std::size_t features, Random& random, const auto& observe) {
  const Problem& problem = holder.problem;
  const std::size_t last = holder.rule.dates.count();
  std::vector<double> states(last * problem.size * batch_paths), later(batch_paths);
  const auto cell = [&](std::size_t date, std::size_t i, std::size_t path) {
    return &states[((date - 1) * problem.size + i) * batch_paths + path];
  };
  for (std::size_t path = 0; path < batch_paths; path += pack_size) {
    StateOf<Problem, Real> x = holder.template start<Real>();
    if constexpr (requires { problem.scatter(x, random); }) problem.scatter(x, random);
    for (std::size_t date = 1; date <= holder.last_date(); ++date) {
      holder.step(x, date, holder.increments(random, holder.legs[date].root_length));
      if (!holder.decides_on(date)) continue;
      for (std::size_t i = 0; i < problem.size; ++i) x[i].store(cell(holder.rule_date(date), i, path));
    }
  }

  Observations seen{last, std::vector<double>(features * batch_paths)};
  for (; seen.date > 0; --seen.date) {
    const std::size_t date = seen.date * holder.substeps;
    const double t = holder.legs[date].to;
    for (std::size_t path = 0; path < batch_paths; path += pack_size) {
      StateOf<Problem, Real> x;
      for (std::size_t i = 0; i < problem.size; ++i) x[i] = Real::load(cell(seen.date, i, path));
      const auto relevant = holder.may_stop(date, x);
      const Real now = seen.date == last || any(relevant) ? holder.value(t, x) : Real(0);
      if (seen.date == last) {
        now.store(&later[path]);
        continue;
      }
      const Real margin = holder.margin(date, x), future = Real::load(&later[path]);
      select(relevant && margin > 0.0, now, future).store(&later[path]);
      select(relevant, 1.0, 0.0).store(&seen.relevant[path]);
      margin.store(&seen.margin[path]);
      (future - now).store(&seen.gain[path]);
      const auto own = features_of(problem, t, x);
      for (std::size_t i = 0; i < features; ++i) own[i].store(&seen.features[i * batch_paths + path]);
    }
    if (seen.date < last) observe(seen);
  }
}

/// The mean and the standard deviation of each feature, where stopping may pay, over all dates.
struct Survey {
  std::vector<double> centre, scale;

  static void add(const Observations& seen, std::vector<double>& sums);
  static Survey from(std::span<const double> sums);
  static void fields(auto& self, const auto& visit) { visit(self.centre, self.scale); }
};

}  // namespace telescope
