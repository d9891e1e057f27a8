// Random words to variates. Included once for each instruction set.
#include "random/arithmetic-inl.hpp"
#include "random/philox-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

/// Horner's rule, highest power first.
template <class... Rest>
HWY_INLINE Double polynomial(Double x, double leading, Rest... rest) {
  Double sum = all(leading);
  ((sum = hn::MulAdd(sum, x, all(rest))), ...);
  return sum;
}

/// w / 2^Count + offset for the low bits w of each lane, by way of a mantissa whose last place is 2^−Count.
template <int Count>
HWY_INLINE Double fraction(Word word, double offset) {
  constexpr double lead = 0x1p52 / (1ULL << Count);
  return hn::Sub(from_bits(hn::OrAnd(bits_of(lead), word, hn::Set(WordTag(), (1ULL << Count) - 1))),
                 all(lead - offset));
}

/// (w + ½) / 2^32
HWY_INLINE Double uniform(Word word) { return fraction<32>(word, 0x1p-33); }

/// −2 ln u, to a relative 7e-10.
HWY_INLINE Double minus_two_log(Double u) {
  Double e;
  const Double s = split_for_log(u, e);
  const Double series = polynomial(hn::Mul(s, s), -0.5984878095828997, -0.799497010350381,
                                   -1.3333363067630237, -3.9999999972626363);
  return hn::MulAdd(s, series, hn::Mul(e, all(-2 * std::numbers::ln2)));
}

/// Box–Muller: ±√(−2 ln u) (cos πt, sin πt), from −2 ln u and a word. That gives t in [−½, ½) by its low 31
/// bits and the sign by its top bit. The polynomials are Chebyshev fits, good to 3e-11.
HWY_INLINE void normal_pair(Double radius_squared, Word angle, Double& x, Double& y) {
  const Word sign = hn::And(hn::ShiftLeft<32>(angle), bits_of(-0.0));
  const Double radius = hn::Xor(hn::Sqrt(radius_squared), from_bits(sign));
  const Double t = fraction<31>(angle, -0.5);
  const Double t2 = hn::Mul(t, t);
  x = hn::Mul(radius,
              polynomial(t2, 0.0018399894372694043, -0.02577631642731586, 0.2353254365877112,
                         -1.33526231526157, 4.0587121075374375, -4.93480220024985, 0.9999999999992479));
  y = hn::Mul(radius,
              hn::Mul(t, polynomial(t2, -0.007028303855203096, 0.08205035020147247, -0.599252186531583,
                                    2.550163317938427, -5.167712764593, 3.141592653536132)));
}

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
