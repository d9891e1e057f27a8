#include "estimator/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace telescope {

namespace {

constexpr std::size_t ladder_places = 128;  // levels end at 62

/// Two places a level, for it alone and for its correction. Past the end for any other term.
std::size_t ladder_place(Term term) {
  if (term.level < 0 || (term.coupled() && term.coarse != term.level - 1) || term.is_mixed())
    return ladder_places;
  return 2 * static_cast<std::size_t>(term.level) + (term.coupled() ? 1 : 0);
}

std::uint64_t key_of(Term term) {
  std::uint64_t key = 0;
  for (const int part : {term.level, term.coarse, term.index[0], term.index[1], term.index[2], term.index[3]})
    key = key << 8 | static_cast<std::uint8_t>(part);
  return key;
}

}  // namespace

Evidence::Evidence(const Goal& goal, Sampler& sampler)
    : goal_(goal), sampler_(sampler), on_ladder_(ladder_places, {&nothing_, &nothing_}), top_(goal.first) {
  nothing_.statistics.outputs.resize(goal.traits.outputs.size());
}

Evidence::Evidence(const Evidence& known, const Levels& levels, Purpose purpose)
    : Evidence(known.goal_, known.sampler_) {
  begin(known.tuning_, known.training_cost_, known.reduction_);
  for (const auto& [series, tally] : known.tallies_) record(series, tally);
  for (const Term term : levels.terms()) {
    const Series series{purpose, goal_.actual(term)};
    Tally tally = sampler_.in_hand(series);
    if (tally.statistics.samples() <= std::max(samples({purpose, term}), goal_.whole(2) - 1)) continue;
    tally.statistics.weigh_replicates();
    record(series, std::move(tally));
  }
  add_up_costs();
}

void Evidence::begin(const Tuning& tuning, double training_cost, const Reduction& reduction) {
  tuning_ = tuning;
  training_cost_ = training_cost;
  reduction_ = reduction;
}

void Evidence::extend(std::vector<Request> requests) {
  for (Request& request : requests) request.tuning = tuning_;
  std::vector<Tally> tallies = sampler_.sample(requests);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    tallies[i].statistics.weigh_replicates();
    record(requests[i].series, std::move(tallies[i]));
  }
  add_up_costs();
}

void Evidence::record(const Series& series, Tally tally) {
  const Tally* kept = &(tallies_[series] = std::move(tally));
  if (series.is_ahead()) return;
  const std::size_t place = ladder_place(series.term);
  Known& known = place < ladder_places
                     ? on_ladder_[place]
                     : others_.try_emplace(key_of(series.term), Known{&nothing_, &nothing_}).first->second;
  (series.purpose == Purpose::pilot ? known.pilot : known.production) = kept;
  if (series.term.is_mixed()) return;
  int& highest = series.term.coupled() ? top_ : highest_alone_;
  highest = std::max(highest, series.term.level);
}

void Evidence::add_up_costs() {
  cost_spent_ = cost_ahead_ = seconds_spent_ = 0;
  best_sampled_ = &nothing_;
  for (const auto& [series, tally] : tallies_) {
    (series.is_ahead() ? cost_ahead_ : cost_spent_) += tally.statistics.cost;
    if (!series.is_ahead()) seconds_spent_ += tally.seconds;
    if (!series.term.coupled() && tally.statistics.samples() > best_sampled_->statistics.samples())
      best_sampled_ = &tally;
  }
}

const Moments& Evidence::best_sampled_value(std::size_t output) const {
  const Moments* best = &best_sampled_->statistics.outputs[output].fine;
  if (best->m2 > 0) return *best;
  for (const auto& [series, tally] : tallies_) {
    if (series.term.is_mixed() || series.is_ahead()) continue;
    const Moments& fine = tally.statistics.outputs[output].fine;
    if (fine.m2 > 0 && (best->m2 == 0 || fine.count > best->count)) best = &fine;
  }
  return *best;
}

