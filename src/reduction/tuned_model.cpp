#include "reduction/tuned_model.hpp"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <cmath>
#include <span>
#include <utility>

#include "reduction/rows.hpp"

namespace telescope {

TunedModel::TunedModel(const Model& model, Tuning tuning)
    : model_(tuning.lesson && tuning.use != Tuning::Use::study ? tuning.lesson->applied_to(model) : model),
      tuning_(std::move(tuning)),
      traits_(model_.traits()),
      layout_(traits_) {
  const bool controlled = !tuning_.coefficients.empty() || tuning_.use == Tuning::Use::regress;
  controls_in_use_ = controlled && tuning_.drift == 0 ? traits_.controls : 0;
}

ModelTraits TunedModel::traits() const {
  ModelTraits traits = traits_;
  if (tuning_.use == Tuning::Use::estimate) return traits;
  if (tuning_.use == Tuning::Use::study) return {};
  const bool scans = tuning_.use == Tuning::Use::scan;
  traits.outputs.assign(scans ? ProbeLayout::scan_mean(tuning_.scanned.size())
                              : layout_.value(layout_.features + traits.outputs.size()),
                        {"an output or control"});
  traits.pace.leaf = std::min<std::uint64_t>(traits.pace.leaf, 128);
  return traits;
}

double TunedModel::cost(Term term) const {
  if (tuning_.use == Tuning::Use::study) return 1;
  if (is_distant(term)) return cost(Term::alone(term.level)) + cost(Term::alone(term.coarse));
  return (tuning_.antithetic ? 2 : 1) * model_.cost(term);
}

std::optional<double> TunedModel::known_variance(Term term, std::size_t output) const {
  if (is_distant(term)) {
    const bool constant = known_variance(Term::alone(term.level), output) == 0.0 &&
                          known_variance(Term::alone(term.coarse), output) == 0.0;
    return constant ? std::optional(0.0) : std::nullopt;
  }
  const std::optional<double> known = model_.known_variance(term, output);
  return tuning_.plain() || (known == 0.0 && model_.known_variance(Term::alone(term.level), output) == 0.0)
             ? known
             : std::nullopt;
}

// An event of chance p under a drift d has a chance of at most Φ(Φ⁻¹(p) + |d|) without it (Neyman–Pearson).
std::optional<double> TunedModel::rare_event_bound(std::size_t output, double chance) const {
  const boost::math::normal normal;
  if (tuning_.drift != 0 && chance > 0 && chance < 1)
    chance = cdf(normal, quantile(normal, chance) + std::abs(tuning_.drift));
  return model_.rare_event_bound(output, chance);
}

void TunedModel::study(Block& block) const {
  Batch batch{block.key(), block.first()};
  model_.learner()->study(tuning_.lesson->knowledge(), batch);
  block.fine()[0] = 0;
  block.sums() = std::move(batch.sums);
  block.add_cost(batch.cost);
}

// Each value has the right law, and the pilot shows whether one stream couples them well enough to pay.
void TunedModel::sample_distant(Block& block) const {
  for (const bool fine : {true, false}) {
    Block& one = block.inner(block.shape(), Term::alone(fine ? block.term().level : block.term().coarse));
    sample(one);
    for (std::size_t k = 0; k < block.shape().outputs; ++k)
      std::ranges::copy(one.fine(k), (fine ? block.fine(k) : block.coarse(k)).begin());
    block.add_cost(one.cost());
  }
}

void TunedModel::sample(Block& block) const {
  if (tuning_.use == Tuning::Use::study) return study(block);
  if (tuning_.sobol) std::ranges::for_each(block.streams(), &Stream::use_sobol);
  if (is_distant(block.term())) return sample_distant(block);
  if (tuning_.plain()) return model_.sample(block);
  Block& raw = block.inner({traits_.outputs.size(), controls_in_use_, true});
  for (const bool second : {false, true}) {
    if (second && !tuning_.antithetic) break;
    for (Stream& stream : raw.streams()) stream.mirror(second);
    tuning_.use == Tuning::Use::scan
        ? draw_scan_drifts(raw)
        : fill_row(raw.drift(), [&](const auto& /*at*/) { return tuning_.drift; });
    model_.sample(raw);
    if (tuning_.use == Tuning::Use::scan) return write_scan(raw, block);

    // From here on the drift's row holds the likelihood ratio, and the driver is taken less its drift.
    if (tuning_.drift != 0) {
      fill_row(raw.drift(), [&](const auto& at) {
        return exp(log_ratio(tuning_.drift, at(raw.driver()), at(raw.driver_variance())));
      });
      fill_row(raw.driver(), [&](const auto& at) {
        return fma(-tuning_.drift, at(raw.driver_variance()), at(raw.driver()));
      });
    }
    tuning_.use == Tuning::Use::estimate ? add_estimates(raw, block, second) : add_items(raw, block, second);
  }
  if (tuning_.use == Tuning::Use::regress) write_products(block);
  block.add_cost(raw.cost());
}

// ratio·P − Σ c·feature, for the fine and the coarse value alike. A declared constant is left as it is.
void TunedModel::add_estimates(Block& raw, Block& block, bool second) const {
  const Term term = block.term();
  const Row ratio = raw.drift(), driver = raw.driver(), variance = raw.driver_variance();
  for (std::size_t k = 0; k < traits_.outputs.size(); ++k) {
    const bool constant = known_variance(term, k) == 0.0;
    const bool shifted = tuning_.drift != 0 && !constant;
    const double* c =
        tuning_.coefficients.empty() || constant ? nullptr : &tuning_.coefficients[k * layout_.features];
    for (const bool fine : {true, false}) {
      if (!fine && !term.coupled()) break;
      const Row from = fine ? raw.fine(k) : raw.coarse(k);
      add_to_row(fine ? block.fine(k) : block.coarse(k), second, [&](const auto& at) {
        auto value = shifted ? at(ratio) * at(from) : at(from);
        if (c == nullptr) return value;
        value = fma(c[1], at(variance), value - at(driver) * fma(c[1], at(driver), c[0]));
        for (std::size_t j = 0; j < controls_in_use_; ++j)
          value = fma(-c[2 + j], at(fine ? raw.fine_control(j) : raw.coarse_control(j)), value);
        return value;
      });
    }
  }
}

}  // namespace telescope
