#include "estimator/frontier.hpp"

#include <algorithm>
#include <cmath>

#include "estimator/rates.hpp"

namespace telescope {
namespace {

MultiIndex below(MultiIndex index, std::size_t direction) {
  --index[direction];
  return index;
}

}  // namespace

// A step from 0 to 1 is from a value to a difference, so no rate spans it. The set always holds every index
// that is reached by such steps alone.
Frontier::Frontier(const Goal& goal, const Evidence& evidence, std::size_t output)
    : goal_(goal), evidence_(evidence) {
  const std::size_t directions = goal.traits.directions;
  MultiIndex edge{};
  std::array<Size, edge.size()> falls;
  for (std::size_t d = 0; d < directions; ++d) {
    const Line axis = evidence.axis(d);
    edge[d] = axis.top + 1;
    falls[d] = {std::exp2(-clamp_alpha(fit_alpha(evidence, output, axis).value, goal.traits)),
                std::exp2(-clamp_beta(fit_beta(evidence, output, axis).value))};
  }

  for (const MultiIndex& index : indices_up_to(edge)) {
    Size most, least{infinity};
    double beyond = 1;  // a cell on the edge stands for the whole geometric series past it
    for (std::size_t d = 0; d < directions; ++d) {
      if (index[d] == edge[d]) beyond /= 1 - falls[d].mean;
      if (index[d] < 2) continue;
      const Size& lower = sizes_.at(below(index, d));
      most = {std::max(most.mean, lower.mean * falls[d].mean),
              std::max(most.variance, lower.variance * falls[d].variance)};
      least.mean = std::min(least.mean, lower.mean * falls[d].mean);
    }
    const Moments& seen = evidence.fullest(Term::mixed(index), output).value;
    if (seen.count == 0) {
      sizes_[index] = most;
      bias_ += most.mean * beyond;
      if (std::ranges::max(index) > goal.last) out_of_reach_ += most.mean * beyond;
      continue;
    }
    // As on a ladder: the prediction, moved into the mean's own confidence interval. One that has vanished by
    // a change of sign still passes on half of what was predicted.
    const double size = std::abs(seen.mean), noise = 1.5 * seen.std_error();
    const double mean = std::isinf(least.mean)
                            ? std::max(size, noise / 1.5)
                            : std::max(std::clamp(most.mean, size - noise, size + noise), least.mean / 2);
    sizes_[index] = {mean, seen.variance() * seen.dependence, true};
  }
}

std::vector<Term> Frontier::extension(double allowed, double eps) const {
  // The best allocation spends √(V·C)·Σ√(V·C)/ε² on a term.
  double total_work = 0;
  for (const auto& [index, size] : sizes_)
    total_work += size.sampled ? std::sqrt(size.variance * goal_.cost(Term::mixed(index))) : 0;

  std::vector<std::pair<double, MultiIndex>> by_profit;
  for (const auto& [index, size] : sizes_) {
    bool admissible = !size.sampled && std::ranges::max(index) <= goal_.last;
    for (std::size_t d = 0; d < index.size() && admissible; ++d)
      admissible = index[d] == 0 || sizes_.at(below(index, d)).sampled;
    if (!admissible) continue;
    const Term term = Term::mixed(index);
    const double cost = evidence_.planning_cost(term);
    const double work = std::max(std::sqrt(size.variance * cost) * total_work / square(eps),
                                 static_cast<double>(goal_.first_samples(term)) * cost);
    by_profit.emplace_back(size.mean / work, index);
  }
  std::ranges::sort(by_profit, std::greater());

  // One that is far less profitable waits, since the neighbours of these may beat it.
  std::vector<Term> terms;
  double left = bias_;
  for (const auto& [profit, index] : by_profit) {
    if (left <= std::max({allowed, bias_ / 2, 1.1 * out_of_reach_}) || profit < by_profit.front().first / 4)
      break;
    terms.push_back(Term::mixed(index));
    left -= sizes_.at(index).mean;
  }
  return terms;
}

}  // namespace telescope
