#include "telescope/stream.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <numbers>
#include <stdexcept>

#include "random/sobol.hpp"
#include "telescope/detail/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "random/stream.cpp"
#include <hwy/foreach_target.h>

#include "random/variates-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

// One draw of a pack takes 8 counters: (c, c >> 32, 4·substream + variate, draw) for c = 8·pack + j. Word w
// of counter j goes to lane 8w + j, so no word is wasted and none is moved between lanes.
constexpr std::size_t counters_per_draw = pack_size / 4;
constexpr std::size_t lanes = hn::MaxLanes(WordTag());
constexpr std::size_t in_flight = 4;

// The words, the logarithms and the angles each have a loop of their own, in place: as one chain they are too
// long for the processor to overlap. Each 8 uniforms are followed by the words of their angles.
HWY_INLINE void to_normals(double* begin, const double* end) {
  for (double* row = begin; row < end; row += 2 * counters_per_draw) {
#pragma GCC unroll 2
    for (std::size_t j = 0; j < counters_per_draw; j += lanes)
      hn::Store(minus_two_log(hn::Load(DoubleTag(), row + j)), DoubleTag(), row + j);
  }
  for (double* row = begin; row < end; row += 2 * counters_per_draw) {
#pragma GCC unroll 2
    for (std::size_t j = 0; j < counters_per_draw; j += lanes) {
      double *const first = row + j, *const second = first + counters_per_draw;
      Double x, y;
      normal_pair(hn::Load(DoubleTag(), first), to_bits(hn::Load(DoubleTag(), second)), x, y);
      hn::Store(x, DoubleTag(), first);
      hn::Store(y, DoubleTag(), second);
    }
  }
}

HWY_INLINE void to_exponentials(double* begin, const double* end) {
  for (double* at = begin; at < end; at += lanes)
    hn::Store(hn::Mul(minus_two_log(hn::Load(DoubleTag(), at)), all(0.5)), DoubleTag(), at);
}

template <Variate Kind>
void fill_philox(StreamKey key, std::uint32_t substream, Stream::Window window, bool mirrored,
                 double* HWY_RESTRICT out) {
  const Word stream = hn::Set(WordTag(), 4 * substream + static_cast<std::uint32_t>(Kind));
  const Word flip = hn::Set(WordTag(), !mirrored ? 0 : Kind == Variate::normal ? 0x80000000 : 0xFFFFFFFF);
  const std::size_t total = window.packs * window.draws * counters_per_draw;
  std::uint64_t pack = window.first_pack;
  std::uint64_t draw = 0;
  for (std::size_t done = 0; done < total; done += in_flight * lanes) {
    Counter counters[in_flight];
#pragma GCC unroll 8
    for (std::size_t k = 0; k < in_flight; ++k) {
      const std::size_t j = (done + k * lanes) % counters_per_draw;
      const Word index = hn::Add(hn::Set(WordTag(), pack * counters_per_draw + j), hn::Iota(WordTag(), 0));
      counters[k] = {
          {index, hn::ShiftRight<32>(index), stream, hn::Set(WordTag(), window.first_draw + draw)}};
      if (j + lanes == counters_per_draw && ++draw == window.draws) draw = 0, ++pack;
    }
    philox(key, counters);
#pragma GCC unroll 8
    for (std::size_t k = 0; k < in_flight; ++k) {
      const std::size_t at = done + k * lanes;
      double* to = out + at / counters_per_draw * pack_size + at % counters_per_draw;
#pragma GCC unroll 2
      for (std::size_t w = 0; w < 4; w += 2) {
        const Word first = counters[k].word[w], second = hn::Xor(counters[k].word[w + 1], flip);
        constexpr bool normal = Kind == Variate::normal;
        hn::Store(uniform(normal ? first : hn::Xor(first, flip)), DoubleTag(), to + w * counters_per_draw);
        hn::Store(normal ? from_bits(second) : uniform(second), DoubleTag(),
                  to + (w + 1) * counters_per_draw);
      }
    }
  }
  if (Kind == Variate::normal) to_normals(out, out + 4 * total);
  if (Kind == Variate::exponential) to_exponentials(out, out + 4 * total);
}

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace telescope {

StreamKey stream_key(std::uint64_t seed, Purpose purpose, int level, MultiIndex index) {
  const auto pair = [&](std::size_t at) {
    return static_cast<std::uint32_t>(index[at] + (index[at + 1] << 16));
  };
  const auto words = r123::Philox4x32()(
      {{static_cast<std::uint32_t>(purpose), static_cast<std::uint32_t>(level), pair(0), pair(2)}},
      {{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)}});
  return {words[0], words[1]};
}

// NOLINTNEXTLINE(*-member-init): the buffer is filled before it is read
Stream::Stream(StreamKey key, Variate variate, std::uint32_t substream)
    : key_(key), variate_(variate), substream_(substream) {
  if (substream >= 1U << 30) throw std::out_of_range("a sample has only 2^30 substreams");
}

void Stream::refill() {
  constexpr std::uint64_t draw_limit = 1ULL << 32, most_kept = 1 << 15;
  if (draw_ >= draw_limit) throw std::out_of_range("a sample used up the 2^32 draws of its stream");

  // Guess that this pack, and those after it, draw as much as the one before.
  const std::uint64_t drawn = draw_ - start_draw_;
  const std::uint64_t expected =
      usual_draws_ > drawn ? usual_draws_ - drawn : std::max<std::uint64_t>(drawn, 4);
  const bool from_sobol = sobol_ && draw_ < sobol_draws(variate_);
  const std::uint64_t draws = std::min(
      {expected, std::uint64_t{capacity}, (from_sobol ? sobol_draws(variate_) : draw_limit) - draw_});
  end_draw_ = draw_ + draws;

  const bool all_kept = drawn == 0 || first_held_ != buffer_.data();
  if (keeps_packs_ && all_kept && std::max(drawn, usual_draws_) < most_kept) {
    kept_.resize(std::max<std::size_t>(kept_.size(), drawn + capacity));
    held_ = {pack_, 1, start_draw_, drawn + draws};
    first_held_ = kept_.front().lanes.data();
    cursor_ = kept_[drawn].lanes.data();
    return fill({pack_, 1, draw_, draws}, kept_[drawn].lanes.data());
  }
  held_ = {pack_, drawn == 0 && usual_draws_ > 0 ? capacity / draws : 1, draw_, draws};
  cursor_ = first_held_ = buffer_.data();
  fill(held_, buffer_.data());
}

void Stream::fill(Window window, double* out) {
  if (sobol_ && window.first_draw < sobol_draws(variate_))
    return fill_sobol(key_, variate_, window, mirrored_, scramblings_, out);

  static const std::array fills{TELESCOPE_WIDEST(fill_philox<Variate::normal>),
                                TELESCOPE_WIDEST(fill_philox<Variate::uniform>),
                                TELESCOPE_WIDEST(fill_philox<Variate::exponential>)};
  fills[static_cast<std::size_t>(variate_)](key_, substream_, window, mirrored_, out);
}

}  // namespace telescope
#endif
