#include "models/scratch.hpp"

#include <algorithm>
#include <array>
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
  // The first word, or a script among the plain words that follow it.
  std::size_t at = 0;
  for (bool first = true; at < command.size(); first = false) {
    const std::size_t start = std::min(command.find_first_not_of(' ', at), command.size());
    const std::size_t end = std::min(command.find_first_of(" ;|&<>", start), command.size());
    const std::string word = command.substr(start, end - start);
    if (shell_quoted(word) != word) break;
    const bool is_program =
        first ? word.find('/') != std::string::npos
              : std::ranges::any_of(scripts, [&](const char* ending) { return word.ends_with(ending); });
    result += command.substr(at, start - at) +
              (is_program && word[0] != '/' && fs::is_regular_file(word) ? here : "") + word;
    at = end;
  }
  return result + command.substr(at);
}

}  // namespace telescope
