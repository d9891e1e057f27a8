#include "runtime/worker.hpp"

#include "runtime/wire.hpp"

namespace telescope {

void serve(Transport& transport, Crew& crew) {
  for (Stopwatch quiet;;) {
    while (const auto message = transport.receive()) {
      if (message->bytes.empty()) return transport.send(0, {});
      crew.submit(decode_units(message->bytes));
      quiet = {};
    }
    const std::vector<Reply> replies = crew.collect(polling_pause(quiet));
    if (replies.empty()) continue;
    transport.send(0, encode(replies));
    quiet = {};
  }
}

}  // namespace telescope
