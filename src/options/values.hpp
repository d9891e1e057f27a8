// Between the text that users type and the values of options.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "telescope/options.hpp"

namespace telescope {

/// The value of an option that was given once for each of `texts`. Throws InputError.
Value parse_value(const Option& option, const std::vector<std::string>& texts);

/// Throws InputError where a comma in a list was probably meant as part of a number. `scale` is about the
/// size that its values should have.
void check_commas(const Option& option, const std::string& text, std::optional<double> scale = {});

/// Texts that `parse_value` reads back as the value: one for each item of a list.
std::vector<std::string> texts_of(const Value& value);

double parse_number(const std::string& option, const std::string& text);

/// " (did you mean …?)" for the name that `word` most likely misspells or abbreviates; else nothing.
std::string suggestion(const std::string& word, const std::vector<std::string>& names,
                       const std::string& prefix = "");

}  // namespace telescope
