// A comma separates the values of a list, but people also write 1,250.50 and 97,5.
#pragma once

#include <optional>
#include <string>

#include "telescope/options.hpp"

namespace telescope {

/// The part of a list's text that was probably meant as one number, if there is one. `scale` is about the
/// size that its values should have.
std::optional<std::string> number_with_comma(const Option& option, const std::string& text,
                                             std::optional<double> scale);

}  // namespace telescope
