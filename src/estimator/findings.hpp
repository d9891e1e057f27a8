#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "telescope/model.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// Something to warn of, about one output.
struct Finding {
  std::string code;
  std::size_t output = 0;
  std::string text;
};

/// One warning for each code: the first finding in full, and then which other outputs share it.
std::vector<Warning> to_warnings(const std::vector<Finding>& findings, const std::vector<Output>& outputs);

}  // namespace telescope
