#include "engine/advice.hpp"

#include "support.hpp"

namespace telescope {
namespace {

std::string advice(const std::string& message, const Route& route) {
  Report report;
  report.warnings = {{"code", message}};
  reword_warnings(report, route);
  reword_warnings(report, route);  // as when a finished run is resumed
  return report.warnings[0].message;
}

TEST(Advice, NamesOptionsAsEachRouteDoes) {
  const std::string message = "Raise --pilot-limit above 4, use --plan adaptive, or give --top-is-exact.";
  EXPECT_EQ(advice(message, {.model_options = {"top-is-exact"}}), message);
  EXPECT_EQ(advice(message, {}),
            "Raise --pilot-limit above 4, use --plan adaptive, or give ModelTraits::top_is_exact (in an Sde, "
            "exact_steps).");
  EXPECT_EQ(advice(message, {Language::python, {"top-is-exact"}}),
            "Raise pilot_limit= above 4, use plan='adaptive', or give top_is_exact=True.");
  EXPECT_EQ(advice(message, {Language::cpp}),
            "Raise Settings::pilot_limit above 4, use Settings::plan = adaptive, or give "
            "ModelTraits::top_is_exact (in an Sde, exact_steps).");
  EXPECT_EQ(reworded("--rel-eps -1: must be above 0", {Language::python}), "rel_eps=-1: must be above 0");
  EXPECT_EQ(reworded("'solve --fast' in a--seed", {Language::python}), "'solve --fast' in a--seed");
}

TEST(Advice, AfterResumeSaysWhatNeedsANewRun) {
  EXPECT_EQ(advice("Raise --budget or --min-samples", {.resumes = true}), "Raise --budget or --min-samples");
  EXPECT_EQ(advice("Raise --coarsest or --pilot-limit", {.resumes = true}),
            "Raise --coarsest or --pilot-limit. For --coarsest, start a new run: resume cannot change that.");
}

TEST(Advice, AProgramIsToldOfItsSettings) {
  const Report report = run(*make(calibration_model()), {.eps = 0.05, .max_level = 2});
  ASSERT_TRUE(warns(report, "target-missed"));
  EXPECT_TRUE(contains(to_json(report), "Settings::max_level"));
}

}  // namespace
}  // namespace telescope
