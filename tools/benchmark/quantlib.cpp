// QuantLib as an independent check and as a baseline.
//
// - `cases COUNT SEED` and `american-cases COUNT SEED`: random contracts with their values, as in tests/data.
// - `qe OPTIONS STEPS SAMPLES`: its QE Monte Carlo engine on a Heston option, given as JSON.
// - `lsm OPTIONS DATES SAMPLES`: its least-squares engine on a Bermudan option, with antithetic paths.
#include <chrono>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <ql/exercise.hpp>
#include <ql/instruments/barrieroption.hpp>
#include <ql/instruments/lookbackoption.hpp>
#include <ql/instruments/vanillaoption.hpp>
#include <ql/pricingengines/barrier/analyticbarrierengine.hpp>
#include <ql/pricingengines/lookback/analyticcontinuousfloatinglookback.hpp>
#include <ql/pricingengines/vanilla/analyticeuropeanengine.hpp>
#include <ql/pricingengines/vanilla/analytichestonengine.hpp>
#include <ql/pricingengines/vanilla/mcamericanengine.hpp>
#include <ql/pricingengines/vanilla/mceuropeanhestonengine.hpp>
#include <ql/pricingengines/vanilla/qdfpamericanengine.hpp>
#include <ql/quotes/simplequote.hpp>
#include <ql/termstructures/volatility/equityfx/blackconstantvol.hpp>
#include <ql/termstructures/yield/flatforward.hpp>
#include <ql/time/calendars/nullcalendar.hpp>
#include <ql/time/daycounters/actual360.hpp>
#include <ql/version.hpp>
#include <random>
#include <string>

namespace {

using namespace QuantLib;
using ext::make_shared;
using Json = nlohmann::ordered_json;

Date today() { return {1, January, 2030}; }

/// A contract in Telescope's option names.
struct Market {
  explicit Market(const Json& options) : o(options) {}

  [[nodiscard]] double at(const char* name) const { return o[name].get<double>(); }
  [[nodiscard]] Handle<YieldTermStructure> curve(const char* name) const {
    return Handle<YieldTermStructure>(make_shared<FlatForward>(today(), at(name), Actual360()));
  }
  [[nodiscard]] Handle<Quote> spot() const { return Handle<Quote>(make_shared<SimpleQuote>(at("s0"))); }
  [[nodiscard]] Option::Type side() const { return o["kind"] == "call" ? Option::Call : Option::Put; }
  [[nodiscard]] auto vanilla() const { return make_shared<PlainVanillaPayoff>(side(), at("strike")); }
  [[nodiscard]] auto exercise() const {
    return make_shared<EuropeanExercise>(today() + std::lround(360 * at("maturity")));
  }
  [[nodiscard]] auto any_time() const {
    return make_shared<AmericanExercise>(today(), exercise()->lastDate());
  }
  [[nodiscard]] auto gbm() const {
    const Handle<BlackVolTermStructure> vol(
        make_shared<BlackConstantVol>(today(), NullCalendar(), at("sigma"), Actual360()));
    return make_shared<BlackScholesMertonProcess>(spot(), curve("dividend"), curve("rate"), vol);
  }
  [[nodiscard]] auto heston() const {
    return make_shared<HestonProcess>(curve("rate"), curve("dividend"), spot(), at("v0"), at("kappa"),
                                      at("theta"), at("xi"), at("rho"),
                                      HestonProcess::QuadraticExponentialMartingale);
  }

