#pragma once

#include <cstdint>

namespace telescope {

/// The mean and the sums of central powers of some values.
struct Moments {
  std::uint64_t count = 0;
  double mean = 0, m2 = 0, m3 = 0, m4 = 0;
  double dependence = 1;  ///< the mean's variance over that with independent values; set after merging

  /// Takes in a disjoint set of values (Chan; Pébay).
  void merge(const Moments& other);

  /// Unbiased; 0 for fewer than two values.
  [[nodiscard]] double variance() const;
  /// 3 for a normal law; infinite where the values never varied.
  [[nodiscard]] double kurtosis() const;
  [[nodiscard]] double skewness() const;
  [[nodiscard]] double std_error() const;
  [[nodiscard]] double mean_square() const;
  /// The squared size of the values that carry the variance. For two values, that of the gap between them.
  [[nodiscard]] double jump_squared() const;
  /// At least this share of the values is not 0.
  [[nodiscard]] double least_nonzero() const;
  [[nodiscard]] bool has_two_values() const;

  bool operator==(const Moments&) const = default;
};

/// Differences this small between such values are rounding errors.
double rounding(const Moments& values);

/// By how many standard errors the variance of `a` is above `ratio` times that of `b`. A side that may have
/// missed the other's rare values counts for little.
double excess_of_variance(const Moments& a, const Moments& b, double ratio);

}  // namespace telescope
