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

  [[nodiscard]] double black_scholes(double spot, double rate, double sigma) const;

  double sign = 1, strike = 0, maturity = 0, quantity = 0;
};

/// What the positions of one maturity pay together: a straight line between each two strikes.
class Expiry {
 public:
  explicit Expiry(std::vector<Position> positions);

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

}  // namespace telescope
