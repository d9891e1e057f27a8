// Optimal stopping for your own dynamics and payoff. See docs/optimal-stopping.md.
#pragma once

#include <cmath>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "telescope/stopping/boundary.hpp"
#include "telescope/stopping/duality.hpp"
#include "telescope/stopping/dynamics.hpp"
#include "telescope/stopping/paths.hpp"
#include "telescope/stopping/policy_model.hpp"

namespace telescope {

template <class Problem>
using RuleFor = std::conditional_t<StopsInOneInterval<Problem>, Band, Regression>;

/// A problem's ladder under one policy, which is passed down to every level.
template <class Problem>
class StoppingLadder : public PolicyModel {
  using Rule = RuleFor<Problem>;

 public:
  StoppingLadder(const Problem& problem, StoppingOptions options, Policy<Rule> policy, Dynamics dynamics = {})
      : StoppingLadder(problem, options, std::move(policy), dynamics.exact_step,
                       traits_of(options, policy.last_level, dynamics)) {}

  /// Levels on which the drift far outweighs the noise would agree with each other by missing the same paths.
  static ModelTraits traits_of(const StoppingOptions& options, int last_level, Dynamics dynamics) {
    ModelTraits traits = traits_for(last_level, options.dates > 0 && dynamics.exact_step);
    const auto steps = [&](int level) {
      return static_cast<double>(steps_on(level, options, dynamics.exact_step));
    };
    while (!traits.top_is_exact && traits.first_level < std::min(last_level - 2, highest_first_level) &&
           4 * steps(traits.first_level) < dynamics.drift_dates)
      ++traits.first_level;
    return traits;
  }

  [[nodiscard]] double cost(Term term) const override {
    return cost_of(problem_, options_, exact_step_, term);
  }

  static double cost_of(const Problem& problem, const StoppingOptions& options, bool exact_step, Term term) {
    const auto on = [&](int level) {
      const auto dates = static_cast<double>(dates_on(level, options, exact_step).count());
      return static_cast<double>(steps_on(level, options, exact_step)) +
             value_cost_of(problem) * (options.smoothing > 0 ? dates : 1);
    };
    return on(term.level) + (term.coupled() ? on(term.coarse) : 0);
  }

  [[nodiscard]] std::vector<BoundaryPoint> boundary() const override {
    std::call_once(boundary_traced_, [&] {
      const Holder finest(problem_, target_rule());
      const double centre = policy_.survey.centre[0], reach = 4 * policy_.survey.scale[0];
      boundary_ = trace_boundary(
          finest.rule.dates,
          [&](std::size_t date, double x) { return finest.stops(date, section(x).second); }, centre - reach,
          centre + reach, [&](double x) { return section(x).first; });
    });
    return boundary_;
  }

 protected:
  StoppingLadder(const Problem& problem, StoppingOptions options, Policy<Rule>&& policy, bool exact_step,
                 ModelTraits traits)
      : PolicyModel(std::move(traits), policy.loss),
        problem_(problem),
        options_(std::move(options)),
        policy_(std::move(policy)),
        exact_step_(exact_step),
        holders_(policy_.last_level + 1) {}

  [[nodiscard]] virtual Rule rule_on(int level) const {
    return policy_.rule.on(dates_on(level, options_, exact_step_));
  }

 private:
  static constexpr int highest_first_level = 3;
  // A control that took all of a payoff's variance would leave no sign of a rare early exercise to wait for.
  static constexpr double control_share = 0.99;

  static std::size_t steps_on(int level, const StoppingOptions& options, bool exact_step) {
    return dates_on(level, options, exact_step).count() * substeps_on(level, options, exact_step);
  }

  [[nodiscard]] std::optional<double> rare_price_bound(double chance) const override {
    if constexpr (requires { problem_.rare_event_bound(chance); }) return problem_.rare_event_bound(chance);
    return std::nullopt;
  }

  void sample_price(Block& block) const override {
    const Term term = block.term();
    const Holder<Problem, Rule>& fine = holder(term.level);
    const Holder<Problem, Rule>& coarse = term.coupled() ? holder(term.coarse) : fine;
    if (options_.smoothing > 0) {
      return in_lanes(block, [&](auto& sample) {
        const auto values = stop_smoothly(fine, coarse, {width(term.level), width(term.coarse)}, sample);
        sample.set(values[0], values[1]);
      });
    }
    sample_stopping(
        block, fine, coarse,
        static_cast<std::size_t>(std::ceil(4 * std::sqrt(static_cast<double>(coarse.last_date())))));
  }

  // The margin's step shrinks as √h, so the smoothing's bias falls as h; a level with all the dates has none.
  [[nodiscard]] double width(int level) const {
    return options_.dates > 0 && dates_on(level, options_, exact_step_).stride == 1 ? 0 : options_.smoothing;
  }

  [[nodiscard]] const Holder<Problem, Rule>& holder(int level) const {
    auto& [once, holder] = holders_[level];
    std::call_once(once, [&, &made = holder] {
      made.emplace(problem_, rule_on(level), control_share, substeps_on(level, options_, exact_step_));
    });
    return *holder;
  }

  [[nodiscard]] Rule target_rule() const {
    if constexpr (std::is_same_v<Rule, Band>) {
      if (options_.dates == 0) return policy_.rule.on({options_.maturity, boundary_points}, 0);
    }
    return rule_on(policy_.last_level);
  }

