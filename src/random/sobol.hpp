// Scrambled Sobol points. Pack p is point p, and each of its 32 lanes has a scrambling of its own.
#pragma once

#include <cstdint>
#include <vector>

#include "telescope/stream.hpp"

namespace telescope {

/// Draws of a variate that are Sobol coordinates. Later ones matter little, and come from Philox.
inline std::uint64_t sobol_draws(Variate variate) { return variate == Variate::normal ? 128 : 64; }

/// Fills a window that lies within those. `scramblings` caches what it derives from the key.
void fill_sobol(StreamKey key, Variate variate, Stream::Window window, bool mirrored,
                std::vector<std::uint32_t>& scramblings, double* out);

}  // namespace telescope
