#include "process.hpp"

#include <list>
#include <map>
#include <stdexcept>
#include <utility>

namespace telescope {
namespace {

struct Process {
  std::mutex mutex;  // guards the next three
  std::shared_ptr<Transport> world;
  std::list<std::unique_ptr<Job>> lingering;
  std::map<std::optional<int>, std::mutex> claims;  // by communicator
  bool deserted = false;
};

// Never destroyed: a static destructor would run after Python and mpi4py have gone.
Process& process() {
  static auto* process = new Process();
  return *process;
}

std::shared_ptr<Transport> shared_world() {
  const std::lock_guard lock(process().mutex);
  if (!process().world) process().world = join_launched_job(true);
  return process().world;
}

// Every rank answers this before each job and when its script ends, so one that has left hangs no other.
void roll_call(Transport& transport, bool leaving) {
  constexpr const char* message = "a rank's script has ended, and every rank must make the same calls";
  if (transport.size() == 1) return;
  if (std::exchange(process().deserted, true)) throw std::runtime_error(message);
  together(transport, [&] {
    if (leaving) throw std::runtime_error(message);
  });
  process().deserted = false;
}

// The ranks could not tell whose messages were whose.
std::unique_lock<std::mutex> claim(std::optional<int> handle) {
  const std::lock_guard lock(process().mutex);
  std::unique_lock claimed(process().claims[handle], std::try_to_lock);
  if (claimed) return claimed;
  throw InputError(
      "another thread is running a job on the same ranks. Run one at a time, or give each thread a "
      "communicator of its own, such as comm=MPI.COMM_SELF or comm=MPI.COMM_WORLD.Dup()");
}

}  // namespace

Transport& world() { return *shared_world(); }

JobRanks::JobRanks(std::optional<int> handle) {
  if (handle == alone) {
    transport_ = std::make_shared<Transport>();
  } else if (handle) {
    claim_ = claim(handle);
    transport_ = ranks_of_handle(*handle);
  } else {
    transport_ = shared_world();
    require_one_job(*transport_);
    if (transport_->size() > 1) claim_ = claim(handle);
    roll_call(*transport_, false);
  }
}

void retire(std::unique_ptr<Job> job) {
  job->close_file();
  if (job->engine().stop_sampling(Seconds(0.1))) return;
  const std::lock_guard lock(process().mutex);
  process().lingering.push_back(std::move(job));
}

bool lingering_calls_have_ended() {
  const std::lock_guard lock(process().mutex);
  auto& jobs = process().lingering;
  while (!jobs.empty() && jobs.front()->engine().stop_sampling(Seconds(0.05))) jobs.pop_front();
  return jobs.empty();
}

void shut_down() {
  const std::lock_guard lock(process().mutex);
  const std::shared_ptr<Transport> transport = std::exchange(process().world, nullptr);
  try {
    if (transport && transport->is_open()) roll_call(*transport, true);
  } catch (const std::runtime_error&) {  // the answer that we gave
  }
}

}  // namespace telescope
