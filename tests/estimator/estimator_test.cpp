#include <cmath>

#include "support.hpp"

namespace telescope {
namespace {

constexpr double call_price = 10.4505835722;
const Words plain{"none"};

TEST(Estimator, AnySeedIsReproducibleOnAnyThreadsAndUnits) {
  const auto model = make(gbm_model(), "--payoff asian --strike 90,110");
  for (const PlanKind plan : {PlanKind::adaptive, PlanKind::frozen}) {
    const std::string expected = bits_of(run(*model, {.eps = 0.005, .seed = 0, .plan = plan, .threads = 1}));
    for (const int threads : {2, 3, 8}) {
      for (const double unit : {1e-6, 10.0}) {
        EXPECT_EQ(
            bits_of(run(*model,
                        {.eps = 0.005, .seed = 0, .plan = plan, .threads = threads, .unit_seconds = unit})),
            expected);
      }
    }
    EXPECT_NE(run(*model, {.eps = 0.005, .seed = 1, .plan = plan}).outputs[0].estimate,
              run(*model, {.eps = 0.005, .seed = 0, .plan = plan}).outputs[0].estimate);
  }
}

TEST(Estimator, AnOutputWithNoTargetChangesNothing) {
  const auto with_extras = [](const std::vector<Output>& outputs) {
    return scalar_model(
        [count = outputs.size()](int level, Sample<double>& sample) {
          const auto [fine, coarse] = ladder(level, sample);
          sample.set(fine, coarse);
          if (count > 1) sample.set(1, 0, 0), sample.set(2, 1000 * exp(fine), 1000 * exp(coarse));
        },
        outputs);
  };
  const Report alone = run(with_extras({{"a"}}), {.eps = 0.02});
  const Report three = run(with_extras({{"a"}, {"zero"}, {"wild"}}), {.eps = 0.02});
  EXPECT_EQ(three.status, "converged");
  EXPECT_EQ(sample_counts(three), sample_counts(alone));
  EXPECT_EQ(three.outputs[0].estimate, alone.outputs[0].estimate);
  EXPECT_TRUE(std::isnan(three.outputs[1].std_error));
  EXPECT_TRUE(warns(three, "no-variation"));

  const Report price = run(*make(gbm_model()), {.eps = 0.005});
  EXPECT_EQ(sample_counts(run(*make(gbm_model(), "--greeks"), {.eps = 0.005})), sample_counts(price));
}

TEST(Estimator, ALargeOffsetLeavesTheVariancesAlone) {
  const auto offset_by = [](double offset) {
    return run(scalar_model([=](int level, Sample<double>& sample) {
                 const auto [fine, coarse] = ladder(level, sample);
                 sample.set(fine + offset, coarse + offset);
               }),
               {.eps = 0.02});
  };
  const Report near = offset_by(0), far = offset_by(1e9);
  EXPECT_TRUE(far.warnings.empty());
  EXPECT_NEAR(far.outputs[0].estimate - 1e9, near.outputs[0].estimate, 1e-4);
  EXPECT_NEAR(far.levels[0].variance[0] / near.levels[0].variance[0], 1, 1e-4);
}

TEST(Estimator, AConstantIsNeverZeroPlusOrMinusZeroUnlessDeclared) {
  for (const PlanKind plan : {PlanKind::adaptive, PlanKind::frozen}) {
    const Report report = run(scalar_model([](int /*level*/, Sample<double>& sample) { sample.set(3, 3); }),
                              {.eps = 0.1, .plan = plan});
    EXPECT_EQ(report.status, "unmet");
    EXPECT_TRUE(warns(report, "no-variation"));
    EXPECT_EQ(report.outputs[0].estimate, 3);
    EXPECT_TRUE(std::isnan(report.outputs[0].std_error));
  }
  const Report declared = run(*make(gbm_model(), "--maturity 0 --strike 97"), {.eps = 0.1});
  EXPECT_TRUE(declared.ok() && declared.warnings.empty());
  EXPECT_EQ(declared.outputs[0].rmse, 0);
}

TEST(Estimator, ARareEventIsRightOrUnmet) {
  constexpr double truth = 4.7991576e-5;
  for (const char* scheme : {"milstein", "euler"}) {
    const auto model = make(gbm_model(), std::string("--strike 250 --scheme ") + scheme);
    const Report rough = run(*model, {.eps = 2e-5, .variance_reduction = plain});
    EXPECT_TRUE(!rough.ok() ||
                (std::abs(rough.outputs[0].estimate - truth) < 8e-5 && rough.outputs[0].std_error > 0));
    const Report shifted = run(*model, {.rel_eps = 0.0025});
    EXPECT_TRUE(shifted.ok());
    EXPECT_NEAR(shifted.outputs[0].estimate / truth, 1, 0.01);
  }
}

TEST(Estimator, ABoundOnRareEventsGivesAConstantOutputItsError) {
  struct Rare : FunctionModel<Scalar> {
    Rare()
        : FunctionModel(
              [](int /*level*/, Sample<double>& sample) { sample.set(sample.uniform() < 1e-9 ? 10 : 0, 0); },
              {.pace = quick_samples, .last_level = 0}) {}
    [[nodiscard]] std::optional<double> rare_event_bound(std::size_t /*output*/,
                                                         double chance) const override {
      return 10 * chance;
    }
  };
  const Report report = run(Rare(), {.eps = 1e-3});
  EXPECT_TRUE(report.ok() && report.warnings.empty());
  EXPECT_DOUBLE_EQ(report.outputs[0].rmse, 30 / static_cast<double>(report.levels[0].samples));
  EXPECT_LT(report.outputs[0].rmse, 1e-3 / 4);
  const Report too_tight = run(Rare(), {.eps = 1e-6});
  EXPECT_TRUE(!too_tight.ok() && contains(too_tight.warnings.at(0).message, "It never varied"));
}

// A pathwise vega's corrections are tiny but for rare jumps, which the first samples of a level mostly miss.
TEST(Estimator, RareJumpsInFineCorrectionsAreNotMissed) {
  const auto model = make(gbm_model(), "--strike 200 --greeks");
  for (const PlanKind plan : {PlanKind::adaptive, PlanKind::frozen}) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      const Report report = run(*model, {.named_eps = {{"vega", 0.01}}, .seed = seed, .plan = plan});
      EXPECT_NEAR(report.outputs[2].estimate, 0.3110898645, 0.04) << seed;
      EXPECT_TRUE(report.ok()) << seed;
    }
  }
}

