// A block seen one sample at a time, or one pack of samples at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "telescope/block.hpp"
#include "telescope/lanes.hpp"

namespace telescope {

/// One sample's random numbers and results; with a vector `Number`, a pack of samples in step.
template <class Number>
class Sample {
 public:
  using Real = Number;

  Sample(Block& block, std::uint64_t index) : block_(block), index_(index) {
    block.normals().start(index / pack_size);
    block.uniforms().start(index / pack_size);
  }

  [[nodiscard]] Term term() const { return block_.term(); }
  [[nodiscard]] int level() const { return block_.term().level; }
  /// False on the coarsest level in use, where a coarse value is not needed.
  [[nodiscard]] bool coupled() const { return block_.term().coupled(); }
  /// Of this sample, or of the first of the pack.
  [[nodiscard]] std::uint64_t index() const { return index_; }

  Real normal() { return read(block_.normals()); }
  /// Strictly between 0 and 1.
  Real uniform() { return read(block_.uniforms()); }

  void set(const Real& fine, const Real& coarse) { set(0, fine, coarse); }
  void set(std::size_t output, const Real& fine, const Real& coarse) {
    write(fine, block_.fine(output));
    if (coupled()) write(coarse, block_.coarse(output));
  }

 private:
  static constexpr bool scalar = std::is_same_v<Real, double>;

  Real read(Stream& stream) const {
    if constexpr (scalar) {
      return stream.next()[index_ % pack_size];
    } else {
      return Real::load(stream.next());
    }
  }

  void write(const Real& value, std::span<double> row) const {
    double* place = row.data() + static_cast<std::ptrdiff_t>(index_ - block_.first());
    if constexpr (scalar) {
      *place = value;
    } else {
      value.store(place);
    }
  }

  Block& block_;
  std::uint64_t index_;
};

/// Calls `body(Sample<double>&)` for each sample of the block.
template <class Body>
void one_by_one(Block& block, const Body& body) {
  for (std::uint64_t index = block.first(); index < block.first() + block.size(); ++index) {
    Sample<double> sample(block, index);
    body(sample);
  }
}

/// Calls `body(auto& sample)` for each pack of the block, in the widest vectors that the processor has.
template <class Body>
void in_lanes(Block& block, const Body& body) {
  vectorised([&]<class Real>() {
    const std::uint64_t end = block.first() + block.size();
    for (std::uint64_t index = block.first() / pack_size * pack_size; index < end; index += pack_size) {
      Sample<Real> sample(block, index);
      body(sample);
    }
  });
}

/// The number type of an `auto& sample`.
template <class AnySample>
using RealOf = typename std::remove_reference_t<AnySample>::Real;

}  // namespace telescope
