#include "engine/witness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "schedule/unit.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

// Checks that are not required may take this long, and this share of the time that the run has had.
constexpr double free_seconds = 1, share_of_run = 0.05;
constexpr std::size_t fewest_series = 3;
constexpr std::uint64_t enough_samples = 32;  // of one series
constexpr double last_bits = 1e-9;            // a user's solver need not repeat its last bits
constexpr double cancellation = 1e-12;        // of the largest sum, for one that cancels
constexpr std::size_t most_sums_kept = 1 << 16;

[[noreturn]] void refuse(const std::string& how) {
  throw InputError(
      fmt::format("the model has changed since this run was saved ({}), so its samples cannot be mixed "
                  "with new ones; start a new run",
                  how));
}

/// The parts of a series that can be computed again: its first samples, then its sums from the smallest up.
std::vector<Witness> candidates(const SavedSeries& saved, const Tuning& tuning) {
  std::vector<Witness> all;
  const auto add = [&](std::uint64_t first, const Statistics& expected) {
    if (expected.samples() > 0)
      all.push_back({{0, saved.series, first, expected.samples(), saved.leaf, false, tuning}, expected});
  };
  add(saved.wanted / saved.leaf * saved.leaf, saved.remainder);
  for (const MergeTree::Node& node : saved.nodes) add(node.first * saved.leaf, node.statistics);
  std::erase_if(all,
                [&](const Witness& w) { return w.unit.first + w.unit.count <= saved.witness.samples(); });
  std::ranges::stable_sort(all, {}, [](const Witness& w) { return w.unit.count; });
  add(0, saved.witness);
  if (saved.witness.samples() > 0) std::rotate(all.begin(), all.end() - 1, all.end());
  return all;
}

double seconds_for(const Witness& witness, const SavedSeries& saved) {
  return saved.seconds * static_cast<double>(witness.unit.count) / std::max(saved.timed_samples, 1.0);
}

/// Samples that agree in being all alike, as payoffs of 0 do, show nothing. Returns the smallest part whose
/// values vary when it joins those compared; nothing where these vary already, or no part would help.
std::optional<Witness> first_to_vary(const SavedSeries& saved, const Tuning& tuning,
                                     const std::vector<Witness>& chosen, std::size_t output) {
  Moments compared;
  for (const Witness& witness : chosen) {
    if (witness.unit.series == saved.series) compared.merge(witness.expected.outputs.at(output).fine);
  }
  if (compared.m2 > 0) return std::nullopt;
  for (const Witness& witness : candidates(saved, tuning)) {
    Moments joined = compared;
    joined.merge(witness.expected.outputs.at(output).fine);
    if (joined.m2 > 0) return witness;
  }
  return std::nullopt;
}

void add_training_witness(const Model& model, const TrainingWitness& training, Witnesses& witnesses) {
  if (training.sums.empty()) return;
  if (model.learner() == nullptr) refuse("it no longer trains");
  const Tuning tuning{.use = Tuning::Use::study, .lesson = std::make_shared<Lesson>(training.question)};
  witnesses.chosen.push_back(
      {{witnesses.chosen.size(), {Purpose::study, Term::alone(0)}, 0, 1, 1, false, tuning},
       {{}, 0, training.sums}});
}

}  // namespace

void TrainingWatch::send(int rank, const std::vector<Unit>& units) {
  for (const Unit& unit : units) {
    if (unit.series.purpose == Purpose::study && unit.series.term.level == 0 && unit.first == 0 &&
        unit.count == 1)
      awaited_ = unit;
  }
  link_.send(rank, units);
}

std::vector<Delivery> TrainingWatch::receive() {
  std::vector<Delivery> deliveries = link_.receive();
  for (const Delivery& delivery : deliveries) {
    for (const Reply& reply : delivery.replies) {
      if (!awaited_ || reply.id != awaited_->id) continue;
      witness_ = {awaited_->tuning.lesson->knowledge(), total(reply).sums};
      witness_.sums.resize(std::min(witness_.sums.size(), most_sums_kept));
      awaited_.reset();
    }
  }
  return deliveries;
}

void require_same_outputs(const Model& model, const Report& report) {
  const ModelTraits traits = model.traits();
  const Reduction& reduction = report.variance_reduction;
  const std::size_t coefficients = traits.outputs.size() * ProbeLayout(traits).features;
  if ((!report.outputs.empty() &&
       !std::ranges::equal(traits.outputs, report.outputs, {}, &Output::name, &OutputResult::name)) ||
      (!reduction.coefficients.empty() && reduction.coefficients.size() != coefficients)) {
    refuse("it has other outputs or controls");
  }
}

