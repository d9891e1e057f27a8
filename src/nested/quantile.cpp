#include "nested/quantile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>

#include "telescope/error.hpp"

namespace telescope {
namespace {

// Bins are equal in asinh((loss − centre)/unit): fine at the centre, and still covering any loss.
constexpr std::size_t bins = 1024;
constexpr double bins_per_unit = 32;
enum Sum : std::size_t { scenarios = bins, losses, squares, near, near_variance, sums };

constexpr double least_tail_count = 100;
constexpr std::uint64_t most_inner = 1ULL << 26;
constexpr int most_rounds = 40;

struct Question {
  Window window;
  double unit = 1;
  Counts counts;
  std::uint64_t scenarios = 0;  // in a batch

  static void fields(auto& self, const auto& visit) {
    visit(self.window, self.unit, self.counts, self.scenarios);
  }
};

/// The loss that this share of a histogram exceeds.
double exceeded_by(double share, const Question& question, const std::vector<double>& sums) {
  double left = share * sums[scenarios];
  std::size_t bin = bins - 1;
  for (; bin > 0 && left > sums[bin]; --bin) left -= sums[bin];
  const double place = static_cast<double>(bin + 1) - std::min(left / sums[bin], 1.0);
  return question.window.centre + question.unit * std::sinh((place - bins / 2.0) / bins_per_unit);
}

std::vector<double> ask(Trainer& trainer, Question& question, double count) {
  question.scenarios = static_cast<std::uint64_t>(std::clamp(count / 256, 64.0, 4096.0));
  const double batches = std::ceil(count / static_cast<double>(question.scenarios));
  return trainer.study(to_knowledge(question), static_cast<std::uint64_t>(batches));
}

/// How a round is set up: the scenarios expected in the lesser tail, and the inner noise over the tail's
/// scale.
struct Effort {
  double count = least_tail_count, noise = 0.35;

  /// The density is taken between the tails e^±reach times as large. Its noise and its curvature then
  /// balance.
  [[nodiscard]] double reach() const { return std::min(0.4, 1.3 * std::pow(count, -0.2)); }

  /// Inner noise moves a quantile by about noise² of the scale, and changes the scale by as much.
  [[nodiscard]] Quantile yields(double place, double scale, double rare) const {
    return {place, scale / rare, scale * std::sqrt(1 / count + std::pow(noise, 4)),
            std::sqrt(1 / (2 * reach() * count) + std::pow(noise, 4) + std::pow(reach(), 4) / 16)};
  }

  void raise() {
    count *= 1.25;
    noise = std::min(noise, std::pow(count, -0.25));
  }
};

/// What one round's histogram shows.
struct Reading {
  Reading(double tail, double reach, const Question& question, const std::vector<double>& seen) {
    const auto quantile = [&](double log_ratio) {
      const double more = std::expm1(log_ratio);
      return exceeded_by(tail < 0.5 ? tail + tail * more : tail - (1 - tail) * more, question, seen);
    };
    place = quantile(0);
    std::tie(low, high) = std::minmax({quantile(-reach), quantile(reach)});
    scale = std::max((high - low) / (2 * reach), 1e-13 * std::abs(place) + 1e-65);
    noise = std::sqrt(seen[near_variance] / std::max(seen[near], 1.0) /
                      static_cast<double>(question.counts.most));
    const Window& window = question.window;
    in_window = low >= window.centre - window.below && high <= window.centre + window.above;
    doubt = (high - low) / 2 +
            (question.unit + std::abs(place - window.centre)) / (in_window ? bins_per_unit : 1);
    is_sharp = in_window && question.unit < 4 * scale && noise < 0.4 * scale;
  }

