// A puttable bond whose four levels are different models with different optimisers, on one Brownian path.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <mutex>

#include "models/bond_policies.hpp"
#include "models/catalogue.hpp"
#include "models/contract.hpp"
#include "models/exercise.hpp"
#include "telescope/stopping/boundary.hpp"
#include "telescope/stopping/paths.hpp"
#include "telescope/stopping/policy_model.hpp"

namespace telescope {
namespace {

enum Level { constant, vasicek, regression, finite_differences, levels };
constexpr int weeks_a_year = 48;
constexpr std::array<std::uint64_t, levels> strides{48, 48, 24, 1};
constexpr std::size_t copies = 24;

// Different models have no rate, so a run that stops short of the target assumes the slowest.
ModelTraits ladder_traits() { return PolicyModel::traits_for(finite_differences, true, 0.5); }

/// A level's problem for pricing, where the rule alone knows when the bond may be put.
struct Priced : BondPut {
  using BondPut::BondPut;
  [[nodiscard]] static auto may_stop(double /*t*/, const auto& x) { return x[0] > -never; }
};

/// For least squares, which sees only where putting could pay.
struct Trained : BondPut {
  [[nodiscard]] auto may_stop(double t, const auto& x) const {
    return x[0] + x[1] > (terms.is_open(t) ? terms.coupon - rate.mean(t) : never);
  }
  [[nodiscard]] static auto features(double /*t*/, const auto& x) { return std::array{x[0], x[1]}; }

  BondTerms terms;
};

struct BondPolicies {
  std::vector<std::vector<double>> thresholds;  // by level
  double loss = 0;

  static void fields(auto& self, const auto& visit) { visit(self.thresholds, self.loss); }
};

/// The rate model and the dates of each level.
class Hierarchy {
 public:
  Hierarchy(ShortRate rate, const BondTerms& terms) : terms(terms) {
    // The rules are thresholds in u, flattest where that is the slower factor, unless it hardly moves.
    if (rate.v.kappa < rate.u.kappa) std::swap(rate.u, rate.v);
    if (8 * rate.u.deviation(terms.maturity) < rate.v.deviation(terms.maturity)) std::swap(rate.u, rate.v);
    // The Vasicek factor, on the first Brownian motion, moves a bond of half the maturity as both do.
    const auto reach = [&](const Factor& f) {
      return static_cast<double>(decayed_time(f.kappa, terms.maturity / 2));
    };
    const double second = rate.v.sigma * reach(rate.v) / reach(rate.u);
    const double along = rate.u.sigma + rate.rho * second, across = std::sqrt(1 - square(rate.rho)) * second;
    const Factor matched{rate.u.kappa, std::max(std::hypot(along, across), rate.u.sigma / 100)};
    rates_ = {{{rate.r0, rate.r0}, {rate.r0, rate.theta, rate.kappa, matched}, rate, rate}};
    angle_ = std::atan2(across, along);
  }

  [[nodiscard]] const ShortRate& rate(int level) const { return rates_[level]; }
  [[nodiscard]] Dates dates(int level) const {
    const auto weeks = static_cast<std::uint64_t>(std::max(std::round(weeks_a_year * terms.maturity), 1.0));
    return {terms.maturity, weeks, strides[level]};
  }
  /// Only the target's coupons need be exact.
  template <class Problem>
  [[nodiscard]] Problem problem(int level) const {
    return {rate(level), terms, dates(level), level > vasicek ? angle_ : 0,
            level == finite_differences ? 2e-5 : 0.1};
  }

  /// A solver with a level's rate model, the terms and the level's dates as its first arguments.
  [[nodiscard]] auto on(int level, const auto& solver) const {
    return std::bind_front(solver, rate(level), terms, dates(level));
  }

  /// In steps of two factors.
  [[nodiscard]] double cost(Term term) const {
    const auto on = [&](int level) {
      return static_cast<double>(dates(level).count()) * (level > vasicek ? 1 : 0.5) + 6;
    };
    return on(term.level) + (term.coupled() ? on(term.coarse) / 2 : 0);
  }

  const BondTerms terms;

 private:
  std::array<ShortRate, levels> rates_;
  double angle_ = 0;
};

class BondLadder : public PolicyModel {
 public:
  BondLadder(const Hierarchy& hierarchy, const BondPolicies& policies)
      : PolicyModel(ladder_traits(), {policies.loss}), hierarchy_(hierarchy) {
    require_fit(policies.thresholds.size() == levels);
    problems_.reserve(levels);
    for (int level = 0; level < levels; ++level) {
      const Dates dates = hierarchy.dates(level);
      holders_.emplace_back(problems_.emplace_back(hierarchy.problem<Priced>(level)),
                            Threshold(dates, policies.thresholds[level]));
    }
  }

