#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <memory>
#include <string>

#include "models/catalogue.hpp"
#include "options/parse.hpp"
#include "store/document.hpp"
#include "telescope/function.hpp"
#include "telescope/run.hpp"

namespace telescope {

inline Words words_of(const std::string& text) {
  Words words;
  if (!text.empty()) boost::split(words, text, [](char c) { return c == ' '; });
  return words;
}

inline std::unique_ptr<Model> make(const ModelDefinition& definition, const std::string& options = "") {
  return definition.make(parse_options(definition.options, words_of(options)));
}

inline bool warns(const Report& report, const std::string& code) {
  return std::ranges::count(report.warnings, code, &Warning::code) > 0;
}

inline std::vector<std::uint64_t> sample_counts(const Report& report) {
  std::vector<std::uint64_t> counts;
  for (const LevelResult& level : report.levels) counts.push_back(level.samples);
  return counts;
}

/// All of a report that the seed alone should decide.
inline std::string bits_of(Report report) {
  for (LevelResult& level : report.levels) level.seconds = 0;
  report.options = {};
  report.workers = 0;
  report.wall_seconds = report.core_seconds = report.efficiency = report.scheduler_load = 0;
  report.worker_timing.clear();
  return to_json(report);
}

/// The message of the Error that `action` throws.
template <class Error = InputError>
std::string message_of(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

inline testing::AssertionResult contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos ? testing::AssertionSuccess()
                                              : testing::AssertionFailure() << text;
}

using Scalar = std::function<void(int, Sample<double>&)>;

/// A quick model that calls `sample.set` itself.
inline FunctionModel<Scalar> scalar_model(Scalar function, std::vector<Output> outputs = {{"value"}}) {
  return FunctionModel(std::move(function), {.outputs = std::move(outputs), .pace = {256, 256, 1 << 16}});
}

/// Fine and coarse values with mean 2^−l, and a correction of variance 4^−l.
inline std::pair<double, double> ladder(int level, Sample<double>& sample) {
  double fine = 0;
  double coarse = 0;
  for (int k = 0; k <= level; ++k) coarse = std::exchange(fine, fine + std::ldexp(sample.normal(), -k));
  return {fine + std::ldexp(1, -level), coarse + std::ldexp(2, -level)};
}

}  // namespace telescope
