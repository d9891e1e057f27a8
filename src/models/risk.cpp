// The nested models: a book of options at a risk horizon, and a test problem with a known answer.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "models/book.hpp"
#include "models/catalogue.hpp"
#include "models/contract.hpp"
#include "telescope/error.hpp"
#include "telescope/nested.hpp"

namespace telescope {
namespace {

std::vector<Option> measure_options(double threshold) {
  return {choice("measure", {"probability", "var", "es"},
                 "loss probability, value at risk or expected shortfall"),
          {"threshold", threshold, "the loss whose probability is wanted"},
          {"tail", 0.01, "the share of losses beyond the value at risk"}};
}

Measure read_measure(const Parameters& parameters, const std::vector<Option>& options) {
  const std::string& measure = parameters.text("measure");
  if (measure == "probability") {
    require_default(parameters, options, "tail", "needs --measure var or es");
    return Measure::probability(parameters.number("threshold"));
  }
  require_default(parameters, options, "threshold", "needs --measure probability");
  return (measure == "var" ? Measure::value_at_risk : Measure::expected_shortfall)(parameters.number("tail"));
}

std::vector<Option> quadratic_options() {
  std::vector<Option> options = measure_options(0.0805);
  options.push_back({"horizon", 0.02, "tau", {0, 1}});
  return options;
}

std::unique_ptr<Model> make_quadratic(const Parameters& parameters) {
  const double tau = parameters.number("horizon"), cross = 2 * std::sqrt(tau * (1 - tau));
  require_in_range("horizon", tau, positive);
  return nested_model([](auto& random) { return random.normal(); },
                      [=](double y, auto& random) {
                        const auto other = random.normal();
                        return fma(cross * y, random.normal(), fma(-tau * other, other, tau * y * y));
                      },
                      read_measure(parameters, quadratic_options()));
}

std::vector<Option> portfolio_options() {
  std::vector<Option> options = measure_options(0.859);
  options.push_back(
      {"position", std::vector<std::string>{"put:95:0.25:1"}, "kind:strike:maturity:quantity; repeat it"});
  options.back().check = [](const std::string& text) { [[maybe_unused]] const Position position(text); };
  options.insert(options.end(), {
                                    {"horizon", 1.0 / 52, "years until the loss is measured", positive},
                                    {"s0", 100.0, "spot price", {1e-20, 1e20}},
                                    {"sigma", 0.2, "volatility", positive},
                                    {"drift", 0.08, "the asset's drift up to the horizon", {-10, 10}},
                                    {"rate", 0.03, "interest rate, and the drift after it", {-1, 1}},
                                });
  return options;
}

// Scenarios are standard normal. Control coefficients are kept for those at −4, −3.5, …, 4.
constexpr std::size_t fitted_scenarios = 17;
std::size_t nearest_fitted(double y) {
  return static_cast<int>(std::clamp(2 * y + 8.5, 0.0, fitted_scenarios - 1.0));
}

/// The positions of one maturity, where log S = centre + on_scenario·y + on_inner·z.
class Tenor {
 public:
  Tenor(const std::vector<Position>& positions, double centre, double on_scenario, double on_inner,
        double discount)
      : expiry_(positions),
        centre_(centre),
        on_scenario_(on_scenario),
        on_inner_(on_inner),
        discount_(discount) {
    constexpr double spacing = 0.25;
    for (std::size_t n = 0; n < fitted_scenarios && on_inner > 0; ++n) {
      for (int point = -24; point <= 24; ++point) {
        const double z = spacing * point, y = static_cast<double>(n) / 2 - 4;
        const double weighted = spacing * normal_pdf(z) * payoff(y, z);
        controls_[n][0] += weighted * z;
        controls_[n][1] += weighted * (z * z - 1) / 2;
      }
    }
  }

  /// The discounted payoff, less multiples of z and z² − 1, which have mean 0 and most of its noise.
  template <class Real>
  [[nodiscard]] Real sample(double y, const Real& z) const {
    const auto [linear, quadratic] = controls_[nearest_fitted(y)];
    return payoff(y, z) - fma(fma(quadratic, z, linear), z, -quadratic);
  }

 private:
  template <class Real>
  [[nodiscard]] Real payoff(double y, const Real& z) const {
    return discount_ * expiry_.payoff(exp(fma(on_inner_, z, centre_ + on_scenario_ * y)));
  }

  Expiry expiry_;
  double centre_, on_scenario_, on_inner_, discount_;
  std::array<std::array<double, 2>, fitted_scenarios> controls_{};
};

std::unique_ptr<Model> make_portfolio(const Parameters& p) {
  const double s0 = p.number("s0"), sigma = p.number("sigma"), rate = p.number("rate"),
               horizon = p.number("horizon");
  std::map<double, std::vector<Position>> by_maturity;
  double value_today = 0;
  for (const std::string& text : p.get<std::vector<std::string>>("position")) {
    const Position position(text);
    if (position.maturity < horizon)
      throw InputError(fmt::format("--position {}: it matures before --horizon {}", text, horizon));
    if (sigma * sigma * position.maturity > 9) {
      throw InputError(
          fmt::format("--position {} with --sigma {}: sigma^2 T is above 9, where the value lies in paths "
                      "too rare to sample (20% is written 0.2)",
                      text, sigma));
    }
    by_maturity[position.maturity].push_back(position);
    value_today += position.black_scholes(s0, rate, sigma);
  }
  const double at_horizon = std::log(s0) + (p.number("drift") - sigma * sigma / 2) * horizon;
  std::vector<Tenor> tenors;
  for (const auto& [maturity, positions] : by_maturity) {
    const double left = maturity - horizon;
    tenors.emplace_back(positions, at_horizon + (rate - sigma * sigma / 2) * left, sigma * std::sqrt(horizon),
                        sigma * std::sqrt(left), std::exp(-rate * left));
  }
  // Only each maturity's own law matters, and independent draws for them average the noise.
  const auto inner = [=](double y, auto& random) {
    RealOf<decltype(random)> loss = value_today;
    for (const Tenor& tenor : tenors) loss -= tenor.sample(y, random.normal());
    return loss;
  };
  return nested_model([](auto& random) { return random.normal(); }, inner,
                      read_measure(p, portfolio_options()));
}

}  // namespace

ModelDefinition nested_quadratic_model() {
  return {"nested-quadratic", "a nested test problem whose loss is tau (Y^2 - 1)",
          "--threshold 0.0805 --eps 0.001", quadratic_options(), make_quadratic};
}

ModelDefinition portfolio_risk_model() {
  return {"portfolio-risk", "the risk of a book of options, by nested simulation",
          "--position call:100:0.5:-1 --position put:100:0.5:-1 --measure var --tail 0.01 --eps 0.04",
          portfolio_options(), make_portfolio};
}

}  // namespace telescope
