#include "telescope/math.hpp"

#include <limits>
#include <numbers>

#include "telescope/detail/targets.hpp"
#include "telescope/stream.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "random/math.cpp"
#include <hwy/foreach_target.h>

#include "random/arithmetic-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
// ln 2 in two parts, the first so short that whole multiples of it are exact.
constexpr double ln2_high = 0x1.62e42fefp-1;
constexpr double ln2_low = 0x1.473de6af278edp-34;

/// Estrin's scheme, highest power first. One pack is too little to hide the latency of Horner's.
template <std::size_t N>
HWY_INLINE Double estrin(Double x, const Double (&terms)[N]) {
  if constexpr (N == 1) {
    return terms[0];
  } else {
    Double pairs[(N + 1) / 2] = {terms[0]};
#pragma GCC unroll 8
    for (std::size_t i = N % 2; i < N; i += 2) pairs[(i + 1) / 2] = hn::MulAdd(terms[i], x, terms[i + 1]);
    return estrin(hn::Mul(x, x), pairs);
  }
}

template <class... Coefficients>
HWY_INLINE Double quick_polynomial(Double x, Coefficients... coefficients) {
  const Double terms[] = {all(coefficients)...};
  return estrin(x, terms);
}

// Highway's own Exp and Log take twice as long, and leave overflow and NaN undefined.

// e^x = 2^k e^r with |r| ≤ ln 2 / 2. Adding 1.5·2^52 rounds k and leaves it in the low bits. Below −708 the
// result is 0, and above 709 it is infinite.
HWY_INLINE Double exp_lanes(Double x) {
  const Double shifted = hn::MulAdd(x, all(std::numbers::log2e), all(0x1.8p52));
  const Double k = hn::Sub(shifted, all(0x1.8p52));
  const Double r = hn::MulAdd(k, all(-ln2_low), hn::MulAdd(k, all(-ln2_high), x));
  const Double near_one = quick_polynomial(
      r, 2.5100375843159697e-08, 2.762007588016947e-07, 2.755726848028461e-06, 2.4801521322368302e-05,
      0.00019841269863040564, 0.0013888888917196719, 0.008333333333330065, 0.041666666666624164,
      0.16666666666666669, 0.5000000000000001, 1.0, 1.0);
  const Double y = from_bits(hn::Add(to_bits(near_one), hn::ShiftLeft<52>(to_bits(shifted))));
  return hn::IfThenElse(hn::Le(x, all(709)), hn::IfThenZeroElse(hn::Lt(x, all(-708)), y),
                        hn::Add(x, all(infinity)));
}

HWY_INLINE Double log_of_normal(Double x, Double extra_exponent) {
  Double e;
  const Double s = split_for_log(x, e);
  e = hn::Add(e, extra_exponent);
  const Double series =
      quick_polynomial(hn::Mul(s, s), 0.14616449685043406, 0.15331721600556042, 0.18182889125261723,
                       0.2222221113479508, 0.28571428625975487, 0.39999999999899505, 0.666666666666667, 2.0);
  return hn::MulAdd(e, all(ln2_high), hn::MulAdd(s, series, hn::Mul(e, all(ln2_low))));
}

HWY_INLINE Double log_lanes(Double x) {
  const auto tiny = hn::Lt(x, all(std::numeric_limits<double>::min()));
  const auto ordinary = hn::AndNot(tiny, hn::Lt(x, all(infinity)));
  if (hn::AllTrue(DoubleTag(), ordinary)) return log_of_normal(x, all(0));
  const Double y =
      log_of_normal(hn::IfThenElse(tiny, hn::Mul(x, all(0x1p64)), x), hn::IfThenElseZero(tiny, all(-64)));
  const Double edge = hn::IfThenElse(hn::Eq(x, all(0)), all(-infinity),
                                     hn::IfThenElse(hn::Lt(x, all(0)), all(not_a_number), x));
  return hn::IfThenElse(hn::And(hn::Gt(x, all(0)), hn::Lt(x, all(infinity))), y, edge);
}

// Φ(−a) = e^(−a²/2) t P(t) with t = 1/(1 + a/4). P is a Chebyshev fit for a in [0, 39], to a relative 4e-12.
HWY_INLINE Double normal_cdf_lanes(Double x) {
  const Double t = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.25), all(1)));
  const Double fit = quick_polynomial(
      t, -0.003254318472525967, 0.023393833337649814, -0.0683936330407944, 0.0979181782665904,
      -0.058131659869893965, -0.00950359201759763, 0.030861319400958955, -0.0371750660630233,
      0.025170704944468193, 0.017019550639093425, 0.044827494058019654, 0.063228525439533,
      0.08106783648929664, 0.09349957577139574, 0.09973568324781384, 0.09973556786868676);
  const Double tail = hn::Mul(exp_lanes(hn::Mul(hn::Mul(x, x), all(-0.5))), hn::Mul(t, fit));
  return hn::IfThenElse(hn::Gt(x, all(0)), hn::Sub(all(1), tail), tail);
}

template <Double (*Function)(Double)>
HWY_INLINE void apply(double* pack) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < pack_size; i += hn::Lanes(DoubleTag())) {
    hn::Store(Function(hn::Load(DoubleTag(), pack + i)), DoubleTag(), pack + i);
  }
}

void exp_pack(double* pack) { apply<exp_lanes>(pack); }
void log_pack(double* pack) { apply<log_lanes>(pack); }
void normal_cdf_pack(double* pack) { apply<normal_cdf_lanes>(pack); }

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace telescope::detail {

void exp_pack(double* pack) {
  static const auto widest = TELESCOPE_WIDEST(exp_pack);
  widest(pack);
}

void log_pack(double* pack) {
  static const auto widest = TELESCOPE_WIDEST(log_pack);
  widest(pack);
}

void normal_cdf_pack(double* pack) {
  static const auto widest = TELESCOPE_WIDEST(normal_cdf_pack);
  widest(pack);
}

}  // namespace telescope::detail
#endif
