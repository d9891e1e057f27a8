// A nested model's training rounds: each takes a census of some scenarios' losses.
#pragma once

#include <cstdint>
#include <vector>

#include "nested/inner_means.hpp"
#include "telescope/training.hpp"

namespace telescope {

struct Census {
  Window window{};
  double unit = 1;
  Counts counts{};
  InnerLaw law{};
  std::uint64_t batch_size = 0;

  static void fields(auto& self, const auto& visit) {
    visit(self.window, self.unit, self.counts, self.law, self.batch_size);
  }
};

/// Bins are equal in asinh((loss − centre)/unit): fine at the centre, and still covering any loss.
struct Histogram {
  static constexpr double bins_per_unit = 32;

  /// The loss that this share of the scenarios exceeds.
  [[nodiscard]] double exceeded_by(double share) const;
  /// Of one inner sample, in the scenarios within the window.
  [[nodiscard]] double near_variance() const;

  Census census;
  std::vector<double> sums;
};

Histogram take_census(Trainer& trainer, Census census, double scenarios);

/// Answers a batch of one.
void study_losses(const Nest& nest, const Knowledge& question, Batch& batch);

/// The share of the scenarios whose loss no number of inner samples tells from the threshold; 0 where that
/// is small, or the budget too small to tell.
double atom_at(double threshold, InnerLaw law, Trainer& trainer);

struct LossSurvey {
  double mean = 0, deviation = 0;
  InnerLaw law;
};

/// Raises the inner count until a scenario's samples show their own variance.
LossSurvey survey_losses(Trainer& trainer);

}  // namespace telescope
