#pragma once

#include <array>
#include <cstdint>

#include "telescope/lanes.hpp"

namespace telescope {

/// Random numbers for work inside one sample or batch, such as inner paths. Each call fills all the lanes.
template <class Number>
class Draws {
 public:
  using Real = Number;

  /// Substream 0 is that of the samples themselves.
  Draws(StreamKey key, std::uint32_t substream, std::uint64_t owner = 0)
      : streams_{{{key, Variate::normal, substream},
                  {key, Variate::uniform, substream},
                  {key, Variate::exponential, substream}}} {
    start(owner);
  }

  /// Goes to the first numbers of another sample or batch.
  void start(std::uint64_t owner) {
    for (Stream& stream : streams_) stream.start(owner);
  }

  Real normal() { return Real::load(streams_[0].next()); }
  Real uniform() { return Real::load(streams_[1].next()); }
  Real exponential() { return Real::load(streams_[2].next()); }

 private:
  std::array<Stream, 3> streams_;
};

}  // namespace telescope
