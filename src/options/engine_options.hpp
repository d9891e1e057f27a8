#pragma once

#include <vector>

#include "telescope/options.hpp"
#include "telescope/settings.hpp"

namespace telescope {

/// The options that stand for the fields of Settings, as far as the command uses them.
std::vector<Option> engine_options(Command command);

/// `settings`, with each field that the parameters hold replaced.
Settings to_settings(const Parameters& parameters, Settings settings = {});

}  // namespace telescope