const Tally* Evidence::ahead(Term term) const {
  const auto found = tallies_.find(Series::ahead(term));
  return found == tallies_.end() ? nullptr : &found->second;
}

int Evidence::base() const {
  int level = goal_.chain.empty() ? std::max(highest_alone_, goal_.first) : goal_.last;
  while (level > goal_.first && latest_tally(Term::alone(level)).statistics.samples() == 0) --level;
  return level;
}

Evidence::Known Evidence::known(Term term) const {
  if (!goal_.chain.empty()) term = goal_.actual(term);
  if (const std::size_t place = ladder_place(term); place < ladder_places) return on_ladder_[place];
  const auto found = others_.find(key_of(term));
  return found == others_.end() ? Known{&nothing_, &nothing_} : found->second;
}

std::uint64_t Evidence::samples(const Series& series) const {
  const Known both = known(series.term);
  return (series.purpose == Purpose::pilot ? both.pilot : both.production)->statistics.samples();
}

const Tally& Evidence::latest_tally(Term term) const {
  const auto [production, pilot] = known(term);
  return production->statistics.samples() > 0 ? *production : *pilot;
}

const OutputMoments& Evidence::latest(Term term, std::size_t output) const {
  return latest_tally(term).statistics.outputs[output];
}

const OutputMoments& Evidence::fullest(Term term, std::size_t output) const {
  const auto [production, pilot] = known(term);
  return (pilot->statistics.samples() > production->statistics.samples() ? pilot : production)
      ->statistics.outputs[output];
}

const Moments& Evidence::fine(int level, std::size_t output) const {
  const Moments& alone = fullest(Term::alone(level), output).fine;
  const Moments& coupled = fullest(Term::correction(level), output).fine;
  return coupled.count > alone.count ? coupled : alone;
}

double Evidence::variance(Term term, std::size_t output) const {
  const Moments& seen = latest(term, output).value;
  return goal_.known_variance(term, output).value_or(seen.dependence * seen.variance());
}

Estimate Evidence::estimate(const Levels& levels, std::size_t output) const {
  double sum = 0;
  double variance_of_sum = 0;
  for (const Term term : levels.terms()) {
    const Moments& moments = latest(term, output).value;
    sum += moments.mean;
    variance_of_sum += variance(term, output) / static_cast<double>(moments.count);
  }
  return {sum, std::sqrt(variance_of_sum)};
}

Estimate Evidence::estimate(std::size_t output) const {
  const int from = base();
  return estimate({from, std::max(from, top())}, output);
}

Line Evidence::axis(std::size_t direction) const {
  MultiIndex unit{};
  unit[direction] = 1;
  Line line{Term::mixed(unit)};
  while (fullest(line.on(line.top + 1), 0).value.count > 0) ++line.top;
  return line;
}

std::vector<Line> Evidence::lines() const {
  if (!goal_.is_multi_index()) return {ladder()};
  std::vector<Line> axes;
  for (std::size_t d = 0; d < goal_.traits.directions; ++d) axes.push_back(axis(d));
  return axes;
}

Term Evidence::timed_like(Term term) const {
  if (latest_tally(term).statistics.samples() > 0) return term;
  const int level = std::min(term.level, top());
  return level > goal_.first ? Term::correction(level) : Term::alone(goal_.first);
}

double Evidence::counted_cost(Term term) const {
  const Term like = timed_like(term);
  const Statistics& statistics = latest_tally(like).statistics;
  const double declared = goal_.cost(like) * static_cast<double>(statistics.samples());
  return goal_.cost(term) * (declared > 0 ? statistics.cost / declared : 1);
}

double Evidence::seconds(Term term) const {
  const Term like = timed_like(term);
  const Tally& timed = latest_tally(like);
  return timed.seconds / static_cast<double>(timed.statistics.samples()) * goal_.cost(term) /
         goal_.cost(like);
}

double Evidence::planning_cost(Term term) const {
  if (goal_.settings.cost == CostKind::declared) return counted_cost(term);
  return seconds(term) * cost_spent_ / seconds_spent_;
}

}  // namespace telescope
