#include "reduction/tuned_model.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "telescope/lanes.hpp"

namespace telescope {
namespace {

constexpr double scan_spread = 2.5;  // the standard deviation of a scan's drifts
constexpr std::uint32_t scan_substream = (1U << 30) - 1;

using Row = std::span<double>;

/// Sets row[i] to `value(at)` a pack at a time, where `at(other_row)` is that row's pack.
template <class Value>
void fill_row(Row row, const Value& value) {
  vectorised([&]<class Real>() {
    for (std::size_t i = 0; i < row.size(); i += pack_size) {
      Real(value([i](Row from) { return Real::load(from.data() + i); })).store(row.data() + i);
    }
  });
}

/// The first of an antithetic pair sets the row, and the second makes it their mean.
template <class Value>
void add_to_row(Row row, bool second, const Value& value) {
  fill_row(row, [&](const auto& at) {
    const auto own = value(at);
    return second ? 0.5 * (at(row) + own) : own;
  });
}

void draw_scan_drifts(Block& raw) {
  Stream stream(raw.key(), Variate::normal, scan_substream);
  for (std::size_t i = 0; i < raw.size(); ++i) {
    stream.start((raw.first() + i) / pack_size);
    raw.drift()[i] = scan_spread * stream.next()[(raw.first() + i) % pack_size];
  }
}

/// Girsanov: the log of the true density over the one with this drift.
auto log_ratio(double drift, const auto& driver, const auto& variance) {
  return fma(-drift, driver, 0.5 * drift * drift * variance);
}

}  // namespace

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

// A pilot needs only fine less coarse, so that is its fine value, and its coarse value is 0.
void TunedModel::add_items(Block& raw, Block& block, bool second) const {
  const bool coupled = block.term().coupled();
  const auto add = [&](std::size_t item, const auto& value) {
    add_to_row(block.fine(layout_.value(item)), second, value);
  };
  const auto add_difference = [&](std::size_t item, Row fine, Row coarse) {
    add(item, [&](const auto& at) {
      const auto difference = coupled ? at(fine) - at(coarse) : at(fine);
      return tuning_.drift != 0 ? at(raw.drift()) * difference : difference;
    });
  };
  for (std::size_t j = 0; j < layout_.features; ++j) {
    if (!second) std::ranges::fill(block.fine(layout_.value(j)), 0);
  }
  // The driver is common to both levels, so its features cancel in a correction.
  if (!coupled) {
    add(0, [&](const auto& at) { return at(raw.driver()); });
    add(1, [&](const auto& at) { return at(raw.driver()) * at(raw.driver()) - at(raw.driver_variance()); });
  }
  for (std::size_t j = 0; j < controls_in_use_; ++j)
    add_difference(2 + j, raw.fine_control(j), raw.coarse_control(j));
  for (std::size_t k = 0; k < traits_.outputs.size(); ++k)
    add_difference(layout_.features + k, raw.fine(k), raw.coarse(k));
}

void TunedModel::write_products(Block& block) const {
  for (std::size_t item = 0; item < layout_.features + traits_.outputs.size(); ++item) {
    for (std::size_t j = 0; j < layout_.features; ++j) {
      const Row left = block.fine(layout_.value(item)), right = block.fine(layout_.value(j));
      fill_row(block.fine(layout_.product(item, j)), [&](const auto& at) { return at(left) * at(right); });
    }
  }
  for (std::size_t k = 0; k < block.shape().outputs; ++k) std::ranges::fill(block.coarse(k), 0);
}

// With the drift itself N(0, s²), the true density over the sampled one is √(1 + s²τ) exp(−s²W²/2(1 + s²τ)).
// Both tails are sampled, so a drift that would starve one of them shows a large second moment.
void TunedModel::write_scan(Block& raw, Block& block) const {
  const Row log_weight = raw.drift(), driver = raw.driver(), variance = raw.driver_variance();
  fill_row(log_weight, [&](const auto& at) {
    const auto widening = fma(scan_spread * scan_spread, at(variance), 1.0);
    return 0.5 * (log(widening) - scan_spread * scan_spread * at(driver) * at(driver) / widening);
  });
  for (std::size_t n = 0; n < tuning_.scanned.size(); ++n) {
    const Row value = raw.fine(tuning_.scanned[n]), coarse = raw.coarse(tuning_.scanned[n]);
    // A scan goes where no run will, and only guides a choice: a value that overflows there is passed over.
    fill_row(value, [&](const auto& at) {
      const auto difference = block.term().coupled() ? at(value) - at(coarse) : at(value);
      return select(abs(difference) < 1e100, difference, 0.0);
    });
    fill_row(block.fine(ProbeLayout::scan_mean(n)),
             [&](const auto& at) { return max(min(at(value) * exp(at(log_weight)), 1e60), -1e60); });
    for (std::size_t point = 0; point < scan_points; ++point) {
      fill_row(block.fine(ProbeLayout::scan_square(n, point)), [&](const auto& at) {
        return min(at(value) * at(value) *
                       exp(at(log_weight) + log_ratio(scan_drift(point), at(driver), at(variance))),
                   1e60);
      });
    }
  }
  for (std::size_t k = 0; k < block.shape().outputs; ++k) std::ranges::fill(block.coarse(k), 0);
  block.add_cost(raw.cost());
}

}  // namespace telescope