  [[nodiscard]] std::pair<double, StateOf<Problem, double>> section(double feature) const {
    if constexpr (requires { problem_.section(feature); }) {
      return problem_.section(feature);
    } else {
      StateOf<Problem, double> x = holder(0).template start<double>();
      x[0] = feature;
      return {feature, x};
    }
  }

  const Problem& problem_;
  StoppingOptions options_;
  Policy<Rule> policy_;
  bool exact_step_ = true;
  mutable std::deque<std::pair<std::once_flag, std::optional<Holder<Problem, Rule>>>> holders_;
  mutable std::once_flag boundary_traced_;
  mutable std::vector<BoundaryPoint> boundary_;
};

/// The best expected payoff over all times to stop.
template <class Problem>
class StoppingModel : public Learner {
  using Rule = RuleFor<Problem>;

 public:
  StoppingModel(Problem problem, StoppingOptions options)
      : problem_(std::move(problem)), options_(std::move(options)) {
    if (options_.orders.empty()) choose_basis();
    check_options(options_, std::is_same_v<Rule, Band>);
    dynamics_ = probe_dynamics(problem_, options_);
  }

  [[nodiscard]] ModelTraits traits() const override {
    return PolicyModel::traits_for(last_level_of(options_, dynamics_.exact_step),
                                   options_.dates > 0 && dynamics_.exact_step);
  }
  [[nodiscard]] double cost(Term term) const override {
    return StoppingLadder<Problem>::cost_of(problem_, options_, dynamics_.exact_step, term);
  }

  [[nodiscard]] Knowledge train(Trainer& trainer) const override {
    const auto volatility = [&](double t, double x) {
      const double h = options_.maturity * 1e-6;
      StateOf<Problem, double> up{x}, down{x};
      problem_.step(up, t, h, StateOf<Problem, double>{std::sqrt(h)});
      problem_.step(down, t, h, StateOf<Problem, double>{-std::sqrt(h)});
      return std::abs(up[0] - down[0]) / (2 * std::sqrt(h));
    };
    const auto payoff = [&](double t, double x) { return problem_.payoff(t, StateOf<Problem, double>{x}); };
    Policy<Rule> policy = Course<Rule>(trainer, options_, {volatility, payoff}, dynamics_).graduate();
    if constexpr (requires { problem_.control_error(); }) policy.loss.off_grid += problem_.control_error();
    return to_knowledge(policy);
  }

  void study(const Knowledge& asked, Batch& batch) const override {
    const auto question = from_knowledge<Question<Rule>>(asked);
    if (question.task == Task::trial) return try_out(question, batch);
    if (question.task == Task::gap)
      return study_gap(Holder(problem_, question.rule, 1, question.substeps), question, batch);
    study_paths(problem_, question, batch);
  }

  [[nodiscard]] std::unique_ptr<Model> trained(const Knowledge& knowledge) const override {
    return std::make_unique<StoppingLadder<Problem>>(problem_, options_,
                                                     from_knowledge<Policy<Rule>>(knowledge), dynamics_);
  }

 private:
  // The payoff has the kinks that a boundary follows, so it gets twice the powers of the state.
  void choose_basis() {
    if constexpr (HasFeatures<Problem>) {
      options_.orders.assign(problem_.features(0.0, StateOf<Problem, double>{}).size(), 1);
    } else if (StopsInOneInterval<Problem> || problem_.size >= Regression::most_features) {
      options_.orders.assign(problem_.size, 1);
    } else {
      options_.orders.assign(problem_.size, 2);
      options_.orders.push_back(1);
      options_.degree += 2;
    }
  }

  void try_out(const Question<Rule>& question, Batch& batch) const {
    const Rule& rule = question.rule;
    const bool same_dates = question.substeps > 1;
    const Holder fine(problem_, rule, 1, question.substeps);
    const Holder coarse(problem_, same_dates ? rule : rule.on({rule.dates.maturity, rule.dates.ticks, 2}), 1,
                        same_dates ? question.substeps / 2 : 1);
    Block block(Term::correction(1), batch.key, {}, batch_paths);
    block.move_to(batch.index * batch_paths, batch_paths, 0);
    sample_stopping(block, fine, coarse, 4);
    batch.sums = {batch_paths, 0, 0, 0, 0};
    for (std::size_t path = 0; path < batch_paths; ++path) {
      batch.sums[1] += block.fine()[path];
      batch.sums[2] += square(block.fine()[path]);
      batch.sums[3] += block.fine()[path] - block.coarse()[path];
      batch.sums[4] += square(block.fine()[path] - block.coarse()[path]);
    }
    // From deep inside the region, every ladder stops at once, and its first date is no fault of the rule.
    const auto start = fine.template start<double>();
    if (std::is_same_v<Rule, Band> && !same_dates && fine.stops(1, start) &&
        fine.margin(1, start) > rule.margin_step(1))
      batch.sums[3] = 0;
    batch.cost = block.cost() + batch_paths * (fine.path_cost() + coarse.path_cost());
  }

  Problem problem_;
  StoppingOptions options_;
  Dynamics dynamics_;
};

/// For a `ModelDefinition::make`.
template <class Problem>
std::unique_ptr<Model> stopping_model(Problem problem, StoppingOptions options) {
  return std::make_unique<StoppingModel<Problem>>(std::move(problem), std::move(options));
}

}  // namespace telescope
