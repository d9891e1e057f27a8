#include "estimator/estimator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "estimator/checks.hpp"
#include "estimator/planner.hpp"
#include "estimator/summary.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

constexpr double pilot_share = 0.05;

class Estimator {
 public:
  Estimator(Goal goal, Sampler& sampler) : goal_(std::move(goal)), evidence_(goal_, sampler) {
    levels_ = {goal_.first, goal_.finest_is_fixed ? goal_.last : std::min(goal_.first + 2, goal_.last)};
  }

  Report diagnose() {
    if (!goal_.finest_is_fixed) levels_.finest = std::min(levels_.base + 5, goal_.last);
    if (!goal_.settings.samples) goal_.settings.samples = 100 * goal_.traits.pace.leaf;
    expected_ = {levels_, std::vector(levels_.terms().size(), static_cast<double>(*goal_.settings.samples))};
    take(Purpose::production, [&](Term /*term*/) { return *goal_.settings.samples; });
    return summarise_diagnosis(goal_, evidence_, levels_);
  }

  Report plan() {
    check_budget(2);
    const std::optional<Plan> plan = pilot();
    return plan ? summarise_plan(goal_, evidence_, levels_, *plan) : summarise_run(goal_, evidence_, levels_);
  }

  Report run() {
    // Without corrections in the sum itself, only a pilot can show the bias.
    const bool needs_pilot = goal_.settings.plan == PlanKind::frozen || goal_.settings.method == Method::mc ||
                             goal_.settings.coarsest > goal_.first;
    check_budget(needs_pilot ? 2 : 1);
    if (!needs_pilot) {
      adapt();
    } else if (const std::optional<Plan> plan = pilot()) {
      produce(*plan);
    }
    Report report = summarise_run(goal_, evidence_, levels_);
    report.history = std::move(history_);
    return report;
  }

 private:
  void check_budget(double passes) const {
    double least = 0;
    for (const Term term : levels_.terms()) {
      least += passes * static_cast<double>(goal_.first_samples(term)) * goal_.model->cost(term);
    }
    if (least <= goal_.budget) return;
    throw InputError(fmt::format("--budget {}: the first samples alone cost {}; raise it, or lower --min-samples",
                                 goal_.budget, least));
  }

  /// One round on the current levels. Returns false, with nothing done, where no term would grow.
  template <class Count>
  bool take(Purpose purpose, const Count& count) {
    std::vector<Request> requests;
    bool grows = false;
    for (const Term term : levels_.terms()) {
      const std::uint64_t taken = evidence_.samples({purpose, term});
      const std::uint64_t samples = std::max(taken, count(term));
      requests.push_back({{purpose, term}, samples, planned(expected_, term)});
      grows = grows || samples > taken;
    }
    if (!grows) return false;
    evidence_.extend(requests);
    if (purpose == Purpose::production) {
      const auto [value, std_error] = evidence_.estimate(levels_, 0);
      history_.push_back({evidence_.cost_spent(), value, std_error, Outlook(goal_, evidence_, 0).bias(levels_.finest)});
    }
    return true;
  }

  static std::uint64_t planned(const Plan& plan, Term term) {
    const std::vector<Term> terms = plan.levels.terms();
    const auto at = static_cast<std::size_t>(std::ranges::find(terms, term) - terms.begin());
    return at < plan.samples.size() ? static_cast<std::uint64_t>(plan.samples[at]) : 0;
  }

  /// Starts new terms, and doubles each until its variance can be trusted or its limit is reached. Returns
  /// false where the samples show that going on is pointless.
  bool settle(Purpose purpose) {
    take(purpose, [&](Term term) { return goal_.first_samples(term); });
    double reserved = 0;
    const auto doubled = [&](Term term) -> std::uint64_t {
      const bool trusted = std::ranges::all_of(goal_.targets, [&](const Target& target) {
        return goal_.model->known_variance(term, target.output) || settled(evidence_.latest(term, target.output).value);
      });
      const std::uint64_t taken = evidence_.samples({purpose, term});
      const double cost = static_cast<double>(taken) * evidence_.counted_cost(term);
      const double room = goal_.budget * (purpose == Purpose::pilot ? 0.5 : 1) - evidence_.cost_spent() - reserved;
      if (trusted || cost > room) return 0;
      reserved += cost;
      return std::min(2 * taken, goal_.most_pilot_samples(term));
    };
    while (take(purpose, doubled)) reserved = 0;
    return fatal_findings(goal_, evidence_, levels_).empty();
  }

