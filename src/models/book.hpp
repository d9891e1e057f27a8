// A book of European options on one asset, gathered by maturity.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "telescope/math.hpp"

namespace telescope {

struct Position {
  /// From `kind:strike:maturity:quantity`. Throws InputError.
  explicit Position(const std::string& text);

  double sign = 1, strike = 0, maturity = 0, quantity = 0;
};

/// What the positions of one maturity pay together: a straight line between each two strikes.
class Expiry {
 public:
  explicit Expiry(std::vector<Position> positions);

  [[nodiscard]] std::size_t pieces() const { return slopes_.size(); }
  /// The payoff does not bend between these two spots.
  [[nodiscard]] bool is_straight(double low, double high) const;

  template <class Real>
  [[nodiscard]] Real payoff(const Real& spot) const {
    if (strikes_.size() <= few_strikes) {
      Real sum = fma(slopes_[0], spot, intercepts_[0]);
      for (std::size_t k = 1; k < slopes_.size(); ++k)
        sum = fma(slopes_[k] - slopes_[k - 1], max(spot - strikes_[k], 0.0), sum);
      return sum;
    }
    Real piece = 0;
    for (std::size_t stride = strikes_.size() / 2; stride > 0; stride /= 2) {
      const Real next = piece + static_cast<double>(stride);
      piece = select(lookup(strikes_.data(), next) < spot, next, piece);
    }
    return fma(lookup(slopes_.data(), piece), spot, lookup(intercepts_.data(), piece));
  }

 private:
  static constexpr std::size_t few_strikes = 32;  // more are searched by halving

  std::vector<double> strikes_;  // where each piece starts, padded to a power of two
  std::vector<double> slopes_, intercepts_;
};

/// The Black–Scholes value of some positions, at a time before any of them matures.
class Formula {
 public:
  Formula(double time, double rate, double sigma) : time_(time), rate_(rate), sigma_(sigma) {}

  void add(const Position& position);

  template <class Real>
  [[nodiscard]] Real value(const Real& log_spot) const {
    const Real spot = exp(log_spot);
    Real sum = 0;
    for (const Leg& leg : legs_) {
      const Real d = (log_spot - leg.log_strike) * (1 / leg.deviation) + leg.deviation / 2;
      sum += leg.quantity * (spot * normal_cdf(d) - leg.strike * normal_cdf(d - leg.deviation));
    }
    return sum;
  }

 private:
  /// The strike is discounted. A put has its quantity and its deviation σ√t negated.
  struct Leg {
    double quantity, strike, log_strike, deviation;
  };

  double time_, rate_, sigma_;
  std::vector<Leg> legs_;
};

}  // namespace telescope
