#include "cli/signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace telescope {
namespace {

std::atomic<bool> received{false};

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) {
    std::signal(signal, [](int /*signal*/) { received = true; });
  }
  // A file-size limit or a closed pipe is then an error to report, not the end of the process.
  for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, [](int /*signal*/) {});
}

bool stop_signal_received() { return received; }

}  // namespace telescope
