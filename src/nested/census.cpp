#include "nested/census.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "telescope/error.hpp"

namespace telescope {
namespace {

constexpr std::size_t bins = 1024;
// These follow the bins. With a and b the variances of a scenario's two halves, the last two are
// Σ ab and Σ (a − b)²/2.
enum Sum : std::size_t {
  scenarios = bins,
  offsets,
  squares,
  near,
  near_variances,
  undecided,
  agreement,
  disagreement,
  all_sums
};

constexpr std::uint64_t highest_least = 1 << 20, most_on_an_atom = 1 << 21;

}  // namespace

double Histogram::exceeded_by(double share) const {
  double left = share * sums[scenarios];
  std::size_t bin = bins - 1;
  for (; bin > 0 && left > sums[bin]; --bin) left -= sums[bin];
  const double place = static_cast<double>(bin + 1) - std::min(left / sums[bin], 1.0);
  return census.window.centre + census.unit * std::sinh((place - bins / 2.0) / bins_per_unit);
}

double Histogram::near_variance() const { return sums[near_variances] / std::max(sums[near], 1.0); }

Histogram take_census(Trainer& trainer, Census census, double scenarios) {
  census.batch_size = static_cast<std::uint64_t>(std::clamp(scenarios / 256, 64.0, 4096.0));
  const double batches = std::ceil(scenarios / static_cast<double>(census.batch_size));
  return {census, trainer.study(to_knowledge(census), static_cast<std::uint64_t>(batches))};
}

void study_losses(const Nest& nest, const Knowledge& question, Batch& batch) {
  const auto census = from_knowledge<Census>(question);
  const Window& window = census.window;
  Block block(Term::alone(0), batch.key, {}, census.batch_size);
  block.move_to(batch.index * census.batch_size, census.batch_size, 0);
  const InnerMeans means = inner_means(nest, block, census.counts, {}, window, census.law);
  batch.cost = means.samples;
  std::vector<double>& sums = batch.sums = std::vector<double>(all_sums);
  for (std::size_t i = 0; i < block.size(); ++i) {
    const double offset = means.fine[i] - window.centre, a = means.variances[0][i], b = means.variances[1][i];
    if (!std::isfinite(offset)) throw ModelError("an inner sample is not finite");
    const double place = bins / 2.0 + Histogram::bins_per_unit * std::asinh(offset / census.unit);
    sums[static_cast<std::size_t>(std::clamp(place, 0.0, bins - 1.0))] += 1;
    sums[scenarios] += 1, sums[offsets] += offset, sums[squares] += square(offset);
    sums[agreement] += a * b, sums[disagreement] += square(a - b) / 2;
    if (square(offset) * static_cast<double>(census.counts.most) < 9 * (a + b) / 2) sums[undecided] += 1;
    if (window.above > 0 && (offset < -window.below || offset > window.above)) continue;
    sums[near] += 1, sums[near_variances] += (a + b) / 2;
  }
}

// Under a density, 16 times the inner samples leave a quarter as many scenarios undecided. The rest is the
// atom.
double atom_at(double threshold, InnerLaw law, Trainer& trainer) {
  constexpr double wanted_undecided = 48;  // which measures each share to a seventh
  Census census{.window = {threshold}, .counts = {law.least, 16 * law.least}, .law = law};
  for (double before = 0, count = 256;; census.counts.most *= 16) {
    const double spent = trainer.cost_spent();
    const std::vector<double> sums = take_census(trainer, census, count).sums;
    const double share = sums[undecided] / sums[scenarios], cost = trainer.cost_spent() - spent;
    const double above = std::accumulate(&sums[bins / 2], &sums[bins], 0.0) / sums[scenarios];
    const double eps =
        trainer.wanted_error(above, std::sqrt(above * (1 - above)), static_cast<double>(law.least));

    // Even a loose run looks for a small atom, since it may be tightened later.
    const double atom = std::min((4 * share - before) / 3 + share / 4, share);
    if (atom < std::clamp(4 * eps, 0.005, 0.02) || 32 * cost > trainer.budget_left()) return 0;
    if (census.counts.most >= std::max(most_on_an_atom, 256 * law.least))
      return share > before / 2 ? share : 0;
    before = share;
    count = std::min(wanted_undecided / share, 2048.0);
  }
}

// Disagreement over agreement is about the inner kurtosis over a half's count.
LossSurvey survey_losses(Trainer& trainer) {
  // Variances are summed about the centre, so that must be found first.
  const Histogram rough = take_census(trainer, {}, 64);
  Census census{.window = {rough.sums[offsets] / rough.sums[scenarios]}};
  for (;;) {
    const std::uint64_t count = census.counts.least;
    const Histogram seen = take_census(trainer, census, count == pack_size ? 2048 : 1024);
    const double ratio = seen.sums[disagreement] / seen.sums[agreement];
    if (!(ratio > 2) || count >= highest_least || trainer.budget_left() < 8 * trainer.cost_spent()) {
      const double mean = seen.sums[offsets] / seen.sums[scenarios];
      const double deviation =
          std::sqrt(std::max(seen.sums[squares] / seen.sums[scenarios] - square(mean), 0.0));
      return {census.window.centre + mean, deviation, {count, seen.near_variance()}};
    }
    census.counts.least = census.counts.most = count * (ratio > 8 ? 4 : 2);
  }
}

}  // namespace telescope
