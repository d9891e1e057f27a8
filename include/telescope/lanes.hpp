// Vector speed with run-time dispatch for any generic code.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>

#include "telescope/detail/targets.hpp"
#include "telescope/math.hpp"
#include "telescope/stream.hpp"

// Highway compiles this one header for each instruction set, so the file that includes it is compiled once.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "telescope/detail/lanes-inl.hpp"
#include <hwy/foreach_target.h>

#include "telescope/detail/lanes-inl.hpp"

namespace telescope {

/// Calls `kernel.template operator()<Real>()`, where Real holds one double for each sample of a pack, in the
/// widest vectors that this processor has. All that the kernel calls is inlined into code for those vectors.
template <class Kernel>
void vectorised(const Kernel& kernel) {
  static const auto run = TELESCOPE_WIDEST(run_kernel<Kernel>);
  run(kernel);
}

/// 0, 1, …, 31.
template <class Real>
Real lane_numbers() {
  static constexpr auto numbers = [] {
    std::array<double, pack_size> all{};
    for (std::size_t lane = 0; lane < pack_size; ++lane) all[lane] = static_cast<double>(lane);
    return all;
  }();
  return Real::load(numbers.data());
}

/// Between memory and a number of either kind. A plain double fills a pack, and is read from its first lane.
template <class Real>
void store_pack(const Real& x, double* to) {
  if constexpr (std::is_same_v<Real, double>) {
    std::fill_n(to, pack_size, x);
  } else {
    x.store(to);
  }
}
template <class Real>
Real load_pack(const double* from) {
  if constexpr (std::is_same_v<Real, double>) {
    return *from;
  } else {
    return Real::load(from);
  }
}

template <class Real>
std::array<double, pack_size> lanes_of(const Real& x) {
  std::array<double, pack_size> lanes;  // NOLINT(*-member-init)
  store_pack(x, lanes.data());
  return lanes;
}

}  // namespace telescope
