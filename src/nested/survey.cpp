#include "nested/survey.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace telescope {
namespace {

constexpr std::uint64_t highest_least = 1 << 20;
// A kurtosis from a few rare values is rough, so only one this many times the count overturns a survey.
constexpr double kurtosis_margin = 8;
constexpr double wild_chance = 1e-12, wild_margin = 4;

LossSurvey summarise(const Histogram& seen) {
  const double mean = seen.mean(Histogram::offsets);
  return {seen.census.window.centre + mean,
          std::sqrt(std::max(seen.mean(Histogram::squares) - square(mean), 0.0)),
          {seen.census.counts.least, seen.near_variance()}};
}

LossSurvey raise_count(Surveyor& surveyor, double centre, std::uint64_t count, double scenarios) {
  for (;; scenarios = 1024) {
    LossSurvey survey = summarise(surveyor.take({.window = {centre}, .counts = {count, count}}, scenarios));
    const double shortage = surveyor.inner_kurtosis() / static_cast<double>(count);
    survey.is_capped =
        count >= highest_least || surveyor.trainer.budget_left() < 8 * surveyor.trainer.cost_spent();
    if (!(shortage > 1) || survey.is_capped) return survey;
    count *= shortage > 4 ? 4 : 2;
  }
}

}  // namespace

bool LossSurvey::falls_short(const Surveyor& surveyor) const {
  if (law.is_exact()) return surveyor.has_seen_draws();
  return surveyor.inner_kurtosis() > kurtosis_margin * static_cast<double>(law.least);
}

// By Markov's inequality, a kurtosis κ gives a value of J deviations a chance of at most κ/J⁴.
double LossSurvey::wild_value(const Surveyor& surveyor) const {
  const double deviations = std::pow(kurtosis_margin * static_cast<double>(law.least) / wild_chance, 0.25);
  return std::max({deviations * std::sqrt(law.variance), wild_margin * surveyor.foreseen_value(),
                   std::numeric_limits<double>::min()});
}

LossSurvey survey_losses(const Nest& nest, const Measure& measure, Surveyor& surveyor) {
  // Variances are summed about the centre, so that must be found first.
  const LossSurvey rough = summarise(surveyor.take({}, 64));
  const double affordable = surveyor.trainer.budget_left() / (16 * pack_size);
  const double scenarios =
      std::max(nest.is_regular ? 0 : std::min(affordable, 1.0 * searched_scenarios), 2048.0);
  // Having seen no noise proves nothing, but having drawn no random number does.
  if (rough.law.variance == 0) {
    const Census once{.window = {rough.mean}, .counts = {1, pack_size}};
    const LossSurvey exact = summarise(surveyor.take(once, 2048));
    if (!surveyor.has_seen_draws()) return exact;
  }
  // Values that add m to the mean loss move the mean of a tail by at most m/tail.
  if (!nest.is_regular && (measure.kind == Measure::Kind::var || measure.kind == Measure::Kind::es)) {
    const double eps = surveyor.trainer.wanted_error(rough.mean, rough.deviation, pack_size);
    if (std::isfinite(eps))
      surveyor.ignore_outliers_below(eps * std::min(measure.parameter, 1 - measure.parameter) / 8);
  }
  return raise_count(surveyor, rough.mean, pack_size, scenarios);
}

LossSurvey survey_again(const LossSurvey& earlier, Surveyor& surveyor) {
  return raise_count(surveyor, earlier.mean, std::max<std::uint64_t>(4 * earlier.law.least, pack_size), 1024);
}

}  // namespace telescope
