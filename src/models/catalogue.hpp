#pragma once

#include <vector>

#include "telescope/options.hpp"

namespace telescope {

ModelDefinition calibration_model();
ModelDefinition command_model();
ModelDefinition gbm_model();
ModelDefinition heston_model();
ModelDefinition plugin_model();

inline std::vector<ModelDefinition> built_in_models() {
  return {gbm_model(), heston_model(), calibration_model(), plugin_model(), command_model()};
}

}  // namespace telescope
