#include "telescope/stopping.hpp"

#include "models/put_lattice.hpp"
#include "models/swing.hpp"
#include "schedule/unit.hpp"
#include "support.hpp"

namespace telescope {
namespace {

// Longstaff and Schwartz's first put with 50 dates, by convolution quadrature.
constexpr double bermudan_put = 4.4778111;

/// That put with no control, whose regression may be kept from seeing the spot.
struct PlainPut {
  static constexpr std::size_t size = 1, factors = 1;

  static std::array<double, 1> start() { return {36}; }
  static void step(auto& s, double /*t*/, double h, const auto& dw) { s[0] *= exp(0.04 * h + 0.2 * dw[0]); }
  static auto payoff(const auto& t, const auto& s) { return exp(-0.06 * t) * (40.0 - s[0]); }
  [[nodiscard]] auto features(double /*t*/, const auto& s) const { return std::array{sight * s[0]}; }

  double sight = 1;
};

TEST(Stopping, AUsersProblemNeedsOnlyDynamicsAndAPayoff) {
  const Report report = run(StoppingModel(PlainPut{}, {.maturity = 1, .dates = 50}), {.eps = 0.02});
  EXPECT_TRUE(report.ok());
  EXPECT_NEAR(report.outputs[0].estimate, bermudan_put, 0.06);
  EXPECT_GE(report.outputs[0].bias, report.outputs[1].estimate);
  EXPECT_GT(report.training_cost, 0);
  EXPECT_GT(report.cost, report.training_cost);
}

TEST(Stopping, TheGapBoundsWhatABadPolicyLosesAndTheTargetIsMissed) {
  const Report report = run(StoppingModel(PlainPut{0}, {.maturity = 1, .dates = 50}), {.eps = 0.05});
  const double loss = bermudan_put - report.outputs[0].estimate;
  EXPECT_GT(loss, 0.2);
  EXPECT_GT(report.outputs[0].bias, loss);
  EXPECT_EQ(report.status, "unmet");
  EXPECT_TRUE(contains(report.warnings.at(0).message, "policy_gap"));
}

/// Andersen and Broadie's max-call, with no features or control, and room for more assets than it has.
struct PlainMaxCall {
  static constexpr std::size_t capacity = 3;

  static std::array<double, capacity> start() { return {}; }
  void step(auto& x, double /*t*/, double h, const auto& dw) const {
    for (std::size_t i = 0; i < size; ++i) x[i] += 0.2 * dw[i] - 0.07 * h;
  }
  static auto payoff(const auto& t, const auto& x) {
    return exp(-0.05 * t) * (100.0 * exp(max(x[0], x[1])) - 100.0);
  }

  std::size_t size = 2, factors = 2;
};

TEST(Stopping, AKinkedPayoffNeedsNoFeatures) {
  const Report report = run(StoppingModel(PlainMaxCall{}, {.maturity = 3, .dates = 9}), {.eps = 0.04});
  EXPECT_TRUE(report.ok());
  EXPECT_NEAR(report.outputs[0].estimate, 13.902, 0.12);  // their binomial value
}

// The first grids have fewer nodes than steps' deviations. What they lose is measured on one that does not.
TEST(Swing, ACoarseLatticeLosesNoMoreThanItIsCharged) {
  for (const double kappa : {0.0, 3.0, 40.0}) {
    const SwingTerms terms{{kappa, 0.8}, 0.1, 0, 0.03, 1, 1, 1500, 70};
    const GridSolution second = solve_swing(terms, 2, solve_swing(terms, 1, {}).policy);
    EXPECT_LT(solve_swing(terms, 8, second.policy).earlier_loss, second.earlier_loss) << kappa;
  }
}

/// A Brownian motion from 0 that pays x up to 1, and less beyond, with no discount.
struct Cornered {
  static constexpr std::size_t size = 1, factors = 1;
  static constexpr bool one_interval = true;

  static std::array<double, 1> start() { return {0}; }
  static void step(auto& x, double /*t*/, double /*h*/, const auto& dw) { x[0] += dw[0]; }
  [[nodiscard]] auto payoff(const auto& /*t*/, const auto& x) const {
    return max(min(x[0], 1.0) + slope * max(x[0] - 1.0, 0.0), 0.0);
  }

  double slope;
};

// The payoff is convex below the corner, so the best is to stop there. By reflection, that is worth
// P(max ≥ 1) + ∫₀¹ x (φ(x) − φ(2 − x)) dx.
TEST(Stopping, AnEdgeStopsAtACornerOfThePayoff) {
  const double exact =
      2 * normal_cdf(-1.0) + normal_pdf(0.0) - normal_pdf(2.0) - 2 * (normal_cdf(2.0) - normal_cdf(1.0));
  for (const double slope : {-0.1, -1.0}) {
    const Report report = run(StoppingModel(Cornered{slope}, {.maturity = 1}), {.eps = 0.002});
    EXPECT_NEAR(report.outputs[0].estimate, exact, 0.007) << slope;
  }
}

/// A put under Heston's model, with an Euler step. The state is the log spot and the variance.
struct HestonPut {
  static constexpr std::size_t size = 2, factors = 2;