TEST(Estimator, AStrikeThatNeverPaysDoesNotStopTheOthers) {
  const Report report = run(*make(gbm_model(), "--strike 100,900"), {.eps = 0.01, .pilot_limit = 1 << 20});
  EXPECT_TRUE(report.ok() && report.warnings.empty());
  EXPECT_LE(report.outputs[1].rmse, 0.01);
  EXPECT_LE(report.outputs[0].rmse, 0.01);
  EXPECT_NEAR(report.outputs[0].estimate, call_price, 0.04);
}

TEST(Estimator, AnOutputWithNoTargetAllowsForItsRareEvents) {
  const double vega = 100 * normal_pdf((std::log(100 / 55.0) + 0.07) / 0.2);
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const OutputResult result =
        run(*make(gbm_model(), "--strike 55 --greeks"), {.eps = 0.02, .seed = seed}).outputs[2];
    EXPECT_NEAR(result.estimate, vega, 4 * result.rmse) << seed;
  }
}

TEST(Estimator, AHeavyTailIsRightOrUnmet) {
  const auto model = make(gbm_model(), "--sigma 1 --maturity 20 --rate 0");
  const double truth = 100 * (2 * normal_cdf(std::sqrt(5)) - 1);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    for (const Settings& settings : std::vector<Settings>{
             {.eps = 2, .seed = seed}, {.budget = 1e7, .seed = seed}, {.budget = 3e5, .seed = seed}}) {
      const Report report = run(*model, settings);
      EXPECT_TRUE(report.ok() ? std::abs(report.outputs[0].estimate - truth) < 4 * report.outputs[0].rmse
                              : settings.budget.has_value())
          << seed;
    }
  }
}

