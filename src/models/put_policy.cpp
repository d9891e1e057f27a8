#include "models/put_policy.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace telescope {
namespace {

// Shares of ε: for the dates after the horizon, for the lattice's spacing, and for the whole loss.
constexpr double horizon_share = 1.0 / 16, lattice_share = 1.0 / 16, loss_share = 0.6;
constexpr double clear_margin = 5;  // in units of ε
constexpr double rare = 3e-4;
// Levels with fewer dates may not yet show how the value converges.
constexpr int least_level = 3;
constexpr double most_density = 256, most_lattice_cost = 1e9;

struct LatticeQuestion {
  Dates dates;
  double density = 1;

  static void fields(auto& self, const auto& visit) { visit(self.dates, self.density); }
};

class PolicySearch {
 public:
  PolicySearch(Trainer& trainer, const PutTerms& terms, const StoppingOptions& contract, double european,
               double intrinsic)
      : trainer_(trainer),
        terms_(terms),
        contract_(contract),
        european_(european),
        first_date_(contract.dates > 0 ? contract.maturity / static_cast<double>(contract.dates) : 0),
        floor_(std::max(european, contract.dates > 0 ? 0 : intrinsic)),
        ceiling_(terms.bound(first_date_, contract.maturity)) {}

  PutPolicy run() {
    // A relative target is known only once the value is, and may then need a later horizon.
    PutPolicy policy;
    double eps = wanted_error(ceiling_);
    // A put that is best exercised at once still has a boundary to show.
    while (!is_at_floor() || (policy.levels.empty() && floor_ > european_)) {
      policy = solve_up_to(horizon_for(horizon_share * eps));
      const double value = policy.levels.back().value;
      ceiling_ = std::min(ceiling_, value + policy.loss);
      eps = std::min(wanted_error(value), eps / 2);
      if (beyond(policy.horizon) <= 4 * horizon_share * wanted_error(value) || !(eps > 0)) break;
    }
    // Exercising at once, or only at maturity, may be as good as the ladder.
    const double floor_loss = std::max(ceiling_ - floor_, 0.0);
    if (policy.levels.empty() || floor_loss <= std::max(policy.loss, loss_share * wanted_error(floor_))) {
      policy.is_known = true;
      policy.known_price = floor_;
      policy.loss = floor_loss;
      return policy;
    }
    // The lattice's own value stands where noise could take a sampled price below the intrinsic value, and
    // where early exercise pays too seldom for samples to show its worth.
    policy.known_price = std::max(policy.levels.back().value, floor_);
    const double usual_payoff = terms_.strike * std::min(terms_.sigma * std::sqrt(policy.horizon), 1.0);
    policy.is_known =
        policy.known_price - european_ < rare * usual_payoff ||
        (floor_ > european_ && policy.known_price < floor_ + clear_margin * wanted_error(floor_));
    return policy;
  }

 private:
  /// With the European value as a control, the samples scatter about as much as early exercise is worth.
  [[nodiscard]] double wanted_error(double value) const {
    constexpr double typical_cost = 100, tiny = 1e-200;  // a value of 0 would set no relative target
    return trainer_.wanted_error(value, std::max({value - european_, value / 100, tiny}), typical_cost);
  }

  [[nodiscard]] bool is_at_floor() const { return ceiling_ - floor_ <= horizon_share * wanted_error(floor_); }

  /// The chance of leaving the lattice, on any date and on either side, times the most that is paid. No finer
  /// lattice gets below this error.
  [[nodiscard]] double off_lattice() const {
    constexpr double ways_out = 100;
    const double most_paid = terms_.strike * std::max(std::exp(-terms_.rate * contract_.maturity), 1.0);
    const double reach = std::abs(terms_.x0) + std::abs(terms_.drift()) * contract_.maturity +
                         2 * lattice_reach * terms_.sigma * std::sqrt(contract_.maturity);
    return ways_out * normal_cdf(-lattice_reach) * most_paid * std::min(reach, 1.0);
  }

  [[nodiscard]] double beyond(double horizon) const {
    return horizon < contract_.maturity ? terms_.bound(horizon, contract_.maturity) : 0;
  }

  /// Where the drift or the discount is strong, all the value lies in a short time, which needs the dates.
  [[nodiscard]] double horizon_for(double allowed) const {
    constexpr double shrink = 0.8, shortest = 1e-12;
    double horizon = contract_.maturity;
    while (shrink * horizon > std::max(2 * first_date_, shortest * contract_.maturity) &&
           beyond(shrink * horizon) <= allowed)
      horizon *= shrink;
    return horizon;
  }

