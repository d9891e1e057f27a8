// Units and replies as bytes, between ranks that run the same program.
#pragma once

#include <string>
#include <vector>

#include "schedule/unit.hpp"

namespace telescope {

/// A lesson travels only when it is new. Each end of a link keeps the `last` one for that.
std::string encode(const std::vector<Unit>& units, std::shared_ptr<const Lesson>& last);
std::string encode(const std::vector<Reply>& replies);

std::vector<Unit> decode_units(const std::string& bytes, std::shared_ptr<const Lesson>& last);
std::vector<Reply> decode_replies(const std::string& bytes);

}  // namespace telescope
