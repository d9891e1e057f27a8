#include "schedule/pool.hpp"

#include <bit>
#include <random>

#include "estimator/goal.hpp"
#include "schedule/wire.hpp"
#include "support.hpp"

namespace telescope {
namespace {

FunctionModel<Scalar> model_with_leaf(std::uint64_t leaf, std::uint64_t failing_sample = sample_limit) {
  const auto sample = [=](int level, Sample<double>& random) {
    const auto [fine, coarse] = ladder(level, random);
    random.set(random.index() == failing_sample ? NAN : exp(fine), exp(coarse));
  };
  return FunctionModel<Scalar>(sample, {.pace = {leaf, 32, 1024, 5}});
}

Statistics in_one_unit(const Model& model, const Request& request) {
  const Reply reply =
      compute(model, 1, {0, request.series, 0, request.samples, leaf_size(model, request.series.term)});
  MergeTree tree;
  for (const MergeTree::Node& node : reply.nodes) tree.insert(node);
  Statistics total = tree.total();
  total.merge(reply.remainder);
  return total;
}

Reply timed(const Model& model, const Unit& unit, double seconds_each) {
  std::shared_ptr<const Lesson> none;
  Reply reply = compute(model, 1, decode_units(encode(std::vector{unit}, none), none).at(0));
  reply.seconds = seconds_each * static_cast<double>(unit.count);
  return decode_replies(encode(std::vector{reply})).at(0);
}

// Random unit sizes and arrival orders, lost and repeated replies, run-ahead, and restarts from a checkpoint.
TEST(Pool, SumsDoNotDependOnHowTheWorkWent) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937_64 random(seed);
    const auto model = model_with_leaf(1ULL << random() % 6);
    const auto new_pool = [&](const std::vector<SavedSeries>& saved) {
      return std::make_unique<Pool>(model, 1 + random() % 9,
                                    std::exp2(static_cast<double>(random() % 12) - 10), saved);
    };
    auto pool = new_pool({});
    std::vector<Request> requests;
    for (const Term term : Levels{0, 3}.terms()) requests.push_back({{Purpose::production, term}});
    std::vector<Unit> out;
    double now = 0;

    for (int round = 0; round < 4; ++round) {
      for (Request& request : requests) {
        request.samples += 1 + random() % 200;
        request.expected = random() % 1000;
      }
      for (pool->open(requests); !pool->done(); now += 0.5) {
        if (const auto unit = pool->take(random() % 3 == 0, now)) out.push_back(*unit);
        if (out.empty() || random() % 3 == 0) continue;
        const auto arriving = out.begin() + static_cast<int>(random() % out.size());
        const int fate = static_cast<int>(random() % 60);
        if (fate > 1) pool->accept(timed(model, *arriving, std::exp2(-static_cast<double>(random() % 14))));
        if (fate < 55) out.erase(arriving);
        if (fate == 2) {
          pool = new_pool(pool->save());
          pool->open(requests);
          out.clear();
        }
        // Units are sent again only once something has been timed.
        if (fate <= 1 && pool->seconds_spent() == 0) pool = new_pool({}), pool->open(requests), out.clear();
      }
      for (const Request& request : requests)
        ASSERT_EQ(pool->tally(request.series).statistics, in_one_unit(model, request)) << seed;
    }
  }
}

