#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "cli/table.hpp"

namespace telescope {

ProgressDisplay::ProgressDisplay() : terminal_(isatty(STDERR_FILENO) != 0), next_at_(terminal_ ? 0.25 : 1) {}

ProgressDisplay::~ProgressDisplay() {
  if (drawn_) std::fputs("\r\033[K", stderr);
}

void ProgressDisplay::show(const Progress& progress) {
  if (progress.seconds < next_at_) return;
  next_at_ = progress.seconds + (terminal_ ? 0.1 : std::clamp(progress.seconds, 4.0, 600.0));

  const double done = progress.planned ? progress.seconds / (progress.seconds + progress.seconds_left) : 0;
  const std::string left =
      progress.seconds_left > 0 ? ", about " + format_duration(progress.seconds_left) + " left" : "";
  const std::string text = fmt::format(
      "{}, {} gone{}", progress.planned ? fmt::format("{:.0f}%", 100 * done) : "pilot",
      format_duration(progress.seconds), left + (progress.planned || left.empty() ? "" : " in this round"));
  constexpr int width = 30;
  const std::string bar(static_cast<std::size_t>(done * width), '#');
  const std::string line =
      terminal_ ? fmt::format("\r[{:.<{}}] {}\033[K", bar, width, text) : "telescope: " + text + "\n";
  std::fputs(line.c_str(), stderr);
  drawn_ = terminal_;
}

}  // namespace telescope
