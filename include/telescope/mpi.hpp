// Runs on a communicator of the caller's, who starts and ends MPI.
#pragma once

#include <mpi.h>

#include <memory>

#include "telescope/run.hpp"

namespace telescope {

/// For `RunOptions::ranks`. Collective; it works on a copy of the communicator.
std::shared_ptr<Transport> ranks_of(MPI_Comm communicator);

inline Report run(const Model& model, const Settings& settings, MPI_Comm communicator) {
  return run(model, settings, {.ranks = ranks_of(communicator)});
}

}  // namespace telescope
