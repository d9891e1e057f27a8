#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "telescope/term.hpp"

namespace telescope {

/// Samples are drawn and computed in packs: sample i is lane i % 32 of pack i / 32, on every processor.
inline constexpr std::size_t pack_size = 32;

/// A pack in memory, aligned for the widest vectors.
struct alignas(64) Pack {
  std::array<double, pack_size> lanes;
};

/// What samples are for. Each purpose has streams of its own. Stored results depend on the numbers.
enum class Purpose : std::uint32_t { production = 0, pilot = 1, training = 2, study = 3 };

enum class Variate : std::uint32_t {
  normal = 0,       ///< standard normal, accurate to 1e-9, within ±6.7637
  uniform = 1,      ///< in [2^-33, 1 − 2^-33], so never 0 or 1
  exponential = 2,  ///< −ln of such a uniform, to a relative 1e-9
};

using StreamKey = std::array<std::uint32_t, 2>;

StreamKey stream_key(std::uint64_t seed, Purpose purpose, int level, MultiIndex index = {});

/// One kind of variate for any pack of samples. A value is a pure function of (key, variate, substream,
/// sample, draw); the buffer only lets many of them be made at once.
class Stream {
 public:
  /// `substream` is below 2^30.
  Stream(StreamKey key, Variate variate, std::uint32_t substream = 0);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() = default;

  /// Moves to a draw of `pack`.
  void start(std::uint64_t pack, std::uint64_t draw = 0) {
    usual_draws_ = draw_ - start_draw_;
    draw_ = start_draw_ = draw;
    pack_ = pack;
    const bool held = held_.first_draw == draw && pack - held_.first_pack < held_.packs;
    end_draw_ = draw + (held ? held_.draws : 0);
    cursor_ = first_held_ + (held ? (pack - held_.first_pack) * held_.draws * pack_size : 0);
  }

  /// The next draw of each sample of the pack, aligned to 64 bytes. Throws after 2^32 draws.
  const double* next() {
    if (draw_ == end_draw_) [[unlikely]] {
      refill();
    }
    ++draw_;
    return std::exchange(cursor_, cursor_ + pack_size);
  }

  /// From here on gives −z for each normal z and uses 1 − u for each uniform u, or stops doing so.
  void mirror(bool mirrored) {
    if (std::exchange(mirrored_, mirrored) != mirrored) held_ = {};
  }

  /// Makes the first draws coordinates of Sobol points: pack p is point p, under 32 independent scramblings.
  void use_sobol() { sobol_ = true; }
  /// For samples that are taken one by one: keeps a pack's draws, or each would make them all again.
  void keep_packs() { keeps_packs_ = true; }

  [[nodiscard]] bool is_sobol() const { return sobol_; }
  [[nodiscard]] bool is_mirrored() const { return mirrored_; }

  /// A range of draws for each of a range of packs.
  struct Window {
    std::uint64_t first_pack = 0, packs = 0, first_draw = 0, draws = 0;
  };
  static constexpr std::size_t capacity = 32;  ///< packs × draws

 private:
  void refill();
  void fill(Window window, double* out);

  alignas(64) std::array<double, capacity * pack_size> buffer_;
  StreamKey key_;
  Variate variate_;
  std::uint32_t substream_;
  bool mirrored_ = false, sobol_ = false, keeps_packs_ = false;
  std::vector<Pack> kept_;
  std::vector<std::uint32_t> scramblings_;
  Window held_;
  std::uint64_t pack_ = 0, start_draw_ = 0, draw_ = 0, end_draw_ = 0, usual_draws_ = 0;
  const double *first_held_ = nullptr, *cursor_ = nullptr;
};

}  // namespace telescope