  [[nodiscard]] double cost(Term term) const override { return hierarchy_.cost(term); }

  /// The short rate above which to put, with the lesser factor at 0.
  [[nodiscard]] std::vector<BoundaryPoint> boundary() const override {
    const Threshold& rule = holders_.back().rule;
    const ShortRate& rate = problems_.back().rate;
    std::vector<BoundaryPoint> points;
    for (std::size_t date = 1; date < rule.dates.count(); date += 1 + rule.dates.count() / boundary_points) {
      const double t = rule.dates.time(date), edge = rule.at(date, 0.0);
      if (edge < never) points.push_back({t, edge > -never ? rate.mean(t) + edge : no_edge, no_edge});
    }
    return points;
  }

 private:
  void sample_price(Block& block) const override {
    const int level = block.term().level, coarse = std::max(block.term().coarse, 0);
    sample_stopping(block, holders_[level], holders_[coarse], copies);
    for (double& value : block.fine()) value += problems_[level].straight_bond();
    for (double& value : block.coarse()) value += problems_[coarse].straight_bond();
  }
  [[nodiscard]] bool is_certain(Term term) const override { return term.level == constant; }

  // Putting gains at most ∫ D(r − coupon)⁺ dt on the face, where D is the discount. The rate's mean is lower
  // in each forward measure, which gives a cap's value. An event's quantile there is lower by at most the
  // deviation of log D.
  [[nodiscard]] std::optional<double> rare_price_bound(double chance) const override {
    std::call_once(caplets_made_, [&] { caplets_ = make_caplets(); });
    const double quantile = rare_quantile(chance);
    double cap = 0;
    for (const auto& [weight, spread, deviation, excess] : caplets_) {
      const double z = std::max(quantile - spread, -excess / deviation);
      cap += weight * (excess * normal_cdf(-z) + deviation * normal_pdf(z));
    }
    return face * cap;
  }

  /// One date of that bound: its discounted length, the deviations of log D and of the rate, and the
  /// mean rate less the coupon.
  struct Caplet {
    double weight, spread, deviation, excess;
  };

  [[nodiscard]] std::vector<Caplet> make_caplets() const {
    const ShortRate& rate = hierarchy_.rate(finite_differences);
    const Dates dates = hierarchy_.dates(finite_differences);
    std::vector<Caplet> caplets;
    for (std::size_t date = 1; date <= dates.count(); ++date) {
      const double t = dates.time(date);
      if (!hierarchy_.terms.is_open(t)) continue;
      const double variance = rate.integral_variance(t);
      caplets.push_back({dates.spacing() * rate.mean_discount(t) * std::exp(variance / 2),
                         std::sqrt(variance), rate.u.deviation(t) + rate.v.deviation(t),
                         std::max(rate.mean(t), rate.mean(t - dates.spacing())) - hierarchy_.terms.coupon});
    }
    return caplets;
  }

  mutable std::once_flag caplets_made_;
  mutable std::vector<Caplet> caplets_;
  const Hierarchy& hierarchy_;
  std::vector<Priced> problems_;
  std::vector<Holder<Priced, Threshold>> holders_;
};

class RateContract : public Learner {
 public:
  RateContract(const ShortRate& rate, const BondTerms& terms)
      : hierarchy_(rate, terms), trained_{hierarchy_.problem<BondPut>(regression), terms} {}

  [[nodiscard]] ModelTraits traits() const override { return ladder_traits(); }
  [[nodiscard]] double cost(Term term) const override { return hierarchy_.cost(term); }

  [[nodiscard]] Knowledge train(Trainer& trainer) const override {
    const BondTerms& terms = hierarchy_.terms;
    const double deviation =
        face * std::sqrt(hierarchy_.rate(regression).integral_variance(terms.maturity)) / 4;
    double eps = 0;
    const GridSolution best = refine(trainer, [&](double value) {
      return eps = trainer.wanted_error(value, deviation, cost(Term::alone(regression)));
    });
    const GridSolution one_factor = hierarchy_.on(vasicek, by_dynamic_programming)();
    trainer.add_cost(one_factor.cost);

    const double spread = terms.coupon - hierarchy_.rate(constant).r0;
    const auto above_coupon = [&](std::size_t /*date*/, double /*v*/) { return spread; };
    return to_knowledge(
        BondPolicies{{hierarchy_.on(constant, thresholds_through)(above_coupon), one_factor.policy,
                      by_least_squares(trainer, deviation / eps), best.policy},
                     best.earlier_loss});
  }

