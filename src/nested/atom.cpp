#include "nested/atom.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace telescope {
namespace {

constexpr std::uint64_t most_on_an_atom = 1 << 21, highest_count = 1ULL << 34;
// A round expects this many undecided scenarios, which measures their share to a sixth.
constexpr double wanted_undecided = 36;
// Even a loose run looks for an atom of this share, since it may be tightened later.
constexpr double always_sought = 0.02;
// A regular nest has no small atoms, so it is searched only until one of this share is ruled out.
constexpr double large_atom = 0.05;

/// Under a density, a third as many losses lie within 2 standard errors of the threshold as from 2 to 8.
/// An atom adds to the first alone.
struct Crowding {
  explicit Crowding(const Histogram& seen)
      : undecided(seen.mean(Histogram::undecided)),
        excess(undecided - seen.mean(Histogram::neighbours) / 3),
        error(std::sqrt(seen.sums[Histogram::undecided] + seen.sums[Histogram::neighbours] / 9 + 2) /
              seen.sums[Histogram::scenarios]) {}

  [[nodiscard]] bool is_clear() const { return excess > 3 * error; }
  [[nodiscard]] bool is_suspect() const { return excess > 2 * error; }
  [[nodiscard]] double at_most() const { return std::max(excess, 0.0) + 2 * error; }

  double undecided, excess, error;  // as shares of the scenarios
};

}  // namespace

Atom atom_at(double threshold, InnerLaw law, bool is_regular, Surveyor& surveyor) {
  const Trainer& trainer = surveyor.trainer;
  Census census{.window = {threshold}, .counts = {law.least, 16 * law.least}, .law = law};
  std::uint64_t crowded_at = 0;
  for (double scenarios = 256;; census.counts.most *= 4) {
    const double spent = trainer.cost_spent();
    const Histogram seen = surveyor.take(census, scenarios);
    const Crowding crowding(seen);
    const double above = std::accumulate(&seen.sums[Histogram::bins / 2], &seen.sums[Histogram::bins], 0.0) /
                         seen.sums[Histogram::scenarios];
    const double eps =
        trainer.wanted_error(above, std::sqrt(above * (1 - above)), static_cast<double>(law.least));

    if (crowding.is_clear()) crowded_at = census.counts.most;
    const double sought = is_regular && crowded_at == 0 ? large_atom : std::min(2 * eps, always_sought);
    if (crowding.at_most() < sought) return {0, crowded_at};
    // So small a crowd can be left in the bias, which is cheaper than resolving it.
    if (crowding.is_clear() && crowding.undecided < eps / 2) return {crowding.undecided};
    if (crowding.is_clear() && census.counts.most >= std::max(most_on_an_atom, 256 * law.least))
      return {crowding.undecided};
    if (census.counts.most >= highest_count) return {crowding.undecided};
    // In a regular nest such a crowd is inner noise, which the levels' own bias shows.
    if (8 * (trainer.cost_spent() - spent) > trainer.budget_left())
      return {!is_regular && (crowded_at > 0 || crowding.is_suspect()) ? crowding.undecided : 0};

    // Four times the inner samples leave half as many undecided, but for an atom.
    const double expected = std::max({crowding.undecided / 2, crowding.excess, sought});
    scenarios = std::min(wanted_undecided / expected, 16 * scenarios);
  }
}

}  // namespace telescope
