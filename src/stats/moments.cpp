#include "stats/moments.hpp"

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

}  // namespace telescope
