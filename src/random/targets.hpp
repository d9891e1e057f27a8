#pragma once

#include <string_view>

namespace telescope {

/// The instruction set that vector code runs on: "avx512", "avx2" or "none".
std::string_view vector_instructions();

}  // namespace telescope
