#include "nested/inner_means.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "telescope/error.hpp"

namespace telescope {
namespace {

constexpr std::uint64_t most_packs_at_once = 512;
// A wild value matters if it would carry this many scenarios across the threshold, were it shared among them.
constexpr double scenarios_carried = 16;
// It is this many deviations of the scenario's other samples, so the scenario is not merely a noisy one.
constexpr double lone_deviations = 1000;

/// The rule of Giles and Haji-Ali (2019) at one count n: stop at 3 (most/n)^(1/6) standard errors from the
/// window. The margin grows with `most`, so that early mistakes fall faster than the bias of the last count.
class Verdict {
 public:
  Verdict(Counts counts, std::uint64_t count, Window window, InnerLaw law)
      : per_sample(1 / static_cast<double>(count)),
        window_(window),
        too_early_(count < counts.least),
        last_(count >= counts.most),
        margin_(9 * std::cbrt(static_cast<double>(counts.most) * per_sample) * per_sample),
        least_variance_(law.variance * std::min(8 * static_cast<double>(law.least) * per_sample, 1.0)) {}

  /// A NaN stops at once.
  [[nodiscard]] bool stops(double sum, double squares) const {
    const double mean = sum * per_sample, variance = squares * per_sample - mean * mean;
    const double distance = std::max({-window_.below - mean, mean - window_.above, 0.0});
    return !too_early_ && (last_ || !(distance * distance < margin_ * max(variance, least_variance_)));
  }

  const double per_sample;

 private:
  Window window_;
  bool too_early_, last_;
  double margin_;
  double least_variance_;  // a few samples may not have met a rare value yet
};

/// One half holds a value beyond `wild_value`, which points from the other half's mean across the centre.
bool has_wild_value(const InnerSums& sums, double per_sample, InnerLaw law, double wild_value) {
  const std::size_t calm = sums.squares[0] < sums.squares[1] ? 0 : 1;
  const double value = sums.sum[1 - calm] - sums.sum[calm], offset = sums.sum[calm] * per_sample;
  const double size = std::sqrt(sums.variance(1 - calm, per_sample) / per_sample);
  return size > wild_value && value * offset < 0 &&
         size > scenarios_carried * static_cast<double>(law.least) * std::abs(offset) &&
         square(size / lone_deviations) > sums.variance(calm, per_sample);
}

}  // namespace

InnerMeans inner_means(const Nest& nest, Block& block, Counts fine, Counts coarse, Window window,
                       InnerLaw law, double wild_value) {
  const std::size_t size = block.size(), means = nest.means;
  const bool coupled = block.term().coupled();
  InnerMeans result{.fine = std::vector<double>(means * size),
                    .halves = {},
                    .variances = {std::vector<double>(size), std::vector<double>(size)},
                    .counts = std::vector<double>(size, 1)};
  if (fine.least == 1) {
    result.samples = static_cast<double>(size);
    if (nest.value_once(block, result.fine)) return result;
    fine.least = pack_size;
  }

  const Nest::InnerSampler sample_inside = nest.draw(block);
  if (coupled) result.halves = {result.fine, result.fine};
  std::vector<InnerSums> sums(means * size);
  std::vector<std::uint32_t> going(size);
  std::iota(going.begin(), going.end(), 0);
  std::vector<std::array<bool, 3>> open(size, {coupled, coupled, true});  // each half, and the whole

  std::uint32_t substream = 0;
  for (std::uint64_t count = 0, next = fine.least; !going.empty(); next *= 2) {
    result.samples += static_cast<double>((next - count) * going.size());
    while (count < next) {
      const std::uint64_t packs = std::min((next - count) / pack_size, most_packs_at_once);
      sample_inside({going, ++substream, packs, window.centre, sums});
      count += packs * pack_size;
    }

    const Verdict on_whole(fine, count, window, law), on_half(coarse, count / 2, window, law);
    std::erase_if(going, [&](std::uint32_t at) {
      const InnerSums* own = &sums[at * means];
      for (std::size_t half = 0; half < 2; ++half) {
        if (!open[at][half] || !on_half.stops(own->sum[half], own->squares[half])) continue;
        open[at][half] = false;
        for (std::size_t k = 0; k < means; ++k)
          result.halves[half][k * size + at] = window.centre + own[k].sum[half] * on_half.per_sample;
      }
      const double sum = own->sum[0] + own->sum[1], squares = own->squares[0] + own->squares[1];
      if (open[at][2] && on_whole.stops(sum, squares)) {
        if (wild_value > 0 && has_wild_value(*own, on_half.per_sample, law, wild_value))
          throw SampleError(
              block.first() + at,
              "an inner sample is far beyond any that training met, so the inner counts are too low to "
              "allow for it: make such values less rare, as by importance sampling, or take their part of "
              "the mean in closed form");
        open[at][2] = false;
        result.counts[at] = static_cast<double>(count);
        for (std::size_t k = 0; k < means; ++k) {
          result.fine[k * size + at] = window.centre + (own[k].sum[0] + own[k].sum[1]) * on_whole.per_sample;
          for (std::size_t half = 0; half < 2; ++half)
            result.variances[half][at] += own[k].variance(half, on_half.per_sample);
        }
      }
      return !(open[at][0] || open[at][1] || open[at][2]);
    });
  }
  return result;
}

}  // namespace telescope
