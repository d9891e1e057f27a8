#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/advice.hpp"
#include "engine/engine.hpp"
#include "store/result_file.hpp"
#include "telescope/run.hpp"

namespace telescope {

inline constexpr double default_checkpoint_seconds = 30;

/// A run that is being taken up again. Only rank 0 has its file and its checkpoint.
struct Stored {
  std::unique_ptr<ResultFile> file;
  Record record;
};

/// Collective: locks and reads a result file. Throws InputError on every rank.
Stored open_stored(Transport& transport, const std::string& path);

/// The stored settings, with those of `changes` that are set and that `resume` takes.
Settings resumed_settings(const Settings& stored, const Settings& changes);

/// Everything that a job is asked to do.
struct Order {
  std::shared_ptr<const Model> model;
  std::string name = "model";
  Parameters parameters{};
  std::string command_line{};
  Settings settings{};
  RunOptions options{};
  bool numbered_file = false;  ///< write a new MODEL-N.h5 where `options.out` is not set
  std::optional<Stored> stored{};
  std::vector<Option> model_options{};  ///< those of `parameters`
  Route route{};
};

/// An engine with its result file: saves as it goes, stops in time, and keeps what a failed run had finished.
class Job {
 public:
  /// Returns true to stop the run. Called many times a second, on every rank.
  using Observer = std::function<bool(const Progress&)>;

  /// Collective. Throws InputError on every rank.
  Job(Order order, Transport& transport);

  /// Rank 0. A run that was stopped has the status "stopped". Where only the last save failed, the report is
  /// returned all the same, and `rethrow_unsaved` says so.
  Report lead(const Observer& observe);
  void rethrow_unsaved() const;

  /// All ranks: leads or serves to the end. Every rank gets the report, or the same error.
  Report run_everywhere(const Observer& observe);

  /// Gives up the lock on the result file.
  void close_file() { file_.reset(); }

  [[nodiscard]] Engine& engine() { return engine_; }
  [[nodiscard]] const Order& order() const { return order_; }
  /// Where a state of this run has been saved.
  [[nodiscard]] std::optional<std::string> saved_path() const;

  /// Rank 0: what the user should know about this job, apart from its result.
  [[nodiscard]] std::vector<Warning> notes() const;

 private:
  /// Returns the stored report where the file is to stay as it is.
  std::optional<Report> restore(const std::function<void(const Progress&)>& stop_if_asked);
  Report save(Record record);
  void keep_failed_run(const SampleFailure& failure);
  void discard_mixed_samples(const RanksDiffer& cause);

  Order order_;
  Transport& transport_;
  Stopwatch clock_;
  Engine engine_;
  std::unique_ptr<ResultFile> file_;
  std::string identity_;
  double checkpoint_every_ = default_checkpoint_seconds;
  std::vector<int> unchecked_levels_;
  bool has_saved_ = false;
  double save_seconds_ = 0;
  std::exception_ptr unsaved_;
};

}  // namespace telescope
