// Inner means whose sample counts double until it is clear on which side of a threshold they lie.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "telescope/nested.hpp"

namespace telescope {

/// Counts go from `least` to `most`, both powers of two. A `least` of 1 is for an inner function that draws
/// no random numbers. Where it draws after all, they go from a pack to `most`.
struct Counts {
  std::uint64_t least = pack_size, most = pack_size;

  static void fields(auto& self, const auto& visit) { visit(self.least, self.most); }
};

/// What the inner samples are like, over all scenarios.
struct InnerLaw {
  std::uint64_t least = pack_size;  ///< fewer could miss the rare values that carry their variance
  double variance = 0;

  /// The inner function has drawn no random numbers, so one sample is the mean.
  [[nodiscard]] bool is_exact() const { return least == 1; }

  static void fields(auto& self, const auto& visit) { visit(self.least, self.variance); }
};

/// A mean that is clearly outside this needs no more samples.
struct Window {
  double centre = 0, below = 0, above = 0;

  static void fields(auto& self, const auto& visit) { visit(self.centre, self.below, self.above); }
};

/// One row of scenarios for each mean.
struct InnerMeans {
  std::vector<double> fine;
  std::array<std::vector<double>, 2> halves;  ///< the coarse counts' rule, on each half of the same samples
  std::array<std::vector<double>, 2> variances;  ///< of one sample in each half, summed over the means
  std::vector<double> counts;                    ///< behind each fine mean
  double samples = 0;
};

/// The coarse counts, used on a coupled term, are at most half the fine ones. With a `wild_value`, a lone
/// inner sample beyond it that carries a scenario far across the window's centre is a SampleError.
InnerMeans inner_means(const Nest& nest, Block& block, Counts fine, Counts coarse, Window window,
                       InnerLaw law, double wild_value = 0);

}  // namespace telescope
