// The real estimator, pool, scheduler and wire format under SimGrid's SMPI. Only the sampling is pretended: a
// worker sleeps for a unit's time and replies with sums drawn from the calibration model's law. Rank 0 does
// not sample, and counts as a worker all the same.
//
//   smpirun ... simulate SECONDS_A_SAMPLE GROWTH JITTER JOB_SECONDS SEED    prints one line of JSON
#include <fmt/format.h>
#include <mpi.h>
#include <simgrid/actor.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <string>
#include <vector>

#include "estimator/estimator.hpp"
#include "schedule/scheduler.hpp"
#include "schedule/wire.hpp"

namespace telescope {
namespace {

constexpr int finest = 4;
constexpr double message_seconds = 1e-5;

/// Level l has variance 4^−l, and a sample takes `first_seconds`·growth^l times a log-normal factor of
/// mean 1.
class Workload : public Model {
 public:
  Workload(double mean_seconds, double growth, double jitter, std::uint64_t seed)
      : seed_(seed), growth_(growth), jitter_(jitter) {
    double samples = 0;
    for (int level = 0; level <= finest; ++level) {
      samples += std::pow(2 * std::sqrt(growth), -level);
      weight_ += std::pow(std::sqrt(growth) / 2, level);
    }
    first_seconds_ = mean_seconds * samples / weight_;
  }

  [[nodiscard]] ModelTraits traits() const override {
    return {.pace = first_seconds_ < 1e-4 ? quick_samples : slow_samples,
            .last_level = finest,
            .top_is_exact = true};
  }
  void sample(Block& /*block*/) const override {}
  [[nodiscard]] double cost(Term term) const override { return std::pow(growth_, term.level); }

  /// The target whose optimal plan takes this many core-seconds.
  [[nodiscard]] double eps_for(double core_seconds) const {
    return weight_ * std::sqrt(first_seconds_ / core_seconds);
  }

  [[nodiscard]] double seconds(int level, std::uint64_t first, std::uint64_t count) const {
    if (jitter_ == 0) return first_seconds_ * cost(Term::alone(level)) * static_cast<double>(count);
    double factors = 0;
    for (std::uint64_t i = first; i < first + count; ++i)
      factors += std::exp(jitter_ * normal(level, i, 0) - jitter_ * jitter_ / 2);
    return first_seconds_ * cost(Term::alone(level)) * factors;
  }

  [[nodiscard]] Reply answer(const Unit& unit) const {
    const int level = unit.series.term.level;
    Reply reply;
    reply.id = unit.id;
    reply.seconds = seconds(level, unit.first, unit.count);
    const std::uint64_t end = (unit.first + unit.count) / unit.leaf;
    for (std::uint64_t leaf = unit.first / unit.leaf, leaves = 0; leaf < end; leaf += leaves) {
      leaves = unit.ahead ? 1 : std::bit_floor(std::min(end - leaf, leaf == 0 ? end : leaf & -leaf));
      reply.nodes.push_back({leaf, leaves, sums(unit.series.term, leaf * unit.leaf, leaves * unit.leaf)});
    }
    if (unit.count % unit.leaf != 0) reply.remainder = sums(unit.series.term, unit.first, unit.count);
    return reply;
  }

 private:
  [[nodiscard]] double normal(int level, std::uint64_t index, std::uint32_t use) const {
    const StreamKey bits = stream_key((seed_ << 48) + index * 2 + use, Purpose::production, level);
    return std::sqrt(-2 * std::log((bits[0] + 0.5) * 0x1p-32)) *
           std::cos(2 * std::numbers::pi * bits[1] * 0x1p-32);
  }

  [[nodiscard]] Statistics sums(Term term, std::uint64_t first, std::uint64_t count) const {
    const auto n = static_cast<double>(count);
    const auto of = [&](double deviation) {
      const double variance = deviation * deviation;
      return Moments{count, deviation * normal(term.level, first, 1) / std::sqrt(n), (n - 1) * variance, 0,
                     3 * (n - 1) * (n - 1) / n * variance * variance};
    };
    return {{{of(std::exp2(-term.level)), of(1), term.coupled() ? of(1) : Moments{}}}, n * cost(term)};
  }

