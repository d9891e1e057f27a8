#include "runtime/scheduler.hpp"

#include <map>
#include <thread>
#include <utility>

#include "runtime/wire.hpp"

namespace telescope {

Scheduler::Scheduler(Transport& transport, Crew& crew, Pool& pool, const std::vector<Member>& members,
                     std::function<void()> tick)
    : transport_(transport), crew_(crew), pool_(pool), tick_(std::move(tick)) {
  for (const Member& member : members) {
    const auto rank = static_cast<int>(ranks_.size());
    ranks_.push_back({member.threads, 0, timing_.size()});
    for (int thread = 0; thread < member.threads; ++thread) {
      timing_.push_back({rank, thread, member.host});
      idle_places_.push_back(rank);
    }
  }
  waiting_places_ = idle_places_;
}

Scheduler::~Scheduler() {
  for (int rank = 1; rank < transport_.size(); ++rank) transport_.send(rank, {});
  const Stopwatch waiting;
  for (int silent = transport_.size() - 1; silent > 0;) {
    const auto message = transport_.receive();
    if (!message) std::this_thread::sleep_for(polling_pause(waiting));
    if (message && message->bytes.empty()) --silent;
  }
}

std::vector<Tally> Scheduler::sample(const std::vector<Request>& requests) {
  pool_.open(requests);
  while (!pool_.done()) {
    hand_out();
    tick_();
    take_in(0, crew_.collect(transport_.size() > 1 ? polling_pause(quiet_) : Seconds(0.05)));
    while (const auto message = transport_.receive()) take_in(message->from, decode_replies(message->bytes));
  }
  std::vector<Tally> tallies;
  tallies.reserve(requests.size());
  for (const Request& request : requests) tallies.push_back(pool_.tally(request.series));
  return tallies;
}

void Scheduler::hand_out() {
  std::map<int, std::vector<Unit>> batches;
  for (std::deque<int>* places : {&idle_places_, &waiting_places_}) {
    while (!places->empty()) {
      Rank& rank = ranks_[places->front()];
      std::optional<Unit> unit = pool_.take(rank.units_held >= rank.threads);
      if (!unit) break;
      batches[places->front()].push_back(std::move(*unit));
      ++rank.units_held;
      places->pop_front();
    }
  }
  for (const auto& [rank, units] : batches) {
    rank == 0 ? crew_.submit(units) : transport_.send(rank, encode(units));
    quiet_ = {};
  }
}

void Scheduler::take_in(int from, const std::vector<Reply>& replies) {
  Rank& rank = ranks_[from];
  for (const Reply& reply : replies) {
    (--rank.units_held < rank.threads ? idle_places_ : waiting_places_).push_back(from);
    if (const std::optional<Unit> unit = pool_.accept(reply)) {
      WorkerTiming& worker = timing_[rank.first_worker + reply.thread];
      worker.units += 1;
      worker.samples += unit->count;
      worker.seconds += reply.seconds;
    }
    quiet_ = {};
  }
}

}  // namespace telescope
