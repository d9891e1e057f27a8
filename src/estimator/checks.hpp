// What the samples say about the model and about how far the error bar can be trusted.
#pragma once

#include <cstddef>
#include <vector>

#include "estimator/evidence.hpp"
#include "estimator/findings.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// True where no term showed any variance, unless the model declares them all constant, or bounds what
/// the samples may have missed.
bool never_varied(const Goal& goal, const Evidence& evidence, const Levels& levels, std::size_t output);

std::string identical_levels_text(const std::string& levels);

/// Whether more samples would be pointless: the levels do not telescope, or no target can be reached.
bool hopeless(const Goal& goal, const Evidence& evidence, const Levels& levels);

/// Findings that leave a target unmet, whatever its error seems to be.
std::vector<Finding> fatal_findings(const Goal& goal, const Evidence& evidence, const Levels& levels);

/// Findings that leave the result standing.
std::vector<Finding> cautions(const Goal& goal, const Evidence& evidence, const Levels& levels);

/// Where seconds and declared costs disagree enough to spoil a plan. It depends on timing.
std::vector<Warning> cost_findings(const Goal& goal, const Evidence& evidence, const Levels& levels);

}  // namespace telescope
