// The number type of vector kernels. Included once for each instruction set, by lanes.hpp alone.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
inline constexpr std::size_t width = hn::MaxLanes(Tag());
inline constexpr std::size_t parts = pack_size / width;

// Unrolled early, real vectors stay in registers. Emulated ones stay a loop, which is quicker to compile.
#if HWY_MAX_BYTES > 16
#define TELESCOPE_EACH_PART(k) _Pragma("GCC unroll 8") for (std::size_t k = 0; k < parts; ++k)
#define TELESCOPE_KERNEL [[gnu::flatten]]
#else
#define TELESCOPE_EACH_PART(k) _Pragma("GCC unroll 1") for (std::size_t k = 0; k < parts; ++k)
#define TELESCOPE_KERNEL
#endif

/// A double for each sample of a pack. Being several vectors, it is passed in memory, so code built for the
/// baseline may hold one even where nothing is inlined.
struct Real {
  Real() = default;
  Real(double value) { TELESCOPE_EACH_PART(k) part[k] = hn::Set(Tag(), value); }  // NOLINT(*-explicit-*)

  static Real load(const double* from) {
    Real result;
    TELESCOPE_EACH_PART(k) result.part[k] = hn::LoadU(Tag(), from + k * width);
    return result;
  }
  void store(double* to) const { TELESCOPE_EACH_PART(k) hn::StoreU(part[k], Tag(), to + k * width); }

  hn::Vec<Tag> part[parts];
};

/// A bool for each sample of a pack.
struct Mask {
  hn::Mask<Tag> part[parts];
};

#define TELESCOPE_LANEWISE(Result, signature, value) \
  inline Result signature {                          \
    Result result;                                   \
    TELESCOPE_EACH_PART(k) result.part[k] = value;   \
    return result;                                   \
  }

// clang-format off
TELESCOPE_LANEWISE(Real, operator-(const Real& a), hn::Neg(a.part[k]))
TELESCOPE_LANEWISE(Real, operator+(const Real& a, const Real& b), hn::Add(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Real, operator-(const Real& a, const Real& b), hn::Sub(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Real, operator*(const Real& a, const Real& b), hn::Mul(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Real, operator/(const Real& a, const Real& b), hn::Div(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Real, abs(const Real& a), hn::Abs(a.part[k]))
TELESCOPE_LANEWISE(Real, sqrt(const Real& a), hn::Sqrt(a.part[k]))
TELESCOPE_LANEWISE(Real, fma(const Real& a, const Real& b, const Real& c), hn::MulAdd(a.part[k], b.part[k], c.part[k]))
TELESCOPE_LANEWISE(Real, select(const Mask& m, const Real& yes, const Real& no), hn::IfThenElse(m.part[k], yes.part[k], no.part[k]))
TELESCOPE_LANEWISE(Mask, operator<(const Real& a, const Real& b), hn::Lt(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Mask, operator<=(const Real& a, const Real& b), hn::Le(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Mask, operator==(const Real& a, const Real& b), hn::Eq(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Mask, operator!(const Mask& a), hn::Not(a.part[k]))
TELESCOPE_LANEWISE(Mask, operator&&(const Mask& a, const Mask& b), hn::And(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Mask, operator||(const Mask& a, const Mask& b), hn::Or(a.part[k], b.part[k]))
TELESCOPE_LANEWISE(Mask, isnan(const Real& a), hn::IsNaN(a.part[k]))
// clang-format on

inline Mask operator>(const Real& a, const Real& b) { return b < a; }
inline Mask operator>=(const Real& a, const Real& b) { return b <= a; }
inline Mask operator!=(const Real& a, const Real& b) { return !(a == b); }
inline Real& operator+=(Real& a, const Real& b) { return a = a + b; }
inline Real& operator-=(Real& a, const Real& b) { return a = a - b; }
inline Real& operator*=(Real& a, const Real& b) { return a = a * b; }
inline Real& operator/=(Real& a, const Real& b) { return a = a / b; }

// The processor's own max would turn a NaN path into a payoff of 0.
inline Real max(const Real& a, const Real& b) { return select(a < b || isnan(b), b, a); }
inline Real min(const Real& a, const Real& b) { return select(b < a || isnan(b), b, a); }
inline Real max(const Real& a, double b) { return std::isnan(b) ? Real(b) : select(a < b, b, a); }
inline Real min(const Real& a, double b) { return std::isnan(b) ? Real(b) : select(b < a, b, a); }

inline bool any(const Mask& mask) {
  hn::Mask<Tag> either = mask.part[0];
  TELESCOPE_EACH_PART(k) either = hn::Or(either, mask.part[k]);
  return !hn::AllFalse(Tag(), either);
}

inline Real through(void (*function)(double*), const Real& x) {
  alignas(64) std::array<double, pack_size> pack;  // NOLINT(*-member-init)
  x.store(pack.data());
  function(pack.data());
  return Real::load(pack.data());
}
inline Real exp(const Real& x) { return through(detail::exp_pack, x); }
inline Real log(const Real& x) { return through(detail::log_pack, x); }
inline Real normal_cdf(const Real& x) { return through(detail::normal_cdf_pack, x); }
/// For x ≥ 0.
inline Real pow(const Real& x, const Real& y) { return select(y == 0.0, 1.0, exp(y * log(x))); }

template <class Kernel>
TELESCOPE_KERNEL void run_kernel(const Kernel& kernel) {
  kernel.template operator()<Real>();
}

#undef TELESCOPE_LANEWISE
#undef TELESCOPE_KERNEL
#undef TELESCOPE_EACH_PART

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