  double place, low, high;
  double scale;  // the distance over which the tail grows e times
  double doubt;  // in the place, from the count of scenarios and the width of a bin
  double noise;  // of a mean near there
  bool in_window, is_sharp;
};

Counts counts_up_to(double most) {
  const auto power_of_two = [](double count) { return std::bit_ceil(static_cast<std::uint64_t>(count)); };
  return {std::max(pack_size, power_of_two(std::sqrt(most))), std::min(power_of_two(most), most_inner)};
}

}  // namespace

// With s the distance over which the tail grows e times, a miss d leaves d·(gain's error) + d²/2s in the
// value at risk. The shortfall is least at the quantile, so it keeps only the second order.
double Quantile::error(const Measure& measure, double moved) const {
  if (bracket > 0) return bracket;
  const double tail = measure.parameter;
  if (measure.kind == Measure::Kind::es) return 1.5 * square(miss) / (gain * tail);
  const double distance = std::max(1.5 * miss, moved);
  return distance * gain_error + square(distance) / (2 * gain * std::min(tail, 1 - tail));
}

Quantile locate_quantile(const Measure& measure, Trainer& trainer) {
  const double tail = measure.parameter, rare = std::min(tail, 1 - tail);
  Question question;
  const std::vector<double> first = ask(trainer, question, 1024);
  const double mean = first[losses] / first[scenarios];
  const double deviation = std::sqrt(std::max(first[squares] / first[scenarios] - square(mean), 0.0));
  question.window.centre = mean;
  question.unit = std::max(deviation, 1e-9 * std::abs(mean) + 1e-60);

  Effort effort;
  for (int round = 0;; ++round) {
    const double count = effort.count, spent = trainer.cost_spent();
    const Reading seen(tail, effort.reach(), question, ask(trainer, question, count / rare));
    const double eps = trainer.wanted_error(seen.place, seen.scale / std::sqrt(rare),
                                            (trainer.cost_spent() - spent) * rare / count);
    const Quantile found = Effort{count, seen.noise / seen.scale}.yields(seen.place, seen.scale, rare);
    const bool must_end = round == most_rounds || trainer.budget_left() < trainer.cost_spent() ||
                          (!seen.is_sharp && seen.in_window && question.counts.most == most_inner);
    // An atom of the loss has no density, and a loose target needs none. A shortfall starts from just below
    // an atom, so that it counts, and otherwise from above the quantile, where a miss costs no more than its
    // size.
    const bool is_var = measure.kind == Measure::Kind::var;
    const double room = (is_var ? 0.85 : 0.5) * eps - seen.doubt,
                 per_noise = std::sqrt(1.5 * std::log(2 / rare));
    const double bracket = seen.doubt + per_noise * seen.noise + 1e-65;
    const bool is_bracketed = seen.in_window && per_noise * seen.noise < room;
    if (is_var && is_bracketed)
      return {.place = seen.place, .miss = seen.scale / std::sqrt(count), .bracket = bracket};
    if (!is_var && seen.in_window && bracket < eps * tail / 8)
      return {.place = seen.low - eps * tail / 4, .bracket = 2 * bracket / tail + eps / 4};
    if (seen.is_sharp && (must_end || found.error(measure) < 0.35 * eps)) return found;
    if (must_end || (is_bracketed && seen.noise > seen.scale / 100))
      return {.place = is_var ? seen.place : seen.high, .bracket = bracket + (is_var ? 0 : seen.doubt)};

    // The least effort that would do, approached in steps so that the window can follow.
    const auto falls_short = [&] {
      return effort.yields(seen.place, seen.scale, rare).error(measure) > 0.28 * eps;
    };
    while (seen.is_sharp && falls_short() && effort.count < 16 * count) effort.raise();
    const double more =
        std::clamp(square(seen.noise / std::max(seen.scale * effort.noise, room / per_noise)), 1.0, 8.0);
    const double reach = effort.reach() * seen.scale + 2.5 * std::min(found.miss, seen.scale + seen.noise);
    question.window = {seen.place, reach, reach};
    question.unit = seen.scale / 2;
    question.counts = counts_up_to(more * static_cast<double>(question.counts.most));
  }
}

void study_losses(const Nest& nest, const Knowledge& asked, Batch& batch) {
  const auto question = from_knowledge<Question>(asked);
  const Window& window = question.window;
  Block block(Term::alone(0), batch.key, {}, question.scenarios);
  block.move_to(batch.index * question.scenarios, question.scenarios, 0);
  const InnerMeans means = inner_means(nest, block, question.counts, {}, window);
  batch.cost = means.samples;
  batch.sums.resize(sums);
  for (std::size_t i = 0; i < block.size(); ++i) {
    const double loss = means.fine[i], offset = loss - window.centre;
    if (!std::isfinite(loss)) throw ModelError("an inner sample is not finite");
    const double place = bins / 2.0 + bins_per_unit * std::asinh(offset / question.unit);
    batch.sums[static_cast<std::size_t>(std::clamp(place, 0.0, bins - 1.0))] += 1;
    batch.sums[scenarios] += 1, batch.sums[losses] += loss, batch.sums[squares] += square(loss);
    if (window.above > 0 && (offset < -window.below || offset > window.above)) continue;
    batch.sums[near] += 1, batch.sums[near_variance] += std::max(means.variance[i], 0.0);
  }
}

}  // namespace telescope
