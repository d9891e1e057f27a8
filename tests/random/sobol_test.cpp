#include <boost/math/distributions/normal.hpp>
#include <numeric>
#include <set>

#include "stats/moments.hpp"
#include "support.hpp"

namespace telescope {
namespace {

double coordinate(Variate variate, std::uint64_t point, std::uint64_t draw, std::size_t lane,
                  std::uint64_t seed = 1) {
  Stream stream(stream_key(seed, Purpose::production, 0), variate);
  stream.use_sobol();
  stream.start(point, draw);
  const double x = stream.next()[lane];
  return variate == Variate::normal    ? cdf(boost::math::normal(), x)
         : variate == Variate::uniform ? x
                                       : std::exp(-x);
}

TEST(Sobol, EachReplicateOfEachCoordinateFillsEveryStratum) {
  for (const Variate variate : {Variate::normal, Variate::uniform, Variate::exponential}) {
    for (const std::uint64_t draw : {0, 1, 5, 63}) {
      for (const std::uint64_t first : {0ULL, 3ULL << 30}) {
        std::set<int> strata;
        for (std::uint64_t point = first; point < first + 128; ++point)
          strata.insert(static_cast<int>(128 * coordinate(variate, point, draw, draw % pack_size)));
        EXPECT_EQ(strata.size(), 128);
      }
    }
  }
}

TEST(Sobol, TheFirstTwoNormalsMakeANet) {
  for (int bits = 0; bits <= 8; ++bits) {
    std::set<std::pair<int, int>> boxes;
    for (std::uint64_t point = 0; point < 256; ++point) {
      boxes.emplace(std::ldexp(coordinate(Variate::normal, point, 0, 9), bits),
                    std::ldexp(coordinate(Variate::normal, point, 1, 9), 8 - bits));
    }
    EXPECT_EQ(boxes.size(), 256) << bits;
  }
}

// Every point lies on the grid (k + ½)/2³², so its distance from that grid is the inverse's error.
TEST(Sobol, NormalsAreAccurateInTheTails) {
  Stream stream(stream_key(1, Purpose::production, 0), Variate::normal);
  stream.use_sobol();
  const boost::math::normal law;
  double farthest = 0;
  for (std::uint64_t point = 0; point < 200'000; ++point) {
    stream.start(point);
    for (const double signed_z : std::span(stream.next(), pack_size)) {
      const double z = -std::abs(signed_z);
      if (z > -2.5) continue;
      farthest = std::min(farthest, z);
      ASSERT_NEAR(z, quantile(law, (std::floor(cdf(law, z) * 0x1p32) + 0.5) * 0x1p-32), 3e-9);
    }
  }
  EXPECT_LT(farthest, -5);
}

// Owen's scrambling gives a smooth integrand a variance of exactly ∫f′²/12n³, and a normal law.
TEST(Sobol, ScramblingsAreNested) {
  Moments means;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    for (std::size_t lane = 0; lane < pack_size; ++lane) {
      double sum = 0;
      for (std::uint64_t point = 0; point < 32; ++point)
        sum += coordinate(Variate::uniform, point, 0, lane, seed);
      means.merge({1, sum / 32});
    }
  }
  EXPECT_NEAR(means.mean, 0.5, 4 * means.std_error());
  EXPECT_NEAR(means.variance() * 12 * 32 * 32 * 32, 1, 0.12);
  EXPECT_LT(means.kurtosis(), 4);
}

TEST(Sobol, BridgedStepsAreIndependentStandardNormals) {
  for (const std::size_t steps : {1, 3, 32, 45, 100}) {
    Stream normals(stream_key(3, Purpose::production, 0), Variate::normal);
    BridgeOrder bridge;
    std::vector<std::array<double, pack_size>> all(2 * steps);
    std::vector<double> products(4 * steps * steps);
    for (std::uint64_t pack = 0; pack < (1 << 14) / pack_size; ++pack) {
      normals.start(pack);
      bridge.start(normals, steps, 2);
      for (auto& step : all) std::copy_n(bridge.next(), pack_size, step.begin());
      for (std::size_t at = 0; at < products.size(); ++at) {
        const auto& left = all[at / all.size()];
        products[at] += std::inner_product(left.begin(), left.end(), all[at % all.size()].begin(), 0.0);
      }
    }
    for (std::size_t at = 0; at < products.size(); ++at)
      ASSERT_NEAR(products[at] / (1 << 14), at % (2 * steps + 1) == 0 ? 1 : 0, 0.05) << steps << " steps";
  }
}

TEST(Sobol, ReplicatesThatAllAgreeStillLeaveAnError) {
  const auto jump = FunctionModel(
      [](int /*level*/, auto& random) { random.set(select(random.uniform() < 0.250001, 1.0, 0.0), 0); },
      {.pace = quick_samples, .last_level = 0, .top_is_exact = true});
  const Report report = run(jump, {.eps = 0.01, .sampler = Points::sobol});
  EXPECT_EQ(report.outputs[0].estimate, 0.25);
  EXPECT_GT(report.outputs[0].std_error, 1e-6);
}

}  // namespace
}  // namespace telescope