  static std::array<double, 2> start() { return {0, 0.04}; }
  static void step(auto& x, double /*t*/, double h, const auto& dw) {
    const auto variance = max(x[1], 0.0), volatility = sqrt(variance);
    x[0] += (0.05 - 0.5 * variance) * h + volatility * dw[0];
    x[1] += 1.5 * (0.04 - variance) * h + 0.5 * volatility * (-0.7 * dw[0] + std::sqrt(0.51) * dw[1]);
  }
  static auto payoff(const auto& t, const auto& x) { return exp(-0.05 * t) * (100.0 - 100.0 * exp(x[0])); }
};

// The value is from finite differences. One step to a date gives 5.97.
TEST(Stopping, LevelsRefineAStepThatIsNotExact) {
  const Report report = run(StoppingModel(HestonPut{}, {.maturity = 1, .dates = 4}), {.eps = 0.04});
  EXPECT_TRUE(report.ok());
  EXPECT_NEAR(report.outputs[0].estimate, 5.571, 0.12);
}

TEST(Stopping, AStepIsExactIfItSaysSoOrIsSeenToBe) {
  struct Declared : HestonPut {
    enum : bool { exact_step = true };
  };
  const StoppingOptions options{.maturity = 1, .dates = 4};
  EXPECT_FALSE(probe_dynamics(HestonPut{}, options).exact_step);
  EXPECT_TRUE(probe_dynamics(Declared{}, options).exact_step);
  EXPECT_TRUE(probe_dynamics(PlainPut{}, options).exact_step);
}

/// A put on a number that `record(number, log spot before, log spot after, h)` keeps along the path.
template <class Record>
struct RecordPut {
  static constexpr std::size_t size = 2, factors = 1;

  static std::array<double, 2> start() { return {0, 0}; }
  void step(auto& x, double /*t*/, double h, const auto& dw) const {
    const auto before = x[0];
    x[0] += 0.2 * dw[0] + (0.03 - reversion * before) * h;
    x[1] = record(x[1], before, x[0], h);
  }
  static auto payoff(const auto& t, const auto& x) { return exp(-0.05 * t) * (100.0 - 100.0 * exp(x[1])); }

  Record record;
  double reversion;
};

bool is_taken_whole(auto record, double reversion = 0) {
  return probe_dynamics(RecordPut<decltype(record)>{record, reversion}, {.maturity = 1, .dates = 4})
      .exact_step;
}

TEST(Stopping, AStateThatIsObservedOnTheDatesIsNotRefined) {
  const auto minimum = [](double kept, double, double x, double) { return std::min(kept, x); };
  EXPECT_TRUE(is_taken_whole(minimum));
  EXPECT_TRUE(is_taken_whole([](double kept, double, double x, double) { return kept + x; }));
  EXPECT_TRUE(is_taken_whole([](double, double before, double, double) { return before; }));
  EXPECT_TRUE(is_taken_whole([](double kept, double, double x, double) { return x < -0.02 ? 1 : kept; }));
  const auto average = [](double kept, double, double x, double h) { return kept + x * h; };
  EXPECT_FALSE(is_taken_whole(average));
  EXPECT_FALSE(is_taken_whole(average, 2));
  EXPECT_THROW(is_taken_whole(minimum, 2), InputError);
}

/// A put on a spot of 100, whose log spot reverts to a line at the speed `kappa`. The step has the
/// right law, but with reversion its end depends on the whole Brownian path.
struct IntervalPut {
  static constexpr std::size_t size = 1, factors = 1;
  static constexpr bool one_interval = true;

  static std::array<double, 1> start() { return {0}; }
  void step(auto& x, double t, double h, const auto& dw) const {
    const double drift = rate - sigma * sigma / 2;
    const double scale = kappa > 0 ? std::sqrt(-std::expm1(-2 * kappa * h) / (2 * kappa * h)) : 1;
    x[0] = drift * (t + h) + (x[0] - drift * t) * std::exp(-kappa * h) + sigma * scale * dw[0];
  }
  [[nodiscard]] auto payoff(const auto& t, const auto& x) const {
    return exp(-rate * t) * (strike - 100.0 * exp(x[0]));
  }

