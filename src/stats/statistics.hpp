#pragma once

#include <cstdint>
#include <vector>

#include "stats/moments.hpp"
#include "telescope/block.hpp"

namespace telescope {

struct OutputMoments {
  Moments value;  ///< fine − coarse, or the fine value of a term that stands alone
  Moments fine, coarse;

  bool operator==(const OutputMoments&) const = default;
};

/// All that is kept of some samples of one term.
struct Statistics {
  std::vector<OutputMoments> outputs;
  double cost = 0;
  std::vector<double> sums{};  ///< a training batch's; or each output's in each Sobol replicate

  [[nodiscard]] std::uint64_t samples() const { return outputs.empty() ? 0 : outputs.front().value.count; }
  void merge(const Statistics& other);
  /// With Sobol points: sets each value's dependence from the spread between the replicates.
  void weigh_replicates();

  bool operator==(const Statistics&) const = default;
  static void fields(auto& self, const auto& visit) { visit(self.outputs, self.cost, self.sums); }
};

/// The statistics of a filled block, with the same bits for any vector width. Overwrites its padding.
Statistics reduce(Block& block);

/// The statistics of one of its samples. Takes the block's sums.
Statistics one_sample(Block& block, std::size_t index, double cost);

}  // namespace telescope
