#include "schedule/track.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace telescope {

constexpr double seconds_to_save_a_number = 1e-6, most_numbers_saved = 1 << 20;

void SavedSeries::drop_unfinished() {
  std::uint64_t leaves = 0;
  std::size_t kept = 0;
  while (kept < nodes.size() && nodes[kept].first == leaves) leaves += nodes[kept++].leaves;
  nodes.resize(kept);
  if (leaves < wanted / leaf) remainder = {};
  wanted = leaves * leaf + remainder.samples();
}

Track::Track(SavedSeries saved)
    : books_(std::move(saved)), timed_seconds_(books_.seconds), timed_samples_(books_.timed_samples) {
  std::uint64_t next = 0;
  for (MergeTree::Node& node : std::exchange(books_.nodes, {})) {
    if (node.first > next) unclaimed_[next] = node.first;
    next = node.first + node.leaves;
    received_ += node.statistics.samples();
    tree_.insert(std::move(node));
  }
  unclaimed_[next] = std::numeric_limits<std::uint64_t>::max();
  received_ += books_.remainder.samples();
  remainder_unclaimed_ = books_.wanted % books_.leaf != books_.remainder.samples();
}

SavedSeries Track::save() const {
  SavedSeries saved = books_;
  saved.nodes = tree_.nodes();
  return saved;
}

void Track::want(const Request& request) {
  tuning_ = request.tuning;
  expected_ = std::max(request.expected, request.samples);
  has_forecast_ = request.expected > 0;
  if (request.samples <= books_.wanted) return;
  // A partly filled leaf is computed again, so that its sum does not depend on the rounds.
  received_ -= std::exchange(books_.remainder, {}).samples();
  books_.wanted = request.samples;
  remainder_unclaimed_ = books_.wanted % books_.leaf != 0;
  for (; !ahead_.empty() && ahead_.begin()->first < wanted_leaves(); ahead_.erase(ahead_.begin())) {
    add(std::move(ahead_.begin()->second.node), ahead_.begin()->second.seconds);
  }
}

bool Track::is_worth_saving() const {
  if (books_.series.purpose != Purpose::study) return !books_.series.is_training() && !abandoned_;
  double numbers = 0;
  for (const MergeTree::Node& node : tree_.nodes())
    numbers += static_cast<double>(node.statistics.sums.size());
  return books_.series.term.level > 0 && numbers > 0 && numbers <= most_numbers_saved &&
         books_.seconds > numbers * seconds_to_save_a_number;
}

// A training series is asked for once, and its sums and its question can be large.
void Track::close_round() {
  expected_ = 0;
  if (books_.series.is_training()) tuning_ = {};
  if (!is_worth_saving()) tree_ = {};
}

std::uint64_t Track::unclaimed() const {
  if (abandoned_) return 0;
  std::uint64_t leaves = 0;
  for (const auto& [first, end] : unclaimed_)
    leaves += std::min(end, wanted_leaves()) - std::min(first, wanted_leaves());
  return leaves * books_.leaf + (remainder_unclaimed_ ? books_.wanted % books_.leaf : 0);
}

Unit Track::cut(std::uint64_t leaves, std::uint64_t end) {
  auto range = unclaimed_.extract(unclaimed_.begin());
  const std::uint64_t first = range.key();
  const std::uint64_t count = std::min(leaves, std::min(end, range.mapped()) - first);
  range.key() += count;
  if (range.key() < range.mapped()) unclaimed_.insert(std::move(range));
  return {0, books_.series, first * books_.leaf, count * books_.leaf, books_.leaf, false, tuning_};
}

Unit Track::claim(std::uint64_t leaves) {
  if (unclaimed_.begin()->first < wanted_leaves()) return cut(leaves, wanted_leaves());
  remainder_unclaimed_ = false;
  return {0,     books_.series, wanted_leaves() * books_.leaf, books_.wanted % books_.leaf, books_.leaf,
          false, tuning_};
}

std::uint64_t Track::room_ahead(bool hopeful) const {
  if (!may_run_ahead_ || books_.series.is_training() || books_.series.is_ahead()) return 0;
  // A forecast from n samples is good to about 1/√n. Stay below an early one, which later rounds will mend,
  // and go past a late one, which the last rounds exceed half the time.
  const double doubt = 1 / std::sqrt(static_cast<double>(std::max<std::uint64_t>(received_, 4)));
  const double share = hopeful ? 1.1 : 8 * books_.wanted < expected_ ? 1 - doubt : 1 + 2 * doubt;
  const double forecast = has_forecast_ ? share * static_cast<double>(expected_) : 0x1p62;
  const auto end = static_cast<std::uint64_t>(std::min(forecast, 0x1p62)) / books_.leaf;
  return (end - std::min(end, unclaimed_.begin()->first)) * books_.leaf;
}

Unit Track::claim_ahead(std::uint64_t leaves) {
  Unit unit = cut(leaves, sample_limit);
  unit.ahead = true;
  return unit;
}

void Track::settle(const Unit& unit, const Reply& reply) {
  if (!reply.failure.empty() && books_.series.is_ahead()) abandoned_ = true;
  if (abandoned_) return;
  if (!reply.failure.empty()) {
    if (!unit.ahead || unit.first + unit.count <= books_.wanted)
      throw SampleFailure(reply.failure, unit.series, reply.failed_index);
    // The plan may never ask for that sample. If it does, it will fail again, and count then.
    unclaimed_[unit.first / books_.leaf] = (unit.first + unit.count) / books_.leaf;
    may_run_ahead_ = false;
    return;
  }
  timed_seconds_ += reply.seconds;
  timed_samples_ += static_cast<double>(unit.count);
  const auto share = [&](const Statistics& part) {
    return reply.seconds * static_cast<double>(part.samples()) / static_cast<double>(unit.count);
  };
  for (const MergeTree::Node& node : reply.nodes) {
    node.first < wanted_leaves() ? add(node, share(node.statistics))
                                 : void(ahead_[node.first] = {node, share(node.statistics)});
  }
  if (reply.remainder.samples() == 0) return;
  books_.remainder = reply.remainder;
  count(reply.remainder, unit.first, share(reply.remainder));
}

void Track::add(MergeTree::Node node, double seconds) {
  count(node.statistics, node.first, seconds);
  tree_.insert(std::move(node));
}

void Track::count(const Statistics& statistics, std::uint64_t first, double seconds) {
  if (first == 0 && !books_.series.is_training() && !books_.series.is_ahead()) books_.witness = statistics;
  received_ += statistics.samples();
  books_.timed_samples += static_cast<double>(statistics.samples());
  books_.seconds += seconds;
}

Tally Track::tally() const {
  if (abandoned_) return {};
  Tally tally{tree_.total()};
  if (tally.statistics.samples() == wanted_leaves() * books_.leaf) tally.statistics.merge(books_.remainder);
  if (books_.timed_samples > 0)
    tally.seconds = books_.seconds * static_cast<double>(tally.statistics.samples()) / books_.timed_samples;
  return tally;
}

}  // namespace telescope
