#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>

#include "callee.hpp"
#include "telescope/block.hpp"

namespace telescope {

/// Random numbers as NumPy arrays, with one column for each of `size` samples.
struct PythonRandom {
  /// Writes rows [first_row, first_row + rows) of a variate.
  using Source = std::function<void(Variate, std::uint64_t first_row, std::size_t rows, double* out)>;

  /// The block's own streams.
  static PythonRandom of(Block& block);

  py::array_t<double> draw(Variate variate, std::optional<std::size_t> count);

  Source source;
  std::size_t size = 0;
  std::uint64_t first = 0;
  bool coupled = false;
  std::array<std::uint64_t, 3> rows_drawn{};
};

/// A PythonRandom for one call. The function may keep it, but not its source.
class LentRandom {
 public:
  explicit LentRandom(PythonRandom random)
      : object(py::cast(std::move(random))), own_(object.cast<PythonRandom&>()) {}
  LentRandom(const LentRandom&) = delete;
  LentRandom& operator=(const LentRandom&) = delete;
  ~LentRandom() { own_.source = nullptr; }

  const py::object object;

 private:
  PythonRandom& own_;
};

}  // namespace telescope
