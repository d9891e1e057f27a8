#include "estimator/planner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "estimator/rates.hpp"
#include "estimator/trust.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

// Of ε: a mixed difference is cheap, so less than that is left to the bias.
constexpr double multi_index_bias = 0.4;
// A new base throws samples away on the strength of a noisy variance, so it must win by this factor.
constexpr double new_base_margin = 1.1;
// A further level takes rounds of its own, so it must save more than a trifle.
constexpr double new_level_margin = 1.02;

}  // namespace

std::uint64_t Plan::samples_of(Term term) const {
  const std::size_t at = levels.place_of(term);
  return at < samples.size()
             ? static_cast<std::uint64_t>(std::fmin(samples[at], static_cast<double>(sample_limit)))
             : 0;
}

double variance_budget(double eps, double bias) {
  return bias < 0.99 * eps ? square(eps) - square(bias) : square(eps) / 2;
}

void require_countable(const Goal& goal, double samples, double eps, const char* advice) {
  const int bits = goal.is_sobol() ? 37 : 62;
  if (samples <= std::ldexp(1, bits)) return;
  const Settings& settings = goal.settings;
  const std::string option = settings.budget    ? fmt::format("--budget {}", *settings.budget)
                             : settings.rel_eps ? fmt::format("--rel-eps {}", *settings.rel_eps)
                                                : fmt::format("--eps {}", eps);
  throw InputError(fmt::format("{} needs about {:.1e} samples on one level, and the limit is 2^{}{}", option,
                               samples, bits, advice));
}

Planner::Planner(const Goal& goal, const Evidence& evidence, const Levels& current)
    : goal_(goal), evidence_(evidence), current_(current) {
  for (const Target& target : goal.targets) {
    const auto [value, std_error] = evidence.estimate(current, target.output);
    // A frozen plan cannot make up for a pilot that came out high.
    const double size = std::abs(value) - (goal.is_frozen() ? 2 * std_error : 0);
    // Until the estimate stands clear of zero, a relative target only asks for a smaller error.
    const bool near_zero = std::isfinite(target.rel_eps) && std::abs(value) < 3 * std_error;
    const double eps = near_zero ? std::min(target.eps, std_error / 2) : wanted_error(target, size);
    aims_.push_back({target.output, goal.has_error_target ? eps : 1,
                     Outlook(goal, evidence, target.output, {value, std_error})});
  }
}

std::vector<Levels> Planner::candidates(int finest) const {
  if (goal_.settings.method == Method::mc) return {{finest, finest}};
  if (goal_.settings.coarsest) return {{*goal_.settings.coarsest, finest}};
  std::vector<Levels> all{{current_.base, finest}};
  // What Sobol points would gain on another base is not known.
  if (goal_.settings.keep_levels || goal_.is_sobol()) return all;
  const int highest_base = std::min(evidence_.top(), finest - goal_.corrections_needed());
  for (int base = current_.base + 1; base <= highest_base; ++base) {
    // A stand-in is cautious, and falls with more samples: it is no reason to throw a level away.
    const auto stands_in = [&](const Aim& aim) {
      return stand_in_variance(evidence_, Term::correction(base), aim.output).has_value();
    };
    if (std::ranges::any_of(aims_, stands_in)) break;
    all.push_back({base, finest});
  }
  return all;
}

bool Planner::may_end_on(int finest) const {
  if (finest == goal_.last) return true;
  if (goal_.finest_is_fixed || finest < goal_.settings.coarsest.value_or(0)) return false;
  return finest > evidence_.top() ||
         std::ranges::none_of(aims_, [](const Aim& aim) { return aim.outlook.needs_a_further_level(); });
}

bool Planner::bias_fits(int finest) const {
  return std::ranges::all_of(aims_, [&](const Aim& aim) {
    const double share = goal_.stated_bias(finest, aim.output) ? 0.9 : goal_.caution().bias_share;
    // The levels get that share of what training has left them; of ε/2, if it has left next to nothing.
    const double fixed = aim.outlook.training_bias();
    const double room = fixed < 0.95 * aim.eps ? aim.eps - fixed : aim.eps / 2;
    return square(aim.outlook.planning_bias(finest) - fixed) <= share * square(room);
  });
}

