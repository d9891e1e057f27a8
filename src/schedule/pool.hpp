#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "estimator/sampler.hpp"
#include "schedule/unit.hpp"

namespace telescope {

/// The one pool of work for all levels: cuts requests into units and merges the replies. A pure state
/// machine. Measured seconds decide how the work is cut, and never what it sums to.
class Pool {
 public:
  /// A unit aims to take at most `unit_seconds`.
  Pool(const Model& model, int workers, double unit_seconds);

  /// Starts a round. The one before it must be done.
  void open(const std::vector<Request>& requests);

  /// The next unit, dearest samples first. A worker that is `busy` gets one to keep waiting only if that
  /// cannot hold up the end of the round.
  std::optional<Unit> take(bool busy);

  /// Returns the unit that the reply settles; nothing for a duplicate. Throws ModelError for a failed one.
  std::optional<Unit> accept(const Reply& reply);

  [[nodiscard]] bool done() const { return queue_.empty() && in_flight_.empty(); }
  [[nodiscard]] Tally tally(const Series& series) const;

  /// Core-seconds spent, and forecast for the rest of the run.
  [[nodiscard]] double seconds_spent() const { return seconds_; }
  [[nodiscard]] double seconds_left() const;
  [[nodiscard]] bool has_forecast() const { return has_forecast_; }

 private:
  struct Track {
    Series series;
    std::uint64_t leaf = 1;
    double cost = 0;  // declared, for one sample
    std::uint64_t wanted = 0, issued = 0, received = 0, expected = 0;
    MergeTree leaves{};
    Statistics remainder{};
    double seconds = 0, timed_samples = 0;
  };

  [[nodiscard]] double seconds_for(const Track& track, std::uint64_t samples) const;

  const Model& model_;
  int workers_;
  double unit_seconds_;
  std::map<Series, Track> tracks_;
  std::vector<Track*> queue_;  // with samples left to hand out; the dearest last
  std::map<std::uint64_t, Unit> in_flight_;
  std::uint64_t next_id_ = 0;
  bool has_forecast_ = false;
  double seconds_ = 0, timed_cost_ = 0;
};

}  // namespace telescope
