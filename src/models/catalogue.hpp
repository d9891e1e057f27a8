#pragma once

#include <vector>

#include "telescope/options.hpp"

namespace telescope {

ModelDefinition american_model();
ModelDefinition calibration_model();
ModelDefinition command_model();
ModelDefinition credit_spde_model();
ModelDefinition gbm_model();
ModelDefinition heston_model();
ModelDefinition max_call_model();
ModelDefinition nested_quadratic_model();
ModelDefinition plugin_model();
ModelDefinition portfolio_risk_model();
ModelDefinition rate_contract_model();
ModelDefinition swing_model();

inline std::vector<ModelDefinition> built_in_models() {
  return {gbm_model(),           heston_model(),      american_model(),       max_call_model(),
          rate_contract_model(), swing_model(),       portfolio_risk_model(), nested_quadratic_model(),
          credit_spde_model(),   calibration_model(), plugin_model(),         command_model()};
}

}  // namespace telescope
