// An energy swing contract. The top level decides on each date, and a coarser one for blocks of dates.
#include "models/swing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "models/catalogue.hpp"
#include "models/contract.hpp"
#include "models/exercise.hpp"
#include "telescope/sample.hpp"
#include "telescope/stopping/boundary.hpp"
#include "telescope/stopping/policy_model.hpp"

namespace telescope {
namespace {

constexpr std::size_t most_thresholds = 4'000'000;

/// Blocks hold 2^(last − level) dates. One that is longer than the price's memory, or than the rights last,
/// would tell little of the dates in it.
int last_level(const SwingTerms& terms) {
  const double memory = 1 / (terms.factor.kappa * terms.step() + 1e-9);
  const std::size_t longest = std::min({terms.dates / 4, terms.rights, static_cast<std::size_t>(memory)});
  return static_cast<int>(std::bit_width(longest | 1)) - 1;
}

ModelTraits ladder_traits(const SwingTerms& terms) {
  ModelTraits traits = PolicyModel::traits_for(last_level(terms), true, 1);
  traits.fixed_draws = true;
  return traits;
}

Dates blocks_on(int level, const SwingTerms& terms) {
  return {terms.maturity, terms.dates, std::uint64_t{1} << (last_level(terms) - level)};
}

double sample_cost(const SwingTerms& terms, Term term) {
  return static_cast<double>(blocks_on(term.level, terms).count() +
                             (term.coupled() ? blocks_on(term.coarse, terms).count() : 0));
}

/// A block of dates, seen through z, the sum of their normals. With one date this is the contract itself.
struct Stretch {
  Stretch(const SwingTerms& terms, const std::vector<double>& policy, std::size_t after, std::size_t count)
      : dates(static_cast<double>(count)), root_dates(std::sqrt(dates)) {
    const double h = terms.step(), t = h * (static_cast<double>(after) + (dates + 1) / 2);
    const double step_decay = std::exp(-terms.factor.kappa * h), step_noise = terms.factor.deviation(h);
    for (std::size_t date = 0; date < count; ++date) {
      decay *= step_decay;
      noise = noise * step_decay + step_noise / dates;
      mean_decay += decay / dates;
      mean_noise += noise / dates;
    }
    // A Brownian path scatters about its own average with a sixth of its variance; a ramp stands in for Φ.
    ramp = 2.5 * step_noise * std::sqrt((dates - 1 / dates) / 6);
    discount = std::exp(-terms.rate * t);
    log_scale = terms.mean(t) - terms.rate * t + square(ramp) / 24;
    thresholds = &policy[terms.row(after + (count + 1) / 2)];
  }

  double dates, root_dates;
  double decay = 1, noise = 0;            // the factor's end is decay·u + noise·z
  double mean_decay = 0, mean_noise = 0;  // and its average likewise
  double ramp, discount, log_scale;
  const double* thresholds;
};

template <class Real>
struct Holding {
  void pass(const Stretch& block, const Real& z, double strike) {
    const Real average = fma(block.mean_noise, z, block.mean_decay * factor);
    const Real threshold = lookup(block.thresholds, max(rights - (1 + (block.dates - 1) / 4), 0.0));
    Real taken, price;
    if (block.dates == 1) {
      factor = price = average;
      taken = select(average > threshold && rights > 0.0, 1.0, 0.0);
    } else {
      factor = fma(block.noise, z, block.decay * factor);
      const Real share = min(max(fma(average - threshold, 1 / block.ramp, 0.5), 0.0), 1.0);
      taken = select(block.dates * share < rights, block.dates * share, rights);
      price = fma(1.0 - share, block.ramp / 2, average);
    }
    earned = fma(taken, exp(price + block.log_scale) - strike * block.discount, earned);
    rights -= taken;
  }

  Real rights, factor = 0, earned = 0;
};

struct SwingPolicy {
  std::vector<double> thresholds;
  double loss = 0;

  static void fields(auto& self, const auto& visit) { visit(self.thresholds, self.loss); }
};

class SwingLadder : public PolicyModel {
 public:
  SwingLadder(const SwingTerms& terms, SwingPolicy policy)
      : PolicyModel(ladder_traits(terms), {policy.loss}),
        terms_(terms),
        thresholds_(std::move(policy.thresholds)) {
    for (int level = 0; level <= last_level(terms); ++level) {
      const Dates blocks = blocks_on(level, terms);
      std::vector<Stretch>& all = levels_.emplace_back();
      for (std::size_t n = 0; n < blocks.count(); ++n)
        all.emplace_back(terms, thresholds_, blocks.tick(n), blocks.tick(n + 1) - blocks.tick(n));
    }
  }

  [[nodiscard]] double cost(Term term) const override { return sample_cost(terms_, term); }

  /// The price above which a holder exercises who has used rights at an even pace.
  [[nodiscard]] std::vector<BoundaryPoint> boundary() const override {
    std::vector<BoundaryPoint> points;
    for (std::size_t date = 1; date <= terms_.dates; date += 1 + terms_.dates / boundary_points) {
      const double t = terms_.step() * static_cast<double>(date);
      const double threshold =
          thresholds_[terms_.row(date) + (terms_.dates - date) * terms_.rights / terms_.dates];
      if (threshold < never)
        points.push_back({t, threshold > -never ? std::exp(terms_.mean(t) + threshold) : no_edge, no_edge});
    }
    return points;
  }

