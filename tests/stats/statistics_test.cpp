#include "stats/statistics.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "stats/fit.hpp"

namespace telescope {
namespace {

Moments of_values(std::span<const double> values) {
  Block block(Term::alone(0), {}, {}, values.size());
  block.move_to(0, values.size(), 0);
  std::ranges::copy(values, block.fine().begin());
  return reduce(block).outputs[0].value;
}

TEST(Statistics, AnySplitMergesToTheTwoPassMoments) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const double offset = trial % 2 == 0 ? 0 : 1e9;
    std::vector<double> values(20 + random() % 3000);
    long double mean = 0;
    for (double& x : values) mean += x = offset + std::lognormal_distribution()(random);
    mean /= values.size();
    const auto central = [&](int power) {
      long double sum = 0;
      for (const double x : values) sum += std::pow(x - mean, power);
      return static_cast<double>(sum);
    };

    Moments merged;
    for (std::span<const double> rest = values; !rest.empty();) {
      const std::size_t size = 1 + random() % rest.size();
      merged.merge(of_values(rest.first(size)));
      rest = rest.subspan(size);
    }
    const double tolerance = offset == 0 ? 1e-10 : 1e-5;  // a double near 10^9 is good to 10^−7
    ASSERT_EQ(merged.count, values.size());
    ASSERT_NEAR(merged.mean, static_cast<double>(mean), tolerance);
    ASSERT_NEAR(merged.m2 / central(2), 1, tolerance);
    ASSERT_NEAR(merged.m3 / central(3), 1, tolerance);
    ASSERT_NEAR(merged.m4 / central(4), 1, tolerance);
  }
}

TEST(Statistics, AConstantHasExactlyNoVariance) {
  Moments moments = of_values(std::vector(77, 0.1));
  moments.merge(of_values(std::vector(1000, 0.1)));
  EXPECT_EQ(moments.mean, 0.1);
  EXPECT_EQ(moments.variance(), 0);
  EXPECT_TRUE(std::isinf(moments.kurtosis()));
}

TEST(Statistics, CountsPassTwoToTheThirtyTwo) {
  Moments moments{1, -1};
  moments.merge({1, 1});
  for (int doubling = 0; doubling < 60; ++doubling) moments.merge(Moments(moments));
  EXPECT_EQ(moments.count, 1ULL << 61);
  EXPECT_DOUBLE_EQ(moments.variance(), 1);
  EXPECT_DOUBLE_EQ(moments.kurtosis(), 1);
}

TEST(Fit, FindsASlopeAndDiscountsNoisyPoints) {
  const std::vector<Measurement> points{{1, 0.5, 0}, {2, 0.125, 0}, {3, 0.03125, 0}, {4, 1, 100}};
  EXPECT_NEAR(fit_slope(points).value, -2, 1e-4);
  EXPECT_TRUE(std::isnan(fit_slope(std::span(points).first(1)).value));
  EXPECT_NEAR(fit_slope(std::vector<Measurement>{{1, 1, 0.1}, {2, 2, 0.1}}).error,
              0.1 * std::sqrt(2) / std::log(2), 1e-12);
}

}  // namespace
}  // namespace telescope
