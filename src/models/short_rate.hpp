// A Gaussian short rate r = mean(t) + u + v, and a bond in it that can be put at par.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "models/grid_policy.hpp"
#include "telescope/stopping/dates.hpp"

namespace telescope {

inline constexpr double face = 100;

struct ShortRate {
  double r0 = 0, theta = 0, kappa = 0;  ///< of the mean
  Factor u{}, v{};
  double rho = 0;

  [[nodiscard]] double mean(double t) const { return theta + (r0 - theta) * std::exp(-kappa * t); }
  /// exp(−∫mean) from the start.
  [[nodiscard]] double mean_discount(double t) const;
  /// Of ∫(u + v) over a time t, from a known start.
  [[nodiscard]] double integral_variance(double t) const;
};

struct BondTerms {
  double coupon = 0, lockout = 0, maturity = 0;

  [[nodiscard]] bool is_open(double t) const { return t > lockout - 1e-9; }
};

/// One exact step of (u, v, −∫(u + v)), the last in the mean over all paths between those ends. Each is
/// linear in the factors and the Brownian increments.
struct Transition {
  /// `angle` turns the Brownian motions: the first is cos(angle) times u's own, plus sin(angle) times one
  /// that is independent of that.
  Transition(const ShortRate& rate, double h, double angle);

  double h;
  std::array<double, 2> decay{}, exposure{};
  std::array<std::array<double, 2>, 3> noise{};
  double convexity = 0;
};

/// The stopping problem: what putting the bond adds to holding it. The state is u, v and the log discount.
class BondPut {
 public:
  static constexpr std::size_t size = 3;

  /// The bond's coupons are summed by quadrature, to within `tolerance`.
  BondPut(const ShortRate& rate, const BondTerms& terms, Dates dates, double angle, double tolerance);

  [[nodiscard]] static std::array<double, size> start() { return {}; }

  void step(auto& x, double /*t*/, double h, const auto& dw) const {
    // Only training takes steps of other lengths.
    const auto is = [&](const Transition& known) { return std::abs(known.h - h) < 1e-10; };
    is(usual_) ? move(usual_, x, dw) : move(is(first_) ? first_ : Transition(rate, h, angle_), x, dw);
  }

  /// Par less the straight bond, discounted.
  [[nodiscard]] auto payoff(const auto& t, const auto& x) const {
    const auto row = t * dates_per_year_ + first_row_;
    auto sum = lookup(columns_[0].data(), row) * exp(x[2]);
    for (std::size_t at = 1; at < columns_.size(); at += 3) {
      const auto column = [&](std::size_t k) { return lookup(columns_[at + k].data(), row); };
      const auto exponent = fma(column(1), x[0], x[2]);
      sum = fma(column(0), exp(factors == 1 ? exponent : fma(column(2), x[1], exponent)), sum);
    }
    return sum;
  }

  [[nodiscard]] double straight_bond() const { return straight_bond_; }

  const ShortRate rate;
  const std::size_t factors;
  double value_cost = 1;

 private:
  void move(const Transition& by, auto& x, const auto& dw) const {
    x[2] = fma(by.noise[2][0], dw[0], fma(by.exposure[0], x[0], x[2] + by.convexity));
    x[0] = fma(by.noise[0][0], dw[0], by.decay[0] * x[0]);
    if (factors == 1) return;
    x[2] = fma(by.noise[2][1], dw[1], fma(by.exposure[1], x[1], x[2]));
    x[0] = fma(by.noise[0][1], dw[1], x[0]);
    x[1] = fma(by.noise[1][0], dw[0], fma(by.noise[1][1], dw[1], by.decay[1] * x[1]));
  }

  double angle_, dates_per_year_, first_row_, straight_bond_ = 0;
  Transition usual_, first_;
  // By date: par's weight, then for each payment its weight and its exposures to u and to v.
  std::vector<std::vector<double>> columns_;
};

}  // namespace telescope
