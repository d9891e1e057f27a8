#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "estimator/sampler.hpp"
#include "schedule/pool.hpp"
#include "telescope/report.hpp"

namespace telescope {

struct Member {
  int threads = 1;
  std::string host;
};

struct Delivery {
  int rank = 0;
  std::vector<Reply> replies;
};

/// The scheduler's way to the ranks and to the clock: real threads and MPI, or a simulation of them.
class Link {
 public:
  virtual ~Link() = default;

  virtual void send(int rank, const std::vector<Unit>& units) = 0;
  /// What has arrived. May wait for it, and may come back with nothing.
  virtual std::vector<Delivery> receive() = 0;
  /// Seconds since the run began, and how many of them `receive` spent waiting.
  [[nodiscard]] virtual double now() const = 0;
  [[nodiscard]] virtual double seconds_idle() const = 0;
};

/// Rank 0: hands the pool's units to every rank's threads on demand, and takes in the replies.
class Scheduler : public Sampler {
 public:
  /// `tick` is called often during a round, and may throw to end it.
  Scheduler(Link& link, Pool& pool, const std::vector<Member>& members, bool keeps_timeline,
            std::function<void()> tick);

  std::vector<Tally> sample(const std::vector<Request>& requests) override;
  [[nodiscard]] Tally in_hand(const Series& series) const override { return pool_.tally(series); }

  /// Fills in the report's workers, times and loads.
  void add_timing(Report& report) const;

 private:
  struct Rank {
    int threads = 1, units_held = 0, first_worker = 0;
  };

  void hand_out();
  void take_in(const Delivery& delivery);

  Link& link_;
  Pool& pool_;
  bool keeps_timeline_;
  std::function<void()> tick_;
  double seconds_before_;  // sampled before a resume
  std::vector<Rank> ranks_;
  // Each thread has two places, by rank: one for the unit in hand and one for the unit that waits.
  std::deque<int> idle_places_, waiting_places_;
  std::vector<WorkerTiming> timing_;
  std::vector<Span> timeline_;
};

}  // namespace telescope
