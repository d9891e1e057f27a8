// What a TunedModel gives the pilots that choose its tuning.
#include <algorithm>

#include "reduction/rows.hpp"
#include "reduction/tuned_model.hpp"

namespace telescope {
namespace {

constexpr double scan_spread = 2.5;  // the standard deviation of a scan's drifts
constexpr std::uint32_t scan_substream = (1U << 30) - 1;

}  // namespace

void TunedModel::draw_scan_drifts(Block& raw) {
  Stream stream(raw.key(), Variate::normal, scan_substream);
  for (std::size_t i = 0; i < raw.size(); ++i) {
    stream.start((raw.first() + i) / pack_size);
    raw.drift()[i] = scan_spread * stream.next()[(raw.first() + i) % pack_size];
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
