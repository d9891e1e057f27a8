// Arithmetic on the rows of a block.
#pragma once

#include <span>

#include "telescope/lanes.hpp"

namespace telescope {

using Row = std::span<double>;

/// Sets row[i] to `value(at)` a pack at a time, where `at(other_row)` is that row's pack.
template <class Value>
void fill_row(Row row, const Value& value) {
  vectorised([&]<class Real>() {
    for (std::size_t i = 0; i < row.size(); i += pack_size) {
      Real(value([i](Row from) { return Real::load(from.data() + i); })).store(row.data() + i);
    }
  });
}

/// The first of an antithetic pair sets the row, and the second makes it their mean.
template <class Value>
void add_to_row(Row row, bool second, const Value& value) {
  fill_row(row, [&](const auto& at) {
    const auto own = value(at);
    return second ? 0.5 * (at(row) + own) : own;
  });
}

/// Girsanov: the log of the true density over the one with this drift.
auto log_ratio(double drift, const auto& driver, const auto& variance) {
  return fma(-drift, driver, 0.5 * drift * drift * variance);
}

}  // namespace telescope