  PutPolicy solve_up_to(double horizon) {
    PutPolicy policy{.horizon = horizon, .dates = contract_.dates, .levels = {}};
    if (contract_.dates > 0 && horizon < contract_.maturity) {
      const auto dates = static_cast<std::uint64_t>(std::ceil(horizon / first_date_));
      policy.dates = std::min(dates, contract_.dates);
      policy.horizon =
          dates < contract_.dates ? first_date_ * static_cast<double>(dates) : contract_.maturity;
    }
    const StoppingOptions ladder = policy.ladder();
    const int last = last_level_of(ladder);
    double lattice_error = 0;
    for (int level = 0; level <= last; ++level) {
      const Dates dates = dates_on(level, ladder);
      lattice_error = std::max(lattice_error, solve(dates, policy.levels.emplace_back()));
      const bool is_contract = level == last && policy.dates > 0;
      if (level < least_level && !is_contract) continue;

      const double value = policy.levels.back().value, eps = wanted_error(std::max(value, floor_));
      const double between = is_contract ? 0 : between_dates(policy.levels, dates);
      policy.loss = beyond(policy.horizon) + off_lattice() + lattice_error + between;
      // A contract's own dates are worth one more level, which leaves all of ε to the sampling.
      const bool is_enough =
          (policy.loss <= loss_share * eps || between <= std::max(lattice_share * eps, off_lattice())) &&
          (policy.dates == 0 || level + 1 < last || level > least_level);
      if (level == last || is_enough || is_at_floor() || !can_afford(dates_on(level + 1, ladder), 2)) break;
    }
    return policy;
  }

  /// What exercise between the last level's dates would add. Each level adds about a quarter of what the one
  /// before did; at least a third is assumed, or as much as was seen.
  [[nodiscard]] double between_dates(const std::vector<PutSolution>& levels, Dates dates) const {
    const auto added = [&](std::size_t back) {
      return std::abs(levels.rbegin()[static_cast<int>(back)].value -
                      levels.rbegin()[static_cast<int>(back) + 1].value);
    };
    const double fall = added(1) < 3 * added(0) ? std::max(added(1) / added(0), 1.5) : 3;
    const double rest = std::max(added(0), added(1) / 16) / (fall - 1);
    // With little noise, one date may be the best on several levels running. The best time is within h/2 of
    // it, and the proceeds bend there by r(q − r)K.
    const double bend = std::max(terms_.rate * (terms_.dividend - terms_.rate), 0.0) * terms_.strike;
    const double hidden = std::min(bend * square(dates.spacing()) / 8, levels.back().value);
    return std::max({rest + in_last_step(levels.back(), dates), hidden, floor_ - levels.back().value});
  }

  /// Under negative rates, exercise pays only above S = rK/q and near maturity, perhaps after the last few
  /// dates. It earns at most (r − q)K a year there.
  [[nodiscard]] double in_last_step(const PutSolution& last, Dates dates) const {
    constexpr std::size_t few = 4;
    const std::size_t date = dates.count() - std::min(few, dates.count() - 1);
    if (terms_.rate >= 0 || last.low[date] < last.high[date]) return 0;
    const double mean = terms_.x0 + terms_.drift() * dates.maturity;
    const auto below = [&](double x) {
      return normal_cdf((x - mean) / (terms_.sigma * std::sqrt(dates.maturity)));
    };
    const double chance = below(0) - below(std::log(terms_.rate / terms_.dividend));
    const double cash = terms_.strike * std::exp(-terms_.rate * dates.maturity);
    return (terms_.rate - terms_.dividend) * cash * chance * dates.spacing();
  }

  [[nodiscard]] bool can_afford(Dates dates, double density) const {
    return 2 * lattice_cost(dates, density) < trainer_.budget_left();
  }

  /// Doubles the density until the value settles. Returns the last change, as a bound on the error left.
  double solve(Dates dates, PutSolution& solution) {
    const auto on = [&](double density) {
      return from_knowledge<PutSolution>(trainer_.study(to_knowledge(LatticeQuestion{dates, density}), 1));
    };
    // Few dates are cheap, and a long step needs more nodes to follow e^x.
    double density = std::max({1.0, 16 / std::sqrt(static_cast<double>(dates.count())),
                               2 * terms_.sigma * std::sqrt(dates.spacing())});
    for (solution = on(density);;) {
      density *= 2;
      const double before = std::exchange(solution, on(density)).value;
      const double change = std::abs(solution.value - before);
      if (change <= std::max(lattice_share * wanted_error(std::max(solution.value, floor_)), off_lattice()) ||
          density >= most_density || lattice_cost(dates, density) > most_lattice_cost ||
          !can_afford(dates, 2 * density))
        return change;
    }
  }

  Trainer& trainer_;
  const PutTerms& terms_;
  const StoppingOptions& contract_;
  double european_, first_date_;
  double floor_, ceiling_;  // the value lies between them
};

}  // namespace

PutPolicy find_put_policy(Trainer& trainer, const PutTerms& terms, const StoppingOptions& contract,
                          double european, double intrinsic) {
  if (contract.dates == 1) return {.levels = {}, .is_known = true, .known_price = european};
  return PolicySearch(trainer, terms, contract, european, intrinsic).run();
}

void study_put(const PutTerms& terms, const Knowledge& question, Batch& batch) {
  const auto [dates, density] = from_knowledge<LatticeQuestion>(question);
  batch.sums = to_knowledge(solve_put(terms, dates, density));
  batch.cost = lattice_cost(dates, density);
}

}  // namespace telescope
