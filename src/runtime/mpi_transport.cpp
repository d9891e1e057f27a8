#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <numeric>
#include <string_view>
#include <utility>

#include "runtime/transport.hpp"
#include "telescope/mpi.hpp"

// NOLINTBEGIN(concurrency-mt-unsafe): the environment is used before any thread starts
namespace telescope {
namespace {

bool mpi_has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

/// Works on a copy of the communicator, so that no message of ours meets one of its owner's.
class MpiTransport : public Transport {
 public:
  explicit MpiTransport(MPI_Comm parent) {
    MPI_Comm_dup(parent, &comm_);
    MPI_Comm_rank(comm_, &rank_);
    MPI_Comm_size(comm_, &size_);
  }
  ~MpiTransport() override {
    if (mpi_has_ended()) return;
    for (Sending& sending : sending_) MPI_Wait(&sending.request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker)
    MPI_Comm_free(&comm_);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] bool is_open() const override { return !mpi_has_ended(); }

  // Two ranks that both blocked on large messages would wait for each other for ever.
  void send(int to, Bytes bytes) override {
    Sending& sending = sending_.emplace_back(Sending{std::move(bytes)});
    MPI_Isend(sending.bytes.data(), length(sending.bytes), MPI_BYTE, to, 0, comm_, &sending.request);
  }  // NOLINT(*MPI-Checker)

  std::optional<Message> receive() override {
    std::erase_if(sending_, [](Sending& sending) {
      int sent = 0;
      MPI_Test(&sending.request, &sent, MPI_STATUS_IGNORE);
      return sent != 0;
    });
    // Open MPI looks before it makes progress, so a message that has just arrived takes a second probe.
    int waiting = 0;
    MPI_Status status;
    for (int probe = 0; probe < 2 && waiting == 0; ++probe)
      MPI_Iprobe(MPI_ANY_SOURCE, 0, comm_, &waiting, &status);
    if (waiting == 0) return std::nullopt;

    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    Message message{status.MPI_SOURCE, Bytes(count, '\0')};
    MPI_Recv(message.bytes.data(), count, MPI_BYTE, message.from, 0, comm_, MPI_STATUS_IGNORE);
    return message;
  }

  void abort(int exit_code) override { MPI_Abort(comm_, exit_code); }

  std::vector<Bytes> gather(const Bytes& bytes) override {
    const int own = length(bytes);
    std::vector<int> lengths(rank_ == 0 ? size_ : 0);
    MPI_Gather(&own, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, comm_);
    std::vector<int> starts(lengths.size());
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    Bytes joined(std::reduce(lengths.begin(), lengths.end()), '\0');
    MPI_Gatherv(bytes.data(), own, MPI_BYTE, joined.data(), lengths.data(), starts.data(), MPI_BYTE, 0,
                comm_);
    std::vector<Bytes> parts;
    for (std::size_t i = 0; i < lengths.size(); ++i) parts.push_back(joined.substr(starts[i], lengths[i]));
    return parts;
  }

  void broadcast(Bytes& bytes) override {
    int count = length(bytes);
    MPI_Bcast(&count, 1, MPI_INT, 0, comm_);
    bytes.resize(count);
    MPI_Bcast(bytes.data(), count, MPI_BYTE, 0, comm_);
  }

  void sum_on_node(std::vector<int>& counts) override {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Allreduce(MPI_IN_PLACE, counts.data(), static_cast<int>(counts.size()), MPI_INT, MPI_SUM, node);
    MPI_Comm_free(&node);
  }

 private:
  struct Sending {
    Bytes bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  static int length(const Bytes& bytes) { return static_cast<int>(bytes.size()); }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
  std::list<Sending> sending_;
};

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Starts MPI and ends it, unless the program around us has started it.
class MpiLifetime {
 public:
  explicit MpiLifetime(bool shared) {
    MPI_Initialized(&borrowed_);
    if (borrowed_ != 0) return;
    // On one node there is no network to look for, which saves two thirds of the start-up.
    const std::string_view size = variable("OMPI_COMM_WORLD_SIZE");
    if (!size.empty() && size == variable("OMPI_COMM_WORLD_LOCAL_SIZE")) setenv("OMPI_MCA_pml", "ob1", 0);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, shared ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
  }
  MpiLifetime(const MpiLifetime&) = delete;
  MpiLifetime& operator=(const MpiLifetime&) = delete;
  ~MpiLifetime() {
    if (borrowed_ == 0 && !mpi_has_ended()) MPI_Finalize();
  }

 private:
  int borrowed_ = 0;
};

class World : MpiLifetime, public MpiTransport {
 public:
  explicit World(bool shared) : MpiLifetime(shared), MpiTransport(MPI_COMM_WORLD) {}
};

}  // namespace

std::shared_ptr<Transport> ranks_of(MPI_Comm communicator) {
  return std::make_shared<MpiTransport>(communicator);
}

std::shared_ptr<Transport> ranks_of_handle(int handle) {
  int started = 0;
  MPI_Initialized(&started);
  if (started == 0 || mpi_has_ended())
    throw InputError("comm: MPI is not running, or mpi4py uses another MPI library than Telescope");
  return ranks_of(MPI_Comm_f2c(handle));
}

std::unique_ptr<Transport> join_launched_job(bool shares_mpi) {
  const auto is_set = [](const char* name) { return !variable(name).empty(); };
  if (is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMIX_RANK") || is_set("PMI_RANK"))
    return std::make_unique<World>(shares_mpi);
  return std::make_unique<Transport>();
}

void require_one_job(const Transport& transport) {
  const std::string_view tasks = variable("SLURM_STEP_NUM_TASKS");
  if (transport.size() > 1 || tasks.empty() || tasks == "1" || !variable("OMPI_COMM_WORLD_SIZE").empty())
    return;
  throw InputError(
      fmt::format("srun started {} tasks that MPI has not joined, so each would do the whole job alone. "
                  "Use srun --mpi=pmix (see srun --mpi=list), or mpirun. For separate runs, unset "
                  "SLURM_STEP_NUM_TASKS",
                  tasks));
}

}  // namespace telescope
// NOLINTEND(concurrency-mt-unsafe)
