// What `american` and `max-call` share: the terms, and the value where nothing is random.
#pragma once

#include <memory>
#include <vector>

#include "telescope/options.hpp"
#include "telescope/stopping/course.hpp"

namespace telescope {

struct Exercise {
  explicit Exercise(const Parameters& parameters);
  /// All but `dates`, with these defaults.
  static std::vector<Option> options(double maturity, double dividend);

  [[nodiscard]] bool is_certain() const { return sigma * sigma * stopping.maturity < 1e-24; }

  double s0, strike, rate, dividend, sigma;
  StoppingOptions stopping;
};

/// What exercise at time t gives: `asset`·e^(−qt) + `cash`·e^(−rt).
struct Proceeds {
  double asset, cash;
};
std::unique_ptr<Model> certain_exercise(const Exercise& terms, Proceeds proceeds);

/// A price that needs no simulation.
std::unique_ptr<Model> certain_policy(double price);

/// The z that a standard normal exceeds with this chance.
double rare_quantile(double chance);

/// The most of E[(S − strike)⁺] that an event of this chance can carry, where log S is normal.
double call_on_event(double mean, double deviation, double strike, double chance);

}  // namespace telescope
