#include <random>

#include "stats/moments.hpp"
#include "support.hpp"

namespace telescope {
namespace {

void expect_price(const std::string& options, double truth, double eps, double uncertainty = 1e-9) {
  const Report report = run(*make(heston_model(), options), {.eps = eps});
  EXPECT_TRUE(report.ok()) << options;
  EXPECT_NEAR(report.outputs[0].estimate, truth, 4 * std::hypot(report.outputs[0].rmse, uncertainty))
      << options;
}

TEST(Heston, KeepsBetaAboveOneAndTelescopesWhereFellerFails) {
  for (const char* payoff : {"european", "digital", "asian"}) {
    const auto model = make(heston_model(), std::string("--kappa 0.5 --xi 1 --rho -0.5 --payoff ") + payoff);
    const Report report =
        run(*model, {.coarsest = 4, .finest = 8, .samples = 30'000}, {.command = Command::diagnose});
    EXPECT_GT(report.rates.beta, payoff == std::string("asian")     ? 1
                                 : payoff == std::string("digital") ? 1.3
                                                                    : 1.7)
        << payoff;
    EXPECT_FALSE(warns(report, "inconsistent-levels")) << payoff;
  }
}

// The Black–Scholes values are those of tests/data/references.json.
TEST(Heston, ReachesItsLimits) {
  for (const std::string xi : {"0", "1e-9", "1e-5"}) {
    expect_price("--xi " + xi, 10.4505835722, 0.01);
    expect_price("--payoff digital --xi " + xi, 0.5323248155, 0.001);
    expect_price("--payoff asian --xi " + xi, 5.7630879029, 0.01);
  }
  const double mean_forward = std::exp(-0.05) * 2000 * std::expm1(0.05);
  expect_price("--payoff asian --strike 0", mean_forward, 0.01);
  expect_price("--payoff asian --strike 0 --xi 1.5 --rho 0.5", mean_forward, 0.01);
  expect_price("--strike 0", 100, 0.01);
  expect_price("--maturity 0 --kind put --strike 104", 4, 0.01);
  expect_price("--v0 0 --theta 0", 100 - 100 * std::exp(-0.05), 0.01);
}

/// Full-truncation Euler with its own generator, sharing nothing with the model.
Moments fine_simulation(bool asian, double kappa, double xi, double rho) {
  constexpr int steps = 200;
  constexpr double h = 1.0 / steps;
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  Moments moments;
  for (int path = 0; path < 100'000; ++path) {
    double s = 100, v = 0.04, average = 0;
    for (int n = 0; n < steps; ++n) {
      const double z = normal(random), root = std::sqrt(std::max(v, 0.0) * h);
      const double next = s * std::exp(0.05 * h - root * root / 2 +
                                       root * (rho * z + std::sqrt(1 - rho * rho) * normal(random)));
      average += (std::exchange(s, next) + next) * h / 2;
      v += kappa * (0.04 * h - root * root) + xi * root * z;
    }
    moments.merge({1, std::exp(-0.05) * std::max(100 - (asian ? average : s), 0.0)});
  }
  return moments;
}

TEST(Heston, AgreesWithAnIndependentFineSimulation) {
  const auto expect_put = [](const std::string& options, const Moments& other) {
    expect_price("--kind put " + options, other.mean, 0.005, other.std_error());
  };
  expect_put("--payoff asian --xi 0.5 --rho -0.7", fine_simulation(true, 1.5, 0.5, -0.7));
  expect_put("--payoff asian --xi 0.3 --rho 1", fine_simulation(true, 1.5, 0.3, 1));
  expect_put("--xi 0.3 --rho -1 --kappa 0", fine_simulation(false, 0, 0.3, -1));
}

}  // namespace
}  // namespace telescope