Witnesses choose_witnesses(const Model& model, const Record& record, const Scrutiny& scrutiny) {
  require_same_outputs(model, record.report);
  const TunedModel tuned(model, stored_tuning(record));
  const ModelTraits traits = tuned.traits();
  std::vector<const SavedSeries*> by_cost;
  double run_seconds = 0;
  for (const SavedSeries& saved : record.checkpoint.series) {
    if (saved.series.is_training()) continue;
    const Term term = saved.series.term;
    if (term.level < traits.first_level || term.level > traits.last_level || tuned.cost(term) != saved.cost) {
      refuse(fmt::format("it declares level {} differently", term.level));
    }
    by_cost.push_back(&saved);
    run_seconds += saved.seconds;
  }
  std::ranges::stable_sort(by_cost, {}, &SavedSeries::cost);

  // One rank does this while the others wait.
  double seconds_left = free_seconds + share_of_run * run_seconds / std::max(record.report.workers, 1);
  if (scrutiny.time_limit) seconds_left = std::min(seconds_left, share_of_run * *scrutiny.time_limit);
  Witnesses witnesses;
  const auto choose = [&](Witness witness, const SavedSeries& saved) {
    seconds_left -= seconds_for(witness, saved);
    witness.unit.id = witnesses.chosen.size();
    witnesses.chosen.push_back(std::move(witness));
  };
  const auto leave_out = [&](const SavedSeries& saved) {
    if (std::ranges::count(witnesses.levels_left_out, saved.series.term.level) == 0)
      witnesses.levels_left_out.push_back(saved.series.term.level);
  };
  for (const SavedSeries* saved : by_cost) {
    const std::vector<Witness> all = candidates(*saved, tuned.tuning());
    if (all.empty() || saved->series.is_ahead()) continue;
    if (!scrutiny.seems_unchanged || witnesses.chosen.size() < fewest_series ||
        seconds_for(all[0], *saved) <= seconds_left) {
      choose(all[0], *saved);
    } else {
      leave_out(*saved);
    }
  }
  // A slow model's witness is a single sample, which a change may well leave as it was. The samples that
  // look ahead are in no estimate, so they too are checked only while there is time.
  for (const SavedSeries* saved : by_cost) {
    std::uint64_t samples = 0;
    for (const Witness& witness : candidates(*saved, tuned.tuning())) {
      if (samples >= enough_samples || seconds_for(witness, *saved) > seconds_left) break;
      if (samples > 0 || saved->series.is_ahead()) choose(witness, *saved);
      samples += witness.unit.count;
    }
  }
  const auto main = std::ranges::find(traits.outputs, true, &Output::main);
  const std::size_t output = main == traits.outputs.end() ? 0 : main - traits.outputs.begin();
  const bool at_any_cost = !scrutiny.seems_unchanged && !scrutiny.time_limit;
  for (const SavedSeries* saved : by_cost) {
    const std::optional<Witness> witness = first_to_vary(*saved, tuned.tuning(), witnesses.chosen, output);
    if (!witness || saved->series.is_ahead()) continue;
    if (at_any_cost || seconds_for(*witness, *saved) <= seconds_left) {
      choose(*witness, *saved);
    } else {
      leave_out(*saved);
    }
  }
  std::ranges::sort(witnesses.levels_left_out);
  // An unfinished training needs no check: it starts again, and uses a saved round only after the same sums.
  if (record.checkpoint.bookmark.phase != Phase::tuning)
    add_training_witness(model, record.checkpoint.training, witnesses);
  return witnesses;
}

void require_same_samples(const Witness& witness, const Reply& reply) {
  if (!reply.failure.empty() && witness.unit.series.is_ahead()) return;
  if (!reply.failure.empty()) throw ModelError(reply.failure);
  if (witness.unit.series.purpose == Purpose::study) {
    std::vector<double> sums = total(reply).sums;
    sums.resize(std::min(sums.size(), most_sums_kept));
    if (!same_sums(witness.expected.sums, sums, last_bits)) refuse("the samples of its training differ");
    return;
  }
  const auto agree = [](const Moments& a, const Moments& b) {
    return distance(a, b) <= last_bits * size_of(a);
  };
  const auto same = [&](const OutputMoments& a, const OutputMoments& b) {
    return agree(a.fine, b.fine) && agree(a.coarse, b.coarse);
  };
  if (!std::ranges::equal(witness.expected.outputs, total(reply).outputs, same))
    refuse(fmt::format("its samples on level {} differ", witness.unit.series.term.level));
}

void require_same_model(const Model& model, const Record& record) {
  const std::vector<Witness> all = choose_witnesses(model, record, {.seems_unchanged = true}).chosen;
  if (!all.empty()) require_same_samples(all[0], compute(model, record.report.seed, all[0].unit, {}));
}

Statistics total(const Reply& reply) {
  Statistics sum;
  for (const MergeTree::Node& node : reply.nodes) sum.merge(node.statistics);
  sum.merge(reply.remainder);
  return sum;
}

bool same_sums(const std::vector<double>& a, const std::vector<double>& b, double tolerance) {
  double largest = 0;
  for (const double sum : a) largest = std::max(largest, std::isfinite(sum) ? std::abs(sum) : 0);
  return std::ranges::equal(a, b, [&](double x, double y) {
    if (!std::isfinite(x)) return !std::isfinite(y);
    return std::abs(x - y) <= tolerance * std::abs(x) + cancellation * largest;
  });
}

double size_of(const Moments& moments) { return std::abs(moments.mean) + std::sqrt(moments.variance()); }

double distance(const Moments& a, const Moments& b) {
  return std::abs(a.mean - b.mean) + std::abs(std::sqrt(a.variance()) - std::sqrt(b.variance()));
}

}  // namespace telescope
