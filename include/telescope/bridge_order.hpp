#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "telescope/stream.hpp"

namespace telescope {

/// A pack's Brownian steps as standard normals, built so that the first draws matter most: each path's end,
/// then its middle, and so on to 32 stretches. A stretch's own steps follow in order, given its end.
class BridgeOrder {
 public:
  void start(Stream& normals, std::uint64_t steps, std::size_t factors);

  /// Each factor's next step in turn.
  const double* next() { return short_stretches_ ? rows_[row_++].lanes.data() : next_within_stretch(); }

 private:
  /// A stretch is cut in two, the first with this share of its steps.
  struct Cut {
    std::size_t first, second;
    double share, deviation;
  };

  void plan(std::uint64_t steps);
  [[nodiscard]] std::uint64_t steps_before(std::size_t stretch) const {
    return stretch * steps_ / stretches_;
  }
  const double* next_within_stretch();

  std::vector<Pack> rows_;  // for each stretch and factor, the sum of its steps that are still to come
  Pack step_{};
  std::vector<Cut> cuts_;
  Stream* normals_ = nullptr;
  std::uint64_t steps_ = 0, steps_left_ = 0;
  std::size_t stretches_ = 0, factors_ = 0, row_ = 0, factor_ = 0;
  bool short_stretches_ = true;
};

}  // namespace telescope
