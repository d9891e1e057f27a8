#pragma once

#include <compare>

namespace telescope {

/// One term of the telescoping sum: P_level − P_coarse on one random input, or P_level alone.
struct Term {
  static constexpr int none = -1;

  int level = 0;
  int coarse = none;

  static Term alone(int level) { return {level, none}; }
  static Term correction(int level) { return {level, level - 1}; }

  [[nodiscard]] bool coupled() const { return coarse != none; }
  auto operator<=>(const Term&) const = default;
};

}  // namespace telescope
