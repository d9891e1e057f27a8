#include <atomic>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <thread>

#include "engine/identity.hpp"
#include "engine/job.hpp"
#include "engine/witness.hpp"
#include "models/scratch.hpp"
#include "store/result_file.hpp"
#include "support.hpp"

namespace telescope {
namespace {

/// Runs or resumes, and stops at the scheduler's nth turn.
Report run_for_turns(const Model& model, const Settings& settings, const std::string& path, int turns) {
  Transport alone;
  Order order{.model = {&model, [](const Model*) {}}, .settings = settings, .options = {.out = path}};
  if (std::filesystem::exists(path)) order.stored = open_stored(alone, path);
  return Job(std::move(order), alone).run_everywhere([&](const Progress& /*progress*/) {
    return --turns < 0;
  });
}

/// A warning's advice depends on how the run was started.
std::string unworded(Report report) {
  for (Warning& warning : report.warnings) warning.message.clear();
  return bits_of(report);
}

TEST(Resume, StopsAtRandomTurnsChangeNoBit) {
  const Scratch folder;
  std::mt19937_64 random(1);
  const auto barrier = make(gbm_model(), "--payoff barrier --greeks");
  const auto swing = make(swing_model(), "--dates 64 --rights 16");
  const auto pool = make(credit_spde_model());
  int file = 0;
  for (auto [model, settings] : std::vector<std::pair<const Model*, Settings>>{
           {barrier.get(), {.eps = 0.02}},
           {barrier.get(), {.eps = 0.02, .plan = PlanKind::frozen}},
           {barrier.get(), {.eps = 0.1, .method = Method::mc}},
           {barrier.get(), {.budget = 3e6}},
           {barrier.get(), {.eps = 0.005, .sampler = Points::sobol}},
           {pool.get(), {.eps = 3e-5, .method = Method::mimc}},
           {pool.get(),
            {.eps = 1e-4, .plan = PlanKind::frozen, .method = Method::mimc, .sampler = Points::sobol}},
           {swing.get(), {.eps = 0.004}},
           {swing.get(), {.eps = 0.004, .plan = PlanKind::frozen}},
       }) {
    const std::string unbroken = unworded(run(*model, settings));
    const std::string path = folder.path() + "/" + std::to_string(++file);
    settings.unit_seconds = 1e-4;
    Report report;
    int stops = -1;
    do {
      settings.threads = 1 + static_cast<int>(random() % 3);
      // The tuning starts afresh after a stop, so a leg must be able to outlast it.
      report = run_for_turns(
          *model, settings, path,
          static_cast<int>(random() % (stops < 0 ? 5 : 60)) + (report.levels.empty() ? 20 * stops : 0));
      ++stops;
    } while (report.status == "stopped");
    EXPECT_GT(stops, 0);
    EXPECT_EQ(unworded(report), unbroken);
    EXPECT_EQ(unworded(resume(*model, {}, {.out = path})), unbroken);
  }
}

/// Twelve rounds of ten slow batches, each round with more sums than the last. It learns their total.
struct Pupil : Learner {
  [[nodiscard]] ModelTraits traits() const override { return {.last_level = 0, .top_is_exact = true}; }

  [[nodiscard]] Knowledge train(Trainer& trainer) const override {
    double total = 0;
    for (int round = 1; round <= 12; ++round) total += trainer.study({1.0 * round}, 10).back();
    return {total};
  }

  void study(const Knowledge& question, Batch& batch) const override {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    batch.sums.assign(static_cast<std::size_t>(question[0]), talent * static_cast<double>(batch.index));
    ++batches;
  }

  [[nodiscard]] std::unique_ptr<Model> trained(const Knowledge& knowledge) const override {
    const auto noisy = [total = knowledge[0]](int /*level*/, Sample<double>& sample) {
      sample.set(total + sample.normal(), 0);
    };
    return function_model(noisy, traits());
  }

