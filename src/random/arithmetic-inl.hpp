// Pieces that the variates and the elementary functions share. Included once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using DoubleTag = hn::ScalableTag<double>;
using Double = hn::Vec<DoubleTag>;
using BitsTag = hn::ScalableTag<std::uint64_t>;
using Bits = hn::Vec<BitsTag>;

HWY_INLINE Double all(double value) { return hn::Set(DoubleTag(), value); }
HWY_INLINE Bits to_bits(Double value) { return hn::BitCast(BitsTag(), value); }
HWY_INLINE Bits bits_of(double value) { return to_bits(all(value)); }
HWY_INLINE Double from_bits(Bits bits) { return hn::BitCast(DoubleTag(), bits); }

/// With x = 2^e m and √½ ≤ m < √2, returns s = (m − 1)/(m + 1), so that ln x = e ln 2 + 2 atanh s.
HWY_INLINE Double split_for_log(Double x, Double& e) {
  const Bits root_half = bits_of(std::numbers::sqrt2 / 2);
  const Bits shifted = hn::Add(to_bits(x), hn::Sub(bits_of(1), root_half));
  e = hn::Sub(from_bits(hn::Or(hn::ShiftRight<52>(shifted), bits_of(0x1p52))), all(0x1p52 + 1023));
  const Double m = from_bits(hn::Add(hn::And(shifted, hn::Set(BitsTag(), (1ULL << 52) - 1)), root_half));
  return hn::Div(hn::Sub(m, all(1)), hn::Add(m, all(1)));
}

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
