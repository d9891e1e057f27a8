#pragma once

#include <string>
#include <vector>

#include "telescope/options.hpp"

namespace telescope {

/// A checksum of what is known to make a model: this version of Telescope, the options that define it, and
/// the contents of the files that its command or its library names. Empty where it has no options to go by.
std::string model_identity(const std::vector<Option>& options, const Parameters& parameters);

}  // namespace telescope