  /// Spends about a twentieth of the planned cost, evenly over the levels, on streams of its own.
  std::optional<Plan> pilot() {
    double level_cost = goal_.pilot_cost;
    while (settle(Purpose::pilot)) {
      const Planner planner(goal_, evidence_, levels_);
      const Plan plan = planner.best();
      const double allowance = std::min(pilot_share * plan.cost / static_cast<double>(levels_.terms().size()),
                                        goal_.pilot_cost_limit / 4);
      const bool may_grow = 1.5 * level_cost < allowance;
      if (plan.levels.finest > levels_.finest && (planner.bias_is_resolved() || !may_grow) && next_level_is_cheap()) {
        ++levels_.finest;
      } else if (may_grow) {
        level_cost = std::min(4 * level_cost, allowance);
        take(Purpose::pilot, [&](Term term) { return static_cast<std::uint64_t>(level_cost / evidence_.counted_cost(term)); });
      } else {
        return plan;
      }
    }
    return std::nullopt;
  }

  // Dearer levels are left to extrapolation, so that sizing a huge job stays quick.
  [[nodiscard]] bool next_level_is_cheap() const {
    const Term next = Term::correction(levels_.finest + 1);
    const double cost = static_cast<double>(goal_.first_samples(next)) * evidence_.counted_cost(next);
    return cost <= std::min(goal_.pilot_cost_limit, goal_.budget / 16);
  }

  void produce(const Plan& plan) {
    levels_ = plan.levels;
    expected_ = plan;
    if (goal_.settings.plan == PlanKind::adaptive) {
      goal_.last = levels_.finest;
      goal_.finest_is_fixed = true;
      return adapt();
    }
    take(Purpose::production, [&](Term term) { return planned(plan, term); });
  }

  void adapt() {
    while (settle(Purpose::production)) {
      const Planner planner(goal_, evidence_, levels_);
      Plan plan = expected_ = planner.best();
      if (plan.levels.base > levels_.base) {
        const int highest_base = levels_.finest - goal_.corrections_needed();
        levels_.base < highest_base ? levels_.base = std::min(plan.levels.base, highest_base) : ++levels_.finest;
        continue;
      }
      if (plan.levels.finest > levels_.finest) {
        // A level cannot be taken back, so noise must not add one: first take samples that are needed anyway.
        plan = planner.without_bias();
        if (planner.bias_is_resolved() || plan.cost_left <= plan.cost / 2) {
          ++levels_.finest;
          continue;
        }
      }
      if (!take_stage(plan)) return;
    }
  }

  /// Goes part of the way to the plan: at most a fifth while it rests on few samples, then half, then all.
  bool take_stage(const Plan& plan) {
    const double done = plan.cost - plan.cost_left;
    const double progress = done / plan.cost;
    const double share = progress < 0.15 ? std::min(0.2, 16 * done / plan.cost_left) : progress < 0.55 ? 0.5 : 1;
    return take(Purpose::production, [&](Term term) {
      const std::uint64_t taken = evidence_.samples({Purpose::production, term});
      const auto left = static_cast<double>(std::max(planned(plan, term), taken) - taken);
      return taken + static_cast<std::uint64_t>(std::ceil(share * left));
    });
  }

  Goal goal_;
  Evidence evidence_;
  Levels levels_;
  Plan expected_;
  std::vector<Stage> history_;
};

}  // namespace

Report estimate(Goal goal, Command command, Sampler& sampler) {
  Estimator estimator(std::move(goal), sampler);
  return command == Command::run ? estimator.run() : command == Command::plan ? estimator.plan() : estimator.diagnose();
}

}  // namespace telescope
