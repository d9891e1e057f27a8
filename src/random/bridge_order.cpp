#include "telescope/bridge_order.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "telescope/lanes.hpp"

namespace telescope {
namespace {

constexpr std::uint64_t most_stretches = 32;

}  // namespace

// Given that n steps sum to s, the first m of them sum to s·m/n + √(m(n − m)/n)·z.
void BridgeOrder::plan(std::uint64_t steps) {
  steps_ = steps;
  stretches_ = std::min(std::bit_floor(steps), most_stretches);
  short_stretches_ = stretches_ == steps;
  cuts_.clear();
  for (std::size_t width = stretches_; width > 1; width /= 2) {
    for (std::size_t at = 0; at < stretches_; at += width) {
      const auto m = static_cast<double>(steps_before(at + width / 2) - steps_before(at));
      const auto n = static_cast<double>(steps_before(at + width) - steps_before(at));
      cuts_.push_back({at, at + width / 2, m / n, std::sqrt(m * (n - m) / n)});
    }
  }
}

void BridgeOrder::start(Stream& normals, std::uint64_t steps, std::size_t factors) {
  if (steps == 0) return;
  if (steps != steps_) plan(steps);
  normals_ = &normals;
  factors_ = factors;
  row_ = factor_ = 0;
  steps_left_ = steps_before(1);
  rows_.resize(stretches_ * factors);
  vectorised([&]<class Real>() {
    for (std::size_t k = 0; k < factors; ++k)
      (std::sqrt(static_cast<double>(steps)) * Real::load(normals.next())).store(rows_[k].lanes.data());
    for (const Cut& cut : cuts_) {
      for (std::size_t k = 0; k < factors; ++k) {
        double* first = rows_[cut.first * factors + k].lanes.data();
        const Real whole = Real::load(first),
                   part = fma(cut.deviation, Real::load(normals.next()), cut.share * whole);
        part.store(first);
        (whole - part).store(rows_[cut.second * factors + k].lanes.data());
      }
    }
  });
}

const double* BridgeOrder::next_within_stretch() {
  double* rest = rows_[row_ * factors_ + factor_].lanes.data();
  const double share = 1 / static_cast<double>(steps_left_);
  if (++factor_ == factors_) {
    factor_ = 0;
    if (--steps_left_ == 0) ++row_, steps_left_ = steps_before(row_ + 1) - steps_before(row_);
  }
  if (share == 1) return rest;
  const double* z = normals_->next();
  vectorised([&]<class Real>() {
    const Real step = fma(std::sqrt(1 - share), Real::load(z), share * Real::load(rest));
    step.store(step_.lanes.data());
    (Real::load(rest) - step).store(rest);
  });
  return step_.lanes.data();
}

}  // namespace telescope
