#include "runtime/crew.hpp"

#include <utility>

namespace telescope {

Crew::Crew(const Model& model, std::uint64_t seed, int threads) : model_(model), seed_(seed) {
  for (int thread = 0; thread < threads; ++thread) {
    threads_.emplace_back([this, thread](const std::stop_token& stop) { work(stop, thread); });
  }
}

bool Crew::stop(Seconds timeout) {
  std::unique_lock lock(mutex_);
  for (std::jthread& thread : threads_) thread.request_stop();
  if (sampling_ > 0) model_.interrupt();
  return reply_ready_.wait_for(lock, timeout, [this] { return sampling_ == 0; });
}

void Crew::submit(const std::vector<Unit>& units) {
  for (const Unit& unit : units) {
    const std::lock_guard lock(mutex_);
    units_.push_back(unit);
    unit_ready_.notify_one();
  }
}

std::vector<Reply> Crew::collect(Seconds timeout) {
  std::unique_lock lock(mutex_);
  if (timeout > Seconds(0)) reply_ready_.wait_for(lock, timeout, [this] { return !replies_.empty(); });
  return std::exchange(replies_, {});
}

void Crew::work(const std::stop_token& stop, int thread) {
  std::unique_lock lock(mutex_);
  while (unit_ready_.wait(lock, stop, [this] { return !units_.empty(); }) && !stop.stop_requested()) {
    const Unit unit = std::move(units_.front());
    units_.pop_front();
    ++sampling_;
    lock.unlock();

    const Stopwatch stopwatch;
    Reply reply = compute(model_, seed_, unit, stop);
    reply.thread = thread;
    reply.seconds = stopwatch.seconds();

    lock.lock();
    --sampling_;
    replies_.push_back(std::move(reply));
    reply_ready_.notify_one();
  }
}

}  // namespace telescope
