#include "telescope/block.hpp"

#include <fmt/format.h>

#include <limits>
#include <stdexcept>

namespace telescope {

Block::Block(Term term, StreamKey key, Shape shape, std::size_t capacity)
    : streams_{{{key, Variate::normal}, {key, Variate::uniform}, {key, Variate::exponential}}},
      term_(term),
      key_(key),
      shape_(shape),
      packs_per_row_((capacity + pack_size - 1) / pack_size + 2) {
  Pack unset{};
  unset.lanes.fill(std::numeric_limits<double>::quiet_NaN());
  const std::size_t rows = value_rows() + (shape.driven ? 3 : 0);
  values_.reserve(rows * packs_per_row_);
  values_.resize(value_rows() * packs_per_row_, unset);
  values_.resize(rows * packs_per_row_, Pack{});
}

void Block::move_to(std::uint64_t first, std::size_t size, double cost) {
  first_ = first;
  size_ = size;
  cost_ = cost;
}

Block& Block::inner(Shape shape, Term term) {
  std::unique_ptr<Block>& inner = inner_[term];
  if (!inner) inner = std::make_unique<Block>(term, key_, shape, (packs_per_row_ - 2) * pack_size);
  inner->move_to(first_, size_, 0);
  for (Stream& stream : inner->streams_) {
    stream.mirror(streams_[0].is_mirrored());
    if (is_sobol()) stream.use_sobol();
  }
  return *inner;
}

void Block::undeclared(std::size_t index, std::size_t count, const char* what) {
  throw std::out_of_range(fmt::format("the model set {} {}, but it declares only {}", what, index, count));
}

}  // namespace telescope
