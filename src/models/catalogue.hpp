#pragma once

#include <vector>

#include "telescope/options.hpp"

namespace telescope {

ModelDefinition calibration_model();
ModelDefinition gbm_model();

inline std::vector<ModelDefinition> built_in_models() { return {gbm_model(), calibration_model()}; }

}  // namespace telescope
