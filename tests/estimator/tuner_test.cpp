#include "support.hpp"

namespace telescope {
namespace {

// Same finest level, so the two estimates have one mean, whatever its bias.
TEST(Tuner, NoMethodMovesALevelsMeanOrBreaksTheSum) {
  for (const char* options : {"--strike 120", "--payoff asian --kind put", "--payoff lookback",
                              "--payoff barrier --knock in --kind put", "--payoff digital --strike 130"}) {
    const auto model = make(gbm_model(), options);
    const auto table = [&](const Words& methods) {
      return run(*model,
                 {.seed = methods.size() + methods[0].size(),
                  .variance_reduction = methods,
                  .finest = 3,
                  .samples = 400'000},
                 {.command = Command::diagnose});
    };
    const OutputResult plain = table({"none"}).outputs[0];
    for (const Words& methods : std::vector<Words>{
             {"antithetic"}, {"control"}, {"importance"}, {"antithetic", "control", "importance"}}) {
      const Report report = table(methods);
      EXPECT_FALSE(warns(report, "inconsistent-levels")) << options;
      EXPECT_NEAR(report.outputs[0].estimate, plain.estimate,
                  4 * std::hypot(plain.std_error, report.outputs[0].std_error))
          << options << methods[0];
    }
  }
}

TEST(Tuner, TheReportedGainIsAboutTheRealOne) {
  for (const char* options : {"", "--payoff asian", "--strike 170"}) {
    const auto model = make(gbm_model(), options);
    const Report reduced = run(*model, {.rel_eps = 0.0001}, {.command = Command::plan});
    const double gain =
        run(*model, {.rel_eps = 0.0001, .variance_reduction = {"none"}}, {.command = Command::plan}).cost /
        reduced.cost;
    EXPECT_GT(gain, 5) << options;
    EXPECT_NEAR(std::log2(reduced.variance_reduction.gain / gain), 0, 1) << options;
  }
}

TEST(Tuner, ADriftNeverStarvesTheOtherTail) {
  const FunctionModel model(
      [](int /*level*/, Sample<double>& sample) {
        const double z = sample.driver();
        return std::pair{z > 3.5 || z < -3.6 ? 1.0 : 0.0, 0.0};
      },
      {.pace = quick_samples, .last_level = 0, .top_is_exact = true, .driven = true});
  const Report report = run(model, {.eps = 2e-5, .pilot = 4096});
  EXPECT_EQ(report.variance_reduction.drift, 0);
  EXPECT_NEAR(report.outputs[0].estimate, normal_cdf(-3.5) + normal_cdf(-3.6), 8e-5);
}

TEST(Tuner, AUsersControlAndDriverAreUsed) {
  const auto reduced = [](const Scalar& function, const ModelTraits& traits) {
    return run(FunctionModel(function, traits), {.rel_eps = 0.001});
  };
  const Report controlled = reduced(
      [](int /*level*/, Sample<double>& sample) {
        const double u = sample.uniform();
        sample.set(exp(u), 0);
        sample.set_control(0, u - 0.5, 0);
      },
      {.pace = quick_samples, .last_level = 0, .top_is_exact = true, .controls = 1});
  EXPECT_GT(controlled.variance_reduction.gain, 25);
  EXPECT_NEAR(controlled.outputs[0].estimate / std::expm1(1), 1, 0.004);

  const Report shifted =
      reduced([](int /*level*/, Sample<double>& sample) { sample.set(sample.driver() > 5 ? 1 : 0, 0); },
              {.pace = {256, 4096, 1 << 20}, .last_level = 0, .top_is_exact = true, .driven = true});
  EXPECT_NEAR(shifted.variance_reduction.drift, 5, 0.6);
  EXPECT_NEAR(shifted.outputs[0].estimate / normal_cdf(-5), 1, 0.004);
}

// The pilot sees a payoff that the controls explain exactly; the kink lies further out.
TEST(Tuner, APerfectFitStillMeetsTheRareKink) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Report report = run(*make(gbm_model(), "--strike 55 --scheme euler"), {.eps = 0.001, .seed = seed});
    EXPECT_NEAR(report.outputs[0].estimate, 100 - 55 * std::exp(-0.05) + 0.0023055568, 0.004);
  }
}

// Pairs cancel the driver down to rounding, which must not get a coefficient.
TEST(Tuner, ACancelledFeatureIsLeftOut) {
  const Report report = run(*make(gbm_model(), "--strike 140"),
                            {.eps = 0.002, .variance_reduction = {"antithetic", "control", "importance"}});
  EXPECT_EQ(report.variance_reduction.methods, "antithetic,control,importance");
  EXPECT_EQ(report.variance_reduction.coefficients.at(0), 0);
}

TEST(Tuner, RefusesWhatTheModelDoesNotOffer) {
  const auto refusal = [](const Words& methods) {
    return message_of([&] { run(*make(calibration_model()), {.eps = 1, .variance_reduction = methods}); });
  };
  EXPECT_TRUE(contains(refusal({"importance"}), "no driver"));
  EXPECT_TRUE(contains(refusal({"control"}), "no control"));
  EXPECT_TRUE(contains(refusal({"auto", "antithetic"}), "stand alone"));
  EXPECT_TRUE(contains(refusal({"sobol"}), "variance_reduction = sobol"));
}

}  // namespace
}  // namespace telescope
