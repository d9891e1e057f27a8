#include "estimator/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace telescope {

std::vector<Warning> to_warnings(const std::vector<Finding>& findings, const std::vector<Output>& outputs) {
  constexpr std::size_t most_names = 4;
  std::vector<Warning> warnings;
  for (const Finding& first : findings) {
    if (std::ranges::count(warnings, first.code, &Warning::code) > 0) continue;
    std::vector<std::string> others;
    for (const Finding& other : findings) {
      if (other.code == first.code && other.output != first.output)
        others.push_back(outputs[other.output].name);
    }
    std::string message = fmt::format("{}: {}.", outputs[first.output].name, first.text);
    const std::size_t unnamed = others.size() - std::min(others.size(), most_names);
    others.resize(others.size() - unnamed);
    if (!others.empty()) {
      message += fmt::format(" Likewise for {}{}.", fmt::join(others, ", "),
                             unnamed > 0 ? fmt::format(" and {} more", unnamed) : "");
    }
    warnings.push_back({first.code, message});
  }
  return warnings;
}

}  // namespace telescope
