// A nested model's training rounds: each takes a census of some scenarios' losses.
#pragma once

#include <algorithm>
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
  static constexpr std::size_t bins = 1024;
  /// These follow the bins. A scenario has two halves of h samples, whose variances are a and b.
  enum Sum : std::size_t {
    scenarios = bins,
    offsets,  ///< loss − centre
    squares,
    near,                  ///< scenarios within the window
    near_variances,        ///< their (a + b)/2
    undecided,             ///< scenarios within 2 standard errors of the centre, at the greatest count
    neighbours,            ///< those from 2 to 8 standard errors off
    agreement,             ///< h·ab, whose mean is hσ⁴
    disagreement,          ///< h²(a − b)²/2, whose mean is about hσ⁴ times the inner kurtosis
    outlier_disagreement,  ///< the same, kept apart, where one large value sets the halves far apart
    outliers,              ///< the sizes of those values
    inner_samples,
    drawn,  ///< scenarios with more than one inner sample
    all_sums
  };

  /// The loss that this share of the scenarios exceeds.
  [[nodiscard]] double exceeded_by(double share) const;
  /// Of one inner sample, in the scenarios within the window.
  [[nodiscard]] double near_variance() const;
  [[nodiscard]] double mean(Sum sum) const { return sums[sum] / sums[scenarios]; }

  Census census;
  std::vector<double> sums;
};

/// Takes the censuses, and keeps what they all show of the inner samples: a rare value seen once still
/// counts.
class Surveyor {
 public:
  explicit Surveyor(Trainer& trainer) : trainer(trainer) {}

  Histogram take(Census census, double scenarios);

  /// NaN while no inner sample has varied.
  [[nodiscard]] double inner_kurtosis() const;
  /// Rare values are left out of the kurtosis while they add less than this to the mean inner sample.
  void ignore_outliers_below(double mean) { harmless_mean_ = mean; }
  /// A value of this size is no news: the rare ones so far add up to as much, or it would be left out.
  [[nodiscard]] double foreseen_value() const { return std::max(outliers_, harmless_mean_ * inner_samples_); }
  /// A census that was to take one inner sample in each scenario found the inner function drawing.
  [[nodiscard]] bool has_seen_draws() const { return has_seen_draws_; }

  Trainer& trainer;

 private:
  double agreement_ = 0, disagreement_ = 0, outlier_disagreement_ = 0, outliers_ = 0, inner_samples_ = 0;
  double harmless_mean_ = 0;
  bool has_seen_draws_ = false;
};

/// Answers a batch of one.
void study_losses(const Nest& nest, const Knowledge& question, Batch& batch);

}  // namespace telescope
