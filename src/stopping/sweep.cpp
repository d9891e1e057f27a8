#include "telescope/stopping/sweep.hpp"

#include <algorithm>
#include <cmath>

namespace telescope {

// The count, then each feature's sum and sum of squares.
void Survey::add(const Observations& seen, std::vector<double>& sums) {
  const std::size_t features = seen.features.size() / batch_paths;
  sums.resize(1 + 2 * features);
  for (std::size_t path = 0; path < batch_paths; ++path) {
    if (seen.relevant[path] == 0) continue;
    sums[0] += 1;
    for (std::size_t i = 0; i < features; ++i) {
      sums[1 + 2 * i] += seen.features[i * batch_paths + path];
      sums[2 + 2 * i] += square(seen.features[i * batch_paths + path]);
    }
  }
}

Survey Survey::from(std::span<const double> sums) {
  Survey survey;
  for (std::size_t at = 1; at < sums.size(); at += 2) {
    const double count = std::max(sums[0], 1.0), mean = sums[at] / count;
    const double deviation = std::sqrt(std::max(sums[at + 1] / count - square(mean), 0.0));
    survey.centre.push_back(mean);
    survey.scale.push_back(deviation > 1e-7 * std::abs(mean) ? deviation : 1e-7 * std::abs(mean) + 1e-100);
  }
  return survey;
}

}  // namespace telescope
