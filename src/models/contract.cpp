#include "models/contract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "telescope/error.hpp"

namespace telescope {
namespace {

constexpr std::size_t most_strikes = 1000;
constexpr int last_level = 26;

}  // namespace

std::vector<Option> Contract::options(const std::vector<std::string>& payoffs) {
  return {
      choice("payoff", payoffs, "what the option pays"),
      choice("kind", {"call", "put"}, "its side"),
      {"strike", std::vector{100.0}, "strike price, or a list of them on shared paths", {0, 1e30}},
      {"cash", 1.0, "what a digital option pays", {-1e30, 1e30}},
      {"maturity", 1.0, "years to expiry", non_negative},
      {"s0", 100.0, "spot price", {1e-30, 1e30}},
      {"rate", 0.05, "interest rate, continuously compounded"},
      {"dividend", 0.0, "dividend yield"},
  };
}

Contract::Contract(const Parameters& parameters)
    : payoff(parameters.text("payoff")),
      strikes(parameters.get<std::vector<double>>("strike")),
      sign(parameters.text("kind") == "call" ? 1 : -1),
      cash(parameters.number("cash")),
      s0(parameters.number("s0")),
      maturity(parameters.number("maturity")),
      carry(parameters.number("rate") - parameters.number("dividend")),
      discount(std::exp(-parameters.number("rate") * maturity)) {
  if (payoff != "digital") require_default(parameters, options({payoff}), "cash", "needs --payoff digital");
  if (strikes.size() > most_strikes)
    throw InputError(fmt::format("--strike: {} strikes, and the limit is {}", strikes.size(), most_strikes));
  std::set<double> seen;
  for (const double strike : strikes) {
    if (!seen.insert(strike).second) throw InputError(fmt::format("--strike {}: given twice", strike));
  }
  for (const char* name : {"rate", "dividend"}) require_plausible_rate(parameters, name);
}

void require_plausible_rate(const Parameters& parameters, const std::string& name) {
  const double rate = parameters.number(name), maturity = parameters.number("maturity");
  if (std::abs(rate) * maturity <= 20) return;
  throw InputError(fmt::format("--{} {}: times --maturity {} it must lie within ±20 (5% is written 0.05)",
                               name, rate, maturity));
}

double Contract::forward() const { return s0 * std::exp(carry * maturity); }

double Contract::mean_forward() const {
  const double growth = carry * maturity;
  return growth == 0 ? s0 : s0 * std::expm1(growth) / growth;
}

std::optional<double> Contract::certain_price(double strike, bool no_noise) const {
  if (payoff == "digital") {
    if (!no_noise && strike > 0 && cash != 0) return std::nullopt;
    return sign * (forward() - strike) > 0 ? discount * cash : 0;
  }
  if (!no_noise && (strike > 0 || sign > 0)) return std::nullopt;
  return discount * std::max(sign * ((payoff == "asian" ? mean_forward() : forward()) - strike), 0.0) + 0.0;
}

void require_default(const Parameters& parameters, const std::vector<Option>& options,
                     const std::string& name, const std::string& reason) {
  if (parameters.at(name) == std::ranges::find(options, name, &Option::name)->value) return;
  throw InputError(fmt::format("--{} {}: {}", name, format_value(parameters.at(name)), reason));
}

int first_level_for(double rate_times_maturity, const std::string& options) {
  if (rate_times_maturity > 4096)
    throw InputError(options + ": even the coarsest useful path would need over 4096 steps");
  return static_cast<int>(std::ceil(std::log2(std::max(rate_times_maturity, 1.0))));
}

OptionModel::OptionModel(Contract contract, bool greeks, std::vector<std::optional<double>> certain,
                         int first_level)
    : contract_(std::move(contract)),
      greeks_(greeks),
      certain_(std::move(certain)),
      first_level_(first_level) {}

ModelTraits OptionModel::traits() const {
  ModelTraits traits{.outputs = {},
                     .pace = vector_samples,
                     .first_level = first_level_,
                     .last_level = last_level,
                     .levels_converge = true,
                     .driven = true};
  traits.pace.pilot_limit >>= std::min(first_level_, 8);
  for (const std::string name : {"price", "delta", "vega"}) {
    for (const double strike : contract_.strikes) {
      traits.outputs.push_back(
          {contract_.strikes.size() == 1 ? name : fmt::format("{}_{}", name, strike), name == "price"});
    }
    if (!greeks_) break;
  }
  return traits;
}

void OptionModel::sample(Block& block) const {
  if (!std::ranges::all_of(certain_, &std::optional<double>::has_value)) simulate(block);
  for (std::size_t k = 0; k < block.shape().outputs; ++k) {
    const std::optional<double>& price = certain_[k % certain_.size()];
    if (!price) continue;
    std::ranges::fill(block.fine(k), k < certain_.size() ? *price : 0);
    std::ranges::copy(block.fine(k), block.coarse(k).begin());
  }
}

std::optional<double> OptionModel::known_variance(Term term, std::size_t output) const {
  return bias_bound(term.level, output);
}

std::optional<double> OptionModel::bias_bound(int /*level*/, std::size_t output) const {
  return is_certain(output) ? std::optional(0.0) : std::nullopt;
}

}  // namespace telescope
