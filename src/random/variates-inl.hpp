// Random words to variates. Included once for each instruction set.
#include "random/philox-inl.hpp"
#include "random/polynomial-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

HWY_INLINE Word bits_of(double value) { return hn::BitCast(WordTag(), all(value)); }
HWY_INLINE Double from_bits(Word bits) { return hn::BitCast(DoubleTag(), bits); }

/// (w + ½) / 2^Bits for the low bits w of each lane: placed in a mantissa whose last place is 2^−Bits.
template <int Bits>
HWY_INLINE Double fraction(Word word, double shift = 0) {
  constexpr double last_place = 1.0 / (1ULL << Bits);
  constexpr double lead = 0x1p52 * last_place;
  const Double placed = from_bits(hn::OrAnd(bits_of(lead), word, hn::Set(WordTag(), (1ULL << Bits) - 1)));
  return hn::Sub(placed, all(lead - last_place / 2 + shift));
}

/// −2 ln u, to a relative 7e-10. With u = 2^e m and √½ ≤ m < √2, ln m = 2 atanh((m − 1)/(m + 1)).
HWY_INLINE Double minus_two_log(Double u) {
  const Word root_half = bits_of(std::numbers::sqrt2 / 2);
  const Word shifted = hn::Add(hn::BitCast(WordTag(), u), hn::Sub(bits_of(1), root_half));
  const Double e = hn::Sub(from_bits(hn::Or(hn::ShiftRight<52>(shifted), bits_of(0x1p52))), all(0x1p52 + 1023));
  const Double m = from_bits(hn::Add(hn::And(shifted, hn::Set(WordTag(), (1ULL << 52) - 1)), root_half));
  const Double s = hn::Div(hn::Sub(m, all(1)), hn::Add(m, all(1)));
  const Double series =
      polynomial(hn::Mul(s, s), -0.5984878095828997, -0.799497010350381, -1.3333363067630237, -3.9999999972626363);
  return hn::MulAdd(s, series, hn::Mul(e, all(-2 * std::numbers::ln2)));
}

/// Box–Muller: ±√(−2 ln u) (cos πt, sin πt). The first word gives u. The second gives t in (−½, ½) by its low
/// 31 bits and the sign by its top bit. The polynomials are Chebyshev fits, good to 3e-11.
HWY_INLINE void normal_pair(Word first, Word second, Double& x, Double& y) {
  const Word sign = hn::And(hn::ShiftLeft<32>(second), bits_of(-0.0));
  const Double radius = hn::Xor(hn::Sqrt(minus_two_log(fraction<32>(first))), from_bits(sign));
  const Double t = fraction<31>(second, 0.5);
  const Double t2 = hn::Mul(t, t);
  x = hn::Mul(radius, polynomial(t2, 0.0018399894372694043, -0.02577631642731586, 0.2353254365877112,
                                 -1.33526231526157, 4.0587121075374375, -4.93480220024985, 0.9999999999992479));
  y = hn::Mul(radius, hn::Mul(t, polynomial(t2, -0.007028303855203096, 0.08205035020147247, -0.599252186531583,
                                            2.550163317938427, -5.167712764593, 3.141592653536132)));
}

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
