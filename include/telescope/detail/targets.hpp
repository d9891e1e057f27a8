// The instruction sets that vector code is built for: AVX-512, AVX2 and the compiler's baseline.
#pragma once

#include <cstdint>

// Others would only lengthen the build; scalable vectors cannot be members of a struct.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))

#include <hwy/detect_targets.h>

#if HWY_TARGETS & HWY_AVX3
#define TELESCOPE_IF_AVX3(name) (::telescope::detail::usable_targets() & HWY_AVX3) != 0 ? &N_AVX3::name:
#else
#define TELESCOPE_IF_AVX3(name)
#endif
#if HWY_TARGETS & HWY_AVX2
#define TELESCOPE_IF_AVX2(name) (::telescope::detail::usable_targets() & HWY_AVX2) != 0 ? &N_AVX2::name:
#else
#define TELESCOPE_IF_AVX2(name)
#endif

/// A pointer to the widest usable build of a function. Unlike Highway's own table, this takes templates.
#define TELESCOPE_WIDEST(name) (TELESCOPE_IF_AVX3(name) TELESCOPE_IF_AVX2(name) & HWY_STATIC_DISPATCH(name))

namespace telescope::detail {

/// The Highway targets that this processor has and the environment variable TELESCOPE_VECTORS allows.
std::int64_t usable_targets();

}  // namespace telescope::detail
