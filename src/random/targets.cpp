#include "random/targets.hpp"

#include "telescope/detail/targets.hpp"

#include <cstdlib>
#include <string>

#include "telescope/error.hpp"

namespace telescope {
namespace {

// Highway can say this too, but its library is slow to load.
std::int64_t supported_targets() {
#if HWY_ARCH_X86_64
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    const bool wide = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
    return HWY_AVX2 | (wide ? HWY_AVX3 : 0);
  }
#endif
  return 0;
}

std::int64_t find_targets() {
  const char* variable = std::getenv("TELESCOPE_VECTORS");  // NOLINT(concurrency-mt-unsafe): only read
  const std::string widest = variable == nullptr ? "" : variable;
  const std::int64_t supported = supported_targets();
  if (widest.empty() || widest == "avx512") return supported;
  if (widest == "avx2") return supported & ~HWY_AVX3;
  if (widest == "none") return supported & ~(HWY_AVX3 | HWY_AVX2);
  throw InputError("TELESCOPE_VECTORS=" + widest + ": must be avx512, avx2 or none");
}

}  // namespace

std::int64_t detail::usable_targets() {
  static const std::int64_t targets = find_targets();
  return targets;
}

std::string_view vector_instructions() {
  const std::int64_t usable = detail::usable_targets();
  if ((usable & HWY_AVX3) != 0) return "avx512";
  return (usable & HWY_AVX2) != 0 ? "avx2" : "none";
}

}  // namespace telescope
