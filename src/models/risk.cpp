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
  const auto outer = [](auto& random) { return random.normal(); };
  const auto inner = [=](double y, auto& random) {
    const auto other = random.normal();
    return fma(cross * y, random.normal(), fma(-tau * other, other, tau * y * y));
  };
  auto nest = std::make_shared<detail::FunctionNest<decltype(outer), decltype(inner)>>(outer, inner);
  nest->is_regular = true;
  return nested_model(std::move(nest), read_measure(parameters, quadratic_options()));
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
        discount_(discount),
        can_be_sampled_(on_scenario < widest_step * on_inner && on_inner < widest_deviation) {
    for (std::size_t n = 0; n < fitted_scenarios && can_be_sampled_; ++n) can_be_sampled_ = fit(n);
  }

  /// False where, in some scenario, the payoff's noise lies in rare paths: far from the money, for instance.
  [[nodiscard]] bool can_be_sampled() const { return can_be_sampled_; }

  /// The discounted payoff, less multiples of z and z² − 1, which have mean 0 and most of its noise.
  template <class Real>
  [[nodiscard]] Real sample(double y, const Real& z) const {
    return payoff(y, z) - control(nearest_fitted(y), z);
  }

 private:
  // Past these the quadrature could miss rare paths: between two fitted scenarios, or beyond its last point.
  static constexpr double widest_step = 2, widest_deviation = 1.5;
  // The kurtosis is about the inner samples that a scenario needs. Many strikes make the formula dear too.
  static constexpr double highest_kurtosis = 128, kurtosis_for_a_strike = 16;

  static constexpr std::size_t points = 49;
  static constexpr double spacing = 0.25;
  static double point(std::size_t i) { return spacing * (static_cast<double>(i) - (points - 1) / 2.0); }

  /// Sets one scenario's controls by quadrature. Returns whether the noise that they leave can be sampled.
  bool fit(std::size_t scenario) {
    static const std::array<double, points> weights = [] {
      std::array<double, points> all{};
      for (std::size_t i = 0; i < points; ++i) all[i] = spacing * normal_pdf(point(i));
      return all;
    }();
    const double y = static_cast<double>(scenario) / 2 - 4;
    // With no strike in reach the payoff is a straight line, and all the rest lies in paths beyond.
    if (expiry_.is_straight(spot(y, point(0)), spot(y, point(points - 1)))) return false;

    std::array<double, points> payoffs{};
    double mean = 0, variance = 0, fourth = 0;
    for (std::size_t i = 0; i < points; ++i) {
      const double z = point(i);
      payoffs[i] = payoff(y, z);
      mean += weights[i] * payoffs[i];
      controls_[scenario][0] += weights[i] * payoffs[i] * z;
      controls_[scenario][1] += weights[i] * payoffs[i] * (z * z - 1) / 2;
    }
    for (std::size_t i = 0; i < points; ++i) {
      const double squared = square(payoffs[i] - control(scenario, point(i)) - mean);
      variance += weights[i] * squared;
      fourth += weights[i] * square(squared);
    }
    const double limit =
        std::max(highest_kurtosis, kurtosis_for_a_strike * static_cast<double>(expiry_.pieces()));
    return fourth < limit * square(variance);
  }

  template <class Real>
  [[nodiscard]] Real control(std::size_t scenario, const Real& z) const {
    const auto [linear, quadratic] = controls_[scenario];
    return fma(fma(quadratic, z, linear), z, -quadratic);
  }
  template <class Real>
  [[nodiscard]] Real spot(double y, const Real& z) const {
    return exp(fma(on_inner_, z, centre_ + on_scenario_ * y));
  }
  template <class Real>
  [[nodiscard]] Real payoff(double y, const Real& z) const {
    return discount_ * expiry_.payoff(spot(y, z));
  }

  Expiry expiry_;
  double centre_, on_scenario_, on_inner_, discount_;
  bool can_be_sampled_;
  std::array<std::array<double, 2>, fitted_scenarios> controls_{};
};