  double rate, sigma, kappa = 0, strike = 100;
};

TEST(Stopping, AStepThatIsExactOnlyInLawNeedNotSaySo) {
  struct Declared : IntervalPut {
    enum : bool { exact_step = true };
  };
  const IntervalPut put{0.05, 0.3, 2};
  const Report declared = run(StoppingModel(Declared{put}, {.maturity = 1, .dates = 6}), {.eps = 0.03});
  const Report report = run(StoppingModel(put, {.maturity = 1, .dates = 6}), {.eps = 0.03});
  EXPECT_TRUE(report.ok());
  EXPECT_NEAR(report.outputs[0].estimate, declared.outputs[0].estimate, 0.13);
}

// The value is from QuantLib's QdFpAmericanEngine.
TEST(Stopping, AStrongDriftGetsTheDatesThatItNeeds) {
  const Report report = run(StoppingModel(IntervalPut{0.1, 0.05}, {.maturity = 10}), {.eps = 0.05});
  EXPECT_TRUE(report.ok());
  EXPECT_NEAR(report.outputs[0].estimate, 0.456996, 0.15);
}

TEST(Stopping, ADriftTooStrongForTrainingLeavesTheErrorUnknown) {
  const Report report = run(StoppingModel(IntervalPut{0.1, 0.02, 0, 130}, {.maturity = 30}), {.eps = 0.05});
  EXPECT_EQ(report.status, "unmet");
  EXPECT_TRUE(std::ranges::any_of(report.warnings, [](const Warning& warning) {
    return contains(warning.message, "The drift outweighs the noise");
  }));
}

TEST(PutLattice, GivesTheBermudanValue) {
  const PutTerms terms{40, std::log(0.9), 0.06, 0, 0.2};
  EXPECT_NEAR(solve_put(terms, {1, 50}, 8).value, bermudan_put, 1e-6);
}

// With no last date, the bound is the perpetual put's value, K/(1 + θ)·(θ/(1 + θ))^θ with θ = 2r/σ².
TEST(PutLattice, TheBoundIsSharpForAPerpetualPut) {
  const PutTerms terms{100, 0, 0.08, 0, 0.2};
  EXPECT_NEAR(terms.bound(0, 1e3), 20 * std::pow(0.8, 4), 1e-9);
}

TEST(Stopping, CoarseDatesAreSomeOfTheFineOnes) {
  for (const std::uint64_t dates : {0, 1, 9, 50, 365}) {
    const StoppingOptions options{.maturity = 2, .dates = dates};
    for (int level = 1; level <= std::min(last_level_of(options), 4); ++level) {
      const Dates fine = dates_on(level, options), coarse = dates_on(level - 1, options);
      for (std::size_t back = 0; back < coarse.count(); ++back)
        EXPECT_EQ(coarse.time(coarse.count() - back), fine.time(fine.count() - 4 * back));
    }
    if (dates > 0) {
      EXPECT_EQ(dates_on(last_level_of(options), options).count(), dates);
    }
  }
}

TEST(Stopping, SplittingAndSmoothingTelescope) {
  const std::vector<std::pair<ModelDefinition, std::string>> cases{
      {american_model(), "--dates 70"},
      {american_model(), "--smoothing 0.5 --dates 70"},
      {max_call_model(), "--dates 10"},
      {rate_contract_model(), "--maturity 2.3"},
      {swing_model(), "--dates 37 --rights 9"}};
  for (const auto& [definition, options] : cases) {
    const Report report =
        run(*make(definition, options), {.samples = 100'000}, {.command = Command::diagnose});
    EXPECT_GT(report.levels.size(), 1) << options;
    for (std::size_t level = 1; level < report.levels.size(); ++level)
      EXPECT_FALSE(std::abs(report.levels[level].inconsistency[0]) > 4) << options << ", level " << level;
  }
}

TEST(Stopping, SmoothingLeavesTheTargetUnbiased) {
  const auto put = make(american_model(), "--s0 36 --strike 40 --rate 0.06 --dates 50 --smoothing 2");
  EXPECT_NEAR(run(*put, {.eps = 0.003}).outputs[0].estimate, bermudan_put, 0.01);
}

TEST(Stopping, TheAmericanPutsVarianceFallsAsFastAsItsStep) {
  const auto put = make(american_model(), "--s0 36 --strike 40 --rate 0.06");
  const Report report = run(*put, {.finest = 4, .samples = 20'000}, {.command = Command::diagnose});
  EXPECT_GE(report.rates.beta, 2);  // a level has four times the dates
}

TEST(Knowledge, RoundTripsAndRefusesWhatIsCutShort) {
  const Survey survey{{1.5, -2}, {3, 1e-300}};
  Knowledge knowledge = to_knowledge(survey);
  EXPECT_EQ(from_knowledge<Survey>(knowledge).scale, survey.scale);
  while (!knowledge.empty()) {
    knowledge.pop_back();
    EXPECT_TRUE(contains(message_of([&] { from_knowledge<Survey>(knowledge); }), "start a new run"));
  }
}

}  // namespace
}  // namespace telescope
