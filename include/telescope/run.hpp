// The ways to run a model from a program of your own.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "telescope/error.hpp"
#include "telescope/model.hpp"
#include "telescope/options.hpp"
#include "telescope/report.hpp"
#include "telescope/settings.hpp"

namespace telescope {

class Transport;

/// What to run, where, and whether to keep it in a file.
struct RunOptions {
  Command command = Command::run;
  std::shared_ptr<Transport> ranks{};  ///< see telescope/mpi.hpp; by default this process alone
  std::optional<std::string> out{};    ///< a result file, with checkpoints; by default none
  bool overwrite = false;
  std::optional<double> checkpoint_every{};  ///< seconds; by default 30, or what a resumed run had
  std::optional<double> time_limit{};  ///< then it saves, waits for the samples in hand, and is "stopped"
};

/// Runs the model and returns the result, on every rank. Prints nothing. Throws InputError or ModelError.
Report run(const Model& model, const Settings& settings, const RunOptions& options = {});

/// Finishes the run in the file `options.out`. Of `changes`, only the targets, the budget, the level cap,
/// `pilot_limit`, `min_samples` and the threads are used, where they are set.
Report resume(const Model& model, const Settings& changes, const RunOptions& options);

/// The whole command line for these models, MPI and signals included. Returns the exit code for `main`.
int command_line(int argc, const char* const* argv, const std::vector<ModelDefinition>& models);

}  // namespace telescope
