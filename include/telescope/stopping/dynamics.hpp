// A look at a problem's `step` along a few paths, before anything is trained.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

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
    for (std::uint64_t path = 0; path < paths; ++path) {
      random_.start(path);
      // One path strays three times as far as usual, to meet a volatility that differs only there.
      follow(path == 0 ? 3 : 1);
    }
    Dynamics dynamics{exact_};
    for (std::size_t i = 0; i < problem_.size; ++i) {
      if (noise_[i] > square(rounding) * drift_[i])
        dynamics.drift_dates = std::max(dynamics.drift_dates, maturity_ * drift_[i] / noise_[i]);
    }
    return dynamics;
  }

 private:
  using State = StateOf<Problem, double>;
  static constexpr std::uint64_t paths = 4, steps_on_a_path = 2048, steps_to_a_measure = 32;
  static constexpr double rounding = 1e-10;

  /// Compares one step to each date with many short ones on the same Brownian path.
  void follow(double stray) {
    const auto start = problem_.start();
    State x{}, size{};
    std::copy_n(start.begin(), problem_.size, x.begin());
    const double h = maturity_ / static_cast<double>(dates_), short_h = h / static_cast<double>(substeps_);
    for (std::uint64_t date = 0; date < dates_; ++date) {
      const double t = h * static_cast<double>(date);
      State at_once = x, dw{}, sum{};
      for (std::uint64_t n = 0; n < substeps_; ++n) {
        const double now = t + short_h * static_cast<double>(n);
        if (stray == 1 && (date * substeps_ + n) % steps_to_a_measure == 0) measure(x, now, short_h);
        for (std::size_t i = 0; i < problem_.factors; ++i) {
          dw[i] = stray * std::sqrt(short_h) * *random_.next();
          sum[i] += dw[i];
        }
        problem_.step(x, now, short_h, dw);
        for (std::size_t i = 0; i < problem_.size; ++i) size[i] = std::max(size[i], std::abs(x[i]));
      }
      problem_.step(at_once, t, h, sum);
      for (std::size_t i = 0; i < problem_.size; ++i)
        exact_ = exact_ && std::abs(at_once[i] - x[i]) <= rounding * size[i];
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
  Stream random_{StreamKey{}, Variate::normal};
  State drift_{}, noise_{};  // sums of squares
  bool exact_ = true;
};

}  // namespace detail

/// A step is exact if the problem says so, or else if many short steps end where one long one does.
template <class Problem>
Dynamics probe_dynamics(const Problem& problem, const StoppingOptions& options) {
  constexpr bool is_declared = requires { Problem::exact_step; };
  // Nothing is then left to learn, and the step may be defined only from date to date.
  if constexpr (is_declared) {
    if (Problem::exact_step && options.dates > 0 && options.dates <= few_dates) return {};
  }
  Dynamics dynamics = detail::DynamicsProbe(problem, options).run();
  if constexpr (is_declared) dynamics.exact_step = Problem::exact_step;
  return dynamics;
}

}  // namespace telescope
