#include "schedule/pool.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace telescope {
namespace {

// What rank 0 spends on one unit, sending and receiving, on a slow network.
constexpr double seconds_to_serve = 20e-6;
// Quicker leaves end a round together anyway.
constexpr double worth_running_ahead = 1e-3;
// A leaf can hold up the end of a round where a worker has time left for fewer than this many.
constexpr double long_leaves_a_round = 20;
// For each worker and series. They wait unmerged, so this bounds their memory.
constexpr std::size_t most_leaves_ahead = 1024;

}  // namespace

Pool::Pool(const Model& model, int workers, double unit_seconds, const std::vector<SavedSeries>& saved)
    : model_(model),
      workers_(workers),
      longest_unit_(std::max(unit_seconds, 10 * seconds_to_serve * (workers - 1))),
      shortest_unit_(unit_seconds / 100) {
  for (const SavedSeries& series : saved) tracks_.emplace(series.series, series);
}

void Pool::open(const std::vector<Request>& requests) {
  for (Track* track : std::exchange(round_, {})) track->close_round();
  for (const Request& request : requests) {
    if (!tracks_.contains(request.series)) {
      const TunedModel tuned(model_, request.tuning);
      const Term term = request.series.term;
      tracks_.emplace(request.series,
                      SavedSeries{request.series, leaf_size(tuned, term), 0, tuned.cost(term)});
    }
    round_.push_back(&tracks_.at(request.series));
    round_.back()->want(request);
    has_forecast_ = has_forecast_ || request.expected > 0;
  }
  std::ranges::stable_sort(round_, std::greater(), &Track::cost);
}

bool Pool::done() const { return std::ranges::all_of(round_, &Track::complete); }

Tally Pool::tally(const Series& series) const {
  const auto found = tracks_.find(series);
  return found == tracks_.end() ? Tally{} : found->second.tally();
}

Track* Pool::most_urgent(double share) const {
  Track* behind = nullptr;
  for (Track* track : round_) {
    if (track->unclaimed() == 0) continue;
    const double leaf_seconds = seconds_for(*track, track->leaf());
    if (workers_ > 1 && (leaf_seconds == 0 || long_leaves_a_round * leaf_seconds > share)) return track;
    if (behind == nullptr || track->share_unclaimed() > behind->share_unclaimed()) behind = track;
  }
  return behind;
}

std::optional<Unit> Pool::take(bool busy, double now) {
  double queued = 0;
  for (const Track* track : round_) queued += seconds_for(*track, track->unclaimed());
  const double share = queued / workers_;
  Track* next = most_urgent(share);
  if (next == nullptr) {
    if (busy) return std::nullopt;
    std::optional<Unit> overdue = take_overdue(now);
    return overdue ? overdue : take_ahead(now);
  }

  // Units shrink towards the end of the round, until rank 0 would take longer to serve them than they run.
  const double shortest = std::min(2 * seconds_to_serve * workers_, std::sqrt(queued * seconds_to_serve));
  const double seconds = std::min(std::max({share / 3, shortest, shortest_unit_}), longest_unit_);
  const double leaf_seconds = seconds_for(*next, next->leaf());
  if (busy && (leaf_seconds == 0 ||
               (leaf_seconds > worth_running_ahead && long_leaves_a_round * leaf_seconds > share) ||
               shortest > share))
    return std::nullopt;
  return launch(next->claim(leaves_for(*next, seconds)), now);
}

std::optional<Unit> Pool::take_overdue(double now) {
  if (by_due_time_.empty() || by_due_time_.begin()->first > now || seconds_per_cost_ == 0)
    return std::nullopt;
  Flight& flight = in_flight_.at(by_due_time_.extract(by_due_time_.begin()).value().second);
  // It may have left before anything was timed.
  const double patience = 1 + 10 * seconds_for(tracks_.at(flight.unit.series), flight.unit.count);
  const bool overdue = flight.due - flight.patience + patience <= now;
  flight.due =
      overdue ? now + 2 * std::max(flight.patience, patience) : flight.due - flight.patience + patience;
  flight.patience = overdue ? flight.due - now : patience;
  by_due_time_.emplace(flight.due, flight.unit.id);
  return overdue ? std::optional(flight.unit) : std::nullopt;
}

