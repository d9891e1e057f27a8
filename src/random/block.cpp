#include "telescope/block.hpp"

#include <fmt/core.h>

#include <limits>
#include <stdexcept>

namespace telescope {

Block::Block(Term term, StreamKey key, std::size_t outputs, std::size_t capacity)
    : normals_(key, Variate::normal),
      uniforms_(key, Variate::uniform),
      term_(term),
      key_(key),
      outputs_(outputs),
      packs_per_row_((capacity + pack_size - 1) / pack_size + 2) {
  Pack unset{};
  unset.lanes.fill(std::numeric_limits<double>::quiet_NaN());
  values_.assign(2 * outputs * packs_per_row_, unset);
}

void Block::move_to(std::uint64_t first, std::size_t size, double cost) {
  first_ = first;
  size_ = size;
  cost_ = cost;
}

void Block::no_such_output(std::size_t output) const {
  throw std::out_of_range(fmt::format("the model set output {}, but it declares only {}", output, outputs_));
}

}  // namespace telescope