  double talent = 1;
  mutable std::atomic<int> batches = 0;
};

TEST(Resume, TrainingGoesOnWhereItStoppedUnlessTheModelHasChanged) {
  const Scratch folder;
  const Settings settings{.eps = 0.1, .threads = 1, .unit_seconds = 1e-4};
  Pupil pupil;
  const auto leg = [&](const std::string& path) {
    Transport alone;
    Order order{.model = {&pupil, [](const Model*) {}}, .settings = settings, .options = {.out = path}};
    if (std::filesystem::exists(path)) order.stored = open_stored(alone, path);
    pupil.batches = 0;
    return Job(std::move(order), alone).run_everywhere([&](const Progress& /*progress*/) {
      return pupil.batches >= 45;
    });
  };
  const std::string sliced = folder.path() + "/sliced", changed = folder.path() + "/changed";
  Report report;
  for (int legs = 0; legs < 6 && !report.ok(); ++legs) report = leg(sliced);
  EXPECT_EQ(bits_of(report), bits_of(run(pupil, settings)));

  EXPECT_EQ(leg(changed).status, "stopped");
  pupil.talent = 2;
  EXPECT_NEAR(resume(pupil, {}, {.out = changed}).outputs[0].estimate, 2 * 12 * 45, 0.5);
}

TEST(Resume, TighteningKeepsTheSamples) {
  const Scratch folder;
  const auto model = make(gbm_model());
  for (const PlanKind plan : {PlanKind::adaptive, PlanKind::frozen}) {
    const RunOptions options{.out = folder.path() + "/" + name_of(plan)};
    const Report loose = run(*model, {.eps = 0.01, .plan = plan, .variance_reduction = {"none"}}, options);
    const Report tight = resume(*model, {.eps = 0.006}, options);
    EXPECT_TRUE(tight.ok());
    EXPECT_LE(tight.outputs[0].rmse, 0.006 * (1 + 1e-9));
    EXPECT_EQ(tight.interval_kind, "sequential");
    std::uint64_t taken = 0;
    for (const WorkerTiming& worker : tight.worker_timing) taken += worker.samples;
    EXPECT_LT(taken, tight.levels[0].samples - loose.levels[0].samples * 9 / 10);
  }
}

TEST(Resume, ANewTargetDropsTheOpenRoundAndSurvivesAStop) {
  const Scratch folder;
  const auto model = make(gbm_model());
  for (const Method method : {Method::mlmc, Method::mc}) {
    const std::string path = folder.path() + "/" + name_of(method), copy = path + "-copy";
    const Settings settings{.eps = 1e-4,
                            .method = method,
                            .variance_reduction = {"none"},
                            .pilot_limit = 1 << 18,
                            .unit_seconds = 1e-4};
    const Report stopped = run_for_turns(*model, settings, path, 600);
    std::filesystem::copy_file(path, copy);
    const Report loose = resume(*model, {.eps = 0.05}, {.out = path});
    EXPECT_TRUE(loose.ok());
    EXPECT_LT(loose.cost, stopped.cost + 1e9);

    resume(*model, {.eps = 0.05}, {.out = copy, .time_limit = 1e-9});
    EXPECT_EQ(bits_of(resume(*model, {.eps = 0.05}, {.out = copy})), bits_of(loose));
    EXPECT_TRUE(contains(message_of([&] { resume(*model, {.max_level = 1}, {.out = path}); }),
                         "Settings::max_level = 1: the run has already"));
  }
}

TEST(Resume, AChangedModelIsRefusedAndTheFileKept) {
  const Scratch folder;
  const RunOptions options{.out = folder.path() + "/run.h5"};
  run(*make(gbm_model()), {.eps = 0.1}, options);
  std::filesystem::permissions(*options.out, std::filesystem::perms::owner_read);
  resume(*make(gbm_model()), {.eps = 0.05}, options);
  EXPECT_EQ(std::filesystem::status(*options.out).permissions(), std::filesystem::perms::owner_read);
  const std::string before = read_whole_file(*options.out, "");
  for (const char* other : {"--sigma 0.2001", "--scheme euler", "--greeks", "--sigma 1"}) {
    EXPECT_TRUE(contains(message_of([&] { resume(*make(gbm_model(), other), {.eps = 0.01}, options); }),
                         "the model has changed"))
        << other;
    EXPECT_TRUE(contains(message_of([&] { resume(*make(gbm_model(), other), {}, options); }),
                         "the model has changed"))
        << other;
  }
  EXPECT_EQ(read_whole_file(*options.out, ""), before);
}

/// A slow model of six levels, whose finer ones are moved by `shift` in one sample of `every`.
auto shifted_ladder(double shift, std::uint64_t every) {
  const auto sample = [=](int level, Sample<double>& random) {
    const auto [fine, coarse] = ladder(level, random);
    const double moved = random.index() % every == every - 1 ? shift : 0;
    return std::pair{fine + (level >= 5 ? moved : 0), coarse};
  };
  return function_model(sample, {.last_level = 5, .top_is_exact = true});
}

TEST(Resume, AChangeOnTheLastLevelAloneIsRefused) {
  const Scratch folder;
  const RunOptions options{.out = folder.path() + "/run.h5"};
  run(*shifted_ladder(0, 1), {.eps = 0.1, .keep_levels = true}, options);
  for (const std::uint64_t every : {1, 20}) {
    EXPECT_TRUE(contains(message_of([&] { resume(*shifted_ladder(1, every), {.eps = 0.05}, options); }),
                         "on level 5 differ"));
  }
  EXPECT_TRUE(resume(*shifted_ladder(1e-14, 1), {.eps = 0.05}, options).ok());
}

TEST(Resume, DearLevelsAreLeftOutOnlyWhereTheModelSeemsUnchanged) {
  const Scratch folder;
  const RunOptions options{.out = folder.path() + "/run.h5"};
  const auto model = shifted_ladder(0, 1);
  run(*model, {.eps = 0.1, .keep_levels = true}, options);
  Record record = load_result(*options.out);
  record.report.workers = 1000;
  for (SavedSeries& saved : record.checkpoint.series) saved.seconds = 3600 * saved.timed_samples;
  EXPECT_EQ(choose_witnesses(*model, record, {.seems_unchanged = true}).levels_left_out,
            (std::vector{0, 1, 2, 3, 4, 5}));  // three have one sample checked, which cannot vary
  std::set<int> levels;
  for (const Witness& witness : choose_witnesses(*model, record, {}).chosen)
    levels.insert(witness.unit.series.term.level);
  EXPECT_EQ(levels.size(), 6);
}

TEST(Resume, ADearLevelIsCheckedUntilItsValuesVaryOrElseNamed) {
  const auto rare = [](double payoff) {
    const auto sample = [=](int /*level*/, Sample<double>& random) {
      random.set(random.index() % 8 == 7 ? payoff : 0, 0);
    };
    return function_model(sample, {.last_level = 0, .top_is_exact = true});
  };
  const Scratch folder;
  const RunOptions options{.out = folder.path() + "/run.h5"};
  run(*rare(1), {.eps = 0.05}, options);
  Record record = load_result(*options.out);
  record.report.workers = 100000;
  for (SavedSeries& saved : record.checkpoint.series) saved.seconds = 3600 * saved.timed_samples;
  const auto check = [&](double payoff) {
    for (const Witness& witness : choose_witnesses(*rare(payoff), record, {}).chosen)
      require_same_samples(witness, compute(*rare(payoff), record.report.seed, witness.unit));
  };
  EXPECT_NO_THROW(check(1));
  EXPECT_THROW(check(2), InputError);
  for (const Scrutiny& hurried : {Scrutiny{.seems_unchanged = true}, Scrutiny{.time_limit = 60}})
    EXPECT_EQ(choose_witnesses(*rare(1), record, hurried).levels_left_out, std::vector{0});
}

TEST(Resume, AModelsIdentityFollowsTheFilesThatItsCommandNames) {
  const Scratch folder;
  const std::string script = folder.path() + "/solver.py";
  const auto identity = [&](const std::string& text, const std::string& flag, const std::string& retries) {
    std::ofstream(script) << text;
    const std::vector<Option> options = command_model().options;
    return model_identity(
        options, parse_options(options, {"--exec", "python '" + script + "' " + flag, "--retries", retries}));
  };
  EXPECT_EQ(identity("a", "", "1"), identity("a", "", "2"));
  EXPECT_NE(identity("a", "", "1"), identity("b", "", "1"));
  EXPECT_NE(identity("a", "", "1"), identity("a", "-v", "1"));
  EXPECT_EQ(model_identity({}, {}), "");
}

/// Two resumes of one file that no lock keeps apart.
class WithoutLocks : public testing::Test {
 protected:
  WithoutLocks() {
    const auto model = make(gbm_model());
    const RunOptions options{.out = path};
    run(*model, {.eps = 0.1}, options);
    const std::string start = read_whole_file(path, "");
    for (const auto& [record, eps] : {std::pair{&loose, 0.02}, std::pair{&tight, 0.002}}) {
      resume(*model, {.eps = eps}, options);
      *record = load_result(path);
      std::ofstream(path, std::ios::binary) << start;
    }
    for (std::optional<ResultFile>* file : {&loose_file, &tight_file}) {
      file->emplace(path, ResultFile::Mode::continued);
      std::filesystem::remove(folder.path() + "/.run.h5.lock");
    }
  }