  Json o;
};

template <class Contract>
double value(Contract contract, const ext::shared_ptr<PricingEngine>& engine) {
  contract.setPricingEngine(engine);
  return contract.NPV();
}

double analytic(const Market& m) {
  if (m.o.contains("xi")) {
    return value(VanillaOption(m.vanilla(), m.exercise()),
                 make_shared<AnalyticHestonEngine>(make_shared<HestonModel>(m.heston()), 1e-10, 1000000));
  }
  if (m.o["payoff"] == "lookback") {
    return value(
        ContinuousFloatingLookbackOption(m.at("s0"), make_shared<FloatingTypePayoff>(m.side()), m.exercise()),
        make_shared<AnalyticContinuousFloatingLookbackEngine>(m.gbm()));
  }
  if (m.o["payoff"] == "barrier") {
    const bool in = m.o["knock"] == "in";
    const auto type = m.o["direction"] == "down" ? (in ? Barrier::DownIn : Barrier::DownOut)
                                                 : (in ? Barrier::UpIn : Barrier::UpOut);
    return value(BarrierOption(type, m.at("barrier"), 0, m.vanilla(), m.exercise()),
                 make_shared<AnalyticBarrierEngine>(m.gbm()));
  }
  ext::shared_ptr<StrikedTypePayoff> payoff = m.vanilla();
  if (m.o["payoff"] == "digital") payoff = make_shared<CashOrNothingPayoff>(m.side(), m.at("strike"), 1);
  return value(VanillaOption(payoff, m.exercise()), make_shared<AnalyticEuropeanEngine>(m.gbm()));
}

double slope(const Json& options, const char* name) {
  const double step = 1e-5 * options[name].get<double>();
  const auto moved = [&](double by) {
    Json bumped = options;
    bumped[name] = options[name].get<double>() + by;
    return analytic(Market(bumped));
  };
  return (moved(step) - moved(-step)) / (2 * step);
}

struct Between {
  double operator()(double low, double high) const {
    return std::round(1000 * std::uniform_real_distribution(low, high)(random)) / 1000;
  }
  std::mt19937& random;
};

Json random_american(int n, std::mt19937& random) {
  const Between between{random};
  const Json o{{"s0", between(70, 130)},
               {"strike", between(80, 120)},
               {"rate", between(0.002, 0.12)},
               {"dividend", between(0.002, 0.12)},
               {"sigma", between(0.1, 0.7)},
               {"maturity", std::round(4 * between(0.25, 5)) / 4},
               {"kind", n % 2 == 0 ? "call" : "put"}};
  const Market m(o);
  return {
      {"id", "quantlib/american/" + std::to_string(n)},
      {"model", "american"},
      {"options", o},
      {"eps", 0.01},
      {"value", value(VanillaOption(m.vanilla(), m.any_time()), make_shared<QdFpAmericanEngine>(m.gbm()))},
      {"uncertainty", 1e-5},
      {"source", "QuantLib " QL_VERSION ", QdFpAmericanEngine"}};
}

void time_engine(VanillaOption option, const ext::shared_ptr<PricingEngine>& engine, double truth) {
  option.setPricingEngine(engine);
  const auto start = std::chrono::steady_clock::now();
  const double error = option.NPV() - truth;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::cout << Json{{"error", error}, {"std_error", option.errorEstimate()}, {"seconds", took.count()}}
            << '\n';
}

// Each run of 16 cases holds the eight barriers, and two each of the other payoffs and of Heston. In every
// second and third run, the gbm cases ask for delta and for vega.
Json random_case(int n, std::mt19937& random) {
  const Between between{random};
  const int family = n % 16 / 2;
  Json o{{"s0", between(80, 120)},
         {"rate", between(-0.02, 0.1)},
         {"dividend", between(0, 0.05) + 0.0005},
         {"maturity", std::round(4 * between(0.25, 4)) / 4},
         {"kind", n % 2 == 0 ? "call" : "put"}};
  o["payoff"] = family < 4 ? "barrier" : family == 4 ? "lookback" : family == 5 ? "digital" : "european";
  if (family != 4) o["strike"] = between(70, 140);
  if (family == 7) {
    o.update({{"v0", between(0.01, 0.2)},
              {"kappa", between(0.2, 5)},
              {"theta", between(0.01, 0.2)},
              {"xi", between(0.1, 1.5)},
              {"rho", between(-0.95, 0.6)}});
  } else {
    o.update({{"sigma", between(0.1, 0.6)}, {"scheme", between(0, 1) < 0.25 ? "euler" : "milstein"}});
  }
  if (family < 4) {
    o.update({{"direction", family < 2 ? "down" : "up"},
              {"knock", family % 2 == 0 ? "out" : "in"},
              {"barrier", family < 2 ? between(50, 78) : between(125, 190)}});
  }

  const int greek = family == 7 ? 0 : n / 16 % 3;
  if (greek > 0 && family < 4) o["scheme"] = "milstein";  // Euler's would take minutes
  const double truth = greek == 0 ? analytic(Market(o)) : slope(o, greek == 1 ? "s0" : "sigma");
  const double scale = (family == 5 ? 0.02 : 1) * (greek == 0 ? 1 : greek == 1 ? 0.1 : 10);
  if (greek > 0) o["greeks"] = true;
  return {{"id", "quantlib/" + std::to_string(n)},
          {"model", family == 7 ? "heston" : "gbm"},
          {"options", o},
          {"output", greek == 0   ? "price"
                     : greek == 1 ? "delta"
                                  : "vega"},
          {"eps", 0.02 * scale},
          {"value", truth},
          {"uncertainty", 1e-6},
          {"source", "QuantLib " QL_VERSION ", analytic engines"}};
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  Settings::instance().evaluationDate() = today();
  const std::string command = argc > 1 ? argv[1] : "";
  if ((command == "cases" || command == "american-cases") && argc == 4) {
    std::mt19937 random(std::stoi(argv[3]));
    for (int n = 0; n < std::stoi(argv[2]); ++n)
      std::cout << (n == 0 ? "[\n" : ",\n")
                << (command == "cases" ? random_case : random_american)(n, random);
    std::cout << "\n]\n";
  } else if (command == "qe" && argc == 5) {
    const Market market(Json::parse(argv[2]));
    time_engine({market.vanilla(), market.exercise()},
                MakeMCEuropeanHestonEngine<PseudoRandom>(market.heston())
                    .withSteps(std::stoul(argv[3]))
                    .withSamples(std::stoul(argv[4]))
                    .withSeed(1),
                analytic(market));
  } else if (command == "lsm" && argc == 5) {
    const Market market(Json::parse(argv[2]));
    time_engine({market.vanilla(), market.any_time()},
                MakeMCAmericanEngine<PseudoRandom>(market.gbm())
                    .withSteps(std::stoul(argv[3]))
                    .withSamples(std::stoul(argv[4]))
                    .withAntitheticVariate()
                    .withSeed(1),
                market.at("value"));
  } else {
    std::cerr << "usage: see the top of quantlib.cpp\n";
    return 2;
  }
}
