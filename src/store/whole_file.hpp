#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace telescope {

/// Bytes on disk under a temporary name beside their destination. Removed, unless they were published.
class Draft {
 public:
  /// Throws std::system_error.
  Draft(const std::filesystem::path& beside, std::string_view bytes);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  /// Gives the bytes their name in one step. Returns false where it is taken and may not be replaced.
  bool publish(const std::filesystem::path& path, bool replace);

  /// Likewise, if `may_replace` says so. No other draft takes the name in between, even without locks.
  bool publish_if(const std::filesystem::path& path, const std::function<bool()>& may_replace);

 private:
  std::string name_;
};

/// The sole right to write a file, held through a lock file beside it until this object or its process ends.
class WriteLock {
 public:
  /// Nothing where another process holds it. Throws std::system_error where the folder cannot be written.
  static std::unique_ptr<WriteLock> try_for(const std::filesystem::path& path);

  WriteLock(std::string name, int descriptor) : name_(std::move(name)), descriptor_(descriptor) {}
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock();

 private:
  std::string name_;
  int descriptor_;
};

/// Fewer where the file is shorter, and none where it cannot be read.
std::string last_bytes(const std::filesystem::path& path, std::size_t count);

/// Throws InputError, with the system's reason after `what`.
std::string read_whole_file(const std::filesystem::path& path, const std::string& what);

}  // namespace telescope
