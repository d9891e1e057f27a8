#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace telescope {

class ChildFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { reset(); }

  void reset(int number = -1);
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_ = -1;
};

/// A shell command that answers each line on its stdin with one on its stdout. It and all that it starts end
/// with this object, or with this process however that ends.
class Child {
 public:
  /// `folder` is where it runs; empty for here. Waiting ends early once `interrupted` is set.
  Child(const std::string& command, const std::string& folder, const std::atomic<bool>& interrupted);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Sends the first byte of a line and waits until it has been read. By then the child has written all that
  /// it had to say before, so `stray_line` sees an extra line however slow the child is.
  void begin_line(char first, double timeout);
  /// Queues lines for its stdin; after the `last` of them it reads the end of its input.
  void send(std::string_view lines, bool last);
  /// Throws ChildFault where it ends first, or takes more than `timeout` seconds.
  std::string read_line(double timeout);
  /// Waits for it to end. Throws ChildFault unless it succeeds.
  void finish(double timeout);
  /// A line that nothing asked for, if one has come.
  std::optional<std::string> stray_line();

  /// The last lines of its stderr.
  std::string last_words();

 private:
  /// Moves bytes both ways, waiting up to `seconds` for some. False if none moved.
  bool pump(double seconds);
  void wait_until(const std::function<bool()>& ready, double timeout);
  /// How it ended, if it has; an empty text for success.
  [[nodiscard]] std::optional<std::string> ending() const;

  const std::atomic<bool>& interrupted_;
  pid_t pid_ = 0;
  Descriptor input_, output_, errors_, lifeline_;
  std::string unsent_, unread_, error_tail_;
  std::size_t read_from_ = 0;
  bool closes_input_ = false, has_answered_ = false, healthy_ = true;
};

}  // namespace telescope
