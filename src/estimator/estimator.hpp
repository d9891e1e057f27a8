#pragma once

#include "estimator/goal.hpp"
#include "estimator/sampler.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// Asks the sampler for round after round until the command is done. Pure: the same tallies lead to the same
/// requests and the same report. Leaves the report's timing and provenance to the caller.
Report estimate(Goal goal, Command command, Sampler& sampler);

}  // namespace telescope