 private:
  /// No holder earns more than a call on every date would.
  [[nodiscard]] std::optional<double> rare_price_bound(double chance) const override {
    double sum = 0;
    for (std::size_t date = 1; date <= terms_.dates; ++date) {
      const double t = terms_.step() * static_cast<double>(date);
      sum += std::exp(-terms_.rate * t) *
             call_on_event(terms_.mean(t), terms_.factor.deviation(t), terms_.strike, chance);
    }
    return sum;
  }

  void sample_price(Block& block) const override {
    const Term term = block.term();
    const std::vector<Stretch>& fine_blocks = levels_[term.level];
    const std::vector<Stretch>& coarse_blocks = levels_[term.coupled() ? term.coarse : term.level];
    in_lanes(block, [&]<class Real>(Sample<Real>& sample) {
      Holding<Real> fine{static_cast<double>(terms_.rights)}, coarse = fine;
      const Stretch* next = fine_blocks.data();
      sample.start_path(fine_blocks.size(), 1);
      for (const Stretch& whole : coarse_blocks) {
        Real sum = 0;
        for (double dates = 0; dates < whole.dates; dates += next++->dates) {
          const Real z = next->root_dates * sample.path_normal();
          fine.pass(*next, z, terms_.strike);
          sum += z;
        }
        if (term.coupled()) coarse.pass(whole, sum, terms_.strike);
      }
      sample.set(fine.earned, coarse.earned);
    });
  }

  SwingTerms terms_;
  std::vector<double> thresholds_;
  std::vector<std::vector<Stretch>> levels_;
};

class Swing : public Learner {
 public:
  explicit Swing(const SwingTerms& terms) : terms_(terms) {}

  [[nodiscard]] ModelTraits traits() const override { return ladder_traits(terms_); }
  [[nodiscard]] double cost(Term term) const override { return sample_cost(terms_, term); }

  [[nodiscard]] Knowledge train(Trainer& trainer) const override {
    GridSolution best = refine(trainer, [&](double value) {
      return trainer.wanted_error(value, value / 2, static_cast<double>(terms_.dates));
    });
    return to_knowledge(SwingPolicy{std::move(best.policy), best.earlier_loss});
  }

  void study(const Knowledge& question, Batch& batch) const override {
    solve_grid(std::bind_front(solve_swing, terms_), question, batch);
  }

  [[nodiscard]] std::unique_ptr<Model> trained(const Knowledge& knowledge) const override {
    auto policy = from_knowledge<SwingPolicy>(knowledge);
    require_fit(policy.thresholds.size() == terms_.dates * terms_.rights);
    return std::make_unique<SwingLadder>(terms_, std::move(policy));
  }

 private:
  SwingTerms terms_;
};

/// With no noise, the rights go to the best dates.
double certain_value(const SwingTerms& terms) {
  std::vector<double> paid;
  for (std::size_t date = 1; date <= terms.dates; ++date) {
    const double t = terms.step() * static_cast<double>(date);
    paid.push_back(std::exp(-terms.rate * t) * std::max(std::exp(terms.mean(t)) - terms.strike, 0.0));
  }
  std::ranges::sort(paid, std::greater());
  return std::accumulate(paid.begin(), paid.begin() + static_cast<std::ptrdiff_t>(terms.rights), 0.0);
}

std::unique_ptr<Model> make_swing(const Parameters& p) {
  const std::size_t dates = p.get<std::uint64_t>("dates");
  const SwingTerms terms{{p.number("kappa"), p.number("sigma")},
                         std::log(p.number("s0")),
                         p.number("mu"),
                         p.number("rate"),
                         p.number("strike"),
                         p.number("maturity"),
                         dates,
                         std::min<std::size_t>(p.get<std::uint64_t>("rights"), dates)};
  require_plausible_rate(p, "rate");
  const double spread = terms.factor.deviation(terms.maturity);
  if (spread < 1e-12 || terms.rights == 0) return certain_policy(certain_value(terms));
  if (spread > 2.5) {
    throw InputError(
        fmt::format("--sigma {} with --kappa {}: the log price's deviation reaches {:.3g}, and above 2.5 "
                    "the value lies in paths too rare to sample (80% is written 0.8)",
                    terms.factor.sigma, terms.factor.kappa, spread));
  }
  if (dates * terms.rights > most_thresholds) {
    throw InputError(fmt::format("--dates {} with --rights {}: their product is at most {}", dates,
                                 terms.rights, most_thresholds));
  }
  return std::make_unique<Swing>(terms);
}

}  // namespace

ModelDefinition swing_model() {
  return {"swing",
          "an energy swing contract, with several rights to buy",
          "--dates 365 --rights 100 --eps 0.03",
          {
              {"s0", 1.0, "spot price", {1e-30, 1e30}},
              {"kappa", 3.0, "speed at which the log price reverts", non_negative},
              {"mu", 0.0, "the log price that it reverts to", {-70, 70}},
              {"sigma", 0.8, "volatility of the log price", non_negative},
              {"rate", 0.0, "interest rate, continuously compounded"},
              {"strike", 1.0, "price paid at an exercise", {0, 1e30}},
              {"maturity", 1.0, "years to the last date", non_negative},
              {"dates", std::uint64_t{365}, "equally spaced dates", {1, 20'000}},
              {"rights", std::uint64_t{100}, "most exercises, at one a date"},
          },
          make_swing};
}

}  // namespace telescope
