// A block seen one sample at a time, or one pack of samples at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include "telescope/block.hpp"
#include "telescope/lanes.hpp"

namespace telescope {

/// One sample's random numbers and results; with a vector `Number`, a pack of samples in step.
template <class Number>
class Sample {
 public:
  using Real = Number;

  Sample(Block& block, std::uint64_t index)
      : block_(block),
        index_(index),
        coupled_(block.term().coupled()),
        driven_(block.shape().driven),
        bridged_(block.is_sobol()) {
    if (driven_) {
      write(0, block.driver());
      write(0, block.driver_variance());
    }
  }

  [[nodiscard]] Term term() const { return block_.term(); }
  [[nodiscard]] int level() const { return block_.term().level; }
  /// False on the coarsest level in use, where a coarse value is not needed.
  [[nodiscard]] bool coupled() const { return coupled_; }
  /// Of this sample, or of the first of the pack.
  [[nodiscard]] std::uint64_t index() const { return index_; }

  Real normal() { return draw(Variate::normal); }
  /// Strictly between 0 and 1.
  Real uniform() { return draw(Variate::uniform); }
  /// With mean 1.
  Real exponential() { return draw(Variate::exponential); }

  void set(const Real& fine, const Real& coarse) { set(0, fine, coarse); }
  void set(std::size_t output, const Real& fine, const Real& coarse) {
    write(fine, block_.fine(output));
    if (coupled_) write(coarse, block_.coarse(output));
  }

  /// Offers a control variate: like an output, but with a mean of zero in the limit of fine levels.
  void set_control(std::size_t control, const Real& fine, const Real& coarse) {
    if (block_.shape().controls == 0) return;
    write(fine, block_.fine_control(control));
    if (coupled_) write(coarse, block_.coarse_control(control));
  }

  /// A standard normal on which the result depends strongly. The engine may shift it, and corrects for that.
  Real driver() {
    const Real z = normal() + drift();
    drive(z, 1);
    return z;
  }

  /// For helpers such as `walk`: the normals of a path's equal steps, for each factor in turn.
  void start_path(std::uint64_t steps, std::size_t factors) {
    if (bridged_) block_.bridge().start(started(Variate::normal), steps, factors);
  }
  Real path_normal() { return own_part(bridged_ ? block_.bridge().next() : started(Variate::normal).next()); }

  /// For helpers such as `walk`: a normal of some variance that was given the mean variance × drift().
  void drive(const Real& value, double variance) {
    if (!driven_) return;
    write(read(block_.driver()) + value, block_.driver());
    write(read(block_.driver_variance()) + variance, block_.driver_variance());
  }
  [[nodiscard]] Real drift() const { return driven_ ? read(block_.drift()) : Real(0); }

 private:
  static constexpr bool scalar = std::is_same_v<Real, double>;

  Real draw(Variate variate) { return own_part(started(variate).next()); }
  [[nodiscard]] Real own_part(const double* pack) const {
    return load_pack<Real>(pack + (scalar ? index_ % pack_size : 0));
  }

  Stream& started(Variate variate) {
    Stream& stream = block_.stream(variate);
    if (!std::exchange(started_[static_cast<std::size_t>(variate)], true)) stream.start(index_ / pack_size);
    return stream;
  }

  [[nodiscard]] double* place(std::span<double> row) const {
    return row.data() + static_cast<std::ptrdiff_t>(index_ - block_.first());
  }
  [[nodiscard]] Real read(std::span<double> row) const { return load_pack<Real>(place(row)); }

  void write(const Real& value, std::span<double> row) const {
    if constexpr (scalar) {
      *place(row) = value;
    } else {
      value.store(place(row));
    }
  }

  Block& block_;
  std::uint64_t index_;
  bool coupled_, driven_, bridged_;
  std::array<bool, 3> started_{};
};

/// Calls `body(Sample<double>&)` for each sample of the block.
template <class Body>
void one_by_one(Block& block, const Body& body) {
  if (block.size() > 1) std::ranges::for_each(block.streams(), &Stream::keep_packs);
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
