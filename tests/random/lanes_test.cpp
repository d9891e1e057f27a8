#include "telescope/lanes.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <limits>
#include <random>

#include "schedule/unit.hpp"
#include "telescope/dual.hpp"
#include "telescope/function.hpp"
#include "telescope/variates.hpp"

namespace telescope {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

double in_vectors(double x, const auto& function) {
  std::array<double, pack_size> lanes{};
  lanes.fill(1);
  lanes[21] = x;
  vectorised([&]<class Real>() { function(Real::load(lanes.data())).store(lanes.data()); });
  return lanes[21];
}

const auto exp_of = [](const auto& x) { return exp(x); };
const auto log_of = [](const auto& x) { return log(x); };
const auto cdf_of = [](const auto& x) { return normal_cdf(x); };

TEST(Lanes, FunctionsMatchTheStandardLibrary) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const double x = std::uniform_real_distribution(-700.0, 700.0)(random) / (i % 2 == 0 ? 1 : 1000);
    ASSERT_NEAR(in_vectors(x, exp_of) / std::exp(x), 1, 1e-15) << x;
    ASSERT_NEAR(in_vectors(std::exp(x), log_of) / std::log(std::exp(x)), 1, 1e-15) << x;
    ASSERT_NEAR(in_vectors(x / 20, cdf_of) / normal_cdf(x / 20), 1, 1e-11) << x;
  }
}

TEST(Lanes, EdgesAreThoseOfTheStandardLibrary) {
  EXPECT_EQ(in_vectors(0, exp_of), 1);
  EXPECT_EQ(in_vectors(800, exp_of), infinity);
  EXPECT_EQ(in_vectors(-infinity, exp_of), 0);
  EXPECT_EQ(in_vectors(0, log_of), -infinity);
  EXPECT_EQ(in_vectors(infinity, log_of), infinity);
  EXPECT_DOUBLE_EQ(in_vectors(1e-320, log_of), std::log(1e-320));
  EXPECT_TRUE(std::isnan(in_vectors(-1, log_of)));
  EXPECT_EQ(in_vectors(-infinity, cdf_of), 0);
  EXPECT_EQ(in_vectors(infinity, cdf_of), 1);
  EXPECT_EQ(in_vectors(0, [](const auto& x) { return pow(x, 0.5); }), 0);
}

TEST(Lanes, NothingHidesANaN) {
  const auto keeps_it = [](const auto& function) {
    return std::isnan(in_vectors(not_a_number, function)) && std::isnan(function(not_a_number));
  };
  EXPECT_TRUE(keeps_it(exp_of));
  EXPECT_TRUE(keeps_it(log_of));
  EXPECT_TRUE(keeps_it(cdf_of));
  EXPECT_TRUE(keeps_it([](const auto& x) { return max(x, 0.0); }));
  EXPECT_TRUE(keeps_it([](const auto& x) { return max(0.0, x); }));
  EXPECT_TRUE(keeps_it([](const auto& x) { return min(x, 0.0); }));
  EXPECT_TRUE(keeps_it([](const auto& x) { return min(0.0, x); }));
}

TEST(Lanes, MaxAndMinHaveTheBitsOfPlainDoubles) {
  const auto same = [](double x, const auto& function) {
    return std::bit_cast<std::uint64_t>(in_vectors(x, function)) == std::bit_cast<std::uint64_t>(function(x));
  };
  const std::array values{0.0, -0.0, 1.0, -infinity, infinity, not_a_number};
  for (const double a : values) {
    for (const double b : values) {
      EXPECT_TRUE(same(a, [b](const auto& x) { return max(x, b); })) << a << ' ' << b;
      EXPECT_TRUE(same(a, [b](const auto& x) { return min(b, x); })) << a << ' ' << b;
    }
  }
}

TEST(Lanes, DualSlopesMatchDifferences) {
  const auto formula = [](const auto& x) {
    return fma(x, sqrt(x), 2.0) / (1.0 + exp(-x)) - log(x) * normal_cdf(x - 1.0) + pow(max(x, 0.7), 0.3) +
           abs(min(1.5, x) - 1.0) + 3.0 / x;
  };
  for (const double x : {0.2, 0.9, 1.3, 4.0}) {
    const auto dual = formula(Dual<double, 1>::input(x, 0));
    EXPECT_EQ(dual.value, formula(x));
    EXPECT_NEAR(dual.slope[0], (formula(x + 1e-6) - formula(x - 1e-6)) / 2e-6, 1e-7);
  }
}

// χ²(d, λ) has the cumulants d + λ, 2(d + 2λ) and 8(d + 3λ).
TEST(Variates, NoncentralChiSquareHasItsCumulants) {
  constexpr std::uint64_t count = 1 << 19;
  for (const double freedom : {0.0, 0.08, 0.9, 1.0, 2.5, 40.0}) {
    for (const double noncentrality : {0.3, 25.0}) {
      const FunctionModel model([&]<class Real>(int /*level*/, Sample<Real>& sample) {
        sample.set(NoncentralChiSquare(freedom)(sample, Real(noncentrality)), 0);
      });
      const Moments seen = compute(model, 1, {0, {}, 0, count, 2048}).nodes.at(0).statistics.outputs[0].value;
      const double variance = 2 * (freedom + 2 * noncentrality);
      EXPECT_NEAR(seen.mean, freedom + noncentrality, 4 * seen.std_error());
      EXPECT_NEAR(seen.variance() / variance, 1, 4 * std::sqrt(seen.kurtosis() / count));
      EXPECT_NEAR(seen.skewness(), 8 * (freedom + 3 * noncentrality) / std::pow(variance, 1.5),
                  4 * seen.kurtosis() / std::sqrt(count));
    }
  }
}

TEST(Lanes, CompressLookupAndTotal) {
  std::array<double, 2 * pack_size> squares{}, picked{};
  for (std::size_t i = 0; i < squares.size(); ++i) squares[i] = static_cast<double>(i * i);
  vectorised([&]<class Real>() {
    const Real lane = lane_numbers<Real>();
    EXPECT_EQ(total(lookup(squares.data(), 31.2 - lane)), 31 * 32 * 63 / 6);
    EXPECT_EQ(compress(lane, lane == 3.0 || (lane > 6.0 && lane < 10.0) || lane == 31.0, picked.data()), 5);
  });
  EXPECT_EQ(std::vector(picked.begin(), picked.begin() + 5), (std::vector<double>{3, 7, 8, 9, 31}));
}

}  // namespace
}  // namespace telescope
