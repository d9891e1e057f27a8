// The model `gbm`: its options, its limits, and the cases that need no simulation.
#include "models/gbm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "models/catalogue.hpp"
#include "models/gbm_rare.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

// A payoff that grows with S has its mean near σ√T standard deviations, and its variance at twice that.
constexpr double most_variance_if_unbounded = 25;
// The levels need not resolve an event past this many deviations, whose chance is below 1e-15.
constexpr double farthest_event = 8;
// The first level may misjudge the log of a rare event's chance by this much. The next ones then see the
// event.
constexpr double tail_error = 4;

std::vector<Option> gbm_options() {
  std::vector<Option> options = Contract::options({"european", "asian", "lookback", "barrier", "digital"});
  options.insert(options.end(), {
                                    {"sigma", 0.2, "volatility", non_negative},
                                    {"barrier", 85.0, "the barrier, watched continuously", positive},
                                    choice("direction", {"down", "up"}, "where the barrier lies"),
                                    choice("knock", {"out", "in"}, "what touching it does"),
                                    choice("scheme", {"milstein", "euler"}, "time stepping"),
                                    {"greeks", false, "add the outputs delta and vega"},
                                });
  return options;
}

bool touches(const Gbm& gbm, double spot) { return gbm.barrier_side * (spot - gbm.barrier) <= 0; }

std::optional<double> certain_price(const Contract& contract, const Gbm& gbm, double strike) {
  const bool no_noise = gbm.sigma == 0 || contract.maturity == 0;
  if (contract.payoff == "lookback")
    return no_noise ? contract.certain_price(contract.s0, true) : std::nullopt;
  if (contract.payoff == "barrier") {
    const bool touched = touches(gbm, contract.s0) || (no_noise && touches(gbm, contract.forward()));
    const bool pays_only_past_it = contract.sign != gbm.barrier_side && touches(gbm, strike);
    if (gbm.knocks_in ? no_noise && !touched : touched || pays_only_past_it) return 0.0;
  }
  return contract.certain_price(strike, no_noise);
}

/// The fewest steps with which the corrections already fall at the scheme's rate.
double least_steps(const Contract& contract, const Gbm& gbm, const GbmRareEvents& rare) {
  const double drift = std::abs(contract.carry) * contract.maturity;
  const double variance = gbm.sigma * gbm.sigma * contract.maturity, deviation = std::sqrt(variance);
  // With σ²h + |μ|h ≤ 1/4 a Milstein step keeps S positive and has much of the right tail.
  double steps = 4 * (variance + drift);
  // Coarse averages must lie within a deviation of fine ones, and a trapezoid errs by (μT)²/12n².
  if (contract.payoff == "asian" && deviation > 0)
    steps = std::max(steps, std::min(drift / std::sqrt(deviation), 4096.0));
  // At z deviations out, n steps misjudge the log of the chance by z⁴s²/6n² (Milstein) or z³s/2n (Euler).
  for (const double chance : rare.chances()) {
    const double z = std::sqrt(-2 * std::log(chance));
    if (!(z < farthest_event)) continue;
    steps = std::max(
        steps, z * z * deviation * (gbm.milstein ? 1 / std::sqrt(6 * tail_error) : z / (2 * tail_error)));
  }
  return steps;
}

class GbmModel : public OptionModel {
 public:
  GbmModel(const Contract& contract, const Gbm& gbm, std::vector<std::optional<double>> certain,
           GbmRareEvents rare, int first_level)
      : OptionModel(contract, gbm.greeks, std::move(certain), first_level),
        gbm_(gbm),
        rare_(std::move(rare)) {}

  [[nodiscard]] ModelTraits traits() const override {
    ModelTraits traits = OptionModel::traits();
    traits.controls = contract().payoff == "digital" ? 0 : 1;
    traits.weak_order = 1;
    return traits;
  }

  [[nodiscard]] std::optional<double> known_variance(Term term, std::size_t output) const override {
    const bool draws_nothing = term.level == 0 && gbm_.milstein && contract().payoff == "digital";
    return draws_nothing ? 0.0 : OptionModel::known_variance(term, output);
  }

  [[nodiscard]] std::optional<double> rare_event_bound(std::size_t output, double chance) const override {
    return is_certain(output) ? 0.0 : rare_.bound(output, chance);
  }

 private:
  void simulate(Block& block) const override {
    static const std::map<std::string, decltype(&sample_european)> samplers{{"european", sample_european},
                                                                            {"asian", sample_asian},
                                                                            {"lookback", sample_lookback},
                                                                            {"barrier", sample_barrier},
                                                                            {"digital", sample_digital}};
    samplers.at(contract().payoff)(block, contract(), gbm_);
  }

  Gbm gbm_;
  GbmRareEvents rare_;
};

std::unique_ptr<Model> make_gbm(const Parameters& parameters) {
  Contract contract(parameters);
  Gbm gbm{parameters.number("sigma"),
          parameters.text("scheme") == "milstein",
          parameters.flag("greeks"),
          parameters.number("barrier"),
          parameters.text("direction") == "down" ? 1.0 : -1.0,
          parameters.text("knock") == "in"};
  for (const char* name : {"barrier", "direction", "knock"}) {
    if (contract.payoff != "barrier")
      require_default(parameters, gbm_options(), name, "needs --payoff barrier");
  }
  if (contract.payoff == "lookback")
    require_default(parameters, gbm_options(), "strike", "a lookback's strike is its extreme");

  const double variance = gbm.sigma * gbm.sigma * contract.maturity;
  const std::string named = fmt::format("--sigma {} with --maturity {}", gbm.sigma, contract.maturity);
  if (gbm.greeks && variance == 0) throw InputError(named + ": --greeks needs both above 0");
  const bool capped = contract.payoff == "digital" ||
                      (contract.payoff == "barrier" && !gbm.knocks_in && gbm.barrier_side < 0);
  if ((contract.payoff == "lookback" || (contract.sign > 0 && !capped)) &&
      variance > most_variance_if_unbounded) {
    throw InputError(
        fmt::format("{}: sigma^2 T is {:.4g}, and above {} this payoff's value lies in paths too rare to "
                    "sample (20% is written 0.2)",
                    named, variance, most_variance_if_unbounded));
  }

  std::vector<std::optional<double>> certain;
  for (const double strike : contract.strikes) certain.push_back(certain_price(contract, gbm, strike));
  if (contract.payoff == "barrier" && gbm.knocks_in && touches(gbm, contract.s0))
    contract.payoff = "european";
  // Either the carry goes further than the noise, or 1 + μh, which falls short by (μT)²/2n in n steps, does.
  const double drift = std::abs(contract.carry) * contract.maturity, deviation = std::sqrt(variance);
  gbm.carry = contract.carry;
  gbm.strong_carry = drift > deviation || drift * drift / 2 > deviation / 4;
  GbmRareEvents rare(contract, gbm);
  const int first_level = first_level_for(least_steps(contract, gbm, rare), named);
  return std::make_unique<GbmModel>(contract, gbm, std::move(certain), std::move(rare), first_level);
}

}  // namespace

ModelDefinition gbm_model() {
  return {"gbm", "European and path-dependent options on a geometric Brownian motion",
          "--payoff asian --strike 90,100,110 --eps 0.001", gbm_options(), make_gbm};
}

}  // namespace telescope
