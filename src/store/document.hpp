// A report as a tree of named values. The JSON output and the result file are both this tree.
#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <utility>
#include <vector>

#include "store/checkpoint.hpp"
#include "telescope/report.hpp"

namespace telescope {

using Document = nlohmann::ordered_json;

/// Makes room in a record, or in a null that is to be one: a record that grows copies all that it holds.
Document& with_room(Document& record, std::size_t fields);

Document to_document(const Record& record);
Record to_record(const Document& document);

/// For passing between ranks.
std::string to_bytes(const Report& report);
Report report_from_bytes(const std::string& bytes);

/// The name and the value of each field that is set.
std::vector<std::pair<std::string, std::string>> fields_as_text(const Settings& settings);

/// Doubles round-trip; an unknown number is null.
std::string to_json(const Report& report);

}  // namespace telescope
