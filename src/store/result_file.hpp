#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "telescope/report.hpp"

namespace telescope {

/// Where a run's result goes. The file is whole at every instant, and replaces none that it was not told to.
class ResultFile {
 public:
  /// With no `path`, the first free MODEL-N.h5. Throws InputError where the file could not be written.
  ResultFile(const std::optional<std::string>& path, const std::string& model, bool overwrite);

  /// Throws std::system_error, and then leaves what was saved before as it was.
  void save(const Report& report);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void take_next_number();

  std::filesystem::path path_, numbered_from_;
  int number_ = 0;
  bool may_replace_;
};

/// Throws InputError for a file that is missing, damaged, of another kind or of a newer format.
Report load_result(const std::filesystem::path& path);

}  // namespace telescope
