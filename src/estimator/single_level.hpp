#pragma once

#include <vector>

#include "estimator/outlook.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// What `--method mc` would cost for the report's targets, or else for the errors that it reached. There is
/// an outlook for each output.
double single_level_cost(const Goal& goal, const Evidence& evidence, const Levels& levels,
                         const Report& report, const std::vector<Outlook>& outlooks);

}  // namespace telescope
