#include "engine/witness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schedule/unit.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

// Checks that are not required may take this long, and this share of the time that the run has had.
constexpr double free_seconds = 1, share_of_run = 0.05;
constexpr std::size_t fewest_series = 3;
constexpr std::uint64_t enough_samples = 32;  // of one series
constexpr double last_bits = 1e-9;            // a user's solver need not repeat its last bits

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

}  // namespace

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
    if (saved.series.is_training()) return {};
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
  for (const SavedSeries* saved : by_cost) {
    const std::vector<Witness> all = candidates(*saved, tuned.tuning());
    if (all.empty() || saved->series.is_ahead()) continue;
    if (!scrutiny.seems_unchanged || witnesses.chosen.size() < fewest_series ||
        seconds_for(all[0], *saved) <= seconds_left) {
      choose(all[0], *saved);
    } else if (std::ranges::count(witnesses.levels_left_out, saved->series.term.level) == 0) {
      witnesses.levels_left_out.push_back(saved->series.term.level);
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
  return witnesses;
}

void require_same_samples(const Witness& witness, const Reply& reply) {
  if (!reply.failure.empty() && witness.unit.series.is_ahead()) return;
  if (!reply.failure.empty()) throw ModelError(reply.failure);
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

double size_of(const Moments& moments) { return std::abs(moments.mean) + std::sqrt(moments.variance()); }

double distance(const Moments& a, const Moments& b) {
  return std::abs(a.mean - b.mean) + std::abs(std::sqrt(a.variance()) - std::sqrt(b.variance()));
}

}  // namespace telescope
