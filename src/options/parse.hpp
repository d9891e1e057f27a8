#pragma once

#include <string>
#include <vector>

#include "telescope/options.hpp"

namespace telescope {

using Words = std::vector<std::string>;

enum class Others { refused, ignored };

/// The options' values: from the words, else from the file that they name with --config, else the defaults.
/// Throws InputError, naming the option and the value.
Parameters parse_options(const std::vector<Option>& options, const Words& words,
                         Others others = Others::refused);

/// The values of just these options.
Parameters subset(const Parameters& parameters, const std::vector<Option>& options);

}  // namespace telescope
