#pragma once

#include <string>
#include <vector>

#include "telescope/report.hpp"

namespace telescope {

using Rows = std::vector<std::vector<std::string>>;

/// The first column is set to the left, and so are the others unless they hold numbers.
std::string format_columns(const Rows& rows, bool numbers = true);

std::string format_duration(double seconds);

/// The report for people to read, without its warnings.
std::string format_report(const Report& report);

}  // namespace telescope
