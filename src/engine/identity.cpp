#include "engine/identity.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>
#include <boost/crc.hpp>
#include <filesystem>
#include <fstream>
#include <string_view>

namespace telescope {
namespace {

namespace fs = std::filesystem;

// A larger file is a mesh or a data set, and is known by its size and its date.
constexpr std::uintmax_t most_bytes_read = 16 << 20;

std::string contents_of(const std::string& word) {
  std::error_code error;
  if (!fs::is_regular_file(word, error)) return "";
  const std::uintmax_t size = fs::file_size(word, error);
  if (size > most_bytes_read)
    return fmt::format("{} {}", size, fs::last_write_time(word, error).time_since_epoch().count());
  std::string bytes(size, '\0');
  std::ifstream(word, std::ios::binary).read(bytes.data(), static_cast<std::streamsize>(size));
  return bytes;
}

}  // namespace

std::string model_identity(const std::vector<Option>& options, const Parameters& parameters) {
  if (options.empty()) return "";
  boost::crc_32_type crc;
  const auto add = [&](const std::string& text) { crc.process_bytes(text.c_str(), text.size() + 1); };
  add(TELESCOPE_VERSION);
  for (const Option& option : options) {
    if (option.role == Role::operational || !parameters.has(option.name)) continue;
    const std::string text = format_value(parameters.at(option.name));
    add(option.name);
    add(text);
    if (option.role != Role::runs_code) continue;

    std::vector<std::string> words;
    boost::split(words, text, [](char c) {
      return std::string_view(" \t\n'\"=;|&<>()").find(c) != std::string_view::npos;
    });
    if (words.size() > 1) words.push_back(text);  // a library's path may hold a space
    for (const std::string& word : words) add(contents_of(word));
  }
  return fmt::format("{:08x}", crc.checksum());
}

}  // namespace telescope