TEST(Estimator, AFailedSampleIsNamedAndNeverDropped) {
  const auto failing = [](const std::function<double()>& fault) {
    return message_of<ModelError>([&] {
      run(scalar_model([&](int level, Sample<double>& sample) {
            const auto [fine, coarse] = ladder(level, sample);
            sample.set(fine, level == 2 && sample.index() == 311 ? fault() : coarse);
          }),
          {.eps = 0.01});
    });
  };
  EXPECT_TRUE(
      contains(failing([] { return NAN; }), "level 2, sample 311: the coarse value of 'value' is nan"));
  EXPECT_TRUE(contains(failing([] { return -INFINITY; }), "level 2, sample 311"));
  EXPECT_TRUE(contains(failing([] { return 1e200; }), "the limit is 1e70"));
  EXPECT_TRUE(contains(failing([]() -> double { throw std::logic_error("no mesh"); }),
                       "level 2, sample 311: no mesh"));
  EXPECT_TRUE(contains(
      message_of<ModelError>([] { run(scalar_model([](int, Sample<double>&) {}), {.eps = 1}); }), "is nan"));
}

TEST(Estimator, StagesCommitAFifthAtFirst) {
  const Report report = run(*make(gbm_model()), {.eps = 0.004, .variance_reduction = plain});
  ASSERT_GT(report.history.size(), 4);
  for (std::size_t i = 1; i < report.history.size() && report.history[i - 1].cost < 0.12 * report.cost; ++i) {
    EXPECT_LT(report.history[i].cost - report.history[i - 1].cost, 0.22 * report.cost);
  }
  EXPECT_EQ(report.interval_kind, "sequential");
}

TEST(Estimator, AFrozenRunFollowsItsPlanOnFreshStreams) {
  const auto model = make(gbm_model());
  const Settings settings{.eps = 0.01, .plan = PlanKind::frozen, .variance_reduction = plain};
  const Report planned = run(*model, settings, {.command = Command::plan}), frozen = run(*model, settings);
  EXPECT_EQ(sample_counts(frozen), sample_counts(planned));
  EXPECT_EQ(frozen.cost, planned.cost + planned.pilot_cost);
  EXPECT_EQ(frozen.interval_kind, "fixed-sample");
  EXPECT_LT(std::pow(planned.outputs[0].std_error, 2) * 1.5, 1e-4);
  EXPECT_GT(std::pow(planned.outputs[0].std_error, 2) * 1.5, 0.8e-4);
  EXPECT_NEAR(frozen.outputs[0].estimate, call_price, 0.04);
  EXPECT_NE(stream_key(1, Purpose::pilot, 0), stream_key(1, Purpose::production, 0));
}

TEST(Estimator, SizingAHugeJobIsCheap) {
  const Report plan =
      run(*make(gbm_model()), {.eps = 1e-7, .variance_reduction = plain}, {.command = Command::plan});
  EXPECT_EQ(plan.status, "planned");
  EXPECT_NEAR(plan.cost / 2.5e16, 1, 0.1);
  EXPECT_LT(plan.pilot_cost, 1e9);
  EXPECT_TRUE(
      contains(message_of([] { run(*make(gbm_model()), {.eps = 1e-12}); }), "eps = 1e-12 needs about"));
  EXPECT_TRUE(contains(message_of([] { run(*make(gbm_model()), {.eps = 1e-300}); }), "2^62"));
}

TEST(Estimator, ABudgetIsSpentButNeverPassed) {
  const auto model = make(gbm_model());
  for (const double budget : {3e3, 1e5, 3e7}) {
    for (const PlanKind plan : {PlanKind::adaptive, PlanKind::frozen}) {
      for (const Method method : {Method::mlmc, Method::mc}) {
        const Report report = run(*model, {.budget = budget, .plan = plan, .method = method});
        EXPECT_EQ(report.status, "converged");
        EXPECT_LE(report.cost, budget);
        EXPECT_GT(report.cost, 0.95 * budget);
        EXPECT_NEAR(report.outputs[0].estimate, call_price, 4 * report.outputs[0].rmse);
      }
    }
  }
  EXPECT_LE(run(*model, {.budget = 700, .plan = PlanKind::frozen}).cost, 700);
  // About what a target of 0.003 costs.
  EXPECT_NEAR(run(*model, {.budget = 2.9e7, .variance_reduction = plain}).outputs[0].rmse, 0.003, 0.0002);
  const Report short_of_it = run(*model, {.eps = 0.001, .budget = 1e5});
  EXPECT_TRUE(!short_of_it.ok() && contains(short_of_it.warnings.at(0).message, "Raise Settings::budget"));
  EXPECT_TRUE(contains(message_of([&] { run(*model, {.budget = 10}); }), "budget = 10"));
}

