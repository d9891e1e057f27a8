#include "random.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace telescope {

PythonRandom PythonRandom::of(Block& block) {
  const auto source = [&block](Variate variate, std::uint64_t first_row, std::size_t rows, double* out) {
    Stream& stream = block.stream(variate);
    const std::uint64_t first = block.first(), size = block.size(), end = first + size;
    // Row by row where a row fills the stream's buffer; else pack by pack.
    const std::size_t together = size >= Stream::capacity * pack_size ? 1 : rows;
    for (std::size_t row = 0; row < rows; row += together) {
      for (std::uint64_t i = first; i < end; i += pack_size - i % pack_size) {
        stream.start(i / pack_size, first_row + row);
        for (std::size_t k = row; k < row + together; ++k) {
          std::copy_n(stream.next() + i % pack_size, std::min(pack_size - i % pack_size, end - i),
                      out + k * size + (i - first));
        }
      }
    }
  };
  return {source, block.size(), block.first(), block.term().coupled()};
}

py::array_t<double> PythonRandom::draw(Variate variate, std::optional<std::size_t> count) {
  if (!source) throw std::runtime_error("this Random was for a call that has returned");
  const std::size_t rows = count.value_or(1);
  py::array_t<double> values(count ? std::vector{rows, size} : std::vector{size});
  std::uint64_t& drawn = rows_drawn[static_cast<std::size_t>(variate)];
  source(variate, drawn, rows, values.mutable_data());
  drawn += rows;
  return values;
}

}  // namespace telescope
