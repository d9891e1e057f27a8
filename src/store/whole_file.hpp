#pragma once

#include <filesystem>
#include <string>
#include <string_view>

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

 private:
  std::string name_;
};

/// Throws InputError, with the system's reason after `what`.
std::string read_whole_file(const std::filesystem::path& path, const std::string& what);

}  // namespace telescope
