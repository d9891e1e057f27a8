#include "telescope/options.hpp"

#include <fmt/format.h>

#include <cmath>

#include "telescope/error.hpp"

namespace telescope {

void require_in_range(const std::string& option, double value, Range range) {
  const auto refuse = [&](const std::string& rule) {
    throw InputError(fmt::format("--{} {}: must be {}", option, value, rule));
  };
  if (!std::isfinite(value)) refuse("a finite number");
  if (range.open ? value <= range.low : value < range.low)
    refuse(fmt::format("{} {}", range.open ? "above" : "at least", range.low));
  if (range.open ? value >= range.high : value > range.high)
    refuse(fmt::format("{} {}", range.open ? "below" : "at most", range.high));
}

const Value& Parameters::at(const std::string& name) const {
  const auto found = values.find(name);
  if (found == values.end()) throw InputError(fmt::format("--{} is required", name));
  return found->second;
}

}  // namespace telescope