  std::uint64_t seed_;
  double growth_, jitter_, weight_ = 0, first_seconds_ = 0;
};

void send_to(int rank, const std::string& bytes) {
  MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, 0, MPI_COMM_WORLD);
}

std::string received(const std::string& buffer, const MPI_Status& status) {
  int count = 0;
  MPI_Get_count(&status, MPI_BYTE, &count);
  return buffer.substr(0, count);
}

class SimulatedLink : public Link {
 public:
  void send(int rank, const std::vector<Unit>& units) override {
    std::shared_ptr<const Lesson> none;
    send_to(rank, encode(units, none));
    ++messages_;
    units_out += static_cast<int>(units.size());
  }
  std::vector<Delivery> receive() override {
    MPI_Status status;  // SMPI's probes distort its clock, so this blocks
    MPI_Recv(buffer_.data(), static_cast<int>(buffer_.size()), MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
             &status);
    ++messages_;
    --units_out;
    return {{status.MPI_SOURCE, decode_replies(received(buffer_, status))}};
  }
  [[nodiscard]] double now() const override { return MPI_Wtime(); }
  [[nodiscard]] double seconds_idle() const override { return now() - messages_ * message_seconds; }

  int units_out = 0;

 private:
  std::string buffer_ = std::string(1 << 22, '\0');
  double messages_ = 0;
};

/// The final samples dealt out in turn before the start, as if their number had been known, with no messages.
double static_efficiency(const Workload& workload, const Report& report, int ranks) {
  std::vector<double> busy(ranks);
  std::size_t next = 0;
  for (const LevelResult& level : report.levels) {
    const std::uint64_t each = level.samples / ranks, extra = level.samples % ranks;
    for (std::uint64_t rank = 0; rank < busy.size(); ++rank) {
      busy[(next + rank) % ranks] +=
          workload.seconds(level.level, rank * each + std::min(rank, extra), each + (rank < extra ? 1 : 0));
    }
    next += extra;
  }
  return std::reduce(busy.begin(), busy.end()) / ranks / std::ranges::max(busy);
}

void lead(const Workload& workload, int ranks, double job_seconds) {
  const Settings settings{.eps = workload.eps_for(job_seconds * ranks), .coarsest = 0};
  std::vector<Member> members(ranks);
  members[0].threads = 0;
  SimulatedLink link;
  Pool pool(workload, ranks - 1, settings.unit_seconds);
  Scheduler scheduler(link, pool, members, false, [] {});
  Report report = Estimator(Goal(workload, settings, Command::run), Command::run, scheduler).finish();
  scheduler.add_timing(report);
  fmt::print(
      R"({{"ranks": {}, "status": "{}", "seconds": {}, "efficiency": {}, "scheduler_load": {}, "static_efficiency": {}}})"
      "\n",
      ranks, report.status, report.wall_seconds, report.efficiency * (ranks - 1) / ranks,
      report.scheduler_load, static_efficiency(workload, report, ranks));

  while (link.units_out > 0) link.receive();
  for (int rank = 1; rank < ranks; ++rank) send_to(rank, "");
}

// A receive is always posted, as SimGrid slows with each message that waits for one.
void work(const Workload& workload) {
  std::string buffer(1024, '\0');
  MPI_Request request = MPI_REQUEST_NULL;
  const auto listen = [&] {
    MPI_Irecv(buffer.data(), static_cast<int>(buffer.size()), MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
  };
  for (listen();;) {
    MPI_Status status;
    MPI_Wait(&request, &status);
    std::shared_ptr<const Lesson> none;
    const std::vector<Unit> units = decode_units(received(buffer, status), none);
    if (units.empty()) return;
    listen();
    for (const Unit& unit : units) {
      const Reply reply = workload.answer(unit);
      sg_actor_sleep_for(reply.seconds);
      send_to(0, encode(std::vector{reply}));
    }
  }
}

}  // namespace
}  // namespace telescope

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const telescope::Workload workload(std::stod(argv[1]), std::stod(argv[2]), std::stod(argv[3]),
                                     std::stoull(argv[5]));
  rank == 0 ? telescope::lead(workload, ranks, std::stod(argv[4])) : telescope::work(workload);
  MPI_Finalize();
  return 0;
}
