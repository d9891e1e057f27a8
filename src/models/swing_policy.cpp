#include <algorithm>

#include "models/swing.hpp"

namespace telescope {

// A node's row holds the value with 0, 1, … rights left. Rights go through the vector lanes.
GridSolution solve_swing(const SwingTerms& terms, int density, const std::vector<double>& earlier) {
  const double spread = terms.factor.deviation(terms.maturity);
  const Lattice lattice(terms.factor, terms.step(), (5.5 + spread) * spread, 0.8 * density);
  const std::size_t nodes = lattice.size(), padded = terms.rights + -terms.rights % pack_size,
                    width = padded + 1;
  std::vector<double> value(nodes * width), loss = value, held = value, held_loss = value;
  std::vector<double> paid(nodes), found(padded), before(padded, never);
  GridSolution solution{std::vector<double>(terms.dates * terms.rights)};

  for (std::size_t date = terms.dates; date > 0; --date) {
    const double t = terms.step() * static_cast<double>(date);
    const double discount = std::exp(-terms.rate * t), mean = terms.mean(t);
    for (std::size_t node = 0; node < nodes; ++node)
      paid[node] = discount * (std::exp(mean + lattice.at(node)) - terms.strike);
    if (!earlier.empty()) std::copy_n(&earlier[terms.row(date)], terms.rights, before.begin());

    vectorised([&]<class Real>() {
      for (std::size_t left = 1; left < width; left += pack_size) {
        Real threshold = -never, gain_below = 1;
        for (std::size_t node = 0, at = left; node < nodes; ++node, at += width) {
          const Real kept = Real::load(&held[at]), gain = paid[node] + Real::load(&held[at - 1]) - kept;
          const auto takes = gain > 0.0;
          const Real crossing = lattice.at(node) - lattice.spacing() * gain / (gain - gain_below);
          threshold = select(takes, select(gain_below > 0.0, threshold, crossing), never);
          const Real from =
              1.0 + (Real::load(&before[left - 1]) - lattice.at(node)) * (1 / lattice.spacing());
          (kept + select(takes, gain, 0.0)).store(&value[at]);
          (select(takes, Real::load(&held_loss[at - 1]), Real::load(&held_loss[at])) +
           regret(node > 0 ? gain_below : gain, gain, from))
              .store(&loss[at]);
          gain_below = gain;
        }
        threshold.store(&found[left - 1]);
      }
      for (std::size_t node = 0; node < nodes; ++node) {
        for (std::size_t left = 1; left < width; left += pack_size) {
          lattice.expect<Real>(node, &value[left], width).store(&held[node * width + left]);
          if (!earlier.empty())
            lattice.expect<Real>(node, &loss[left], width).store(&held_loss[node * width + left]);
        }
      }
    });
    std::copy_n(found.begin(), terms.rights, &solution.policy[terms.row(date)]);
  }
  solution.value = held[lattice.centre() * width + terms.rights];
  solution.earlier_loss = std::max(held_loss[lattice.centre() * width + terms.rights], 0.0);
  solution.cost = static_cast<double>(terms.dates * nodes * padded * (lattice.band() + 8)) / 16;
  return solution;
}

}  // namespace telescope
