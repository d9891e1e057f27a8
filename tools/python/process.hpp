// What the jobs of one Python process share. Several threads may run jobs at once. Call these without the
// GIL.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "engine/job.hpp"

namespace telescope {

/// The launched job's ranks, or this process alone. The first call is collective.
Transport& world();

/// The ranks of one job: the world, or the communicator with this Fortran handle.
class JobRanks {
 public:
  /// In place of a handle: this rank by itself, with no use of MPI.
  static constexpr int alone = -1;

  /// Collective. Throws InputError where another thread has a job on the same ranks.
  explicit JobRanks(std::optional<int> handle);

  [[nodiscard]] Transport& transport() const { return *transport_; }

 private:
  std::unique_lock<std::mutex> claim_;
  std::shared_ptr<Transport> transport_;
};

/// Ends a job, or keeps it for as long as it is in a call that could not be interrupted.
void retire(std::unique_ptr<Job> job);

/// Waits a moment for those calls. False while there is one.
bool lingering_calls_have_ended();

/// When the script ends. A call that never came back is left to end with the process.
void shut_down();

}  // namespace telescope
