#pragma once

#include <cstdint>
#include <vector>

#include "reduction/tuned_model.hpp"
#include "stats/statistics.hpp"
#include "telescope/stream.hpp"
#include "telescope/term.hpp"

namespace telescope {

inline constexpr std::uint64_t sample_limit = std::uint64_t{1} << 62;

/// The endless sequence of samples 0, 1, 2, … of one term for one purpose.
struct Series {
  Purpose purpose = Purpose::production;
  Term term;
  int variant = 0;  ///< tells apart different tunings or questions on the same streams

  /// The samples that look ahead to a term.
  static Series ahead(Term term) { return {Purpose::pilot, term, 1}; }
  /// Nothing rests on them, so a failure among them only leaves their tally empty.
  [[nodiscard]] bool is_ahead() const { return purpose == Purpose::pilot && variant == 1; }

  /// It only guides a choice, which is kept in its place.
  [[nodiscard]] bool is_training() const { return purpose == Purpose::training || purpose == Purpose::study; }
  auto operator<=>(const Series&) const = default;
};

struct Request {
  Series series;
  std::uint64_t samples = 0;   ///< in all, never fewer than were asked for before
  std::uint64_t expected = 0;  ///< a forecast of the final count; it changes no result
  Tuning tuning{};             ///< the same each time for one series
};

/// The first samples of a series, and the core-seconds that they took.
struct Tally {
  Statistics statistics;
  double seconds = 0;
};

/// The estimator's only contact with the world.
class Sampler {
 public:
  virtual ~Sampler() = default;

  /// One round: a tally for each request.
  virtual std::vector<Tally> sample(const std::vector<Request>& requests) = 0;

  /// From within a round: the samples of a series up to the first that is not finished yet.
  [[nodiscard]] virtual Tally in_hand(const Series& series) const = 0;
};

}  // namespace telescope
