#include "stats/statistics.hpp"

#include <algorithm>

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

}  // namespace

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
  vectorised([&]<class Real>() {
    for (std::size_t k = 0; k < block.shape().outputs; ++k) result.outputs[k] = reduce_output<Real>(block, k);
  });
  return result;
}

Statistics one_sample(Block& block, std::size_t index, double cost) {
  Statistics result{std::vector<OutputMoments>(block.shape().outputs), cost, block.sums()};
  for (std::size_t k = 0; k < result.outputs.size(); ++k) {
    const double fine = block.fine(k)[index], coarse = block.coarse(k)[index];
    result.outputs[k] = block.term().coupled() ? OutputMoments{{1, fine - coarse}, {1, fine}, {1, coarse}}
                                               : OutputMoments{{1, fine}, {1, fine}, {}};
  }
  return result;
}

}  // namespace telescope