bool Planner::bias_is_resolved() const {
  return goal_.finest_is_fixed || std::ranges::any_of(aims_, [&](const Aim& aim) {
           if (goal_.is_multi_index())
             return aim.outlook.needs_a_further_level() ||
                    aim.outlook.level_bias(0) > 4 * evidence_.estimate(current_, aim.output).std_error;
           const int top = evidence_.top();
           const Moments& last = evidence_.fullest(Term::correction(top), aim.output).value;
           const bool matters = !goal_.has_error_target || aim.outlook.level_bias(top) > aim.eps / 10;
           return goal_.stated_bias(top, aim.output) || aim.outlook.needs_a_further_level() ||
                  (matters && resolved(last));
         });
}

// Production alone gives the error bar, so it needs as many samples as the pilot did to settle. An untried
// correction will need as many as the top one, or it would look cheaper than any that is known.
double Planner::samples_to_settle(Term term) const {
  if (evidence_.samples({Purpose::production, term}) > 0 || goal_.variance_is_known(term)) return 0;
  const bool untried = term.coupled() && term.level > evidence_.top();
  const Term like = untried ? Term::correction(evidence_.top()) : term;
  // Fewer Sobol points than the pilot had would gain less than it showed.
  double most =
      goal_.is_sobol() && !untried ? static_cast<double>(evidence_.samples({Purpose::pilot, term})) : 0;
  for (const Aim& aim : aims_) {
    const Moments& own = evidence_.latest(like, aim.output).value;
    const Moments& seen = own.count > 0 || term.coupled() ? own : evidence_.best_sampled_value(aim.output);
    const bool quiet =
        own.count > 0 && credible_variance(evidence_, like, aim.output) > quiet_ratio * own.variance();
    const double needed = quiet ? infinity : std::ceil(25 * seen.kurtosis());
    // A pilot's kurtosis runs low, and a frozen plan cannot top up a level whose production shows that.
    const double margin = goal_.is_frozen() && settled(seen) ? 2 : 1;
    const auto count = static_cast<double>(seen.count);
    most = std::max(most, margin * std::min(margin * needed, count));
  }
  return untried ? std::min(most, static_cast<double>(goal_.most_pilot_samples(term))) : most;
}

const Planner::Prospect& Planner::prospect(Term term) const {
  const auto [entry, is_new] = prospects_.try_emplace(term);
  auto& [least, variances] = entry->second;
  if (!is_new) return entry->second;

  const auto taken = static_cast<double>(evidence_.samples({Purpose::production, term}));
  least = {0, evidence_.planning_cost(term), evidence_.counted_cost(term),
           std::max({static_cast<double>(goal_.first_samples(term)), taken, samples_to_settle(term)})};
  // Scrambled nets do no worse than independent samples. An adaptive plan can hope for better, and see.
  if (goal_.is_sobol() && taken > 0) least.fall = 3.5, least.seen_at = taken;
  for (const Aim& aim : aims_)
    least.variance += variances.emplace_back(aim.outlook.planning_variance(term)) * weight(aim);
  return entry->second;
}

Plan Planner::to_plan(const Levels& levels, const std::vector<Share>& shares) const {
  Plan plan{levels, {}};
  const std::vector<Term> terms = levels.terms();
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto taken = static_cast<double>(evidence_.samples({Purpose::production, terms[i]}));
    plan.samples.push_back(shares[i].samples);
    plan.cost += shares[i].samples * shares[i].price;
    plan.cost_left += (shares[i].samples - taken) * shares[i].price;
  }
  return plan;
}

Plan Planner::for_error(const Levels& levels, Basis basis) const {
  const std::vector<Term> terms = levels.terms();
  std::vector<Share> shares;
  std::vector<const double*> variances;
  for (const Term term : terms) {
    shares.push_back(prospect(term).least);
    variances.push_back(prospect(term).variances.data());
  }
  for (std::size_t k = 0; k < aims_.size(); ++k) {
    const Aim& aim = aims_[k];
    for (std::size_t i = 0; i < terms.size(); ++i)
      shares[i].variance = basis == Basis::first_guess ? aim.outlook.variance(terms[i]) : variances[i][k];
    const double allowed =
        variance_budget(aim.eps, basis == Basis::with_bias ? aim.outlook.planning_bias(levels.finest) : 0);
    goal_.is_sobol() ? allocate_by_doubling(shares, allowed, infinity)
                     : allocate_for_variance(shares, allowed);
  }
  return to_plan(levels, shares);
}

