// A model's own options, and its entry in a program's list of models.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "telescope/model.hpp"

namespace telescope {

using Value =
    std::variant<bool, std::uint64_t, double, std::string, std::vector<double>, std::vector<std::string>>;

/// As it would be typed.
std::string format_value(const Value& value);

/// A word as a POSIX shell would need it.
std::string shell_quoted(const std::string& word);

/// The numbers that an option accepts. NaN and infinity never pass.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool open = false;  ///< the ends themselves are left out
};
inline constexpr Range non_negative{.low = 0};
inline constexpr Range positive{.low = 0, .open = true};

/// Throws InputError, naming the option and the value, unless the value is in range.
void require_in_range(const std::string& option, double value, Range range);

/// How `resume` and `replay` treat an option.
enum class Role {
  defines_model,  ///< taken from the result file
  operational,    ///< changes no value, so it may be given anew
  runs_code,      ///< must be given anew: a result file is data
};

struct Option {
  std::string name;
  Value value;  ///< the default, which also sets the type: a bool is a flag, a vector a list
  std::string help;
  Range range{};
  std::vector<std::string> choices{};
  bool has_default = true;
  Role role = Role::defines_model;
  std::function<void(const std::string&)> check{};  ///< of each text as it is read; throws InputError
};

/// An option that takes one of a few words. The first is the default.
inline Option choice(std::string name, const std::vector<std::string>& choices, std::string help) {
  return {std::move(name), choices.front(), std::move(help), {}, choices};
}

/// An option that is absent from the parameters unless the user gives it.
template <class Type>
Option without_default(std::string name, std::string help, Range range = {}) {
  return {std::move(name), Type{}, std::move(help), range, {}, false};
}

/// Checked values, by option name.
struct Parameters {
  std::map<std::string, Value> values;

  [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
  /// Throws InputError where an option without a default was not given.
  [[nodiscard]] const Value& at(const std::string& name) const;

  template <class Type>
  [[nodiscard]] const Type& get(const std::string& name) const {
    return std::get<Type>(at(name));
  }
  [[nodiscard]] double number(const std::string& name) const { return get<double>(name); }
  [[nodiscard]] const std::string& text(const std::string& name) const { return get<std::string>(name); }
  [[nodiscard]] bool flag(const std::string& name) const { return get<bool>(name); }
};

struct ModelDefinition {
  std::string name;
  std::string summary;
  std::string example;  ///< options for a first run, shown by `--help`
  std::vector<Option> options;
  std::function<std::unique_ptr<Model>(const Parameters&)> make;  ///< may throw InputError
  /// In place of `make`, where these options name the real definition, as a plug-in's library does.
  std::function<ModelDefinition(const Parameters&)> complete{};
};

/// A `ModelDefinition::make` for a model that is constructed from its parameters.
template <class ModelType>
std::unique_ptr<Model> construct(const Parameters& parameters) {
  return std::make_unique<ModelType>(parameters);
}

}  // namespace telescope
