#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "telescope/stream.hpp"
#include "telescope/term.hpp"

namespace telescope {

/// Consecutive samples of one term, for a model to fill in: their random streams and their values.
class Block {
 public:
  /// Room for up to `capacity` samples. A value that the model never sets stays NaN.
  Block(Term term, StreamKey key, std::size_t outputs, std::size_t capacity);

  /// Points the block at samples [first, first + size), whose declared cost is `cost`.
  void move_to(std::uint64_t first, std::size_t size, double cost);

  [[nodiscard]] Term term() const { return term_; }
  [[nodiscard]] StreamKey key() const { return key_; }
  [[nodiscard]] std::uint64_t first() const { return first_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t outputs() const { return outputs_; }

  /// One value a sample. A pack's worth of padding lies on each side, so whole packs may be stored.
  std::span<double> fine(std::size_t output = 0) { return row(output, 0); }
  /// Read only where the term is coupled.
  std::span<double> coarse(std::size_t output = 0) { return row(output, 1); }

  Stream& normals() { return normals_; }
  Stream& uniforms() { return uniforms_; }

  /// For samples whose work varies: counts work beyond the declared cost, in the same units.
  void add_cost(double cost) { cost_ += cost; }
  [[nodiscard]] double cost() const { return cost_; }

 private:
  struct alignas(64) Pack {
    std::array<double, pack_size> lanes;
  };

  std::span<double> row(std::size_t output, std::size_t side) {
    if (output >= outputs_) [[unlikely]] {
      no_such_output(output);
    }
    return {values_[(2 * output + side) * packs_per_row_ + 1].lanes.data(), size_};
  }
  [[noreturn]] void no_such_output(std::size_t output) const;

  Stream normals_, uniforms_;
  Term term_;
  StreamKey key_;
  std::size_t outputs_, packs_per_row_;
  std::vector<Pack> values_;
  std::uint64_t first_ = 0;
  std::size_t size_ = 0;
  double cost_ = 0;
};

}  // namespace telescope
