// Options on dS = (r − q) S dt + √v S dW₁, with Heston's variance v and 2^l steps on level l.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/catalogue.hpp"
#include "models/contract.hpp"
#include "models/heston_variance.hpp"
#include "models/rare_payoffs.hpp"

namespace telescope {
namespace {

int first_level(const Contract& contract, const Heston& m) {
  return first_level_for(
      contract.maturity * std::max(m.kappa / 2, m.xi),
      fmt::format("--kappa {} and --xi {} with --maturity {}", m.kappa, m.xi, contract.maturity));
}

class HestonModel : public OptionModel {
 public:
  HestonModel(const Contract& contract, const Heston& m, std::vector<std::optional<double>> certain,
              bool tame)
      : OptionModel(contract, false, std::move(certain), first_level(contract, m)),
        m_(m),
        tame_(tame),
        asian_(contract.payoff == "asian"),
        side_(tame || contract.payoff == "digital" ? contract.sign : -1),
        rare_(contract, Tails([&](double k) { return m.log_moment(k, contract.maturity); }), side_) {}

  [[nodiscard]] ModelTraits traits() const override {
    ModelTraits traits = OptionModel::traits();
    traits.pace.pilot_limit /= 4;
    traits.weak_order = 2;
    traits.fixed_draws = false;
    traits.driven = asian_;
    traits.controls = tame_ ? 1 : 0;
    return traits;
  }

  // With ξ = 0 every level gives Black and Scholes's price.
  [[nodiscard]] std::optional<double> known_variance(Term term, std::size_t output) const override {
    return m_.xi == 0 && !asian_ ? 0.0 : OptionModel::known_variance(term, output);
  }

  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t output, double chance) const override {
    return is_certain(output) ? 0 : rare_.price(output, chance);
  }

 private:
  void simulate(Block& block) const override { asian_ ? simulate_average(block) : simulate_terminal(block); }

  /// Where S is heavy-tailed a call is priced as the put, which is bounded, plus the forward.
  [[nodiscard]] double parity(double mean, double strike) const {
    return side_ == contract().sign ? 0 : contract().discount * (mean - strike);
  }

  // Given v, the price is Black and Scholes's, with the forward F·exp(ρJ − ρ²I/2) and variance (1 − ρ²)I.
  void simulate_terminal(Block& block) const {
    const Contract& c = contract();
    const VariancePaths paths(m_, c.maturity, block.term());
    const double forward = c.forward();
    const auto steps = static_cast<double>(paths.grid.steps);
    const bool digital = c.payoff == "digital";
    std::vector<double> log_moneyness;
    for (const double strike : c.strikes) log_moneyness.push_back(std::log(forward / strike));

    in_lanes(block, [&]<class Real>(Sample<Real>& sample) {
      Real v = m_.v0, every_point = 0, even_points = 0;
      for (std::uint64_t n = 1; n <= paths.grid.steps; ++n) {
        v = paths.advance(sample, v);
        every_point += v;
        if (n % 2 == 0) even_points += v;
      }
      struct Law {
        Real log_growth, growth, deviation;
      };
      const auto law = [&](const Integrals& integrals, double count, const Real& points) {
        const auto [integral, log_growth] = integrals(count, 2.0 * points + m_.v0 - v, v - m_.v0);
        return Law{log_growth, exp(log_growth), max(sqrt((1 - m_.rho * m_.rho) * integral), 1e-100)};
      };
      const auto price = [&](const Law& at, std::size_t k) {
        const Real d2 = (at.log_growth + log_moneyness[k]) / at.deviation - 0.5 * at.deviation;
        const Real in_the_money = normal_cdf(side_ * d2);
        if (digital) return c.discount * c.cash * in_the_money;
        return side_ * c.discount *
                   (forward * at.growth * normal_cdf(side_ * (d2 + at.deviation)) -
                    c.strikes[k] * in_the_money) +
               parity(forward, c.strikes[k]);
      };
      const Law fine = law(paths.fine, steps, every_point);
      const Law coarse = sample.coupled() ? law(paths.coarse, steps / 2, even_points) : fine;
      for (std::size_t k = 0; k < c.strikes.size(); ++k)
        sample.set(k, price(fine, k), sample.coupled() ? price(coarse, k) : Real(0));
      sample.set_control(0, fine.growth - 1.0, coarse.growth - 1.0);
    });
  }

