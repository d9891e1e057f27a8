#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "store/checkpoint.hpp"
#include "store/whole_file.hpp"

namespace telescope {

/// Where a run's result goes. The file is whole at every instant, and replaces none that it was not told to.
class ResultFile {
 public:
  enum class Mode {
    fresh,      ///< the file must not exist
    replacing,  ///< it may
    numbered,   ///< the first free NAME-N.h5, for the path NAME.h5
    continued,  ///< it holds an earlier state of this run
  };

  /// Takes the file's lock. Throws InputError where it could not be written.
  ResultFile(const std::filesystem::path& path, Mode mode);

  /// Where another run has written the file meanwhile, as it can without locks, this one takes a numbered
  /// name beside it. It comes back only to replace a looser state of the same run by a finished one. Throws
  /// std::system_error, and then leaves what was saved before as it was.
  void save(const Record& record);

  /// From now on another run's file is kept, and this run takes a numbered name beside it.
  void spare_other_results() { may_replace_ = holds_this_run_; }

  [[nodiscard]] bool holds_this_run() const { return holds_this_run_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The name that it lost to another run, if any.
  [[nodiscard]] const std::filesystem::path& lost_path() const { return lost_path_; }

 private:
  void take_next_number();
  bool publish(const std::string& image);
  bool take_back_name(const Report& report, const std::string& image);

  std::filesystem::path path_, numbered_from_, lost_path_;
  std::string last_seal_;  // the end of the file as this run last knew it
  int number_ = 0;
  bool may_replace_, holds_this_run_;
  std::unique_ptr<WriteLock> lock_;
};

/// Throws InputError for a file that is missing, damaged, of another kind or of a newer format.
Record load_result(const std::filesystem::path& path);

}  // namespace telescope
