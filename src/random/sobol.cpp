#include "random/sobol.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <array>
#include <boost/random/sobol.hpp>
#include <numbers>
#include <stdexcept>

#include "telescope/detail/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "random/sobol.cpp"
#include <hwy/foreach_target.h>

#include "random/variates-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

// Four vectors go through each step together, which hides its latency.
constexpr std::size_t together = 4, lanes = hn::MaxLanes(DoubleTag());
#define TELESCOPE_EACH(k) _Pragma("GCC unroll 4") for (std::size_t k = 0; k < together; ++k)

/// Φ⁻¹(½ + q) = q·g(w) with w = −2 ln(1 − 4q²). g is a Chebyshev fit in w (in the tails, √w), to 3e-10.
HWY_INLINE void inverse_normal(Double (&q)[together]) {
  static constexpr std::array central{
      4.444098662288806e-16,   -8.551416747388774e-15, -4.8823371822971515e-14, 2.8475967109780267e-12,
      -2.3472624635561468e-11, -3.192977778332301e-10, 9.369464659585615e-09,   -6.037453958345346e-08,
      -1.2271489824498163e-06, 3.301045533197361e-05,  -0.00026187754964185735, -0.0042664500944745104,
      0.3396349583451978,      4.6772414202604375};
  Double w[together], g[together];
  TELESCOPE_EACH(k) {
    const Double twice = hn::Add(q[k], q[k]);
    w[k] = hn::Sub(minus_two_log(hn::Mul(hn::Sub(all(1), twice), hn::Add(all(1), twice))), all(6.25));
    g[k] = all(central[0]);
  }
#pragma GCC unroll 16
  for (std::size_t n = 1; n < central.size(); ++n)
    TELESCOPE_EACH(k) g[k] = hn::MulAdd(g[k], w[k], all(central[n]));
  const Double farthest = hn::Max(hn::Max(w[0], w[1]), hn::Max(w[2], w[3]));
  if (!hn::AllFalse(DoubleTag(), hn::Gt(farthest, all(6.25)))) {
    TELESCOPE_EACH(k) {
      const Double tail = polynomial(
          hn::Sub(hn::Sqrt(hn::Add(w[k], all(6.25))), all(5)), -1.364459145090705e-08, -4.003845569414635e-08,
          5.284385911215214e-07, -1.1521604802046647e-06, -1.1663994393342203e-06, 1.3850058938996781e-05,
          -5.0870196629324137e-05, 0.00013314669083243773, -0.0002968206513473921, 0.0006934294088698352,
          -0.0019159875007911749, 0.0043344296575858745, 2.0151881380316534, 9.535435388995325);
      g[k] = hn::IfThenElse(hn::Gt(w[k], all(6.25)), tail, g[k]);
    }
  }
  TELESCOPE_EACH(k) q[k] = hn::Mul(q[k], g[k]);
}

using DigitsTag = hn::ScalableTag<std::uint32_t>;
using Digits = hn::Vec<DigitsTag>;

template <int Shift>
HWY_INLINE Digits swap_groups(Digits x, std::uint32_t lower) {
  const Digits mask = hn::Set(DigitsTag(), lower);
  return hn::Or(hn::ShiftLeft<Shift>(hn::And(x, mask)), hn::And(hn::ShiftRight<Shift>(x), mask));
}

// Owen's nested scrambling, as a hash in the manner of Laine and Karras. The leading digit comes in as the
// lowest bit, and sums and products only carry upwards, so each digit is flipped by the digits before it
// alone. Adding a uniform word makes the point exactly uniform.
HWY_INLINE Digits scramble(Digits x, Digits offset, Digits factor) {
  const auto stir = [&](std::uint32_t even)
                        HWY_ATTR { x = hn::Xor(x, hn::Mul(x, hn::Set(DigitsTag(), even))); };
  stir(0x3d20adea);
  x = hn::Mul(hn::Add(x, offset), hn::Or(factor, hn::Set(DigitsTag(), 1)));
  stir(0x05526c56);
  x = hn::Add(x, hn::ShiftRight<8>(factor));
  stir(0x53a22864);
  x = swap_groups<4>(swap_groups<2>(swap_groups<1>(x, 0x55555555), 0x33333333), 0x0F0F0F0F);
  return swap_groups<16>(swap_groups<8>(x, 0x00FF00FF), 0x0000FFFF);
}

