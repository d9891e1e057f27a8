#include "models/exercise.hpp"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <cmath>

#include "models/contract.hpp"
#include "telescope/stopping/policy_model.hpp"

namespace telescope {
namespace {

class CertainPolicy : public PolicyModel {
 public:
  explicit CertainPolicy(double price) : PolicyModel(traits_for(0, true), {}), price_(price) {}

 private:
  void sample_price(Block& block) const override { std::ranges::fill(block.fine(), price_); }
  [[nodiscard]] bool is_certain(Term /*term*/) const override { return true; }

  double price_;
};

}  // namespace

std::vector<Option> Exercise::options(double maturity, double dividend) {
  return {
      {"strike", 100.0, "strike price", {0, 1e30}},
      {"maturity", maturity, "years to expiry", non_negative},
      {"s0", 100.0, "spot price", {1e-30, 1e30}},
      {"rate", 0.05, "interest rate, continuously compounded"},
      {"dividend", dividend, "dividend yield"},
      {"sigma", 0.2, "volatility", {0, 10}},
      {"smoothing",
       0.0,
       "in place of splitting, decide logistically over this many steps' deviation",
       {0, 10}},
  };
}

Exercise::Exercise(const Parameters& parameters)
    : s0(parameters.number("s0")),
      strike(parameters.number("strike")),
      rate(parameters.number("rate")),
      dividend(parameters.number("dividend")),
      sigma(parameters.number("sigma")),
      stopping{parameters.number("maturity"),
               parameters.has("dates") ? parameters.get<std::uint64_t>("dates") : 0,
               parameters.number("smoothing")} {
  for (const char* name : {"rate", "dividend"}) require_plausible_rate(parameters, name);
}

// The proceeds have at most one turning point, so the best time is next to it or at an end.
std::unique_ptr<Model> certain_exercise(const Exercise& terms, Proceeds proceeds) {
  const double maturity = terms.stopping.maturity, r = terms.rate, q = terms.dividend;
  const double step = terms.stopping.dates > 0 ? maturity / static_cast<double>(terms.stopping.dates) : 0;
  const double turn = std::log(-r * proceeds.cash / (q * proceeds.asset)) / (r - q);
  double best = 0;
  for (const double time :
       {step, maturity, turn, step * std::floor(turn / step), step * std::ceil(turn / step)}) {
    if (!(time >= step && time <= maturity) || (time == turn && step > 0)) continue;
    best = std::max(best, proceeds.asset * std::exp(-q * time) + proceeds.cash * std::exp(-r * time));
  }
  return certain_policy(best);
}

std::unique_ptr<Model> certain_policy(double price) { return std::make_unique<CertainPolicy>(price); }

double rare_quantile(double chance) {
  return -quantile(boost::math::normal(), std::clamp(chance, 1e-300, 1 - 1e-12));
}

// The worst event is that S is high.
double call_on_event(double mean, double deviation, double strike, double chance) {
  const double z = std::max(rare_quantile(chance), (std::log(strike) - mean) / deviation);
  const double asset = std::exp(mean + square(deviation) / 2) * normal_cdf(deviation - z);
  return std::max(asset - strike * normal_cdf(-z), 0.0);
}

}  // namespace telescope
