#include "estimator/single_level.hpp"

#include <algorithm>
#include <cmath>

#include "estimator/planner.hpp"

namespace telescope {

// Plain Monte Carlo takes the cheapest level whose bias fits, which is often below the multilevel run's
// finest.
double single_level_cost(const Goal& goal, const Evidence& evidence, const Levels& levels,
                         const Report& report, const std::vector<Outlook>& outlooks) {
  // It chooses its own variance reduction, and takes the same as this run where that is better.
  const double under_this = outlooks[goal.targets.front().output].variance(Term::alone(evidence.top())) *
                            (evidence.tuning().antithetic ? 2 : 1);
  const double own_reduction = std::fmin(evidence.reduction().single_level_variance / under_this, 1);

  const auto cost_on = [&](Term plain) {
    auto samples = static_cast<double>(goal.first_samples(plain));
    for (const Target& target : goal.targets) {
      const std::size_t k = target.output;
      const OutputResult& result = report.outputs[k];
      const double eps = result.rmse <= result.target ? result.target : result.rmse;
      const double bias =
          plain.level == levels.finest ? result.bias : goal.safety * outlooks[k].bias(plain.level);
      if (plain.level < levels.finest && !(square(bias) <= goal.caution().bias_share * square(eps)))
        return infinity;
      // Sobol points are taken to gain as much as on the coarsest level.
      const double dependence = evidence.latest(Term::alone(evidence.base()), k).value.dependence;
      const double allowed = std::isnan(eps) ? square(result.std_error) : variance_budget(eps, bias);
      if (allowed > 0)
        samples = std::max(samples, std::ceil(goal.safety * own_reduction * dependence *
                                              outlooks[k].variance(plain) / allowed));
    }
    return samples * evidence.planning_cost(plain);
  };

  Term finest = Term::alone(levels.finest);
  for (const MultiIndex& index : levels.indices)
    std::ranges::transform(index, finest.index, finest.index.begin(), std::ranges::max);
  double production = cost_on(finest);
  if (goal.finest_is_fixed || goal.is_multi_index()) return evidence.preparation_cost() + production;

  // Its pilot is a multilevel one, and it stays on or above the levels that this starts with.
  double pilot = evidence.cost_ahead();
  const Levels first = goal.first_levels(Command::run);
  for (const Term term : first.terms())
    pilot += static_cast<double>(goal.first_samples(term)) * goal.cost(term);
  for (int level = levels.finest - 1; level >= first.finest; --level) {
    const double cost = cost_on(Term::alone(level));
    if (std::isinf(cost)) break;
    production = std::min(production, cost);
  }
  return evidence.preparation_cost() + pilot + (1 + pilot_share) * production;
}

}  // namespace telescope
