// Heston's variance, dv = κ(θ − v) dt + ξ √v dW₂, sampled exactly, so the Feller condition does not matter.
// Given v, log S is Gaussian: it needs only I = ∫v dt and J = ∫√v dW₂ = (Δv − κθh + κI)/ξ.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "telescope/options.hpp"
#include "telescope/path.hpp"
#include "telescope/variates.hpp"

namespace telescope {

struct Heston {
  // Below ξ = 1e-7 rounding in J would outweigh the effect of ξ. Without ξ, ρ has no meaning.
  explicit Heston(const Parameters& p)
      : v0(p.number("v0")),
        kappa(p.number("kappa")),
        theta(p.number("theta")),
        xi(p.number("xi") < 1e-7 ? 0 : p.number("xi")),
        rho(xi > 0 ? p.number("rho") : 0) {}

  /// Whether E S⁴ is finite at every maturity (Andersen and Piterbarg).
  [[nodiscard]] bool light_tailed() const { return kappa - 4 * rho * xi >= std::sqrt(12.0) * xi; }

  /// At least log E (S_T/F)^k = v0·B(T) + κθ ∫B dt, for k outside (0, 1). B rises, so a sum bounds its
  /// integral.
  [[nodiscard]] double log_moment(double k, double maturity) const {
    constexpr int points = 8;
    double mean = 0;
    for (int n = 1; n <= points; ++n) mean += riccati(k, maturity * n / points) / points;
    return v0 * riccati(k, maturity) + kappa * theta * maturity * mean;
  }

  /// B(t), where B′ = k(k − 1)/2 − bB + ξ²B²/2 from 0, with b = κ − ρξk. Infinite once it has exploded.
  [[nodiscard]] double riccati(double k, double t) const {
    const double b = kappa - rho * xi * k, discriminant = b * b - xi * xi * k * (k - 1);
    const double root = std::sqrt(std::abs(discriminant)), angle = root * t / 2;
    if (k == 1) return 0;
    const double inverse = root == 0 ? 2 / t : root / (discriminant > 0 ? std::tanh(angle) : std::tan(angle));
    const bool exploded = inverse + b <= 0 || (discriminant < 0 && angle >= std::numbers::pi);
    return exploded ? std::numeric_limits<double>::infinity() : k * (k - 1) / (inverse + b);
  }

  double v0, kappa, theta, xi, rho;
};

/// The exact law of v after time h: c times a noncentral χ², with c = ξ²(1 − e^−κh)/4κ.
class VarianceStep {
 public:
  VarianceStep(const Heston& m, double h)
      : theta_(m.theta),
        decay_(std::exp(-m.kappa * h)),
        scale_(m.xi * m.xi / 4 * (m.kappa > 0 ? -std::expm1(-m.kappa * h) / m.kappa : h)),
        chi_square_(m.xi > 0 ? 4 * m.kappa * m.theta / (m.xi * m.xi) : 0) {}

  template <class Real>
  Real operator()(Sample<Real>& sample, const Real& v) const {
    return scale_ > 0 ? scale_ * chi_square_(sample, v * (decay_ / scale_)) : fma(v - theta_, decay_, theta_);
  }

 private:
  double theta_, decay_, scale_;
  NoncentralChiSquare chi_square_;
};

/// I and ρJ − ρ²I/2 over some steps of size h. The weight tanh(κh/2)/κ is the trapezoid's h/2, adjusted to be
/// exact for v's mean path, so that J stays right as ξ → 0.
class Integrals {
 public:
  Integrals(const Heston& m, double h)
      : m_(m),
        h_(h),
        weight_(m.kappa > 0 ? std::tanh(m.kappa * h / 2) / m.kappa : h / 2),
        rho_per_xi_(m.xi > 0 ? m.rho / m.xi : 0) {}

  /// `ends` is Σ (v_k + v_k+1) over the steps, and `rise` is the change in v.
  template <class Real>
  [[nodiscard]] std::pair<Real, Real> operator()(double steps, const Real& ends, const Real& rise) const {
    const Real excess = weight_ * (ends - 2 * steps * m_.theta);
    const Real integral = max(excess + m_.theta * steps * h_, 1e-200);
    return {integral, fma(rho_per_xi_, fma(m_.kappa, excess, rise), -0.5 * m_.rho * m_.rho * integral)};
  }

 private:
  Heston m_;
  double h_, weight_, rho_per_xi_;
};

/// A term's steps. The coarse path takes every second point of the fine one.
struct VariancePaths {
  VariancePaths(const Heston& m, double maturity, Term term)
      : grid(maturity, term), advance(m, grid.h), fine(m, grid.h), coarse(m, 2 * grid.h) {}

  Grid grid;
  VarianceStep advance;
  Integrals fine, coarse;
};

}  // namespace telescope
