#include <algorithm>
#include <cmath>
#include <vector>

#include "models/swing.hpp"

namespace telescope {
namespace {

/// A number for each node and each of 32 consecutive counts of rights left, which go through the lanes.
class Strip {
 public:
  /// The count below a node's first lies just before it, and every node is aligned.
  static constexpr std::size_t lead = 8, stride = lead + pack_size;

  explicit Strip(std::size_t nodes) : packs_(nodes * stride / pack_size + 1) {}

  double* at(std::size_t node) { return packs_.front().lanes.data() + lead + node * stride; }

  /// Takes the count below from the strip before.
  void follow(Strip& before, std::size_t nodes) {
    for (std::size_t node = 0; node < nodes; ++node) at(node)[-1] = before.at(node)[pack_size - 1];
  }

 private:
  std::vector<Pack> packs_;
};

/// The contract's value, and what the earlier policy loses.
struct Worth {
  Strip value, loss;
};

/// One date of a strip: from the worth of going on to that of deciding. Returns the thresholds.
template <class Real>
Real decide(const Lattice& lattice, const std::vector<double>& paid, const double* earlier, Worth& held,
            Worth& now) {
  Real threshold = -never, gain_below = 1;
  for (std::size_t node = 0; node < lattice.size(); ++node) {
    const Real kept = Real::load(held.value.at(node));
    const Real gain = paid[node] + Real::load(held.value.at(node) - 1) - kept;
    const auto takes = gain > 0.0, took = gain_below > 0.0;
    const bool crosses = any((takes && !took) || (took && !takes));
    if (crosses) {
      const Real crossing = lattice.at(node) - lattice.spacing() * gain / (gain - gain_below);
      threshold = select(takes, select(took, threshold, crossing), never);
    }
    (kept + select(takes, gain, 0.0)).store(now.value.at(node));

    if (earlier != nullptr) {
      const Real from = 1.0 + (Real::load(earlier) - lattice.at(node)) * (1 / lattice.spacing());
      Real loss = select(takes, Real::load(held.loss.at(node) - 1), Real::load(held.loss.at(node)));
      if (crosses || any((takes && from > 0.0) || (!takes && from < 1.0)))
        loss += regret(node > 0 ? gain_below : gain, gain, from);
      loss.store(now.loss.at(node));
    }
    gain_below = gain;
  }
  return threshold;
}

template <class Real>
void step_back(const Lattice& lattice, Strip& from, Strip& to) {
  for (std::size_t node = 0; node < lattice.size(); ++node)
    lattice.expect<Real>(node, from.at(0), Strip::stride).store(to.at(node));
}

}  // namespace

GridSolution solve_swing(const SwingTerms& terms, int density, const std::vector<double>& earlier) {
  const double spread = terms.factor.deviation(terms.maturity);
  const double reach = (5.5 + spread) * spread;
  // With many dates, the value changes little over one step's deviation.
  double coarsest = 0.8;
  while (coarsest * reach > 48 * terms.factor.deviation(terms.step())) coarsest /= 2;
  const Lattice lattice(terms.factor, terms.step(), reach, coarsest * density);
  const std::size_t nodes = lattice.size(), strips = (terms.rights + pack_size - 1) / pack_size;
  Worth now{Strip(nodes), Strip(nodes)};
  std::vector<Worth> held(strips, now);
  std::vector<double> growth(nodes), paid(nodes), found(strips * pack_size), before(found.size(), never);
  for (std::size_t node = 0; node < nodes; ++node) growth[node] = std::exp(lattice.at(node));

  GridSolution solution{std::vector<double>(terms.dates * terms.rights)};
  for (std::size_t date = terms.dates; date > 0; --date) {
    const double t = terms.step() * static_cast<double>(date);
    const double discount = std::exp(-terms.rate * t), typical = std::exp(terms.mean(t));
    for (std::size_t node = 0; node < nodes; ++node)
      paid[node] = discount * (typical * growth[node] - terms.strike);
    if (!earlier.empty()) std::copy_n(&earlier[terms.row(date)], terms.rights, before.begin());

    // From the most rights down, so that the strip before is still that of the later date.
    vectorised([&]<class Real>() {
      for (std::size_t strip = strips; strip-- > 0;) {
        Worth& own = held[strip];
        if (strip > 0) own.value.follow(held[strip - 1].value, nodes);
        if (strip > 0 && !earlier.empty()) own.loss.follow(held[strip - 1].loss, nodes);
        decide<Real>(lattice, paid, earlier.empty() ? nullptr : &before[strip * pack_size], own, now)
            .store(&found[strip * pack_size]);
        step_back<Real>(lattice, now.value, own.value);
        if (!earlier.empty()) step_back<Real>(lattice, now.loss, own.loss);
      }
    });
    std::copy_n(found.begin(), terms.rights, &solution.policy[terms.row(date)]);
  }
  const std::size_t lane = (terms.rights - 1) % pack_size;
  solution.value = held.back().value.at(lattice.centre())[lane];
  solution.earlier_loss = std::max(held.back().loss.at(lattice.centre())[lane], 0.0);
  solution.cost = static_cast<double>(terms.dates * nodes * found.size() * (lattice.band() + 8)) / 16;
  return solution;
}

}  // namespace telescope
