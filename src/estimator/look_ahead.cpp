#include "estimator/look_ahead.hpp"

#include <algorithm>
#include <bit>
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
constexpr std::uint64_t more = 8;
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

/// Takes so many samples of a term in all, unless the budget is short of them.
bool take(const Goal& goal, Evidence& evidence, Term term, std::uint64_t samples) {
  const double room =
      std::min(share_of_job * goal.budget - evidence.cost_ahead(), (goal.budget - evidence.cost_spent()) / 2);
  if (static_cast<double>(samples) * evidence.counted_cost(term) > room) return false;
  evidence.extend({{Series::ahead(term), samples}});
  return true;
}

/// It may spend `quick`, or else its share of the job. Returns true where new samples contradict the levels
/// in hand.
bool look_along(const Goal& goal, Evidence& evidence, Line line, double quick, double share) {
  const double top_cost = evidence.counted_cost(line.on(line.top));
  const std::uint64_t fewest = goal.is_slow() ? 4 : pack_size;
  const auto contradicts = [&](const Target& t) {
    return is_contradicted_ahead(goal, evidence, t.output, line);
  };
  double total = 0;
  for (int level = line.top + 1; level <= std::min(line.top + most_levels_ahead, goal.last); ++level) {
    const Term term = line.on(level);
    const double each = evidence.counted_cost(term), so_far = evidence.cost_ahead();
    total += static_cast<double>(fewest) * each;
    const bool is_cheap = total <= quick || (total <= share && each <= dearest_sample * top_cost);
    // The nearer levels get more samples, since their corrections may be rare.
    const double affordable = std::max(quick, share) / (2 * most_levels_ahead * each);
    const std::uint64_t samples =
        std::max(fewest, std::bit_floor(static_cast<std::uint64_t>(
                             std::min(affordable, static_cast<double>(goal.quick_samples())))));

    const Tally* seen = evidence.ahead(term);
    if (seen == nullptr || (!has_failed(*seen) && samples >= more * seen->statistics.samples())) {
      if (!is_cheap || !take(goal, evidence, term, samples)) break;
      seen = evidence.ahead(term);
    }
    if (seen->statistics.samples() <= samples && static_cast<double>(more * samples) * each <= quick / 2 &&
        is_masked(goal, evidence, *seen))
      take(goal, evidence, term, more * samples);
    if (evidence.cost_ahead() > so_far && std::ranges::any_of(goal.targets, contradicts)) return true;
    if (has_failed(*seen) || was_far_dearer_than_declared(goal, evidence, term, line.on(line.top))) break;
  }
  return false;
}

}  // namespace

bool look_ahead(const Goal& goal, Evidence& evidence) {
  if (goal.corrections_needed() == 0) return false;
  const std::vector<Line> lines = evidence.lines();
  const auto count = static_cast<double>(lines.size());
  const double before = evidence.cost_ahead(),
               share = share_of_job * (evidence.cost_spent() - before) / count;
  const bool contradicts = std::ranges::any_of(lines, [&](Line line) {
    return line.top > goal.first &&
           look_along(goal, evidence, line, goal.quick_cost() / square(count), share);
  });
  return contradicts || (goal.settings.budget && evidence.cost_ahead() > before);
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
