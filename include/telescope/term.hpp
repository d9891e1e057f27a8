#pragma once

#include <algorithm>
#include <array>
#include <compare>

namespace telescope {

/// A level in each of up to four directions.
using MultiIndex = std::array<int, 4>;

/// One term of the telescoping sum: P_level − P_coarse on one random input, or P_level alone. Only a
/// multi-index model meets mixed terms; the level of one is its greatest index.
struct Term {
  static constexpr int none = -1;

  int level = 0;
  int coarse = none;
  MultiIndex index{};

  static Term alone(int level) { return {level, none}; }
  static Term correction(int level) { return {level, level - 1}; }
  static Term mixed(MultiIndex index) {
    return {std::ranges::max(index), std::ranges::max(index) - 1, index};
  }

  [[nodiscard]] bool coupled() const { return coarse != none; }
  [[nodiscard]] bool is_mixed() const { return index != MultiIndex{}; }

  /// The correction on another level of this ladder; for a mixed term, along its greatest index.
  [[nodiscard]] Term on_level(int other) const {
    if (!is_mixed()) return correction(other);
    MultiIndex moved = index;
    *std::ranges::max_element(moved) = other;
    return mixed(moved);
  }

  auto operator<=>(const Term&) const = default;
};

}  // namespace telescope
