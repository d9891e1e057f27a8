// An American or Bermudan option on a geometric Brownian motion.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "models/catalogue.hpp"
#include "models/exercise.hpp"
#include "telescope/stopping.hpp"

namespace telescope {
namespace {

/// A put on S = K e^x. A call is the put with spot and strike swapped, and the rate and the dividend too,
/// which keeps every payoff bounded.
struct Put {
  static constexpr std::size_t size = 1, factors = 1;
  static constexpr bool one_interval = true, control_is_european = true;
  static constexpr double value_cost = 6;

  [[nodiscard]] std::array<double, 1> start() const { return {x0}; }

  void step(auto& x, double /*t*/, double h, const auto& dw) const {
    x[0] = fma(sigma, dw[0], x[0] + drift * h);
  }

  [[nodiscard]] auto may_stop(double /*t*/, const auto& x) const { return x[0] < 0.0; }
  [[nodiscard]] auto payoff(const auto& t, const auto& x) const {
    return strike * exp(-rate * t) * (1.0 - exp(x[0]));
  }

  /// The European put's discounted value.
  [[nodiscard]] auto control(const auto& t, const auto& x) const {
    const auto left = max(maturity - t, 1e-200), deviation = sigma * sqrt(left);
    const auto d = -fma(drift, left, x[0]) / deviation;
    return strike * discount *
           (normal_cdf(d) - exp(fma(rate - dividend, left, x[0])) * normal_cdf(d - deviation));
  }

  /// Training paths start between the spot and where exercise begins, so that many come near the boundary.
  void scatter(auto& x, auto& random) const {
    const double reach = sigma * std::sqrt(maturity);
    const double begins = rate > 0 && dividend > rate ? std::log(rate / dividend) : 0;
    const double way = std::clamp(begins - reach / 2 - x0, -5 * reach, 0.0);
    x[0] = x0 + way * random.uniform() + std::min(0.3 * reach, 0.3) * random.normal();
  }

  [[nodiscard]] std::pair<double, std::array<double, 1>> section(double x) const {
    return {is_call ? strike * std::exp(x0 - x) : strike * std::exp(x), {x}};
  }

  bool is_call;
  double strike, x0, rate, dividend, sigma, maturity;
  double drift = rate - dividend - sigma * sigma / 2, discount = std::exp(-rate * maturity);
};

std::unique_ptr<Model> make_american(const Parameters& parameters) {
  Exercise terms(parameters);
  const bool is_call = parameters.text("kind") == "call";
  if (is_call) {
    std::swap(terms.s0, terms.strike);
    std::swap(terms.rate, terms.dividend);
  }
  if (terms.is_certain() || terms.strike == 0 || terms.s0 == 0)
    return certain_exercise(terms, {-terms.s0, terms.strike});
  // Waiting then costs no interest on the strike, and forgoes no more than it gains on the asset.
  if (terms.rate <= 0 && terms.dividend >= terms.rate) terms.stopping.dates = 1;
  return stopping_model(Put{is_call, terms.strike, std::log(terms.s0 / terms.strike), terms.rate,
                            terms.dividend, terms.sigma, terms.stopping.maturity},
                        terms.stopping);
}

}  // namespace

ModelDefinition american_model() {
  std::vector<Option> options = Exercise::options(1, 0);
  options.insert(options.begin(), choice("kind", {"put", "call"}, "its side"));
  options.push_back(without_default<std::uint64_t>(
      "dates", "equally spaced exercise dates (default: any time)", {1, 1 << 20}));
  return {"american", "an American or Bermudan option on a geometric Brownian motion",
          "--s0 36 --strike 40 --rate 0.06 --eps 0.001", options, make_american};
}

}  // namespace telescope
