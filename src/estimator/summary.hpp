#pragma once

#include "estimator/evidence.hpp"
#include "estimator/planner.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// The result of the samples taken on `levels`, with its verdict.
Report summarise_run(const Goal& goal, const Evidence& evidence, const Levels& levels);

/// A forecast of what the plan would give, from a pilot on `pilot_levels`.
Report summarise_plan(const Goal& goal, const Evidence& evidence, const Levels& pilot_levels,
                      const Plan& plan);

/// The convergence table, with the variances as sampled even where the model declares them.
Report summarise_diagnosis(const Goal& goal, const Evidence& evidence, const Levels& levels);

}  // namespace telescope