  [[nodiscard]] std::optional<double> eps_in(const std::string& name) const {
    return load_result(folder.path() + "/" + name).report.options.eps;
  }

  Scratch folder;
  std::string path = folder.path() + "/run.h5";
  Record loose, tight;
  std::optional<ResultFile> loose_file, tight_file;
};

TEST_F(WithoutLocks, ALooserResultGoesBesideATighterOne) {
  tight_file->save(tight);
  loose_file->save(loose);
  loose_file->save(loose);
  EXPECT_EQ(eps_in("run.h5"), 0.002);
  EXPECT_EQ(eps_in("run-1.h5"), 0.02);
  EXPECT_EQ(loose_file->lost_path(), path);
}

TEST_F(WithoutLocks, TheTighterResultEndsUnderTheNameWhoeverSavedFirst) {
  Record unfinished = tight;
  unfinished.report.status = "running";
  loose_file->save(loose);
  tight_file->save(unfinished);
  EXPECT_EQ(eps_in("run.h5"), 0.02);
  tight_file->save(tight);
  EXPECT_FALSE(std::filesystem::exists(folder.path() + "/run-1.h5"));
  loose_file->save(loose);
  EXPECT_EQ(eps_in("run.h5"), 0.002);
}

TEST_F(WithoutLocks, AWriterThatWasKilledHoldsNobodyUpForLong) {
  std::ofstream(folder.path() + "/.run.h5.next") << "left behind";
  tight_file->save(tight);
  EXPECT_EQ(eps_in("run.h5"), 0.002);
}

TEST(ResultFile, ThreadsSaveAndLoadAtOnce) {
  const Scratch folder;
  const Record record{run(*make(gbm_model()), {.eps = 0.1}), {}};
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      Record own = record;
      own.report.seed = seed;
      ResultFile file(folder.path() + "/" + std::to_string(seed), ResultFile::Mode::fresh);
      for (int turn = 0; turn < 15; ++turn) {
        file.save(own);
        EXPECT_EQ(load_result(file.path()).report.seed, seed);
      }
    });
  }
}

