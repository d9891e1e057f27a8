#include "runtime/rank_link.hpp"

#include <string_view>
#include <thread>

#include "schedule/wire.hpp"

namespace telescope {
namespace {

constexpr std::string_view please_stop = "stop";  // shorter than any reply

}  // namespace

void RankLink::send(int rank, const std::vector<Unit>& units) {
  rank == 0 ? crew_.submit(units) : transport_.send(rank, encode(units, lessons_sent_[rank]));
  quiet_ = {};
}

std::vector<Delivery> RankLink::receive() {
  std::vector<Delivery> deliveries;
  while (deliveries.size() < static_cast<std::size_t>(transport_.size())) {
    const auto message = transport_.receive();
    if (!message) break;
    asked_to_stop_ = asked_to_stop_ || message->bytes == please_stop;
    if (message->bytes != please_stop) deliveries.push_back({message->from, decode_replies(message->bytes)});
  }
  const Stopwatch waiting;
  const Seconds pause = !deliveries.empty()     ? Seconds(0)
                        : transport_.size() > 1 ? polling_pause(quiet_)
                                                : Seconds(0.01);
  if (std::vector<Reply> own = crew_.collect(pause); !own.empty()) deliveries.push_back({0, std::move(own)});
  seconds_idle_ += waiting.seconds();
  if (!deliveries.empty()) quiet_ = {};
  return deliveries;
}

bool dismiss_workers(Transport& transport, Seconds patience) {
  for (int rank = 1; rank < transport.size(); ++rank) transport.send(rank, {});
  Stopwatch quiet;
  for (int present = transport.size() - 1; present > 0;) {
    if (const auto message = transport.receive()) {
      present -= message->bytes.empty() ? 1 : 0;
      quiet = {};
    } else if (quiet.seconds() > patience.count()) {
      return false;
    } else {
      std::this_thread::sleep_for(polling_pause(quiet));
    }
  }
  return true;
}

void serve(Transport& transport, Crew& crew, const std::function<bool()>& wants_stop) {
  bool passed_on = false;
  std::shared_ptr<const Lesson> lesson;
  for (Stopwatch quiet;;) {
    while (const auto message = transport.receive()) {
      if (message->bytes.empty()) return transport.send(0, {});
      crew.submit(decode_units(message->bytes, lesson));
      quiet = {};
    }
    if (!passed_on && wants_stop()) {
      transport.send(0, Bytes(please_stop));
      passed_on = true;
    }
    const std::vector<Reply> replies = crew.collect(polling_pause(quiet));
    if (replies.empty()) continue;
    transport.send(0, encode(replies));
    quiet = {};
  }
}

}  // namespace telescope
