#include "stats/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "telescope/lanes.hpp"

namespace telescope {
namespace {

// Powers are summed about the first value. A large common offset then cancels, constants give exactly zero,
// and so does padding that repeats the first value.
template <class Real, class Load>
Moments moments_about(double origin, std::size_t count, const Load& load) {
  Real sum1 = 0, sum2 = 0, sum3 = 0, sum4 = 0;
  for (std::size_t i = 0; i < count; i += pack_size) {
    const Real d = load(i) - origin;
    const Real d2 = d * d;
    sum1 += d;
    sum2 += d2;
    sum3 = fma(d2, d, sum3);
    sum4 = fma(d2, d2, sum4);
  }
  const double s1 = total(sum1), s2 = total(sum2), s3 = total(sum3), s4 = total(sum4);
  const double c = s1 / static_cast<double>(count);
  return {count, origin + c, s2 - c * s1, s3 - c * (3 * s2 - 2 * c * s1),
          s4 - c * (4 * s3 - c * (6 * s2 - 3 * c * s1))};
}

const double* padded(std::span<double> row) {
  std::fill_n(row.data() + row.size(), -row.size() % pack_size, row.front());
  return row.data();
}

template <class Real>
OutputMoments reduce_output(Block& block, std::size_t output) {
  const std::size_t count = block.size();
  const double* fine = padded(block.fine(output));
  const auto load_fine = [fine](std::size_t i) { return Real::load(fine + i); };
  const Moments of_fine = moments_about<Real>(*fine, count, load_fine);
  if (!block.term().coupled()) return {of_fine, of_fine, {}};

  const double* coarse = padded(block.coarse(output));
  const auto load_coarse = [coarse](std::size_t i) { return Real::load(coarse + i); };
  const auto load_difference = [&](std::size_t i) { return load_fine(i) - load_coarse(i); };
  return {moments_about<Real>(*fine - *coarse, count, load_difference), of_fine,
          moments_about<Real>(*coarse, count, load_coarse)};
}

template <class Real>
void sum_replicates(Block& block, std::size_t output, double* sums) {
  const std::span fine = block.fine(output), coarse = block.coarse(output);
  Real sum = 0;
  for (std::size_t i = 0; i < fine.size(); i += pack_size) {
    const Real value =
        block.term().coupled() ? Real::load(&fine[i]) - Real::load(&coarse[i]) : Real::load(&fine[i]);
    sum += select(lane_numbers<Real>() < static_cast<double>(fine.size() - i), value, 0.0);
  }
  const std::array lanes = lanes_of(sum);
  for (std::size_t lane = 0; lane < pack_size; ++lane) sums[(block.first() + lane) % pack_size] = lanes[lane];
}

}  // namespace

// The replicates of a jump can all agree by chance. So the spread counts as no less than that from one point
// of one replicate being as far out as the kurtosis shows that points get.
void Statistics::weigh_replicates() {
  for (std::size_t k = 0; k < outputs.size() && !sums.empty(); ++k) {
    Moments& value = outputs[k].value;
    Moments between;
    for (std::size_t lane = 0; lane < pack_size; ++lane) between.merge({1, sums[k * pack_size + lane]});
    const auto count = static_cast<double>(value.count);
    const double least = std::min(std::max(value.kurtosis(), 4.0) / count, 1.0);
    // A planner stops doubling where the spread happens to be low, and with it a skewed mean. The spread's
    // own standard error makes up for both.
    const double doubt =
        std::isfinite(between.kurtosis()) ? std::sqrt(std::max(between.kurtosis() - 1, 0.0) / pack_size) : 0;
    const double spread = (1 + doubt) * between.variance();
    if (value.m2 > 0) value.dependence = std::max(pack_size * spread / (count * value.variance()), least);
  }
}

void Statistics::merge(const Statistics& other) {
  outputs.resize(std::max(outputs.size(), other.outputs.size()));
  for (std::size_t k = 0; k < other.outputs.size(); ++k) {
    outputs[k].value.merge(other.outputs[k].value);
    outputs[k].fine.merge(other.outputs[k].fine);
    outputs[k].coarse.merge(other.outputs[k].coarse);
  }
  cost += other.cost;
  sums.resize(std::max(sums.size(), other.sums.size()));
  for (std::size_t i = 0; i < other.sums.size(); ++i) sums[i] += other.sums[i];
}

Statistics reduce(Block& block) {
  Statistics result{std::vector<OutputMoments>(block.shape().outputs), block.cost()};
  if (block.is_sobol()) result.sums.resize(block.shape().outputs * pack_size);
  vectorised([&]<class Real>() {
    for (std::size_t k = 0; k < block.shape().outputs; ++k) {
      result.outputs[k] = reduce_output<Real>(block, k);
      if (block.is_sobol()) sum_replicates<Real>(block, k, &result.sums[k * pack_size]);
    }
  });
  return result;
}

Statistics one_sample(Block& block, std::size_t index, double cost) {
  Statistics result{std::vector<OutputMoments>(block.shape().outputs), cost, std::exchange(block.sums(), {})};
  for (std::size_t k = 0; k < result.outputs.size(); ++k) {
    const double fine = block.fine(k)[index], coarse = block.coarse(k)[index];
    result.outputs[k] = block.term().coupled() ? OutputMoments{{1, fine - coarse}, {1, fine}, {1, coarse}}
                                               : OutputMoments{{1, fine}, {1, fine}, {}};
    if (!block.is_sobol()) continue;
    result.sums.resize((k + 1) * pack_size);
    result.sums[k * pack_size + (block.first() + index) % pack_size] = result.outputs[k].value.mean;
  }
  return result;
}

}  // namespace telescope
