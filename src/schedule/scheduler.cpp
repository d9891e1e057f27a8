#include "schedule/scheduler.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace telescope {
namespace {

constexpr std::size_t most_spans = 1'000'000;

}  // namespace

Scheduler::Scheduler(Link& link, Pool& pool, const std::vector<Member>& members, bool keeps_timeline,
                     std::function<void()> tick)
    : link_(link),
      pool_(pool),
      keeps_timeline_(keeps_timeline),
      tick_(std::move(tick)),
      seconds_before_(pool.seconds_spent()) {
  for (const Member& member : members) {
    const auto rank = static_cast<int>(ranks_.size());
    ranks_.push_back({member.threads, 0, static_cast<int>(timing_.size())});
    for (int thread = 0; thread < member.threads; ++thread) {
      timing_.push_back({rank, thread, member.host});
      idle_places_.push_back(rank);
    }
  }
  waiting_places_ = idle_places_;
}

std::vector<Tally> Scheduler::sample(const std::vector<Request>& requests) {
  pool_.open(requests);
  while (!pool_.done()) {
    hand_out();
    tick_();
    for (const Delivery& delivery : link_.receive()) take_in(delivery);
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
      std::optional<Unit> unit = pool_.take(rank.units_held >= rank.threads, link_.now());
      if (!unit) break;
      batches[places->front()].push_back(std::move(*unit));
      ++rank.units_held;
      places->pop_front();
    }
  }
  for (const auto& [rank, units] : batches) link_.send(rank, units);
}

void Scheduler::take_in(const Delivery& delivery) {
  Rank& rank = ranks_[delivery.rank];
  for (const Reply& reply : delivery.replies) {
    (--rank.units_held < rank.threads ? idle_places_ : waiting_places_).push_back(delivery.rank);
    const std::optional<Unit> unit = pool_.accept(reply);
    if (!unit) continue;
    const int worker = rank.first_worker + reply.thread;
    timing_[worker].units += 1;
    timing_[worker].samples += unit->count;
    timing_[worker].seconds += reply.seconds;
    if (keeps_timeline_ && timeline_.size() < most_spans) {
      timeline_.push_back({worker, unit->series.term.level, link_.now() - reply.seconds, reply.seconds});
    }
  }
}

void Scheduler::add_timing(Report& report) const {
  report.workers = static_cast<int>(timing_.size());
  report.worker_timing = timing_;
  report.timeline = timeline_;
  report.wall_seconds = link_.now();
  report.efficiency = (pool_.seconds_spent() - seconds_before_) / (report.workers * report.wall_seconds);
  report.scheduler_load = 1 - link_.seconds_idle() / report.wall_seconds;
}

}  // namespace telescope