  void study(const Knowledge& question, Batch& batch) const override {
    if (from_knowledge<Task>(question) == Task::solve)
      return solve_grid(hierarchy_.on(finite_differences, by_finite_differences), question, batch);
    study_paths(trained_, from_knowledge<Question<Regression>>(question), batch);
  }

  [[nodiscard]] std::unique_ptr<Model> trained(const Knowledge& knowledge) const override {
    return std::make_unique<BondLadder>(hierarchy_, from_knowledge<BondPolicies>(knowledge));
  }

 private:
  /// This policy is not the target's, so its faults cost only time. `effort` is the deviation over the error.
  [[nodiscard]] std::vector<double> by_least_squares(Trainer& trainer, double effort) const {
    const Dates dates = hierarchy_.dates(regression);
    const double batches = trainer.single_level() ? 1 : std::clamp(effort / 100, 1.0, 256.0);
    Course<Regression> course(trainer, {.maturity = dates.maturity, .degree = 4, .orders = {1, 2}});
    const Holder holder(trained_, course.fit(dates, static_cast<std::uint64_t>(batches)));
    return thresholds_through(trained_.rate, trained_.terms, dates, [&](std::size_t date, double v) {
      const double reach = 3.5 * trained_.rate.u.deviation(dates.time(date));
      const auto stretch = stopping_stretch(
          [&](double u) {
            return holder.stops(date, std::array{u, v, 0.0});
          },
          -reach, reach);
      return !stretch ? never : std::isnan(stretch->first) ? -never : stretch->first;
    });
  }

  Hierarchy hierarchy_;
  Trained trained_;
};

double certain_value(const Hierarchy& hierarchy) {
  const auto problem = hierarchy.problem<BondPut>(finite_differences);
  const Dates dates = hierarchy.dates(finite_differences);
  double best = 0;
  for (std::size_t date = 1; date < dates.count(); ++date) {
    if (hierarchy.terms.is_open(dates.time(date)))
      best = std::max(best, problem.payoff(dates.time(date), BondPut::start()));
  }
  return problem.straight_bond() + best;
}

std::unique_ptr<Model> make_rate_contract(const Parameters& p) {
  const BondTerms terms{p.number("coupon"), p.number("lockout"), p.number("maturity")};
  const ShortRate rate{p.number("r0"),
                       p.number("theta"),
                       p.number("kappa1"),
                       {p.number("kappa1"), p.number("sigma1")},
                       {p.number("kappa2"), p.number("sigma2")},
                       p.number("rho")};
  if (terms.maturity == 0) return certain_policy(face);
  for (const char* name : {"r0", "theta"}) require_plausible_rate(p, name);
  const double variance = rate.integral_variance(terms.maturity);
  if (variance > 4) {
    throw InputError(
        fmt::format("--sigma1 {} and --sigma2 {}: the log discount's variance reaches {:.3g}, and the "
                    "limit is 4 (1.2% is written 0.012)",
                    rate.u.sigma, rate.v.sigma, variance));
  }
  const Hierarchy hierarchy(rate, terms);
  const Dates weeks = hierarchy.dates(finite_differences);
  const bool has_choice = weeks.count() > 1 && terms.is_open(weeks.time(weeks.count() - 1));
  if (variance < 1e-20 || !has_choice) return certain_policy(certain_value(hierarchy));
  return std::make_unique<RateContract>(rate, terms);
}

}  // namespace

ModelDefinition rate_contract_model() {
  const Range rates{-1, 1}, speeds{0, 50};
  return {"rate-contract",
          "a puttable bond under a two-factor short rate, with four different models as levels",
          "--coupon 0.04 --maturity 10 --eps 0.01",
          {
              {"coupon", 0.04, "paid continuously, as a rate on the face of 100", rates},
              {"maturity", 10.0, "years to redemption", {0, 100}},
              {"lockout", 1.0, "years until it can first be put", non_negative},
              {"r0", 0.04, "the short rate today", rates},
              {"theta", 0.04, "the level that the first factor reverts to", rates},
              {"kappa1", 0.15, "its speed of reversion", speeds},
              {"sigma1", 0.012, "its volatility", non_negative},
              {"kappa2", 1.0, "the second factor's speed of reversion to 0", speeds},
              {"sigma2", 0.01, "its volatility", non_negative},
              {"rho", -0.3, "the factors' correlation", {-1, 1}},
          },
          make_rate_contract};
}

}  // namespace telescope