TEST(ResultFile, AnyDamageIsRefusedOrHarmless) {
  const Scratch folder;
  const std::string path = folder.path() + "/run.h5";
  const std::string whole =
      to_json(run(*make(gbm_model(), "--strike 90,100"), {.eps = 0.01, .timeline = true}, {.out = path}));
  EXPECT_EQ(to_json(load_result(path).report), whole);

  const std::string bytes = read_whole_file(path, "");
  std::mt19937_64 random(1);
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::string damaged = bytes;
    const std::size_t at = trial < 30 ? bytes.size() - 1 - trial : random() % bytes.size();
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << random() % 8);
    if (trial % 3 == 0) damaged.resize(at);
    std::ofstream(path, std::ios::binary) << damaged;
    try {
      ASSERT_EQ(to_json(load_result(path).report), whole) << at;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 270);
}

TEST(ResultFile, ANameTakenMeanwhileIsNotReplaced) {
  const Scratch folder;
  const std::string path = folder.path() + "/run.h5";
  ResultFile file(path, ResultFile::Mode::fresh);
  EXPECT_TRUE(contains(message_of([&] { ResultFile(path, ResultFile::Mode::replacing); }), "another run"));
  std::ofstream(path) << "someone's work";
  file.save({});
  EXPECT_EQ(read_whole_file(path, ""), "someone's work");
  EXPECT_EQ(file.path().filename(), "run-1.h5");
}

}  // namespace
}  // namespace telescope
