#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "telescope/bridge_order.hpp"
#include "telescope/stream.hpp"
#include "telescope/term.hpp"

namespace telescope {

/// Consecutive samples of one term, for a model to fill in: their random streams and their values.
class Block {
 public:
  struct Shape {
    std::size_t outputs = 1;
    std::size_t controls = 0;
    bool driven = false;
  };

  /// Room for up to `capacity` samples. A value that the model never sets stays NaN.
  Block(Term term, StreamKey key, Shape shape, std::size_t capacity);

  /// Points the block at samples [first, first + size), whose declared cost is `cost`.
  void move_to(std::uint64_t first, std::size_t size, double cost);

  [[nodiscard]] Term term() const { return term_; }
  [[nodiscard]] StreamKey key() const { return key_; }
  [[nodiscard]] std::uint64_t first() const { return first_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// One value a sample. A pack's worth of padding lies on each side, so whole packs may be stored.
  std::span<double> fine(std::size_t output = 0) {
    return row(2 * checked(output, shape_.outputs, "output"));
  }
  /// Read only where the term is coupled.
  std::span<double> coarse(std::size_t output = 0) {
    return row(2 * checked(output, shape_.outputs, "output") + 1);
  }

  Stream& stream(Variate variate) { return streams_[static_cast<std::size_t>(variate)]; }
  std::array<Stream, 3>& streams() { return streams_; }

  /// With Sobol points, sample i belongs to replicate i mod 32, and paths are built in the bridge's order.
  [[nodiscard]] bool is_sobol() const { return streams_[0].is_sobol(); }
  BridgeOrder& bridge() { return bridge_; }

  /// For samples whose work varies: counts work beyond the declared cost, in the same units.
  void add_cost(double cost) { cost_ += cost; }
  [[nodiscard]] double cost() const { return cost_; }

  // Rows that exist only under variance reduction, as the shape says. Sample fills them.
  std::span<double> fine_control(std::size_t k) {
    return row(2 * (shape_.outputs + checked(k, shape_.controls, "control")));
  }
  std::span<double> coarse_control(std::size_t k) {
    return row(2 * (shape_.outputs + checked(k, shape_.controls, "control")) + 1);
  }
  std::span<double> drift() { return row(value_rows()); }
  std::span<double> driver() { return row(value_rows() + 1); }
  std::span<double> driver_variance() { return row(value_rows() + 2); }

  /// For a model that wraps another: the same samples in a block of another shape, kept between calls.
  Block& inner(Shape shape) { return inner(shape, term_); }
  /// Likewise for another term, on the same streams.
  Block& inner(Shape shape, Term term);

  /// Plain sums that are added up beside the moments.
  std::vector<double>& sums() { return sums_; }

 private:
  [[nodiscard]] std::size_t value_rows() const { return 2 * (shape_.outputs + shape_.controls); }
  std::span<double> row(std::size_t index) {
    return {values_[index * packs_per_row_ + 1].lanes.data(), size_};
  }

  static std::size_t checked(std::size_t index, std::size_t count, const char* what) {
    if (index >= count) [[unlikely]] {
      undeclared(index, count, what);
    }
    return index;
  }
  [[noreturn]] static void undeclared(std::size_t index, std::size_t count, const char* what);

  std::array<Stream, 3> streams_;
  BridgeOrder bridge_;
  Term term_;
  StreamKey key_;
  Shape shape_;
  std::size_t packs_per_row_;
  std::vector<Pack> values_;
  std::uint64_t first_ = 0;
  std::size_t size_ = 0;
  double cost_ = 0;
  std::vector<double> sums_;
  std::map<Term, std::unique_ptr<Block>> inner_;
};

}  // namespace telescope
