#include "telescope/correlation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "telescope/error.hpp"

namespace telescope {

// Cholesky's method, kept going through a zero pivot so that a correlation of ±1 is allowed.
Matrix correlation_root(const Matrix& correlation, std::size_t size) {
  const auto require = [](bool holds, const std::string& what) {
    if (!holds) throw InputError("the correlation matrix must be " + what);
  };
  const auto full = [&](const auto& row) { return row.size() == size; };
  require(correlation.empty() || (full(correlation) && std::ranges::all_of(correlation, full)),
          fmt::format("{0} by {0}", size));
  const auto entry = [&](std::size_t i, std::size_t j) {
    return correlation.empty() ? (i == j ? 1 : 0) : correlation[i][j];
  };

  Matrix root(size, std::vector<double>(size));
  for (std::size_t i = 0; i < size; ++i) {
    require(entry(i, i) == 1, "1 on its diagonal");
    for (std::size_t j = 0; j <= i; ++j) {
      require(std::abs(entry(i, j) - entry(j, i)) < 1e-12, "finite and symmetric");
      double left = entry(i, j);
      for (std::size_t k = 0; k < j; ++k) left -= root[i][k] * root[j][k];
      require(i == j ? left > -1e-9 : root[j][j] > 0 || std::abs(left) < 1e-6, "positive semidefinite");
      root[i][j] = i == j ? (left > 1e-12 ? std::sqrt(left) : 0) : root[j][j] > 0 ? left / root[j][j] : 0;
    }
  }
  return root;
}

}  // namespace telescope
