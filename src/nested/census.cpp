#include "nested/census.hpp"

#include <algorithm>
#include <cmath>

#include "telescope/error.hpp"

namespace telescope {
namespace {

// Of h(a − b)²/σ⁴, whose mean is 4 for normal samples.
constexpr double outlying = 1000;

}  // namespace

double Histogram::exceeded_by(double share) const {
  double left = share * sums[scenarios];
  std::size_t bin = bins - 1;
  for (; bin > 0 && left > sums[bin]; --bin) left -= sums[bin];
  const double place = static_cast<double>(bin + 1) - std::min(left / sums[bin], 1.0);
  return census.window.centre + census.unit * std::sinh((place - bins / 2.0) / bins_per_unit);
}

double Histogram::near_variance() const { return sums[near_variances] / std::max(sums[near], 1.0); }

Histogram Surveyor::take(Census census, double scenarios) {
  const double least_batch = census.counts.least == 1 ? 1024 : 64;
  census.batch_size = static_cast<std::uint64_t>(std::clamp(scenarios / 256, least_batch, 4096.0));
  const double batches = std::ceil(scenarios / static_cast<double>(census.batch_size));
  Histogram seen{census, trainer.study(to_knowledge(census), static_cast<std::uint64_t>(batches))};
  agreement_ += seen.sums[Histogram::agreement];
  disagreement_ += seen.sums[Histogram::disagreement];
  outlier_disagreement_ += seen.sums[Histogram::outlier_disagreement];
  outliers_ += seen.sums[Histogram::outliers];
  inner_samples_ += seen.sums[Histogram::inner_samples];
  if (census.counts.least == 1 && seen.sums[Histogram::drawn] > 0) has_seen_draws_ = true;
  return seen;
}

double Surveyor::inner_kurtosis() const {
  const bool outliers_matter = outliers_ >= harmless_mean_ * inner_samples_;
  return (disagreement_ + (outliers_matter ? outlier_disagreement_ : 0)) / agreement_;
}

void study_losses(const Nest& nest, const Knowledge& question, Batch& batch) {
  using enum Histogram::Sum;
  const auto census = from_knowledge<Census>(question);
  const Window& window = census.window;
  Block block(Term::alone(0), batch.key, {}, census.batch_size);
  block.move_to(batch.index * census.batch_size, census.batch_size, 0);
  const InnerMeans means = inner_means(nest, block, census.counts, {}, window, census.law);
  batch.cost = means.samples;
  std::vector<double>& sums = batch.sums = std::vector<double>(all_sums);
  for (std::size_t i = 0; i < block.size(); ++i) {
    const double offset = means.fine[i] - window.centre, a = means.variances[0][i], b = means.variances[1][i];
    if (!std::isfinite(offset)) throw ModelError("an inner sample is not finite");
    const double place = Histogram::bins / 2.0 + Histogram::bins_per_unit * std::asinh(offset / census.unit);
    sums[static_cast<std::size_t>(std::clamp(place, 0.0, Histogram::bins - 1.0))] += 1;
    sums[scenarios] += 1;
    sums[offsets] += offset;
    sums[squares] += square(offset);

    const double half = means.counts[i] / 2, variance = (a + b) / 2;
    sums[agreement] += half * a * b;
    // One value J adds J²/h to its half's variance.
    const bool has_outlier = half * square(a - b) > outlying * square(std::min(a, b));
    sums[has_outlier ? outlier_disagreement : disagreement] += square(half * (a - b)) / 2;
    if (has_outlier) sums[outliers] += std::sqrt(half * std::abs(a - b));
    sums[inner_samples] += means.counts[i];
    if (means.counts[i] > 1) sums[drawn] += 1;

    const double distance = square(offset) * static_cast<double>(census.counts.most);
    if (distance < 64 * variance) sums[distance < 4 * variance ? undecided : neighbours] += 1;
    if (window.above > 0 && (offset < -window.below || offset > window.above)) continue;
    sums[near] += 1;
    sums[near_variances] += variance;
  }
}

}  // namespace telescope
