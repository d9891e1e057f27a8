#include "stats/moments.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace telescope {

void Moments::merge(const Moments& other) {
  if (other.count == 0) return;
  if (count == 0) {
    *this = other;
    return;
  }
  const auto n = static_cast<double>(count + other.count);
  const double p = static_cast<double>(count) / n;
  const double q = static_cast<double>(other.count) / n;
  const double d = other.mean - mean;
  const double between = d * d * n * p * q;

  m4 += other.m4 + between * d * d * (p * p - p * q + q * q) + 6 * d * d * (p * p * other.m2 + q * q * m2) +
        4 * d * (p * other.m3 - q * m3);
  m3 += other.m3 + between * d * (p - q) + 3 * d * (p * other.m2 - q * m2);
  m2 += other.m2 + between;
  mean += d * q;
  count += other.count;
}

double Moments::variance() const { return count > 1 ? m2 / static_cast<double>(count - 1) : 0; }

double Moments::kurtosis() const {
  if (!std::isnormal(m4) || m2 <= 0) return std::numeric_limits<double>::infinity();
  return static_cast<double>(count) * (m4 / m2) / m2;
}

double Moments::skewness() const { return m2 > 0 ? m3 / m2 * std::sqrt(static_cast<double>(count) / m2) : 0; }

double Moments::std_error() const { return std::sqrt(dependence * variance() / static_cast<double>(count)); }

double Moments::mean_square() const { return mean * mean + variance(); }

// For two values a apart, with chances p and q, the variance is a²pq and the kurtosis 1/pq − 3.
double Moments::jump_squared() const { return std::isfinite(kurtosis()) ? variance() * (kurtosis() + 3) : 0; }

// P(X ≠ 0) ≥ (E X²)²/E X⁴, by Cauchy and Schwarz.
double Moments::least_nonzero() const {
  const auto n = static_cast<double>(count);
  const double second = mean * mean + m2 / n;
  const double fourth = (m4 + mean * (4 * m3 + 6 * mean * m2)) / n + std::pow(mean, 4);
  return fourth > 0 ? second * second / fourth : 0;
}

// Pearson's inequality, kurtosis ≥ skewness² + 1, is an equality for two values alone.
bool Moments::has_two_values() const {
  return std::isfinite(kurtosis()) && kurtosis() < (1 + 1e-9) * (skewness() * skewness() + 1);
}

double rounding(const Moments& values) { return 1e-14 * std::sqrt(values.mean_square()); }

// Each sum of squares is taken as a Poisson count of the larger side's jumps. This is the signed root of the
// likelihood-ratio statistic for the two counts.
double excess_of_variance(const Moments& a, const Moments& b, double ratio) {
  const auto jump = [](const Moments& m) { return std::isfinite(m.kurtosis()) ? m.m4 / m.m2 : 0; };
  const double size = a.variance() > b.variance() ? jump(a) : jump(b);
  if (size == 0) return 0;
  const double in_a = a.m2 / size, in_b = b.m2 / size;
  const double exposure = ratio * static_cast<double>(a.count);
  const double share_of_a = exposure / (exposure + static_cast<double>(b.count));
  const auto part = [&](double seen, double share) {
    return seen > 0 ? seen * std::log(seen / (share * (in_a + in_b))) : 0;
  };
  const double statistic = 2 * (part(in_a, share_of_a) + part(in_b, 1 - share_of_a));
  return std::copysign(std::sqrt(std::max(statistic, 0.0)), in_a - share_of_a * (in_a + in_b));
}

}  // namespace telescope
