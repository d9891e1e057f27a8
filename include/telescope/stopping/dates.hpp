#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace telescope {

/// Every `stride`-th of `ticks` equal steps, counted back from maturity. Date 0 is the start, where no one
/// may stop, and date `count()` is maturity. A multiple of the stride gives a subset of the dates.
struct Dates {
  double maturity = 1;
  std::uint64_t ticks = 1, stride = 1;

  [[nodiscard]] std::size_t count() const { return (ticks + stride - 1) / stride; }
  [[nodiscard]] std::uint64_t tick(std::size_t date) const {
    return ticks - std::min(ticks, (count() - date) * stride);
  }
  [[nodiscard]] double time(std::size_t date) const {
    return maturity * (static_cast<double>(tick(date)) / static_cast<double>(ticks));
  }
  /// Between dates; the first may come sooner.
  [[nodiscard]] double spacing() const {
    return maturity * (static_cast<double>(std::min(stride, ticks)) / static_cast<double>(ticks));
  }

  static void fields(auto& self, const auto& visit) { visit(self.maturity, self.ticks, self.stride); }
};

}  // namespace telescope