// The dearest samples go first, since one that starts late holds up the end. With no forecast yet, the levels
// keep the proportions of a well-coupled model, N ∝ C^−3/2.
std::optional<Unit> Pool::take_ahead(double now) {
  const auto lead = [](const Track* track) {
    return static_cast<double>(track->claimed()) * std::pow(track->cost(), 1.5);
  };
  for (const bool hopeful : {false, true}) {
    Track* next = nullptr;
    for (Track* track : round_) {
      if (track->room_ahead(hopeful) == 0 || track->leaves_ahead() > most_leaves_ahead * workers_ ||
          seconds_for(*track, track->leaf()) < worth_running_ahead) {
        continue;
      }
      if (next == nullptr || (!has_forecast_ && lead(track) < lead(next))) next = track;
    }
    if (next == nullptr) continue;
    const std::uint64_t leaves = leaves_for(*next, 5 * seconds_to_serve * workers_);
    return launch(next->claim_ahead(std::min(leaves, next->room_ahead(hopeful) / next->leaf())), now);
  }
  return std::nullopt;
}

Unit Pool::launch(Unit unit, double now) {
  unit.id = next_id_++;
  const double patience = 1 + 10 * seconds_for(tracks_.at(unit.series), unit.count);
  by_due_time_.emplace(now + patience, unit.id);
  in_flight_[unit.id] = {unit, patience, now + patience};
  return unit;
}

std::optional<Unit> Pool::accept(const Reply& reply) {
  auto entry = in_flight_.extract(reply.id);
  if (entry.empty()) return std::nullopt;
  Flight& flight = entry.mapped();
  by_due_time_.erase({flight.due, reply.id});
  tracks_.at(flight.unit.series).settle(flight.unit, reply);

  double cost = 0;
  double seconds = 0;
  for (const auto& [series, track] : tracks_) {
    cost += track.cost() * track.timed_samples();
    seconds += track.timed_seconds();
  }
  if (cost > 0) seconds_per_cost_ = seconds / cost;
  return std::move(flight.unit);
}

std::vector<SavedSeries> Pool::save(bool in_training) const {
  std::vector<SavedSeries> saved;
  for (const auto& [series, track] : tracks_) {
    if (series.is_training() == in_training && track.is_worth_saving()) saved.push_back(track.save());
  }
  return saved;
}

double Pool::seconds_spent() const {
  double seconds = 0;
  for (const auto& [series, track] : tracks_) seconds += track.seconds();
  return seconds;
}

double Pool::seconds_left() const {
  double seconds = 0;
  for (const Track* track : round_) seconds += seconds_for(*track, track->still_expected());
  return seconds;
}

double Pool::seconds_for(const Track& track, std::uint64_t samples) const {
  const double each = track.timed_samples() > 0 ? track.timed_seconds() / track.timed_samples()
                                                : track.cost() * seconds_per_cost_;
  return each * static_cast<double>(samples);
}

// A rate from few samples is not trusted far; least of all for slow ones, where the first to come back are
// the quickest.
std::uint64_t Pool::leaves_for(const Track& track, double seconds) const {
  const double leaf_seconds = seconds_for(track, track.leaf());
  const double timed_leaves = track.timed_samples() / static_cast<double>(track.leaf());
  const double trusted = track.leaf() == 1 ? 1 + timed_leaves / workers_ : 16 + 16 * timed_leaves;
  return leaf_seconds > 0
             ? static_cast<std::uint64_t>(std::clamp(seconds / leaf_seconds, 1.0, std::min(trusted, 0x1p50)))
             : 1;
}

}  // namespace telescope
