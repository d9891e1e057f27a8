// What the samples say about the model and about how far the error bar can be trusted.
#pragma once

#include <cstddef>
#include <vector>

#include "estimator/evidence.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// True where no term showed any variance, unless the model declares them all constant.
bool never_varied(const Goal& goal, const Evidence& evidence, Levels levels, std::size_t output);

/// Findings that no further sample would mend: the run stops, and its target is not met.
std::vector<Warning> fatal_findings(const Goal& goal, const Evidence& evidence, Levels levels);

/// Findings that leave the result standing.
std::vector<Warning> cautions(const Goal& goal, const Evidence& evidence, Levels levels);

/// Where seconds and declared costs disagree enough to spoil a plan. It depends on timing.
std::vector<Warning> cost_findings(const Evidence& evidence, Levels levels);

}  // namespace telescope
