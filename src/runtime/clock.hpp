#pragma once

#include <algorithm>
#include <chrono>

namespace telescope {

using Seconds = std::chrono::duration<double>;

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return Seconds(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// How long to sleep between looks for a message. A blocking receive would spin; this stays quick while
/// messages are flowing and costs a sampling thread on the same core next to nothing when they are not.
inline Seconds polling_pause(const Stopwatch& since_last_message) {
  return Seconds(std::clamp(since_last_message.seconds() / 4, 20e-6, 4e-3));
}

}  // namespace telescope
