// Vector speed with run-time dispatch for any generic code.
#pragma once

#include <array>
#include <cstddef>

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

}  // namespace telescope