/// A widened scenario is y = z + z³/4 for a normal z, so that 1 in 400 lies beyond 8 deviations on each side.
template <class Real>
Real widen(const Real& z) {
  constexpr double furthest = 30;  // its weight is e⁻⁴⁴⁰, and a spot further out could overflow
  return max(min(fma(0.25 * z * z, z, z), furthest), -furthest);
}

template <class Outer, class Inner>
class BookNest : public detail::FunctionNest<Outer, Inner> {
 public:
  BookNest(Outer outer, Inner inner)
      : detail::FunctionNest<Outer, Inner>(std::move(outer), std::move(inner)) {
    this->is_regular = true;
  }

  // The likelihood ratio is φ(y) y′(z) / φ(z).
  void weigh(Block& block, std::span<double> values) const override {
    const std::size_t lead = block.first() % pack_size;
    std::vector<double> ratios(lead + block.size() + pack_size);
    in_lanes(block, [&](auto& random) {
      const auto z = random.normal(), y = widen(z);
      const auto ratio = exp(0.5 * (z * z - y * y)) * fma(0.75 * z, z, 1.0);
      ratio.store(&ratios[lead + random.index() - block.first()]);
    });
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= ratios[lead + i];
  }
};

/// The positions whose value at the horizon is sampled, and those that are valued by formula.
struct Book {
  explicit Book(const Parameters& p);

  double value_today = 0;
  double centre, on_scenario;  // log S = centre + on_scenario·y at the horizon
  std::vector<Tenor> sampled;
  Formula rest;
};

Book::Book(const Parameters& p)
    : centre(std::log(p.number("s0")) +
             (p.number("drift") - square(p.number("sigma")) / 2) * p.number("horizon")),
      on_scenario(p.number("sigma") * std::sqrt(p.number("horizon"))),
      rest(p.number("horizon"), p.number("rate"), p.number("sigma")) {
  const double sigma = p.number("sigma"), rate = p.number("rate"), horizon = p.number("horizon");
  if (on_scenario > 3) {
    throw InputError(fmt::format(
        "--horizon {} with --sigma {}: sigma^2 times the horizon is above 9, where the loss lies in "
        "scenarios too rare to sample (20% is written 0.2)",
        horizon, sigma));
  }
  std::map<double, std::vector<Position>> by_maturity;
  Formula today(0, rate, sigma);
  for (const std::string& text : p.get<std::vector<std::string>>("position")) {
    const Position position(text);
    if (position.maturity < horizon)
      throw InputError(fmt::format("--position {}: it matures before --horizon {}", text, horizon));
    by_maturity[position.maturity].push_back(position);
    today.add(position);
  }
  value_today = today.value(std::log(p.number("s0")));
  for (const auto& [maturity, positions] : by_maturity) {
    const double left = maturity - horizon;
    Tenor tenor(positions, centre + (rate - sigma * sigma / 2) * left, on_scenario, sigma * std::sqrt(left),
                std::exp(-rate * left));
    if (tenor.can_be_sampled()) {
      sampled.push_back(std::move(tenor));
    } else {
      for (const Position& position : positions) rest.add(position);
    }
  }
}

std::unique_ptr<Model> make_portfolio(const Parameters& parameters) {
  const auto book = std::make_shared<const Book>(parameters);
  // A scenario is y, and the part of its loss that needs no inner sample.
  const auto outer = [book](bool is_widened) {
    return [book, is_widened](auto& random) {
      const auto z = random.normal(), y = is_widened ? widen(z) : z;
      return std::array{y, book->value_today - book->rest.value(fma(book->on_scenario, y, book->centre))};
    };
  };
  // Only each maturity's own law matters, and independent draws for them average the noise.
  const auto inner = [book](std::array<double, 2> scenario, auto& random) {
    RealOf<decltype(random)> loss = scenario[1];
    for (const Tenor& tenor : book->sampled) loss -= tenor.sample(scenario[0], random.normal());
    return loss;
  };
  using Stages = BookNest<decltype(outer(false)), decltype(inner)>;
  auto nest = std::make_shared<Stages>(outer(false), inner);
  nest->widened = std::make_shared<Stages>(outer(true), inner);
  return nested_model(std::move(nest), read_measure(parameters, portfolio_options()));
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
