#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/clock.hpp"
#include "schedule/unit.hpp"

namespace telescope {

/// One rank's sampling threads: units in, replies out.
class Crew {
 public:
  Crew(const Model& model, std::uint64_t seed, int threads);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  /// Waits for the leaves in hand, however long they take.
  ~Crew() { stop(Seconds(0)); }

  void submit(const std::vector<Unit>& units);

  /// The finished replies, as soon as there is one or the time is up.
  std::vector<Reply> collect(Seconds timeout);

  /// Drops the waiting units. False where a thread is still in a long sample after `timeout`.
  bool stop(Seconds timeout);

 private:
  void work(const std::stop_token& stop, int thread);

  const Model& model_;
  std::uint64_t seed_;
  std::mutex mutex_;
  std::condition_variable_any unit_ready_;
  std::condition_variable reply_ready_;
  std::deque<Unit> units_;
  std::vector<Reply> replies_;
  int sampling_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace telescope
