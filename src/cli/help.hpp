#pragma once

#include <string>
#include <vector>

#include "telescope/options.hpp"

namespace telescope {

std::string general_help(const std::string& program);
std::string model_list(const std::vector<ModelDefinition>& models);
std::string option_list(const std::vector<Option>& options);

}  // namespace telescope
