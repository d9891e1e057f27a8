// Included once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using DoubleTag = hn::ScalableTag<double>;
using Double = hn::Vec<DoubleTag>;

HWY_INLINE Double all(double value) { return hn::Set(DoubleTag(), value); }

/// Horner's rule, highest power first.
template <class... Rest>
HWY_INLINE Double polynomial(Double x, double leading, Rest... rest) {
  Double sum = all(leading);
  ((sum = hn::MulAdd(sum, x, all(rest))), ...);
  return sum;
}

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