/// `points` has each pack's draws in turn; `words`, for each draw, the lanes' offsets and then factors.
template <Variate Kind>
void fill_scrambled(const std::uint32_t* points, Stream::Window window, const std::uint32_t* words,
                    bool mirrored, double* HWY_RESTRICT out) {
  alignas(64) std::int32_t centred[Stream::capacity * pack_size];  // NOLINT(*-member-init)
  const hn::RebindToSigned<DigitsTag> signed_tag;
  const Digits flip = hn::Set(DigitsTag(), mirrored ? 0x7FFFFFFF : 0x80000000);
  const std::size_t rows = window.packs * window.draws;
  for (std::size_t row = 0, draw = 0; row < rows; ++row, draw = draw + 1 == window.draws ? 0 : draw + 1) {
    const std::uint32_t* own = words + draw * 2 * pack_size;
#pragma GCC unroll 4
    for (std::size_t lane = 0; lane < pack_size; lane += hn::Lanes(DigitsTag())) {
      const Digits x = scramble(hn::Set(DigitsTag(), points[row]), hn::LoadU(DigitsTag(), own + lane),
                                hn::LoadU(DigitsTag(), own + pack_size + lane));
      hn::Store(hn::BitCast(signed_tag, hn::Xor(x, flip)), signed_tag, centred + row * pack_size + lane);
    }
  }
  for (std::size_t at = 0; at < rows * pack_size; at += together * lanes) {
    Double x[together];
    TELESCOPE_EACH(k) {
      const auto whole = hn::Load(hn::Rebind<std::int32_t, DoubleTag>(), centred + at + k * lanes);
      x[k] = hn::MulAdd(hn::PromoteTo(DoubleTag(), whole), all(0x1p-32),
                        all(0x1p-33 + (Kind == Variate::normal ? 0 : 0.5)));
      if (Kind == Variate::exponential) x[k] = hn::Mul(minus_two_log(x[k]), all(0.5));
    }
    if (Kind == Variate::normal) inverse_normal(x);
    TELESCOPE_EACH(k) hn::Store(x[k], DoubleTag(), out + at + k * lanes);
  }
}

#undef TELESCOPE_EACH

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace telescope {
namespace {

constexpr std::size_t dimensions = 256;
constexpr std::uint32_t scrambling_substream = (1U << 30) - 2;

/// The variates take turns, so that the first draws of each get some of the best dimensions.
std::size_t dimension_of(Variate variate, std::uint64_t draw) {
  if (variate == Variate::normal) return draw < 4 ? 2 * draw - draw % 2 : draw + 4;
  return (draw < 2 ? 4 * draw + 2 : 2 * draw + 128) + (variate == Variate::uniform ? 1 : 0);
}

/// One coordinate of every point, digits reversed, as a sum of one entry for each four bits of the index.
using Coordinate = std::array<std::array<std::uint32_t, 16>, 8>;

std::vector<Coordinate> make_coordinates() {
  std::vector<Coordinate> all(dimensions);
  boost::random::sobol_engine<std::uint32_t, 32> engine(dimensions);
  for (std::size_t bit = 0; bit < 32; ++bit) {
    // The next point's Gray code is this bit alone.
    engine.seed(static_cast<std::uint32_t>((2ULL << bit) - 2));
    for (Coordinate& coordinate : all) {
      std::uint32_t reversed = 0;
      for (std::uint32_t digits = engine(), place = 0; digits != 0; digits <<= 1)
        reversed |= digits >> 31 << place++;
      const std::size_t one = 1U << bit % 4;
      for (std::size_t n = 0; n < one; ++n) coordinate[bit / 4][one + n] = coordinate[bit / 4][n] ^ reversed;
    }
  }
  return all;
}

}  // namespace

void fill_sobol(StreamKey key, Variate variate, Stream::Window window, bool mirrored,
                std::vector<std::uint32_t>& scramblings, double* out) {
  static const std::vector<Coordinate> coordinates = make_coordinates();
  static const std::array fills{TELESCOPE_WIDEST(fill_scrambled<Variate::normal>),
                                TELESCOPE_WIDEST(fill_scrambled<Variate::uniform>),
                                TELESCOPE_WIDEST(fill_scrambled<Variate::exponential>)};
  if (window.first_pack >> 32 != 0) throw std::out_of_range("there are only 2^32 Sobol points");
  while (scramblings.size() < (window.first_draw + window.draws) * 2 * pack_size) {
    const auto stream = 4 * scrambling_substream + static_cast<std::uint32_t>(variate);
    const auto words = r123::Philox4x32()({{static_cast<std::uint32_t>(scramblings.size()), 0, stream, 0}},
                                          {{key[0], key[1]}});
    scramblings.insert(scramblings.end(), words.begin(), words.end());
  }

  std::array<std::uint32_t, Stream::capacity> points{};
  for (std::uint64_t n = 0; n < window.draws; ++n) {
    const Coordinate& coordinate = coordinates[dimension_of(variate, window.first_draw + n)];
    for (std::size_t pack = 0; pack < window.packs; ++pack) {
      std::uint32_t point = 0;
      for (std::uint64_t index = window.first_pack + pack, k = 0; index > 0; index >>= 4, ++k)
        point ^= coordinate[k % 8][index & 15];
      points[pack * window.draws + n] = point;
    }
  }
  fills[static_cast<std::size_t>(variate)](points.data(), window,
                                           &scramblings[window.first_draw * 2 * pack_size], mirrored, out);
}

}  // namespace telescope
#endif
