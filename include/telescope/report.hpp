// All that a run found. docs/result-file.md describes each field. An unknown number is NaN.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "telescope/options.hpp"
#include "telescope/settings.hpp"

namespace telescope {

struct OutputResult {
  std::string name;
  double estimate = 0, std_error = 0, bias = 0;
  std::string bias_basis;
  double rmse = 0;
  std::array<double, 2> interval{};
  double target = 0, correction = 0;
};

/// The vectors hold one entry an output.
struct LevelResult {
  int level = 0, coarse_level = 0;
  std::uint64_t samples = 0;
  double cost = 0, seconds = 0;
  std::vector<double> mean, variance, kurtosis, fine_mean, fine_variance, coarse_mean, coarse_variance;
  std::vector<double> inconsistency;
  std::vector<int> index;  ///< of a multi-index term
};

struct Rates {
  double alpha = 0, beta = 0, gamma = 0;
  double alpha_error = 0, beta_error = 0, gamma_error = 0;
  std::string complexity;
};

/// The variance reduction that a pilot of its own chose.
struct Reduction {
  std::string methods = "none";
  double gain = 1, cost = 0;
  bool antithetic = false;
  double drift = 0;
  std::vector<double> coefficients;
  /// The first target's variance on one level under the reduction that suits plain Monte Carlo, per unit of
  /// cost.
  double single_level_variance = std::numeric_limits<double>::quiet_NaN();
};

struct DroppedLevel {
  int level = 0;
  std::string reason;
};

struct Warning {
  std::string code, message;
};

/// The first output as it stood after one round of samples.
struct Stage {
  double cost = 0, estimate = 0, std_error = 0, bias = 0;
};

struct WorkerTiming {
  int rank = 0, thread = 0;
  std::string host;
  std::uint64_t units = 0, samples = 0;
  double seconds = 0;
};

/// One unit of work.
struct Span {
  int worker = 0, level = 0;
  double start = 0, seconds = 0;
};

struct Report {
  std::string status, command, model;
  Parameters parameters;
  std::uint64_t seed = 0;
  Settings options;
  std::vector<OutputResult> outputs;
  std::string interval_kind;
  std::vector<LevelResult> levels;
  std::vector<DroppedLevel> dropped_levels;
  std::vector<BoundaryPoint> boundary;
  Rates rates;
  std::vector<Rates> direction_rates;
  Reduction variance_reduction;
  double cost = 0, pilot_cost = 0, training_cost = 0, single_level_cost = 0, saving = 0;
  double rarest_event =
      std::numeric_limits<double>::quiet_NaN();  ///< the least chance that it would have met
  std::vector<Warning> warnings;
  std::vector<Stage> history;
  int workers = 0;
  double wall_seconds = 0, core_seconds = 0, efficiency = 0, scheduler_load = 0;
  std::vector<WorkerTiming> worker_timing;
  std::vector<Span> timeline;
  std::string version, vectors, command_line;

  /// False where the run is unfinished, missed a target or cannot be trusted; the warnings say why.
  [[nodiscard]] bool ok() const {
    return status == "converged" || status == "planned" || status == "diagnosed";
  }
};

}  // namespace telescope
