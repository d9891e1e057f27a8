// Philox4x32-10 in vector lanes. Included once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace telescope::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A word is the low half of a 64-bit lane, so one multiplication gives both halves of its product. The high
// half holds rubbish.
using WordTag = hn::ScalableTag<std::uint64_t>;
using Word = hn::Vec<WordTag>;
struct Counter {
  Word word[4];
};

HWY_INLINE Word multiply(Word word, std::uint32_t factor) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(WordTag(), (hn::GetLane(word) & 0xFFFFFFFF) * factor);
#else
  const hn::Repartition<std::uint32_t, WordTag> halves;
  return hn::MulEven(hn::BitCast(halves, word), hn::Set(halves, factor));
#endif
}

/// Replaces counters by their random words. Several at once hide the latency of the multiplier.
template <std::size_t N>
HWY_INLINE void philox(StreamKey key, Counter (&counters)[N]) {
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    const Word key0 = hn::Set(WordTag(), key[0]);
    const Word key1 = hn::Set(WordTag(), key[1]);
#pragma GCC unroll 8
    for (Counter& counter : counters) {
      const Word first = multiply(counter.word[0], PHILOX_M4x32_0);
      const Word second = multiply(counter.word[2], PHILOX_M4x32_1);
      counter.word[0] = hn::Xor3(hn::ShiftRight<32>(second), counter.word[1], key0);
      counter.word[1] = second;
      counter.word[2] = hn::Xor3(hn::ShiftRight<32>(first), counter.word[3], key1);
      counter.word[3] = first;
    }
    key[0] += PHILOX_W32_0;
    key[1] += PHILOX_W32_1;
  }
}

}  // namespace telescope::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
