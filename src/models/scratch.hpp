// Running a command in a folder of its own.
#pragma once

#include <string>

namespace telescope {

/// A new private folder under TMPDIR, removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// The command, made to find its program or script from any folder: `./solver` or `python3 solver.py`. Other
/// words are left alone, since they may name files that each call must have to itself.
std::string with_absolute_program(const std::string& command);

}  // namespace telescope
