#include "estimator/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "estimator/planner.hpp"
#include "estimator/rates.hpp"
#include "estimator/trust.hpp"

namespace telescope {
namespace {

constexpr int widest_pair = 4;
constexpr double pairs_share = 0.03;

std::vector<Term> terms_to_try(const Goal& goal) {
  std::vector<Term> terms;
  for (int level = goal.first; level <= goal.last; ++level) {
    terms.push_back(Term::alone(level));
    for (int coarse = std::max(goal.first, level - widest_pair); coarse < level; ++coarse)
      terms.push_back({level, coarse});
  }
  return terms;
}

/// For each term, √(V·C)/ε of the hardest target. A chain costs the square of the sum over its terms.
std::map<Term, double> work_of(const Goal& goal, const Evidence& evidence, const std::vector<Term>& terms) {
  std::map<Term, double> work;
  for (const Target& target : goal.targets) {
    const std::size_t k = target.output;
    const double wanted = wanted_error(target, evidence.estimate({goal.first, goal.last}, k).value);
    const double eps = goal.has_error_target && wanted > 0 ? wanted : 1;
    for (const Term term : terms) {
      const Moments& seen = term.coupled() ? evidence.fullest(term, k).value : evidence.fine(term.level, k);
      const bool adjacent = term.coarse == term.level - 1 || term == Term::alone(goal.first);
      // A variance that has not settled may be far larger, so it is no reason to leave the plain ladder.
      const double variance =
          goal.known_variance(term, k).value_or(settled(seen) ? seen.variance() * (1 + variance_error(seen))
                                                : adjacent    ? seen.variance()
                                                              : infinity);
      work[term] = std::max(work[term], std::sqrt(variance * evidence.planning_cost(term)) / eps);
    }
  }
  return work;
}

void try_pairs(const Goal& goal, Evidence& evidence, const std::vector<Term>& terms, double job) {
  const double allowance =
      std::min(pairs_share * job / static_cast<double>(terms.size()), goal.pilot_cost_limit / 16);
  std::vector<Request> requests;
  double least_cost = 0;
  for (const Term term : terms) {
    const Series series{Purpose::pilot, term};
    const auto afforded = static_cast<std::uint64_t>(allowance / goal.cost(term));
    least_cost += static_cast<double>(goal.first_samples(term)) * goal.cost(term);
    if (term.coupled())
      requests.push_back({series, std::max({afforded, goal.first_samples(term), evidence.samples(series)})});
  }
  if (least_cost <= 4 * pairs_share * job) evidence.extend(std::move(requests));
}

}  // namespace

bool pairs_were_tried(const Goal& goal, const Evidence& evidence) {
  return evidence.samples({Purpose::pilot, {goal.first + 2, goal.first}}) > 0;
}

Selection select_levels(const Goal& goal, Evidence& evidence, double job) {
  const std::vector<Term> terms = terms_to_try(goal);
  if (!pairs_were_tried(goal, evidence)) try_pairs(goal, evidence, terms, job);
  if (!pairs_were_tried(goal, evidence)) return {};

  // The least work of a chain that ends on each level, and of the rest of one from there to the target.
  const std::map<Term, double> work = work_of(goal, evidence, terms);
  std::map<int, double> up_to{{Term::none, 0}}, onward{{goal.last, 0}};
  std::map<int, int> below;
  for (const Term term : terms) {
    const double total = up_to.at(term.coarse) + work.at(term);
    if (up_to.contains(term.level) && total >= up_to[term.level]) continue;
    up_to[term.level] = total;
    below[term.level] = term.coarse;
  }
  for (auto term = terms.rbegin(); term != terms.rend(); ++term) {
    const double total = onward.at(term->level) + work.at(*term);
    onward[term->coarse] = std::min(total, onward.try_emplace(term->coarse, total).first->second);
  }

  const bool can_tell = up_to[goal.last] > 0 && std::isfinite(up_to[goal.last]);
  Selection selection;
  for (int level = goal.last; level >= goal.first; level = can_tell ? below[level] : level - 1)
    selection.chain.insert(selection.chain.begin(), level);
  for (int level = goal.first; level < goal.last; ++level) {
    if (std::ranges::binary_search(selection.chain, level)) continue;
    const double extra = square((up_to[level] + onward[level]) / up_to[goal.last]) - 1;
    selection.dropped.push_back(
        {level, fmt::format("the cheapest chain through it costs {:.0f}% more", std::ceil(100 * extra))});
  }
  return selection;
}

}  // namespace telescope
