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

// a, unless b is beyond it. On x86 that is just what one instruction does, NaN and signed zeros included.
// clang-format off
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
TELESCOPE_LANEWISE(Real, raised(const Real& a, const Real& b), hn::Max(b.part[k], a.part[k]))
TELESCOPE_LANEWISE(Real, lowered(const Real& a, const Real& b), hn::Min(b.part[k], a.part[k]))
#else
inline Real raised(const Real& a, const Real& b) { return select(a < b, b, a); }
inline Real lowered(const Real& a, const Real& b) { return select(b < a, b, a); }
#endif
// clang-format on

// A NaN on either side is kept, or a NaN path could become a payoff of 0.
inline Real max(const Real& a, const Real& b) { return select(isnan(b), b, raised(a, b)); }
inline Real min(const Real& a, const Real& b) { return select(isnan(b), b, lowered(a, b)); }
inline Real max(const Real& a, double b) { return std::isnan(b) ? Real(b) : raised(a, b); }
inline Real min(const Real& a, double b) { return std::isnan(b) ? Real(b) : lowered(a, b); }

inline bool any(const Mask& mask) {
  hn::Mask<Tag> either = mask.part[0];
  TELESCOPE_EACH_PART(k) either = hn::Or(either, mask.part[k]);
  return !hn::AllFalse(Tag(), either);
}

/// Stores the lanes that the mask picks side by side, and counts them. May overwrite a whole pack's room.
inline std::size_t compress(const Real& x, const Mask& mask, double* to) {
  // Highway's own Compress copies its table on every call, and the processor's own is slow on Zen 4.
  alignas(64) static constexpr auto picks = [] {
    std::array<std::array<std::int64_t, width>, 1U << width> table{};
    for (std::size_t bits = 0; bits < table.size(); ++bits) {
      for (std::size_t lane = 0, next = 0; lane < width; ++lane) {
        if ((bits >> lane & 1) != 0) table[bits][next++] = static_cast<std::int64_t>(lane);
      }
    }
    return table;
  }();
  std::size_t count = 0;
  TELESCOPE_EACH_PART(k) {
    std::array<std::uint8_t, 8> bits;  // NOLINT(*-member-init)
    hn::StoreMaskBits(Tag(), mask.part[k], bits.data());
    const auto order = hn::SetTableIndices(Tag(), picks[bits[0]].data());
    hn::StoreU(hn::TableLookupLanes(x.part[k], order), Tag(), to + count);
    count += hn::CountTrue(Tag(), mask.part[k]);
  }
  return count;
}

/// table[index], for whole numbers below 2^52.
inline Real lookup(const double* table, const Real& index) {
  const hn::RebindToSigned<Tag> whole;
  const auto lead = hn::Set(Tag(), 0x1p52);
  Real result;
  TELESCOPE_EACH_PART(k) {
    const auto at = hn::BitCast(whole, hn::Xor(hn::Add(index.part[k], lead), lead));
    result.part[k] = hn::GatherIndex(Tag(), table, at);
  }
  return result;
}

/// The sum over the lanes i with i mod 8 = j, for each j, in one order for any vector width.
inline std::array<double, 8> fold(const Real& x) {
  constexpr std::size_t step = 8 / width;
  std::array<double, 8> sums;  // NOLINT(*-member-init)
  for (std::size_t k = 0; k < step; ++k) {
    const auto even = hn::Add(x.part[k], x.part[k + 2 * step]);
    const auto odd = hn::Add(x.part[k + step], x.part[k + 3 * step]);
    hn::StoreU(hn::Add(even, odd), Tag(), &sums[k * width]);
  }
  return sums;
}

/// The sum of all the lanes.
inline double total(const Real& x) {
  const std::array<double, 8> s = fold(x);
  return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
}

inline Real through(void (*function)(double*), const Real& x) {
  Pack pack;  // NOLINT(*-member-init)
  x.store(pack.lanes.data());
  function(pack.lanes.data());
  return Real::load(pack.lanes.data());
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
