#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "estimator/estimator.hpp"
#include "estimator/tuner.hpp"
#include "schedule/track.hpp"
#include "telescope/report.hpp"

namespace telescope {

/// The first batch of a model's training, which `resume` computes again. Without one, the sums are empty.
struct TrainingWitness {
  Knowledge question{};
  std::vector<double> sums{};
};

/// With the report beside it, all that a run needs to go on.
struct Checkpoint {
  Bookmark bookmark;
  std::vector<SavedSeries> series;
  std::string model_identity{};  ///< empty where there is none to compare
  std::optional<double> checkpoint_every{};
  TrainingWitness training{};
};

/// What a result file holds.
struct Record {
  Report report;
  Checkpoint checkpoint;
};

/// What the run's samples are drawn under.
inline Tuning stored_tuning(const Record& record) {
  return to_tuning(record.report.variance_reduction, record.checkpoint.bookmark.lesson,
                   record.report.options.sampler);
}

// A checkpoint as the file holds it, in rectangular tables.

struct SeriesRow {
  int purpose = 0, level = 0, coarse_level = 0;
  std::uint64_t leaf = 1, wanted = 0;
  double cost = 0, seconds = 0, timed_samples = 0;
  MultiIndex index{};
  int variant = 0;
};

struct SumRow {
  std::uint64_t series = 0;
  std::string role;
  std::uint64_t first_leaf = 0, leaves = 0, samples = 0;
  double cost = 0;
  std::vector<double> moments{}, replicates{};
  std::uint64_t study_sums = 0;  ///< how many of the checkpoint's are this row's
};

struct FlatCheckpoint {
  Phase phase = Phase::tuning;
  int base = 0, finest = 0;
  double pilot_level_cost = 0;
  bool round_is_open = false;
  std::vector<int> chain{};
  std::vector<MultiIndex> indices{};
  Knowledge knowledge{};
  std::vector<double> study_sums{};
  std::vector<SeriesRow> series{};
  std::vector<SumRow> sums{};
  std::string model_identity{};
  std::optional<double> checkpoint_every{};
  Knowledge witness_question{};
  std::vector<double> witness_sums{};
};

FlatCheckpoint flatten(const Checkpoint& checkpoint);
Checkpoint unflatten(const FlatCheckpoint& flat);

}  // namespace telescope
