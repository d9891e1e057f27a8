#include "models/scratch.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "telescope/options.hpp"

namespace telescope {

namespace fs = std::filesystem;

Scratch::Scratch() : path_(fs::temp_directory_path() / "telescope-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), "cannot make " + path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string with_absolute_program(const std::string& command) {
  constexpr std::array scripts{".py", ".sh", ".R", ".jl", ".m", ".pl", ".rb", ".js", ".awk", ".jar"};
  const std::string here = shell_quoted(fs::current_path()) + '/';
  std::string result;
  for (std::size_t at = 0; at < command.size();) {
    const std::size_t start = std::min(command.find_first_not_of(' ', at), command.size());
    const std::size_t end = std::min(command.find_first_of(" ;|&<>", start), command.size());
    const std::string word = command.substr(start, end - start);
    const std::string name = boost::trim_copy_if(word, [](char c) { return c == '"' || c == '\''; });
    const bool is_program =
        (name.find('/') != std::string::npos && access(name.c_str(), X_OK) == 0) ||
        std::ranges::any_of(scripts, [&](const char* ending) { return name.ends_with(ending); });
    if (is_program && name[0] != '/' && fs::is_regular_file(name)) {
      result.append(command, at, start - at).append(here).append(word);
    } else if (shell_quoted(word) == word) {
      result += command.substr(at, end - at);
    } else {
      return result + command.substr(at);  // the shell's own syntax starts here
    }
    at = end;
  }
  return result;
}

}  // namespace telescope
