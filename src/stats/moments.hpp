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

  bool operator==(const Moments&) const = default;
};

}  // namespace telescope
