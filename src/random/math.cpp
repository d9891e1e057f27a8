#include "telescope/math.hpp"

#include <limits>

#include "telescope/detail/targets.hpp"
#include "telescope/stream.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "random/math.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "random/polynomial-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// Highway leaves the results outside its ranges undefined; a model's overflow or NaN must stay visible.
HWY_INLINE Double exp_lanes(Double x) {
  const Double y = hn::IfThenZeroElse(hn::Lt(x, all(-708)), hn::Exp(DoubleTag(), x));
  return hn::IfThenElse(hn::Le(x, all(706)), y, hn::Add(x, all(infinity)));
}

HWY_INLINE Double log_lanes(Double x) {
  const Double outside = hn::IfThenElse(hn::Lt(x, all(0)), all(not_a_number), x);
  const Double edge = hn::IfThenElse(hn::Eq(x, all(0)), all(-infinity), outside);
  return hn::IfThenElse(hn::And(hn::Gt(x, all(0)), hn::Lt(x, all(infinity))), hn::Log(DoubleTag(), x), edge);
}

// Φ(−a) = e^(−a²/2) t P(t) with t = 1/(1 + a/4). P is a Chebyshev fit for a in [0, 39], to a relative 4e-12.
HWY_INLINE Double normal_cdf_lanes(Double x) {
  const Double t = hn::Div(all(1), hn::MulAdd(hn::Abs(x), all(0.25), all(1)));
  const Double fit = polynomial(t, -0.003254318472525967, 0.023393833337649814, -0.0683936330407944,
                                0.0979181782665904, -0.058131659869893965, -0.00950359201759763,
                                0.030861319400958955, -0.0371750660630233, 0.025170704944468193,
                                0.017019550639093425, 0.044827494058019654, 0.063228525439533,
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