TEST(Estimator, RelativeAndNamedTargetsAreMet) {
  const Report report = run(*make(gbm_model(), "--greeks --strike 100,130"),
                            {.named_eps = {{"vega_100", 0.05}}, .rel_eps = 0.002});
  EXPECT_TRUE(report.ok());
  for (const int k : {0, 1})
    EXPECT_LE(report.outputs[k].rmse, 0.002 * report.outputs[k].estimate * (1 + 1e-9));
  EXPECT_LE(report.outputs[4].rmse, 0.05);
  EXPECT_TRUE(std::isnan(report.outputs[5].target));
  EXPECT_EQ(run(*make(gbm_model()), {.eps = 0.01, .named_eps = {{"price", 1}}}).outputs[0].target, 0.01);
  EXPECT_TRUE(
      warns(run(*make(calibration_model()), {.rel_eps = 0.1, .pilot_limit = 1 << 18}), "estimate-near-zero"));
}

TEST(Estimator, AMissedTargetSaysWhatToChange) {
  const Report capped = run(*make(gbm_model()), {.eps = 0.01, .max_level = 3});
  EXPECT_EQ(capped.status, "unmet");
  EXPECT_TRUE(
      contains(capped.warnings.at(0).message, "0.01 was asked for. Raise Settings::max_level above 3"));
  EXPECT_NEAR(capped.outputs[0].bias, call_price - capped.outputs[0].estimate, 0.03);
  EXPECT_TRUE(warns(run(*make(gbm_model()), {.eps = 0.1, .finest = 0}), "bias-unknown"));
}

TEST(Estimator, PlainMonteCarloUsesOneLevel) {
  const auto model = make(gbm_model());
  const Report single =
      run(*model, {.eps = 0.03, .method = Method::mc, .variance_reduction = plain, .finest = 6});
  const Report multi = run(*model, {.eps = 0.03, .variance_reduction = plain, .finest = 6});
  ASSERT_EQ(single.levels.size(), 1);
  EXPECT_TRUE(single.ok());
  EXPECT_NEAR(single.outputs[0].estimate, call_price, 0.12);
  EXPECT_NEAR(multi.single_level_cost / (single.cost - single.pilot_cost), 1, 0.15);
  EXPECT_DOUBLE_EQ(multi.outputs[0].correction, multi.outputs[0].estimate - multi.levels[0].mean[0]);
}

TEST(Estimator, TheSavingIsOverWhatPlainMonteCarloReallyCosts) {
  for (const char* options : {"", "--payoff asian", "--scheme euler", "--payoff barrier"}) {
    const auto model = make(gbm_model(), options);
    std::vector<double> ratios;
    for (std::uint64_t seed = 0; seed < 5; ++seed) {
      const double printed = run(*model, {.eps = 0.02, .seed = seed}).single_level_cost;
      ratios.push_back(printed / run(*model, {.eps = 0.02, .seed = seed, .method = Method::mc}).cost);
    }
    std::ranges::sort(ratios);
    // A level more or less doubles or halves that cost, and the printed one must not err on the high side.
    EXPECT_GT(ratios[2], 0.5) << options;
    EXPECT_LT(ratios[2], 1.4) << options;
  }
}

TEST(Estimator, AWarningIsGivenOnceForAllItsOutputs) {
  std::vector<Output> outputs;
  outputs.reserve(100);
  for (int k = 0; k < 100; ++k) outputs.push_back({"p" + std::to_string(k), true});
  const auto ignores_its_level = [](int /*level*/, Sample<double>& sample) {
    const double z = sample.normal();
    for (std::size_t k = 0; k < 100; ++k) sample.set(k, z, z);
  };
  const Report report = run(scalar_model(ignores_its_level, outputs), {.eps = 0.1});
  ASSERT_EQ(report.warnings.size(), 1);
  EXPECT_TRUE(report.warnings[0].message.starts_with("p0: the fine and coarse values never differed"));
  EXPECT_TRUE(report.warnings[0].message.ends_with("Likewise for p1, p2, p3, p4 and 95 more."));
}

