#include "engine/witness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "schedule/unit.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

[[noreturn]] void refuse(const std::string& how) {
  throw InputError(
      fmt::format("the model has changed since this run was saved ({}), so its samples cannot be mixed "
                  "with new ones; start a new run",
                  how));
}

// To within rounding, since a user's solver need not repeat its last bits.
bool agree(const Moments& a, const Moments& b) {
  const double scale = std::abs(a.mean) + std::sqrt(a.variance());
  return std::abs(a.mean - b.mean) + std::abs(std::sqrt(a.variance()) - std::sqrt(b.variance())) <=
         1e-9 * scale;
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

std::vector<Unit> witness_units(const Model& model, const Record& record) {
  require_same_outputs(model, record.report);
  const TunedModel tuned(model, stored_tuning(record));
  const ModelTraits traits = tuned.traits();
  std::vector<Unit> units;
  std::uint64_t index = 0;
  for (const SavedSeries& saved : record.checkpoint.series) {
    if (saved.series.is_training()) return {};
    const Term term = saved.series.term;
    if (term.level < traits.first_level || term.level > traits.last_level || tuned.cost(term) != saved.cost) {
      refuse(fmt::format("it declares level {} differently", term.level));
    }
    units.push_back({index++, saved.series, 0, saved.witness.samples(), saved.leaf, false, tuned.tuning()});
  }
  std::erase_if(units, [](const Unit& unit) { return unit.count == 0; });
  std::ranges::stable_sort(units, {}, [&](const Unit& unit) { return tuned.cost(unit.series.term); });
  units.resize(std::min<std::size_t>(units.size(), 3));
  return units;
}

void require_same_samples(const Record& record, const Reply& reply) {
  if (!reply.failure.empty()) throw ModelError(reply.failure);
  const SavedSeries& saved = record.checkpoint.series.at(reply.id);
  const Statistics& now = reply.nodes.empty() ? reply.remainder : reply.nodes.front().statistics;
  const auto same = [](const OutputMoments& a, const OutputMoments& b) {
    return agree(a.fine, b.fine) && agree(a.coarse, b.coarse);
  };
  if (!std::ranges::equal(saved.witness.outputs, now.outputs, same)) {
    refuse(fmt::format("its first samples on level {} differ", saved.series.term.level));
  }
}

void require_same_model(const Model& model, const Record& record) {
  const std::vector<Unit> units = witness_units(model, record);
  if (!units.empty()) require_same_samples(record, compute(model, record.report.seed, units.front(), {}));
}

}  // namespace telescope
