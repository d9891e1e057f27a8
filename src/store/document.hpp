// A report as a tree of named values. The JSON output and the result file are both this tree.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "store/checkpoint.hpp"
#include "telescope/report.hpp"

namespace telescope {

using Document = nlohmann::ordered_json;

Document to_document(const Record& record);
Record to_record(const Document& document);

/// For passing between ranks.
std::string to_bytes(const Report& report);
Report report_from_bytes(const std::string& bytes);

/// Doubles round-trip; an unknown number is null.
std::string to_json(const Report& report);

}  // namespace telescope
