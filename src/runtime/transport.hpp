#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace telescope {

using Bytes = std::string;

struct Message {
  int from = 0;
  Bytes bytes;
};

/// The ranks of a run and the messages between them. This base class is the run of one process.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const { return 0; }
  [[nodiscard]] virtual int size() const { return 1; }
  /// False once the program around us has ended MPI.
  [[nodiscard]] virtual bool is_open() const { return true; }

  /// Neither of these waits.
  virtual void send(int /*to*/, Bytes /*bytes*/) {}  // NOLINT(performance-unnecessary-value-param)
  virtual std::optional<Message> receive() { return std::nullopt; }

  /// Ends every rank at once, for when one no longer answers.
  virtual void abort(int /*exit_code*/) {}

  // Every rank calls the rest together.

  /// Each rank's bytes, on rank 0 only.
  virtual std::vector<Bytes> gather(const Bytes& bytes) { return {bytes}; }
  /// Rank 0's bytes, everywhere.
  virtual void broadcast(Bytes& /*bytes*/) {}
  /// Adds the counts of the ranks that share this rank's node.
  virtual void sum_on_node(std::vector<int>& /*counts*/) {}
};

/// MPI's world if a launcher started this process, else this process alone. Owns MPI's start and end.
/// With `shares_mpi`, other threads of the program may call MPI too.
std::unique_ptr<Transport> join_launched_job(bool shares_mpi = false);

/// A communicator of the caller's, by its Fortran handle. Collective.
std::shared_ptr<Transport> ranks_of_handle(int handle);

/// Throws InputError where srun has started several processes that each think themselves rank 0.
void require_one_job(const Transport& transport);

/// Runs `step` on every rank. If it throws on any, all throw the lowest such rank's error.
void together(Transport& transport, const std::function<void()>& step);

/// The cores that this process may use, shared fairly among the ranks of its node. Collective.
int fair_thread_count(Transport& transport);

}  // namespace telescope
