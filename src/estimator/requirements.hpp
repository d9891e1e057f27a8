#pragma once

#include <string>

#include "telescope/model.hpp"
#include "telescope/settings.hpp"

namespace telescope {

/// Throws InputError unless the model's declarations, the settings and the two together make sense.
void require_runnable(const Model& model, const Settings& settings, Command command, const std::string& name);

}  // namespace telescope
