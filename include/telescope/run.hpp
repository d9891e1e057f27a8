// The two ways to run a model from a program of your own.
#pragma once

#include <vector>

#include "telescope/error.hpp"
#include "telescope/model.hpp"
#include "telescope/options.hpp"
#include "telescope/report.hpp"
#include "telescope/settings.hpp"

namespace telescope {

/// Runs on this process's threads and returns the result. Prints nothing and writes no file. Throws
/// InputError or ModelError.
Report run(const Model& model, const Settings& settings, Command command = Command::run);

/// The whole command line for these models, MPI included. Returns the exit code.
int command_line(int argc, const char* const* argv, const std::vector<ModelDefinition>& models);

}  // namespace telescope
