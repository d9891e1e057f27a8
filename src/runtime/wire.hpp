// Units and replies as bytes, between ranks that run the same program.
#pragma once

#include <vector>

#include "runtime/transport.hpp"
#include "schedule/unit.hpp"

namespace telescope {

/// An empty list is an empty message, which means "no more".
Bytes encode(const std::vector<Unit>& units);
Bytes encode(const std::vector<Reply>& replies);

std::vector<Unit> decode_units(const Bytes& bytes);
std::vector<Reply> decode_replies(const Bytes& bytes);

}  // namespace telescope
