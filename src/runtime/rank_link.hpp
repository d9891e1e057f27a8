// Both ends of the traffic between rank 0 and the other ranks. A message is a list of units or of replies;
// an empty one from rank 0 ends the run, and from a worker says that it has gone.
#pragma once

#include <functional>
#include <vector>

#include "runtime/crew.hpp"
#include "runtime/transport.hpp"
#include "schedule/scheduler.hpp"

namespace telescope {

/// Rank 0's end, which feeds its own threads too.
class RankLink : public Link {
 public:
  RankLink(Transport& transport, Crew& crew)
      : transport_(transport), crew_(crew), lessons_sent_(transport.size()) {}

  void send(int rank, const std::vector<Unit>& units) override;
  std::vector<Delivery> receive() override;
  [[nodiscard]] double now() const override { return clock_.seconds(); }
  [[nodiscard]] double seconds_idle() const override { return seconds_idle_; }

  /// Whether a worker has passed on a request to stop.
  [[nodiscard]] bool asked_to_stop() const { return asked_to_stop_; }

 private:
  Transport& transport_;
  Crew& crew_;
  std::vector<std::shared_ptr<const Lesson>> lessons_sent_;  // the last to each rank
  Stopwatch clock_, quiet_;
  double seconds_idle_ = 0;
  bool asked_to_stop_ = false;
};

/// Ends `serve` on every other rank. False where one has not answered after `patience`.
bool dismiss_workers(Transport& transport, Seconds patience);

/// A worker's end: feeds its threads until it is dismissed. `wants_stop` is passed on to rank 0.
void serve(Transport& transport, Crew& crew, const std::function<bool()>& wants_stop);

}  // namespace telescope
