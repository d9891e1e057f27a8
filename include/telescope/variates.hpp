// Exact samplers beyond those of Sample, for one sample or for a pack.
#pragma once

#include <cmath>

#include "telescope/sample.hpp"

namespace telescope {

/// Gamma(shape) with scale 1, by Marsaglia and Tsang's rejection. A pack draws on until all its samples have
/// accepted; packs are always computed whole, so a sample is still a pure function of its index.
class Gamma {
 public:
  explicit Gamma(double shape)
      : shape_(shape), d_(shape + (shape < 1 ? 1 : 0) - 1.0 / 3), c_(1 / std::sqrt(9 * d_)) {}

  template <class Real>
  Real operator()(Sample<Real>& sample) const {
    if (shape_ == 0) return 0;
    Real result = -1;
    do {
      const Real z = sample.normal();
      const Real root = fma(c_, z, 1.0);
      const Real cube = root * root * root;
      const auto accepted = -sample.exponential() < fma(0.5 * z, z, d_ * (1.0 - cube + log(cube)));
      result = select(result < 0.0 && accepted, d_ * cube, result);
    } while (any(result < 0.0));
    // Gamma(a) = Gamma(a + 1) · U^(1/a)
    return shape_ < 1 ? result * exp(sample.exponential() * (-1 / shape_)) : result;
  }

 private:
  double shape_, d_, c_;
};

/// The noncentral χ² with fixed degrees of freedom.
class NoncentralChiSquare {
 public:
  explicit NoncentralChiSquare(double freedom)
      : has_normal_(freedom >= 1), half_rest_((freedom - (has_normal_ ? 1 : 0)) / 2) {}

  template <class Real>
  Real operator()(Sample<Real>& sample, const Real& noncentrality) const {
    const Real central = 2.0 * half_rest_(sample);
    // The law is χ²(d + 2N) with N ~ Poisson(λ/2). Below one degree of freedom, draw that process's first
    // arrival: if it comes in time, what remains is a noncentral χ² with two degrees.
    const Real left = has_normal_ ? noncentrality : fma(-2.0, sample.exponential(), noncentrality);
    const Real shifted = sample.normal() + sqrt(max(left, 0.0));
    if (has_normal_) return fma(shifted, shifted, central);
    const Real z = sample.normal();
    return central + select(left <= 0.0, 0.0, fma(shifted, shifted, z * z));
  }

 private:
  bool has_normal_;
  Gamma half_rest_;
};

}  // namespace telescope