TEST(Estimator, AFrozenPlanThatFallsShortGoesOnAndSaysSo) {
  const auto model = make(gbm_model(), "--payoff digital --scheme euler --strike 130 --sigma 0.3");
  int topped_up = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Report report = run(*model, {.eps = 0.004, .seed = seed, .plan = PlanKind::frozen});
    EXPECT_TRUE(report.ok()) << seed;
    EXPECT_NEAR(report.outputs[0].estimate, 0.1859454918, 0.016) << seed;
    topped_up += report.interval_kind == "sequential" ? 1 : 0;
  }
  EXPECT_GT(topped_up, 0);
  EXPECT_LT(topped_up, 20);
}

TEST(Estimator, AStoppedRunReportsTheSamplesInHand) {
  // A frozen plan's production is one round, and this one would take hours.
  const Report report =
      run(*make(calibration_model(), "--known"), {.eps = 1e-6, .plan = PlanKind::frozen}, {.time_limit = 1});
  ASSERT_EQ(report.status, "stopped");
  ASSERT_TRUE(report.history.empty());
  EXPECT_GT(report.levels[0].samples, 1'000'000);
  EXPECT_GT(report.levels[0].samples, report.levels[1].samples);
  EXPECT_NEAR(report.outputs[0].estimate, 0, 4 * report.outputs[0].rmse);
}

TEST(Estimator, ThePilotChoosesTheCoarsestLevel) {
  const auto noisy_below_two = scalar_model([](int level, Sample<double>& sample) {
    const auto [fine, coarse] = ladder(level, sample);
    const double fine_noise = level < 2 ? 3 * sample.normal() : 0;
    sample.set(fine + fine_noise, coarse + (level < 3 ? 3 * sample.normal() : 0));
  });
  // The variance drops 500 times at level 3, which must not be taken for an unseen tail for ever.
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    EXPECT_EQ(run(noisy_below_two, {.eps = 0.02, .seed = seed}).levels[0].level, 2) << seed;
  EXPECT_EQ(run(*make(gbm_model()), {.eps = 0.01}).levels[0].level, 0);
  EXPECT_EQ(run(*make(calibration_model()), {.eps = 0.003, .coarsest = 3}).levels[0].level, 3);
}

TEST(Estimator, MeasuredCostsCorrectWrongDeclaredOnes) {
  struct Flat : Model {
    std::unique_ptr<Model> gbm = make(gbm_model());
    [[nodiscard]] ModelTraits traits() const override { return {.pace = vector_samples}; }
    [[nodiscard]] double cost(Term /*term*/) const override { return 1; }
    void sample(Block& block) const override { gbm->sample(block); }
  };
  const Report report = run(Flat(), {.eps = 0.02, .coarsest = 0, .finest = 7, .cost = CostKind::measured});
  EXPECT_NEAR(report.outputs[0].estimate, call_price, 0.08);
  for (const LevelResult& level : report.levels) {
    EXPECT_NEAR(level.cost * static_cast<double>(level.samples) / level.seconds,
                report.cost / report.core_seconds, 1e-6 * report.cost / report.core_seconds);
  }
}

TEST(Estimator, CountedCostSteersThePlan) {
  struct Counting : Model {
    FunctionModel<Scalar> inner = scalar_model([](int level, Sample<double>& sample) {
      const auto [fine, coarse] = ladder(level, sample);
      sample.set(fine, coarse);
    });
    [[nodiscard]] ModelTraits traits() const override { return inner.traits(); }
    void sample(Block& block) const override {
      inner.sample(block);
      block.add_cost(block.term().level == 1 ? 198.0 * static_cast<double>(block.size()) : 0);
    }
  };
  const Report report = run(Counting(), {.eps = 0.02, .coarsest = 0});
  EXPECT_EQ(report.levels[1].cost, 200);
  EXPECT_LT(report.levels[1].samples, report.levels[2].samples);
}

TEST(Estimator, ASlowModelStartsWithTensOfSamples) {
  const Report report = run(FunctionModel(ladder), {.eps = 0.5});
  EXPECT_TRUE(report.ok());
  for (const std::uint64_t samples : sample_counts(report)) EXPECT_LT(samples, 100);
}

}  // namespace
}  // namespace telescope
