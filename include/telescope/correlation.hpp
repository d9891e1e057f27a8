#pragma once

#include <cstddef>
#include <vector>

namespace telescope {

using Matrix = std::vector<std::vector<double>>;

/// The lower triangular L with L Lᵀ = correlation. Throws InputError unless that is a correlation matrix.
Matrix correlation_root(const Matrix& correlation, std::size_t size);

}  // namespace telescope