// With several targets, the error to be least is Σ MSE/ε².
Plan Planner::for_budget(const Levels& levels) const {
  std::vector<Share> shares;
  for (const Term term : levels.terms()) shares.push_back(prospect(term).least);
  Plan least = to_plan(levels, shares);
  if (least.cost_left > budget_left()) {  // the samples to settle a variance give way
    const std::vector<Term> terms = levels.terms();
    for (std::size_t i = 0; i < terms.size(); ++i)
      shares[i].samples = static_cast<double>(
          std::max(goal_.first_samples(terms[i]), evidence_.samples({Purpose::production, terms[i]})));
    least = to_plan(levels, shares);
  }
  const double budget = budget_left() + least.cost - least.cost_left;
  goal_.is_sobol() ? allocate_by_doubling(shares, 0, budget) : allocate_for_budget(shares, budget);
  return to_plan(levels, shares);
}

double Planner::weighted_error(const Plan& plan) const {
  double total = 0;
  for (const Aim& aim : aims_) total += square(aim.outlook.bias(plan.levels.finest)) * weight(aim);
  const std::vector<Term> terms = plan.levels.terms();
  for (std::size_t i = 0; i < terms.size(); ++i) total += prospect(terms[i]).least.variance / plan.samples[i];
  return total;
}

double Planner::margin(const Levels& levels) const {
  return (levels.base == current_.base ? 1 : new_base_margin) *
         std::pow(new_level_margin, levels.finest - current_.finest);
}

// Each further level leaves more of ε² to the variance; levels are added while that pays.
Plan Planner::best_for_error() const {
  const auto score = [&](const Plan& plan) { return plan.cost_left * margin(plan.levels); };
  std::optional<Plan> best;
  for (int finest = current_.finest; finest <= goal_.last; ++finest) {
    if (finest < goal_.last && !(may_end_on(finest) && bias_fits(finest))) continue;
    for (const Levels& levels : candidates(finest)) {
      const Plan plan = for_error(levels, Basis::with_bias);
      if (!best || score(plan) < score(*best)) best = plan;
    }
    if (best->levels.finest < finest - goal_.corrections_needed()) break;
  }
  return *best;
}

Plan Planner::best_for_budget() const {
  const auto score = [&](const Plan& plan) {
    return weighted_error(plan) * margin(plan.levels) * (may_end_on(plan.levels.finest) ? 1 : 100);
  };
  Plan best = for_budget(candidates(current_.finest).front());
  for (int finest = current_.finest; finest <= goal_.last; ++finest) {
    for (const Levels& levels : candidates(finest)) {
      const Plan plan = for_budget(levels);
      if (plan.cost_left <= budget_left() && score(plan) < score(best)) best = plan;
    }
  }
  return best;
}

// The set grows while some target's bias is too large a part of its error.
Plan Planner::best_index_set() const {
  Plan plan = goal_.has_error_target ? for_error(current_, Basis::with_bias) : Plan{};
  const bool meets_targets = goal_.has_error_target && plan.cost_left <= budget_left();
  if (!meets_targets) plan = for_budget(current_);
  for (const Aim& aim : aims_) {
    const double eps =
        meets_targets ? aim.eps : std::sqrt(weighted_error(plan)) * aim.eps / aims_.front().eps;
    if (plan.next.empty() && !goal_.finest_is_fixed)
      plan.next = aim.outlook.frontier().extension(multi_index_bias * eps / goal_.safety, eps);
    if (plan.next.empty() && !goal_.finest_is_fixed) plan.next = aim.outlook.terms_to_add();
  }
  double room = budget_left();
  std::erase_if(plan.next, [&](Term term) {
    return term.level > goal_.last ||
           (room -= static_cast<double>(goal_.first_samples(term)) * goal_.cost(term)) < 0;
  });
  return plan;
}

Plan Planner::best() const {
  Plan plan = goal_.is_multi_index()   ? best_index_set()
              : goal_.has_error_target ? best_for_error()
                                       : best_for_budget();
  if (!goal_.is_multi_index() && plan.cost_left > budget_left()) plan = best_for_budget();
  if (plan.levels.finest > current_.finest) plan.next = {Term::correction(current_.finest + 1)};
  const Aim& tightest = *std::ranges::min_element(aims_, {}, &Aim::eps);
  require_countable(goal_, std::ranges::max(plan.samples), tightest.eps,
                    unstable_level(evidence_, current_.base, tightest.output)
                        ? ". The first levels seem to blow up: see diagnose, and raise --coarsest"
                        : "");
  return plan;
}

Plan Planner::first_guess() const {
  return goal_.has_error_target ? for_error(current_, Basis::first_guess) : for_budget(current_);
}

Plan Planner::without_bias() const {
  if (!goal_.has_error_target) return for_budget(current_);
  const Plan plan = for_error(current_, Basis::without_bias);
  return plan.cost_left <= budget_left() ? plan : for_budget(current_);
}

}  // namespace telescope
