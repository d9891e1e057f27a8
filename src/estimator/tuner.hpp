#pragma once

#include "estimator/goal.hpp"
#include "estimator/sampler.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// Chooses the variance reduction from a pilot on the training streams, which no estimate ever uses.
Reduction choose_reduction(const Goal& goal, Sampler& sampler, const std::shared_ptr<const Lesson>& lesson);

inline Tuning to_tuning(const Reduction& reduction, const std::shared_ptr<const Lesson>& lesson,
                        Points points) {
  return {.antithetic = reduction.antithetic,
          .drift = reduction.drift,
          .coefficients = reduction.coefficients,
          .lesson = lesson,
          .sobol = points == Points::sobol};
}

}  // namespace telescope
