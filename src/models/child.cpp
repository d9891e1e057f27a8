#include "models/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <system_error>
#include <vector>

namespace telescope {
namespace {

// A watcher shares the command's process group and reads a pipe that only we can write. When we end, even by
// KILL, it reads the end of that pipe and kills the group. The command arrives as $0, so it is parsed once,
// and its scratch folder, if any, as $1.
constexpr const char* launcher =
    R"(
( trap '' HUP INT TERM USR1
  read -r _ <&3
  [ -z "$1" ] || exec setsid sh -c 'kill -KILL "-$0"; rm -rf -- "$1"' $$ "$1"
  kill -KILL 0 ) >/dev/null 2>&1 &
exec /bin/sh -c "$0" 3<&-)";

constexpr std::size_t longest_reply = 1 << 24;
constexpr std::size_t error_tail_size = 4000;
constexpr double seconds_before_hint = 15;

void check(int error) {
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start the command");
}

// A child that calls MPI_Init would try to join our job, and hang it.
std::vector<char*> environment_without_mpi() {
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool launchers = text.starts_with("OMPI_") || text.starts_with("PMIX_") || text.starts_with("PMI_");
    if (!launchers || text.starts_with("OMPI_ALLOW_RUN_AS_ROOT")) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

bool read_some(Descriptor& from, std::string& into) {
  std::array<char, 1 << 16> buffer;  // NOLINT(*-member-init)
  const ssize_t count = read(from.get(), buffer.data(), buffer.size());
  if (count > 0) into.append(buffer.data(), count);
  if (count == 0) from.reset();
  return count >= 0;
}

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

}  // namespace

void Descriptor::reset(int number) {
  if (number_ >= 0) close(number_);
  number_ = number;
}

Child::Child(const std::string& command, const std::string& folder, const std::atomic<bool>& interrupted)
    : interrupted_(interrupted) {
  std::array<Descriptor, 4> theirs;
  const std::array<Descriptor*, 4> ours{&input_, &output_, &errors_, &lifeline_};
  for (int stream = 0; stream < 4; ++stream) {
    std::array<int, 2> ends{};
    check(pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno);
    const int written_by_them = stream == 1 || stream == 2 ? 1 : 0;
    theirs[stream].reset(ends[written_by_them]);
    ours[stream]->reset(ends[1 - written_by_them]);
    fcntl(ours[stream]->get(), F_SETFL, O_NONBLOCK);
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 4; ++stream)
    posix_spawn_file_actions_adddup2(&actions, theirs[stream].get(), stream);
  if (!folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const sigset_t none = signal_set({}), broken_pipe = signal_set({SIGPIPE});
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &broken_pipe);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const std::array<const char*, 6> words{"sh", "-c", launcher, command.c_str(), folder.c_str(), nullptr};
  const int error = posix_spawn(&pid_, "/bin/sh", &actions, &attributes,
                                const_cast<char* const*>(words.data()), environment_without_mpi().data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  check(error);
}

// A child in good health gets a moment to see the end of its input and tidy up.
Child::~Child() {
  input_.reset();
  for (int waited = 0; healthy_ && waited < 250 && !ending(); ++waited) {
    unread_.clear();
    pump(1e-3);
  }
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Child::send(std::string_view lines, bool last) {
  // Writing to a child that has died must be an error, not the end of our process.
  thread_local const int blocked = [] {
    const sigset_t broken_pipe = signal_set({SIGPIPE});
    return pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
  }();
  check(blocked);
  unsent_ += lines;
  closes_input_ = last;
  healthy_ = false;
}

void Child::begin_line(char first, double timeout) {
  send({&first, 1}, false);
  const auto was_read = [&] {
    int unread = 0;
    return input_.get() < 0 ||
           (unsent_.empty() && ioctl(input_.get(), FIONREAD, &unread) == 0 && unread == 0);
  };
  wait_until(was_read, timeout);
}

bool Child::pump(double seconds) {
  if (!unsent_.empty() && input_.get() >= 0) {
    const ssize_t count = write(input_.get(), unsent_.data(), unsent_.size());
    if (count > 0) unsent_.erase(0, count);
    if ((count < 0 && errno == EPIPE) || (unsent_.empty() && closes_input_)) input_.reset();
  }
  std::array<pollfd, 3> watched{{{unsent_.empty() ? -1 : input_.get(), POLLOUT, 0},
                                 {output_.get(), POLLIN, 0},
                                 {errors_.get(), POLLIN, 0}}};
  const timespec patience{0, static_cast<long>(1e9 * seconds)};
  if (ppoll(watched.data(), watched.size(), &patience, nullptr) <= 0) return false;
  if (watched[1].revents != 0) read_some(output_, unread_);
  if (watched[2].revents != 0) read_some(errors_, error_tail_);
  error_tail_.erase(0, error_tail_.size() - std::min(error_tail_.size(), error_tail_size));
  return true;
}

std::optional<std::string> Child::ending() const {
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0) return "ended";
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code != CLD_EXITED) return fmt::format("was killed by signal {}", info.si_status);
  return info.si_status == 0 ? "" : fmt::format("exited with status {}", info.si_status);
}

void Child::wait_until(const std::function<bool()>& ready, double timeout) {
  const auto start = std::chrono::steady_clock::now();
  while (!ready()) {
    const double waited = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const char* hint = has_answered_ ? "" : " (does it read one line at a time, and flush after each reply?)";
    if (interrupted_) throw ChildFault("was interrupted");
    if (waited > timeout)
      throw ChildFault(fmt::format("took longer than --sample-timeout {}{}", timeout, hint));
    if (unread_.size() > longest_reply) throw ChildFault("wrote more than 16 MB in one reply");
    if (waited > seconds_before_hint && !has_answered_ && !closes_input_) {
      static std::once_flag once;
      std::call_once(once, [&] {
        std::fputs(fmt::format("telescope: still waiting for the command's first reply{}\n", hint).c_str(),
                   stderr);
      });
    }
    if (pump(std::clamp(waited / 4, 2e-5, 0.02))) continue;
    const auto how = ending();
    if (how && !pump(0) && !ready()) throw ChildFault((how->empty() ? "ended" : *how) + " without a reply");
  }
}

std::string Child::read_line(double timeout) {
  const auto line_end = [&] { return unread_.find('\n', read_from_); };
  if (line_end() == std::string::npos) unread_.erase(0, std::exchange(read_from_, 0));
  // The last line of a program that has succeeded need not end in a newline.
  wait_until(
      [&] {
        return line_end() != std::string::npos || (output_.get() < 0 && !unread_.empty() && ending() == "");
      },
      timeout);
  const std::size_t end = std::min(line_end(), unread_.size());
  std::string line = unread_.substr(read_from_, end - read_from_);
  read_from_ = std::min(end + 1, unread_.size());
  has_answered_ = true;
  return line;
}

void Child::finish(double timeout) {
  wait_until([&] { return ending().has_value(); }, timeout);
  if (const auto how = ending(); how != "") throw ChildFault(how.value_or(""));
}

std::optional<std::string> Child::stray_line() {
  pump(0);
  const std::string rest = boost::trim_copy(unread_.substr(read_from_));
  healthy_ = rest.empty();
  return rest.empty() ? std::nullopt : std::optional(rest.substr(0, rest.find('\n')));
}

std::string Child::last_words() {
  for (int reads = 0; reads < 16 && pump(0); ++reads) unread_.resize(read_from_);
  const std::string text = boost::trim_right_copy(error_tail_);
  std::size_t start = text.size();
  for (int lines = 0; lines < 10 && start != std::string::npos && start > 0; ++lines)
    start = text.rfind('\n', start - 1);
  return text.substr(start == std::string::npos || text.empty() ? 0 : start + 1);
}

}  // namespace telescope
