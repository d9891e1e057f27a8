#pragma once

#include "estimator/goal.hpp"
#include "estimator/sampler.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// Chooses the variance reduction from a pilot on the training streams, which no estimate ever uses.
Reduction choose_reduction(const Goal& goal, Sampler& sampler);

inline Tuning to_tuning(const Reduction& reduction) {
  return {
      .antithetic = reduction.antithetic, .drift = reduction.drift, .coefficients = reduction.coefficients};
}

}  // namespace telescope
