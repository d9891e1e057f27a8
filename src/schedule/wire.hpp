// Units and replies as bytes, between ranks that run the same program.
#pragma once

#include <string>
#include <vector>

#include "schedule/unit.hpp"

namespace telescope {

std::string encode(const std::vector<Unit>& units);
std::string encode(const std::vector<Reply>& replies);

std::vector<Unit> decode_units(const std::string& bytes);
std::vector<Reply> decode_replies(const std::string& bytes);

}  // namespace telescope
