// A Bermudan call on the greatest of some independent, identical assets.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>

#include "models/catalogue.hpp"
#include "models/exercise.hpp"
#include "telescope/stopping.hpp"

namespace telescope {
namespace {

/// The state is each asset's log price.
struct MaxCall {
  static constexpr std::size_t capacity = 10;
  static constexpr bool exact_step = true, control_is_european = true;
  using Quadrature = boost::math::quadrature::gauss<double, 20>;

  [[nodiscard]] std::array<double, capacity> start() const {
    std::array<double, capacity> x{};
    x.fill(std::log(terms.s0));
    return x;
  }

  void step(auto& x, double /*t*/, double h, const auto& dw) const {
    for (std::size_t i = 0; i < size; ++i) x[i] = fma(terms.sigma, dw[i], x[i] + drift * h);
  }

  [[nodiscard]] auto best(const auto& x) const {
    auto top = x[0];
    for (std::size_t i = 1; i < size; ++i) top = select(top < x[i], x[i], top);
    return top;
  }
  [[nodiscard]] auto may_stop(double /*t*/, const auto& x) const { return best(x) > log_strike; }
  [[nodiscard]] auto payoff(const auto& t, const auto& x) const {
    return exp(-terms.rate * t) * (exp(best(x)) - terms.strike);
  }

  /// The European value, discounted: ∫ e^y P(max > e^y) dy from log K. Below the best asset's reach, P = 1.
  template <class Real>
  [[nodiscard]] Real control(const auto& t, const std::array<Real, capacity>& x) const {
    const Real left = max(terms.stopping.maturity - t, 1e-16), deviation = terms.sigma * sqrt(left);
    const Real centre = fma(drift, left, best(x)), inverse = 1.0 / deviation;
    const Real from = max(fma(-4.75, deviation, centre), log_strike);
    const Real half = 0.5 * max(fma(5.25 + deviation, deviation, centre) - from, 0.0);
    Real sum = 0;
#pragma GCC unroll 1
    for (std::size_t node = 0; node < 2 * nodes.size(); ++node) {
      const Real y = fma(half, node % 2 == 0 ? 1 + nodes[node / 2] : 1 - nodes[node / 2], from);
      const Real level = fma(-drift, left, y);
      Real below = 1;
      for (std::size_t i = 0; i < size; ++i) below *= normal_cdf((level - x[i]) * inverse);
      sum = fma(weights[node / 2] * exp(y), 1.0 - below, sum);
    }
    return std::exp(-terms.rate * terms.stopping.maturity) * (fma(half, sum, exp(from)) - terms.strike);
  }

  /// The quadrature's: its 20 nodes follow more assets less well, and it ends 5.25 deviations out.
  [[nodiscard]] double control_error() const {
    const auto assets = static_cast<double>(size);
    const double of_nodes = 4e-9 * assets * square(assets) * control(0.0, start());
    const double spread = std::max(terms.strike, terms.s0) * terms.sigma * std::sqrt(terms.stopping.maturity);
    return of_nodes + std::min(2e-8 * assets * spread, rare_event_bound(1));
  }

  /// Where the first date finds most paths far out of the money, training paths start nearer the strike.
  void scatter(auto& x, auto& random) const {
    const double usual = std::log(terms.s0) + std::min(drift, 0.0) * spacing();
    const double way = log_strike - usual - terms.sigma * std::sqrt(terms.stopping.maturity) / 2;
    if (way > 0) x[0] = fma(way, random.uniform(), x[0]);
  }

  /// No holder earns more than a call on every asset and date would.
  [[nodiscard]] double rare_event_bound(double chance) const {
    double sum = 0;
    for (std::uint64_t date = 1; date <= terms.stopping.dates; ++date) {
      const double t = spacing() * static_cast<double>(date), mean = std::log(terms.s0) + drift * t;
      sum +=
          std::exp(-terms.rate * t) * call_on_event(mean, terms.sigma * std::sqrt(t), terms.strike, chance);
    }
    return static_cast<double>(size) * sum;
  }

  [[nodiscard]] double spacing() const {
    return terms.stopping.maturity / static_cast<double>(terms.stopping.dates);
  }

  /// The log prices from the greatest down.
  template <class Real>
  [[nodiscard]] std::array<Real, capacity> features(double /*t*/, const std::array<Real, capacity>& x) const {
    std::array<Real, capacity> sorted;  // NOLINT(*-member-init): only `size` of them are used
    for (std::size_t i = 0; i < size; ++i) {
      Real lower = x[i];
      for (std::size_t j = 0; j < i; ++j) {
        const auto rises = sorted[j] < lower;
        const Real higher = select(rises, lower, sorted[j]);
        lower = select(rises, sorted[j], lower);
        sorted[j] = higher;
      }
      sorted[i] = lower;
    }
    return sorted;
  }

  /// The best asset's price, with the others at the strike or the spot, whichever is lower.
  [[nodiscard]] std::pair<double, std::array<double, capacity>> section(double top) const {
    std::array<double, capacity> x{};
    x.fill(std::min(std::log(terms.strike > 0 ? std::min(terms.strike, terms.s0) : terms.s0), top));
    x[0] = top;
    return {std::exp(top), x};
  }

  Exercise terms;
  std::size_t size, factors = size;
  double drift = terms.rate - terms.dividend - square(terms.sigma) / 2;
  double log_strike = std::log(std::max(terms.strike, 1e-300));
  double value_cost = 20;
  std::array<double, 10> nodes = Quadrature::abscissa(), weights = Quadrature::weights();
};

std::unique_ptr<Model> make_max_call(const Parameters& parameters) {
  Exercise terms(parameters);
  if (terms.is_certain()) return certain_exercise(terms, {terms.s0, -terms.strike});
  if (const double variance = square(terms.sigma) * terms.stopping.maturity; variance > 4) {
    throw InputError(
        fmt::format("--sigma {} with --maturity {}: sigma^2 T is {:.4g}, and the limit is 4 (20% is "
                    "written 0.2)",
                    terms.sigma, terms.stopping.maturity, variance));
  }
  // With no dividend to lose and no interest to pay, it is best held to the end.
  if (terms.dividend <= 0 && terms.rate >= 0) terms.stopping.dates = 1;
  const std::size_t assets = parameters.get<std::uint64_t>("assets");
  // The best two assets decide most, and the lowest hardly anything.
  const std::vector<int> orders{1, 1, 2, 3, 4, 4, 5, 5, 6, 6};
  terms.stopping.orders.assign(orders.begin(), orders.begin() + static_cast<std::ptrdiff_t>(assets));
  terms.stopping.degree = 5;
  return stopping_model(MaxCall{terms, assets}, terms.stopping);
}

}  // namespace

ModelDefinition max_call_model() {
  std::vector<Option> options = Exercise::options(3, 0.1);
  options.insert(options.begin(), {"assets", std::uint64_t{2}, "how many", {2, MaxCall::capacity}});
  options.push_back({"dates", std::uint64_t{9}, "equally spaced exercise dates", {1, 1024}});
  return {"max-call", "a Bermudan call on the greatest of several assets", "--assets 3 --s0 90 --eps 0.03",
          options, make_max_call};
}

}  // namespace telescope
