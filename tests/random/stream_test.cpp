#include "telescope/stream.hpp"

#include <Random123/philox.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>
#include <set>
#include <vector>

#include "stats/moments.hpp"
#include "telescope/math.hpp"

namespace telescope {
namespace {

const StreamKey key = stream_key(7, Purpose::production, 3);

// The layout as docs/architecture.md gives it, on Random123's own Philox.
std::uint32_t word(Variate variate, std::uint32_t substream, std::uint64_t sample, std::uint32_t draw) {
  const std::uint64_t counter = sample / 32 * 8 + sample % 8;
  const std::uint32_t stream = 4 * substream + static_cast<std::uint32_t>(variate);
  return r123::Philox4x32()(
      {{static_cast<std::uint32_t>(counter), static_cast<std::uint32_t>(counter >> 32), stream, draw}},
      {{key[0], key[1]}})[sample % 32 / 8];
}

long double unit(std::uint32_t bits) { return (bits + 0.5L) / 0x1p32L; }

double exact_normal(std::uint64_t sample, std::uint32_t draw) {
  const std::uint64_t first = sample & ~std::uint64_t{8};
  const std::uint32_t second = word(Variate::normal, 0, first + 8, draw);
  const long double radius =
      std::sqrt(-2 * std::log(unit(word(Variate::normal, 0, first, draw)))) * (second >> 31 != 0 ? -1 : 1);
  const long double angle = std::numbers::pi_v<long double> * ((second & 0x7FFFFFFF) / 0x1p31L - 0.5L);
  return static_cast<double>(radius * (sample == first ? std::cos(angle) : std::sin(angle)));
}

std::vector<double> first_draws(StreamKey from, std::uint64_t packs, std::uint64_t draw = 0,
                                std::uint32_t substream = 0) {
  Stream stream(from, Variate::normal, substream);
  std::vector<double> values;
  for (std::uint64_t pack = 0; pack < packs; ++pack) {
    stream.start(pack, draw);
    const double* lanes = stream.next();
    values.insert(values.end(), lanes, lanes + pack_size);
  }
  return values;
}

TEST(Stream, GivesRandom123sWordsInAnyOrderOfAccess) {
  std::mt19937_64 random(1);
  Stream stream(key, Variate::uniform, 5);
  // The second start crosses sample 2^32, and the third the low word of the counter.
  for (std::uint64_t pack : {0ULL, (1ULL << 27) - 9, (1ULL << 29) - 9, (1ULL << 57) - 400}) {
    std::uint32_t draws = 1;
    for (int turn = 0; turn < 300; ++turn, pack += random() % 8 == 0 ? 0 : 1) {
      if (random() % 5 == 0) draws = random() % 70;
      const std::uint32_t first = random() % 9 == 0 ? random() % 1000 : 0;
      stream.start(pack, first);
      for (std::uint32_t draw = first; draw < first + draws; ++draw) {
        const double* lanes = stream.next();
        for (std::size_t i = 0; i < pack_size; ++i)
          ASSERT_EQ(lanes[i], unit(word(Variate::uniform, 5, pack * 32 + i, draw)));
      }
    }
  }
}

TEST(Stream, NormalsAndExponentialsAreAccurate) {
  const std::vector<double> normals = first_draws(key, 10'000);
  for (std::size_t i = 0; i < normals.size(); ++i) ASSERT_NEAR(normals[i], exact_normal(i, 0), 1e-9);
  Stream stream(key, Variate::exponential);
  for (std::uint32_t draw = 0; draw < 3000; ++draw) {
    ASSERT_NEAR(stream.next()[9] / -std::log(unit(word(Variate::exponential, 0, 9, draw))), 1, 1e-9);
  }
}

// Philox is a bijection, so a counter can be found whose first word is 0, which gives the largest radius.
TEST(Stream, NormalsReachPastSixPointSevenSigma) {
  const auto inverse = [](std::uint32_t odd) {
    std::uint32_t x = odd;
    for (int i = 0; i < 5; ++i) x *= 2 - odd * x;
    return x;
  };
  const auto high = [](std::uint32_t a, std::uint32_t b) {
    return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
  };
  for (std::uint32_t free = 0;; ++free) {
    std::array<std::uint32_t, 4> c{0, 0x40000000, free, 0};  // the angle is next to 0
    for (std::uint32_t round = 10; round-- > 0;) {
      const std::uint32_t c0 = c[3] * inverse(PHILOX_M4x32_0), c2 = c[1] * inverse(PHILOX_M4x32_1);
      c = {c0, c[0] ^ high(c2, PHILOX_M4x32_1) ^ (key[0] + round * PHILOX_W32_0), c2,
           c[2] ^ high(c0, PHILOX_M4x32_0) ^ (key[1] + round * PHILOX_W32_1)};
    }
    if (c[2] % 4 != 0) continue;  // not a normal stream
    Stream stream(key, Variate::normal, c[2] / 4);
    stream.start((std::uint64_t{c[1]} << 32 | c[0]) / 8, c[3]);
    EXPECT_NEAR(stream.next()[c[0] % 8], std::sqrt(2 * 33 * std::numbers::ln2), 1e-9);
    return;
  }
}

TEST(Stream, NormalsHaveTheRightMomentsAndTails) {
  const std::vector<double> normals = first_draws(key, 1 << 18);
  const auto n = static_cast<double>(normals.size());
  Moments moments;
  for (const double z : normals) moments.merge({1, z});
  EXPECT_NEAR(moments.mean, 0, 4 / std::sqrt(n));
  EXPECT_NEAR(moments.variance(), 1, 4 * std::sqrt(2 / n));
  EXPECT_NEAR(moments.skewness(), 0, 4 * std::sqrt(6 / n));
  EXPECT_NEAR(moments.kurtosis(), 3, 4 * std::sqrt(24 / n));
  for (const double edge : {-4.5, -4.0, -3.0, -1.0, 0.5, 2.0, 3.0, 4.0, 4.5}) {
    const double expected = n * normal_cdf(-std::abs(edge));
    const auto beyond = std::ranges::count_if(normals, [&](double z) { return z / edge > 1; });
    EXPECT_NEAR(static_cast<double>(beyond), expected, 4 * std::sqrt(expected)) << edge;
  }
}

TEST(Stream, StreamsAndNeighboursAreUncorrelated) {
  constexpr std::uint64_t packs = 1 << 13;
  const std::vector<double> base = first_draws(key, packs);
  std::vector<std::vector<double>> others{first_draws(stream_key(8, Purpose::production, 3), packs),
                                          first_draws(stream_key(7, Purpose::pilot, 3), packs),
                                          first_draws(stream_key(7, Purpose::production, 4), packs),
                                          first_draws(key, packs, 1), first_draws(key, packs, 0, 1)};
  for (const int lag : {1, 8, 16, 32}) {
    std::vector<double>& shifted = others.emplace_back(base);
    std::rotate(shifted.begin(), shifted.begin() + lag, shifted.end());
  }
  for (const std::vector<double>& other : others) {
    Moments product, of_squares;
    for (std::size_t i = 0; i < base.size(); ++i) {
      product.merge({1, base[i] * other[i]});
      of_squares.merge({1, (base[i] * base[i] - 1) * (other[i] * other[i] - 1)});
    }
    EXPECT_NEAR(product.mean, 0, 4 * product.std_error());
    EXPECT_NEAR(of_squares.mean, 0, 4 * of_squares.std_error());
  }
}

TEST(Stream, KeysDependOnEveryPart) {
  std::set<StreamKey> keys;
  for (const std::uint64_t seed : {0ULL, 1ULL, 1ULL << 32, ~0ULL}) {
    for (const Purpose purpose : {Purpose::production, Purpose::pilot, Purpose::training}) {
      for (int level = 0; level < 10; ++level) keys.insert(stream_key(seed, purpose, level));
    }
  }
  EXPECT_EQ(keys.size(), 120);
}

TEST(Stream, MirroringGivesTheAntitheticValue) {
  for (const Variate variate : {Variate::normal, Variate::uniform, Variate::exponential}) {
    Stream stream(key, variate);
    stream.start(3);
    const double x = stream.next()[13];
    stream.mirror(true);
    stream.start(3);
    const double expected = variate == Variate::normal    ? -x
                            : variate == Variate::uniform ? 1 - x
                                                          : -std::log(-std::expm1(-x));
    EXPECT_NEAR(stream.next()[13], expected, 1e-8);
  }
}

TEST(Stream, RunningOutOfCounterIsAnError) {
  Stream stream(key, Variate::normal);
  stream.start(0, (1ULL << 32) - 2);
  stream.next();
  EXPECT_NEAR(stream.next()[0], exact_normal(0, 0xFFFFFFFF), 1e-9);
  EXPECT_THROW(stream.next(), std::out_of_range);
  EXPECT_THROW(Stream(key, Variate::normal, 1U << 30), std::out_of_range);
}

}  // namespace
}  // namespace telescope
