#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "estimator/sampler.hpp"
#include "runtime/crew.hpp"
#include "runtime/transport.hpp"
#include "schedule/pool.hpp"
#include "telescope/report.hpp"

namespace telescope {

struct Member {
  int threads = 1;
  std::string host;
};

/// Rank 0: hands the pool's units to every rank's threads, its own among them, and takes in the replies.
class Scheduler : public Sampler {
 public:
  /// `tick` is called often during a round, and may throw to end it.
  Scheduler(Transport& transport, Crew& crew, Pool& pool, const std::vector<Member>& members,
            std::function<void()> tick);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Tells the other ranks that there is no more work, and waits for each to answer.
  ~Scheduler() override;

  std::vector<Tally> sample(const std::vector<Request>& requests) override;

  [[nodiscard]] const std::vector<WorkerTiming>& timing() const { return timing_; }

 private:
  struct Rank {
    int threads = 1, units_held = 0;
    std::size_t first_worker = 0;
  };

  void hand_out();
  void take_in(int from, const std::vector<Reply>& replies);

  Transport& transport_;
  Crew& crew_;
  Pool& pool_;
  std::function<void()> tick_;
  std::vector<Rank> ranks_;
  // Each thread has two places, by rank: one for the unit in hand and one for the unit that waits.
  std::deque<int> idle_places_, waiting_places_;
  std::vector<WorkerTiming> timing_;
  Stopwatch quiet_;
};

}  // namespace telescope
