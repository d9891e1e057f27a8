#include "estimator/look_ahead.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "estimator/rare_events.hpp"

namespace telescope {
namespace {

constexpr int most_levels_ahead = 10;
constexpr double share_of_job = 0.03;
// Other workers wait for the last sample, so it may take only so many times as long as one on the top level.
constexpr double dearest_sample = 16;
// A level is looked at again only with so many times the samples.
constexpr double more = 8;
// In standard errors. Many levels and outputs are tested, and a false alarm costs levels that are not needed.
constexpr double surprising_mean = 4, surprising_size = 3;

// A model may fail on levels that its author never meant to be reached.
bool has_failed(const Tally& tally) { return tally.statistics.samples() == 0; }

// The one place where seconds count: a model that declares 2^l and takes 8^l would never come back.
bool was_far_dearer_than_declared(const Goal& goal, const Evidence& evidence, Term term, Term top) {
  const double declared = evidence.seconds(top) * goal.cost(term) / goal.cost(top);
  const Tally& tally = *evidence.ahead(term);
  return tally.seconds > 0.5 + 8 * declared * static_cast<double>(tally.statistics.samples());
}

/// By how many standard errors `seen` has more large values than the last few corrections below it would
/// give, even if they had met one more. Each sum of squares is taken as a Poisson count of values of that
/// size.
double excess_of_size(const Moments& seen, const std::vector<const Moments*>& below) {
  const auto samples = static_cast<double>(seen.count);
  const double events = samples * seen.least_nonzero(), size = samples * seen.mean_square() / events;
  double expected = events, squares = size, count = 0;
  for (auto level = below.rbegin(); level != below.rend(); ++level) {
    count += static_cast<double>((*level)->count);
    squares += static_cast<double>((*level)->count) * (*level)->mean_square();
    expected = std::fmin(expected, samples * squares / (size * count));
  }
  return events > expected ? std::sqrt(2 * (events * std::log(events / expected) - events + expected)) : 0;
}

/// Whether one stray value hides a mean that would matter.
bool is_masked(const Goal& goal, const Evidence& evidence, const Tally& tally) {
  return !has_failed(tally) && std::ranges::any_of(goal.targets, [&](const Target& target) {
    const Moments& seen = tally.statistics.outputs[target.output].value;
    return seen.m2 > 0 && 4 * seen.kurtosis() > static_cast<double>(seen.count) &&
           seen.std_error() > error_scale(goal, evidence, target.output) / 2;
  });
}

bool look_along(const Goal& goal, Evidence& evidence, Line line) {
  const int top = line.top;
  const double job = evidence.cost_spent() - evidence.cost_ahead();
  const double quick = goal.quick_cost(), top_cost = evidence.counted_cost(line.on(top));
  const double fewest = goal.is_slow() ? 4 : pack_size;
  bool has_looked = false;
  const auto take = [&](Term term, double samples) {
    const double room = std::min(share_of_job * goal.budget - evidence.cost_ahead(),
                                 (goal.budget - evidence.cost_spent()) / 2);
    if (samples * evidence.counted_cost(term) > room) return false;
    evidence.extend({{Series::ahead(term), static_cast<std::uint64_t>(samples)}});
    return has_looked = true;
  };
  double total = 0;
  for (int level = top + 1; level <= std::min(top + most_levels_ahead, goal.last); ++level) {
    const Term term = line.on(level);
    const double each = evidence.counted_cost(term);
    total += fewest * each;
    const bool is_cheap =
        total <= quick || (total <= share_of_job * job && each <= dearest_sample * top_cost);
    // The nearer levels get more samples, since their corrections may be rare.
    const double samples =
        std::max(fewest, std::floor(std::max(quick, share_of_job * job) / (3 * most_levels_ahead * each)));
    const Tally* taken = evidence.ahead(term);
    if (taken == nullptr ||
        (!has_failed(*taken) && samples >= more * static_cast<double>(taken->statistics.samples()))) {
      if (!is_cheap || !take(term, samples)) break;
    }
    const Tally& seen = *evidence.ahead(term);
    const bool is_first_try = static_cast<double>(seen.statistics.samples()) <= samples;
    if (is_first_try && more * samples * each <= quick / 2 && is_masked(goal, evidence, seen))
      take(term, more * samples);
    const auto contradicts = [&](const Target& t) {
      return is_contradicted_ahead(goal, evidence, t.output, line);
    };
    if (has_looked && std::ranges::any_of(goal.targets, contradicts)) break;
    if (has_failed(*evidence.ahead(term)) || was_far_dearer_than_declared(goal, evidence, term, line.on(top)))
      break;
  }
  return has_looked;
}

}  // namespace

bool look_ahead(const Goal& goal, Evidence& evidence) {
  if (goal.corrections_needed() == 0) return false;
  bool has_looked = false;
  for (const Line line : evidence.lines())
    has_looked = (line.top > goal.first && look_along(goal, evidence, line)) || has_looked;
  return has_looked;
}

bool is_contradicted_ahead(const Goal& goal, const Evidence& evidence, std::size_t output, Line line) {
  if (evidence.ahead(line.on(line.top + 1)) == nullptr) return false;
  std::vector<const Moments*> below;
  for (int level = goal.first + 1; level <= line.top; ++level)
    below.push_back(&evidence.fullest(line.on(level), output).value);
  const auto at_most = [](const Moments* m) { return std::abs(m->mean) + 2 * m->std_error(); };
  const double expected_mean =
      std::max(at_most(below.back()), below.size() > 1 ? at_most(below.rbegin()[1]) / 2 : 0);

  for (int level = line.top + 1; level <= goal.last; ++level) {
    const Tally* tally = evidence.ahead(line.on(level));
    if (tally == nullptr || has_failed(*tally)) break;
    const OutputMoments& seen = tally->statistics.outputs[output];
    const bool is_larger =
        std::abs(seen.value.mean) - surprising_mean * seen.value.std_error() > expected_mean ||
        excess_of_size(seen.value, below) > surprising_size;
    if (is_larger &&
        std::sqrt(seen.value.mean_square()) > error_scale(goal, evidence, output) / 4 + rounding(seen.fine))
      return true;
    below.push_back(&seen.value);
  }
  return false;
}

}  // namespace telescope
