// A report as a tree of named values. The JSON output and the result file are both this tree.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "telescope/report.hpp"

namespace telescope {

using Document = nlohmann::ordered_json;

Document to_document(const Report& report);
Report to_report(const Document& document);

/// Doubles round-trip; an unknown number is null.
std::string to_json(const Report& report);

}  // namespace telescope
