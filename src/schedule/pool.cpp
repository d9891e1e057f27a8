#include "schedule/pool.hpp"

#include <algorithm>
#include <cmath>

#include "telescope/error.hpp"

namespace telescope {

Pool::Pool(const Model& model, int workers, double unit_seconds)
    : model_(model), workers_(workers), unit_seconds_(unit_seconds) {}

void Pool::open(const std::vector<Request>& requests) {
  for (auto& [series, track] : tracks_) track.expected = 0;
  for (const Request& request : requests) {
    const Term term = request.series.term;
    if (!tracks_.contains(request.series)) {
      tracks_.emplace(request.series, Track{request.series, leaf_size(model_, term), model_.cost(term)});
    }
    Track& track = tracks_.at(request.series);
    track.expected = std::max(request.expected, request.samples);
    has_forecast_ = has_forecast_ || request.expected > 0;
    if (request.samples <= track.wanted) continue;
    // A partly filled leaf is computed again, so that its sum does not depend on the rounds.
    track.issued = track.received = track.wanted / track.leaf * track.leaf;
    track.remainder = {};
    track.wanted = request.samples;
    queue_.push_back(&track);
  }
  std::ranges::stable_sort(queue_, {}, &Track::cost);
}

std::optional<Unit> Pool::take(bool busy) {
  if (queue_.empty()) return std::nullopt;
  Track& track = *queue_.back();

  double queued = 0;
  for (const Track* other : queue_) queued += seconds_for(*other, other->wanted - other->issued);
  const double share = queued / workers_;
  const double leaf_seconds = seconds_for(track, track.leaf);
  const bool timed = leaf_seconds > 0;
  if (busy && (!timed || leaf_seconds > std::max(unit_seconds_, share / 4))) return std::nullopt;

  // Units shrink towards the end of the round, but stay long enough to be worth a message.
  const double seconds = std::clamp(share / 3, unit_seconds_ / 100, unit_seconds_);
  const double leaves = timed ? std::max(std::floor(seconds / leaf_seconds), 1.0) : 1;
  // A rate from few samples is not trusted far.
  const auto leaf = static_cast<double>(track.leaf);
  const double trusted = std::min(leaves, 16 + 16 * std::floor(track.timed_samples / leaf));
  const auto most = static_cast<std::uint64_t>(std::min(trusted * leaf, static_cast<double>(sample_limit)));

  const Unit unit{next_id_++, track.series, track.issued, std::min(most, track.wanted - track.issued), track.leaf};
  track.issued += unit.count;
  if (track.issued == track.wanted) queue_.pop_back();
  return in_flight_[unit.id] = unit;
}

std::optional<Unit> Pool::accept(const Reply& reply) {
  const auto entry = in_flight_.extract(reply.id);
  if (entry.empty()) return std::nullopt;
  if (!reply.failure.empty()) throw ModelError(reply.failure);

  const Unit& unit = entry.mapped();
  Track& track = tracks_.at(unit.series);
  for (const MergeTree::Node& node : reply.nodes) track.leaves.insert(node);
  if (reply.remainder.samples() > 0) track.remainder = reply.remainder;
  track.received += unit.count;
  track.timed_samples += static_cast<double>(unit.count);
  track.seconds += reply.seconds;
  timed_cost_ += track.cost * static_cast<double>(unit.count);
  seconds_ += reply.seconds;
  return unit;
}

Tally Pool::tally(const Series& series) const {
  const Track& track = tracks_.at(series);
  Tally tally{track.leaves.total(), seconds_for(track, track.wanted)};
  tally.statistics.merge(track.remainder);
  return tally;
}

double Pool::seconds_left() const {
  double seconds = 0;
  for (const auto& [series, track] : tracks_) {
    if (track.expected > track.received) seconds += seconds_for(track, track.expected - track.received);
  }
  return seconds;
}

double Pool::seconds_for(const Track& track, std::uint64_t samples) const {
  const auto count = static_cast<double>(samples);
  if (track.timed_samples > 0) return count * track.seconds / track.timed_samples;
  return timed_cost_ > 0 ? count * track.cost * seconds_ / timed_cost_ : 0;
}

}  // namespace telescope
