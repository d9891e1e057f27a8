// A look at a problem's `step` along a few paths, before anything is trained.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>

#include "telescope/error.hpp"
#include "telescope/stopping/course.hpp"

namespace telescope {
namespace detail {

template <class Problem>
class DynamicsProbe {
 public:
  DynamicsProbe(const Problem& problem, const StoppingOptions& options)
      : problem_(problem),
        maturity_(options.maturity),
        dates_(options.dates > 0 ? std::min(options.dates, steps_on_a_path / 2) : 4),
        substeps_(steps_on_a_path / dates_) {}

  Dynamics run() {
    follow_paths([&](const State& x, double t, double h, bool is_measured) {
      if (is_measured) measure(x, t, h);
    });
    Dynamics dynamics{std::ranges::count(inexact_, true) == 0};
    for (std::size_t i = 0; i < problem_.size; ++i) {
      if (noise_[i] > square(rounding) * drift_[i])
        dynamics.drift_dates = std::max(dynamics.drift_dates, maturity_ * drift_[i] / noise_[i]);
    }
    return dynamics;
  }

  /// After `run` has found the step inexact. The discrepancy of a scheme shrinks against its move as the step
  /// gets shorter. That of a running minimum, or of a sum over the dates, does not: refining would change the
  /// contract.
  bool is_from_date_to_date() {
    instant_random_.start(paths);
    follow_paths(
        [&](const State& x, double t, double /*h*/, bool /*is_measured*/) { halve_an_instant(x, t); });
    std::string dated, refinable;
    for (std::size_t i = 0; i < problem_.size; ++i) {
      // A number that never moves in an instant, such as a barrier's flag, only jumps.
      const bool is_dated = move_[i] == 0 || discrepancy_[i] > most_discrepancy * move_[i];
      if (inexact_[i]) (is_dated ? dated : refinable) = "x[" + std::to_string(i) + "]";
    }
    if (dated.empty() || refinable.empty()) return refinable.empty();
    throw InputError(
        "the step of " + refinable + " is not exact, but that of " + dated +
        " seems defined only from date to date, and shorter steps would change its meaning. Declare "
        "exact_step = true for one step to each date, or exact_step = false to refine the steps");
  }

 private:
  using State = StateOf<Problem, double>;
  static constexpr std::uint64_t paths = 4, steps_on_a_path = 2048, steps_to_a_measure = 32;
  static constexpr double rounding = 1e-10;
  // Over this share of the maturity, a scheme's squared discrepancy is about that share of its squared move.
  static constexpr double instant = 1e-9, most_discrepancy = 1e-5, last_digits = 1e-14;

  void follow_paths(const auto& visit) {
    for (std::uint64_t path = 0; path < paths; ++path) {
      random_.start(path);
      // One path strays three times as far as usual, to meet a volatility that differs only there.
      follow(path == 0 ? 3 : 1, visit);
    }
  }

  /// Compares one step to each date with many short ones on the same Brownian path.
  void follow(double stray, const auto& visit) {
    const auto start = problem_.start();
    State x{}, size{};
    std::copy_n(start.begin(), problem_.size, x.begin());
    const double h = maturity_ / static_cast<double>(dates_), short_h = h / static_cast<double>(substeps_);
    for (std::uint64_t date = 0; date < dates_; ++date) {
      const double t = h * static_cast<double>(date);
      State at_once = x, dw{}, sum{};
      for (std::uint64_t n = 0; n < substeps_; ++n) {
        const double now = t + short_h * static_cast<double>(n);
        visit(x, now, short_h, stray == 1 && (date * substeps_ + n) % steps_to_a_measure == 0);
        for (std::size_t i = 0; i < problem_.factors; ++i) {
          dw[i] = stray * std::sqrt(short_h) * *random_.next();
          sum[i] += dw[i];
        }
        problem_.step(x, now, short_h, dw);
        for (std::size_t i = 0; i < problem_.size; ++i) size[i] = std::max(size[i], std::abs(x[i]));
      }
      problem_.step(at_once, t, h, sum);
      for (std::size_t i = 0; i < problem_.size; ++i)
        inexact_[i] = inexact_[i] || !(std::abs(at_once[i] - x[i]) <= rounding * size[i]);
    }
  }

  /// Compares one very short step with two halves. One goes before, for a state that remembers its last step.
  void halve_an_instant(State x, double t) {
    const double h = instant * maturity_;
    const auto step = [&](State& state, double from) {
      State dw{};
      for (std::size_t i = 0; i < problem_.factors; ++i) dw[i] = std::sqrt(h) * *instant_random_.next();
      problem_.step(state, from, h, dw);
      return dw;
    };
    step(x, t);
    State at_once = x, in_halves = x, sum = step(in_halves, t + h);
    const State second = step(in_halves, t + 2 * h);
    for (std::size_t i = 0; i < problem_.factors; ++i) sum[i] += second[i];
    problem_.step(at_once, t + h, 2 * h, sum);
    for (std::size_t i = 0; i < problem_.size; ++i) {
      const double discrepancy = std::abs(at_once[i] - in_halves[i]);
      if (discrepancy > last_digits * std::abs(x[i])) discrepancy_[i] += square(discrepancy);
      move_[i] += square(in_halves[i] - x[i]);
    }
  }

  void measure(const State& x, double t, double h) {
    State still = x;
    problem_.step(still, t, h, State{});
    for (std::size_t i = 0; i < problem_.size; ++i) drift_[i] += square((still[i] - x[i]) / h);
    for (std::size_t factor = 0; factor < problem_.factors; ++factor) {
      State moved = x, dw{};
      dw[factor] = std::sqrt(h);
      problem_.step(moved, t, h, dw);
      // Noise that vanishes with the step, as in a running average, is no diffusion.
      State sooner = x, sooner_still = x;
      dw[factor] /= 4;
      problem_.step(sooner, t, h / 16, dw);
      problem_.step(sooner_still, t, h / 16, State{});
      for (std::size_t i = 0; i < problem_.size; ++i) {
        const double change = std::abs(moved[i] - still[i]);
        if (8 * std::abs(sooner[i] - sooner_still[i]) > change) noise_[i] += square(change) / h;
      }
    }
  }

  const Problem& problem_;
  double maturity_;
  std::uint64_t dates_, substeps_;
  Stream random_{StreamKey{}, Variate::normal}, instant_random_{StreamKey{}, Variate::normal};
  State drift_{}, noise_{}, discrepancy_{}, move_{};  // sums of squares
  std::array<bool, std::tuple_size_v<State>> inexact_{};
};

}  // namespace detail

/// A step is exact if the problem says so, or else if many short steps end where one long one does, or if
/// it is defined only from date to date.
template <class Problem>
Dynamics probe_dynamics(const Problem& problem, const StoppingOptions& options) {
  constexpr bool is_declared = requires { Problem::exact_step; };
  // Nothing is then left to learn, and the step may be defined only from date to date.
  if constexpr (is_declared) {
    if (Problem::exact_step && options.dates > 0 && options.dates <= few_dates) return {};
  }
  detail::DynamicsProbe probe(problem, options);
  Dynamics dynamics = probe.run();
  if constexpr (is_declared) {
    dynamics.exact_step = Problem::exact_step;
  } else if (!dynamics.exact_step && options.dates > 0) {
    dynamics.exact_step = probe.is_from_date_to_date();
  }
  return dynamics;
}

}  // namespace telescope
