#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "estimator/sampler.hpp"
#include "schedule/track.hpp"
#include "schedule/unit.hpp"

namespace telescope {

/// The one pool of work for all levels: cuts requests into units and merges the replies. A pure state
/// machine. Measured seconds decide how the work is cut, and never what it sums to.
class Pool {
 public:
  /// A unit aims to take at most `unit_seconds`, or longer where rank 0 could not otherwise keep up.
  Pool(const Model& model, int workers, double unit_seconds, const std::vector<SavedSeries>& saved = {});

  /// Starts a round. The one before it must be done.
  void open(const std::vector<Request>& requests);

  /// The next unit. All levels advance in step, so that a run that is stopped has a balanced estimate; but
  /// samples that could hold up the end of the round go first. A worker that is `busy` gets one to keep
  /// waiting only if that cannot either. With nothing left, an idle one gets a unit that is overdue at the
  /// time `now`, or else samples that the next round is likely to ask for.
  std::optional<Unit> take(bool busy, double now);

  /// Returns the unit that the reply settles; nothing for a duplicate. Throws ModelError for a failed one.
  std::optional<Unit> accept(const Reply& reply);

  [[nodiscard]] bool done() const;
  /// Of a series' samples up to the first that is not finished.
  [[nodiscard]] Tally tally(const Series& series) const;

  /// The rounds of a model's training; or once their findings are kept elsewhere, the samples.
  [[nodiscard]] std::vector<SavedSeries> save(bool in_training = false) const;

  /// Core-seconds of the samples that were asked for, and the forecast for the rest of the run.
  [[nodiscard]] double seconds_spent() const;
  [[nodiscard]] double seconds_left() const;
  [[nodiscard]] bool has_forecast() const { return has_forecast_; }

 private:
  struct Flight {
    Unit unit;
    double patience = 0, due = 0;
  };

  [[nodiscard]] double seconds_for(const Track& track, std::uint64_t samples) const;
  [[nodiscard]] std::uint64_t leaves_for(const Track& track, double seconds) const;
  /// `share` is the seconds of work left for each worker.
  [[nodiscard]] Track* most_urgent(double share) const;
  std::optional<Unit> take_overdue(double now);
  std::optional<Unit> take_ahead(double now);
  Unit launch(Unit unit, double now);

  const Model& model_;
  int workers_;
  double longest_unit_, shortest_unit_;
  std::map<Series, Track> tracks_;
  std::vector<Track*> round_;  // the dearest first
  std::map<std::uint64_t, Flight> in_flight_;
  std::set<std::pair<double, std::uint64_t>> by_due_time_;
  std::uint64_t next_id_ = 0;
  bool has_forecast_ = false;
  double seconds_per_cost_ = 0;
};

}  // namespace telescope
