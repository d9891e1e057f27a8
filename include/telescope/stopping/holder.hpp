// A stopping problem as its author gives it, and a holder who follows a rule in it. See
// docs/optimal-stopping.md.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "telescope/lanes.hpp"
#include "telescope/stopping/dates.hpp"

namespace telescope {

/// The room for a problem's state: its `capacity`, or else its `size`, which must then be a constant.
template <class Problem>
inline constexpr std::size_t capacity_of = [] {
  if constexpr (requires { Problem::capacity; }) {
    return Problem::capacity;
  } else {
    return Problem::size;
  }
}();

template <class Problem, class Real>
using StateOf = std::array<Real, capacity_of<Problem>>;

/// What one payoff and control cost, in steps.
template <class Problem>
double value_cost_of(const Problem& problem) {
  if constexpr (requires { problem.value_cost; }) return problem.value_cost;
  return 1;
}

/// A step to a date, with what is the same for every path.
struct Leg {
  double from = 0, to = 0, root_length = 0;
};

inline std::vector<Leg> legs_of(const Dates& dates) {
  std::vector<Leg> legs(1);
  for (std::size_t date = 1; date <= dates.count(); ++date)
    legs.push_back({legs.back().to, dates.time(date), std::sqrt(dates.time(date) - legs.back().to)});
  return legs;
}

/// `Rule` has `dates`, and `margin(problem, date, t, x)`: above 0 where the holder stops. A holder may take
/// several steps from one of the rule's dates to the next. Its own dates are then the ends of all the steps,
/// and it decides only on the rule's.
template <class Problem, class Rule>
class Holder {
 public:
  template <class Real>
  using State = StateOf<Problem, Real>;

  /// `control_share` is how much of the problem's control is taken off the payoff. `substeps` is a power of
  /// two, and 1 unless the rule's dates are equally spaced.
  Holder(const Problem& problem, Rule rule, double control_share = 1, std::size_t substeps = 1)
      : problem(problem),
        rule(std::move(rule)),
        substeps(substeps),
        legs(
            legs_of({this->rule.dates.maturity, this->rule.dates.ticks * substeps, this->rule.dates.stride})),
        share_(control_share) {
    if constexpr (has_control) offset_ = share_ * problem.control(0.0, start<double>());
  }

  [[nodiscard]] std::size_t last_date() const { return legs.size() - 1; }
  [[nodiscard]] bool decides_on(std::size_t date) const { return (date & (substeps - 1)) == 0; }
  [[nodiscard]] std::size_t rule_date(std::size_t date) const { return date >> std::countr_zero(substeps); }

  /// In units of one step: of going on to maturity, and of one `value`.
  [[nodiscard]] double path_cost() const { return static_cast<double>(last_date()) + value_cost(); }
  [[nodiscard]] double value_cost() const { return value_cost_of(problem); }

  template <class Real>
  [[nodiscard]] State<Real> start() const {
    const auto numbers = problem.start();
    State<Real> x;
    for (std::size_t i = 0; i < problem.size; ++i) x[i] = numbers[i];
    return x;
  }

  /// Brownian increments over a time whose square root is given.
  template <class Random, class Real = typename Random::Real>
  [[nodiscard]] State<Real> increments(Random& random, const auto& root_length) const {
    State<Real> dw;
    for (std::size_t i = 0; i < problem.factors; ++i) dw[i] = root_length * random.normal();
    return dw;
  }

  template <class Real>
  void step(State<Real>& x, std::size_t date, const State<Real>& dw) const {
    problem.step(x, legs[date].from, legs[date].to - legs[date].from, dw);
  }

  /// False where stopping is never better than going on.
  template <class Real>
  [[nodiscard]] auto may_stop(std::size_t date, const State<Real>& x) const {
    if constexpr (requires { problem.may_stop(0.0, x); }) {
      return problem.may_stop(legs[date].to, x);
    } else {
      return problem.payoff(legs[date].to, x) > 0.0;
    }
  }

  template <class Real>
  [[nodiscard]] Real margin(std::size_t date, const State<Real>& x) const {
    return rule.margin(problem, rule_date(date), legs[date].to, x);
  }

  template <class Real>
  [[nodiscard]] auto stops(std::size_t date, const State<Real>& x) const {
    if (date == last_date() || !decides_on(date)) return Real(date == last_date() ? 1 : 0) > 0.0;
    return may_stop(date, x) && margin(date, x) > 0.0;
  }

  /// Whether holding to maturity is known to beat stopping now.
  [[nodiscard]] bool is_dominated(std::size_t date, const State<double>& x) const {
    if constexpr (requires { requires Problem::control_is_european; })
      return problem.payoff(legs[date].to, x) < problem.control(legs[date].to, x);
    return false;
  }

  /// What stopping at time t is worth. The holder may always walk away with nothing.
  template <class Real>
  [[nodiscard]] Real value(const auto& t, const State<Real>& x) const {
    const Real paid = max(Real(problem.payoff(t, x)), 0.0);
    if constexpr (has_control) return fma(-share_, problem.control(t, x), paid) + offset_;
    return paid;
  }

  const Problem& problem;
  const Rule rule;
  const std::size_t substeps;
  const std::vector<Leg> legs;

 private:
  static constexpr bool has_control = requires(const Problem& problem, State<double> x) {
    problem.control(0.0, x);
  };

  double share_, offset_ = 0;
};

}  // namespace telescope