TEST(Pool, AdvancesTheLevelsInStepAndHandsOutSmallerUnitsLast) {
  const auto model = model_with_leaf(4);
  const Series coarse{Purpose::production, Term::alone(0)}, fine{Purpose::production, Term::correction(2)};
  Pool pool(model, 2, 0.1);
  pool.open({{coarse, 100'000}, {fine, 100'000}});
  std::vector<Unit> units;
  while (!pool.done()) {
    units.push_back(pool.take(false, 0).value());
    pool.accept(timed(model, units.back(), 1e-5));
    EXPECT_NEAR(static_cast<double>(pool.tally(coarse).statistics.samples()),
                static_cast<double>(pool.tally(fine).statistics.samples()), 10'000);
  }
  EXPECT_EQ(units.front().series, fine);
  EXPECT_NEAR(static_cast<double>(std::ranges::max(units, {}, &Unit::count).count), 10'000, 4);
  EXPECT_LT(units[units.size() - 2].count, 200);
  EXPECT_EQ(pool.save().at(0).nodes.size(), std::popcount(25'000U));
}

TEST(Pool, HandsOutFirstTheSamplesThatCouldHoldUpTheRound) {
  const auto model = model_with_leaf(1);
  const Series quick{Purpose::production, Term::alone(0)}, slow{Purpose::production, Term::correction(8)};
  Pool pool(model, 8, 0.05);
  pool.open({{quick, 2000}, {slow, 10}});
  for (int n = 0; n < 10; ++n) {
    const Unit unit = pool.take(false, 0).value();
    ASSERT_EQ(unit.series, slow);
    pool.accept(timed(model, unit, 1));
  }
}

TEST(Pool, ATallyInMidRoundStopsAtTheFirstMissingSample) {
  const auto model = model_with_leaf(1);
  Pool pool(model, 8, 0.05);
  pool.open({{{}, 100}});
  const Unit first = pool.take(false, 0).value(), second = pool.take(false, 0).value();
  pool.accept(timed(model, second, 1));
  EXPECT_EQ(pool.tally({}).statistics.samples(), 0);
  pool.accept(timed(model, first, 1));
  EXPECT_EQ(pool.tally({}).statistics, in_one_unit(model, {{}, 2}));
}

TEST(Pool, AFailureAheadCountsOnlyWhenItsSampleIsAskedFor) {
  const auto model = model_with_leaf(1, 40);
  Pool pool(model, 64, 0.05);
  const auto finish_round = [&](std::uint64_t samples) {
    for (pool.open({{{}, samples, 100}}); !pool.done();)
      pool.accept(timed(model, pool.take(false, 0).value(), 1));
  };
  finish_round(30);
  bool failed_ahead = false;
  while (const auto unit = pool.take(false, 0)) {
    const Reply reply = timed(model, *unit, 1);
    failed_ahead = failed_ahead || !reply.failure.empty();
    pool.accept(reply);
  }
  EXPECT_TRUE(failed_ahead);
  finish_round(40);
  EXPECT_TRUE(contains(message_of<ModelError>([&] { finish_round(41); }), "level 0, sample 40"));
}

TEST(Unit, SamplesPastTwoToTheThirtyTwoAreNewOnes) {
  const auto model = make(gbm_model(), "--strike 0");
  const Series series{Purpose::production, Term::correction(2)};
  const auto fine = [&](std::uint64_t index) { return replay(*model, 1, series, index)[0].fine; };
  for (const std::uint64_t far : {1ULL << 32, 1ULL << 34, 1ULL << 61}) {
    EXPECT_NE(fine(far + 5), fine(5));
    const Reply reply = compute(*model, 1, {0, series, far, 3, 2048});
    EXPECT_NEAR(reply.remainder.outputs[0].fine.mean, (fine(far) + fine(far + 1) + fine(far + 2)) / 3, 1e-12);
  }
}

TEST(Unit, ScalarSamplesOfAnyLengthGetTheirOwnDraws) {
  const FunctionModel model([](int /*level*/, Sample<double>& random) {
    const auto length = static_cast<int>(std::pow(60'000, random.uniform()));
    double sum = 0;
    for (int n = 0; n < length; ++n) sum += random.normal();
    random.set(sum, 0);
  });
  for (const bool sobol : {false, true}) {
    const TunedModel tuned(model, {.sobol = sobol});
    Block block(Term::alone(0), stream_key(1, Purpose::production, 0), {}, 200);
    block.move_to(5, 200, 0);
    tuned.sample(block);
    for (std::size_t i = 0; i < 200; ++i) ASSERT_EQ(block.fine()[i], replay(tuned, 1, {}, 5 + i)[0].fine);
  }
}

TEST(Unit, ALeafOfManyOutputsFitsTheCache) {
  std::string strikes = "--strike 1";
  for (int strike = 2; strike <= 1000; ++strike) strikes += "," + std::to_string(strike);
  EXPECT_EQ(leaf_size(*make(gbm_model()), Term::alone(0)), 2048);
  EXPECT_EQ(leaf_size(*make(gbm_model(), strikes), Term::alone(0)), 128);
}

// Three draws a sample once let a cached normal leak into the next one, in another tool.
TEST(Unit, ASampleIsTheSameInAnyBlockScalarOrVector) {
  const auto three = [](auto& random) {
    const auto a = random.normal(), b = random.normal(), c = random.normal();
    random.set(a + 2.0 * b + 4.0 * c + random.uniform(), 0);
  };
  const FunctionModel scalar([&](int /*level*/, Sample<double>& random) { three(random); });
  const FunctionModel vector([&](int /*level*/, auto& random) { three(random); });
  Block block(Term::alone(0), stream_key(1, Purpose::production, 0), {}, 100);
  for (const Model* model : std::initializer_list<const Model*>{&scalar, &vector}) {
    block.move_to(17, 100, 0);
    model->sample(block);
    for (std::size_t i = 0; i < 100; ++i) ASSERT_EQ(block.fine()[i], replay(scalar, 1, {}, 17 + i)[0].fine);
  }
}

}  // namespace
}  // namespace telescope