  // The coarse normal is the two fine ones weighted by their √I, which is standard whatever v did.
  void simulate_average(Block& block) const {
    const Contract& c = contract();
    const VariancePaths paths(m_, c.maturity, block.term());
    const double mean = c.mean_forward();
    const double own_share = 1 - m_.rho * m_.rho;

    in_lanes(block, [&]<class Real>(Sample<Real>& sample) {
      struct Path {
        Real v, spot, average = 0;
      } fine{m_.v0, c.s0}, coarse = fine;
      const auto move = [&](Path& path, const Integrals& integrals, double h, const Real& v, const Real& z) {
        const auto [integral, log_growth] = integrals(1, path.v + v, v - path.v);
        const Real deviation = sqrt(own_share * integral);
        const Real next = path.spot * exp(fma(deviation, z - 0.5 * deviation, log_growth + c.carry * h));
        path = {v, next, fma(path.spot + next, 0.5 * h / c.maturity, path.average)};
        return integral;
      };
      Real integral_sum = 0, noise_sum = 0;
      walk(
          sample, paths.grid,
          [&](const auto& step) {
            const Real z = step.dw[0] * (1 / paths.grid.root_h);
            const Real integral = move(fine, paths.fine, step.h, paths.advance(sample, fine.v), z);
            integral_sum += integral;
            noise_sum += sqrt(integral) * z;
          },
          [&](const auto& step) {
            move(coarse, paths.coarse, step.h, fine.v, noise_sum / sqrt(integral_sum));
            integral_sum = noise_sum = 0;
          });
      const auto price = [&](const Path& path, double strike) {
        return c.discount * max(side_ * (path.average - strike), 0.0) + parity(mean, strike);
      };
      for (std::size_t k = 0; k < c.strikes.size(); ++k)
        sample.set(k, price(fine, c.strikes[k]), price(coarse, c.strikes[k]));
      sample.set_control(0, fine.average - mean, coarse.average - mean);
    });
  }

  Heston m_;
  bool tame_, asian_;
  double side_;
  RarePayoffs rare_;
};

std::unique_ptr<Model> make_heston(const Parameters& parameters) {
  const Contract contract(parameters);
  const Heston heston(parameters);
  // With ρ ≤ 0 the conditional forward is bounded, though S itself is not.
  const bool tame = std::max(heston.v0, heston.theta) * contract.maturity <= 2 &&
                    (heston.light_tailed() || (heston.rho <= 0 && contract.payoff != "asian"));
  const bool no_noise = contract.maturity == 0 || (heston.v0 == 0 && heston.kappa * heston.theta == 0);
  std::vector<std::optional<double>> certain;
  for (const double strike : contract.strikes)
    certain.push_back(contract.certain_price(strike, no_noise || (strike == 0 && !tame)));
  return std::make_unique<HestonModel>(contract, heston, std::move(certain), tame);
}

}  // namespace

ModelDefinition heston_model() {
  std::vector<Option> options = Contract::options({"european", "digital", "asian"});
  options.insert(options.end(), {
                                    {"v0", 0.04, "variance today", {0, 100}},
                                    {"kappa", 1.5, "its speed of mean reversion", non_negative},
                                    {"theta", 0.04, "its long-run mean", {0, 100}},
                                    {"xi", 0.5, "its volatility", non_negative},
                                    {"rho", -0.7, "its correlation with the spot", {-1, 1}},
                                });
  return {"heston", "options under Heston's stochastic volatility",
          "--xi 1 --rho -0.9 --maturity 10 --eps 0.01", options, make_heston};
}

}  // namespace telescope
