#include "options/parse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/program_options.hpp>
#include <map>
#include <set>
#include <sstream>

#include "options/values.hpp"
#include "store/whole_file.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

namespace po = boost::program_options;

/// What was typed for each option, once for each time that it was given.
using Texts = std::map<std::string, std::vector<std::string>>;

const Option& find_option(const std::vector<Option>& options, const std::string& name) {
  const auto found = std::ranges::find(options, name, &Option::name);
  if (found != options.end()) return *found;
  std::vector<std::string> names(options.size());
  std::ranges::transform(options, names.begin(), &Option::name);
  throw InputError(fmt::format("unknown option --{}{}", name, suggestion(name, names, "--")));
}

Texts read_words(const std::vector<Option>& options, const Words& words, Others others) {
  po::options_description known;
  std::set<std::string> names;
  for (const Option& option : options) {
    if (!names.insert(option.name).second)
      throw InputError(fmt::format("the model's option --{} is taken", option.name));
    known.add_options()(option.name.c_str(),
                        new po::untyped_value(std::holds_alternative<bool>(option.value)));
  }
  namespace style = po::command_line_style;
  po::command_line_parser parser(words);
  parser.options(known)
      .style(style::allow_long | style::long_allow_adjacent | style::long_allow_next)
      .allow_unregistered();

  Texts texts;
  try {
    for (const po::option& given : parser.run().options) {
      if (others == Others::ignored && !names.contains(given.string_key)) continue;
      const std::string text = given.value.empty() ? "" : given.value.front();
      if (given.string_key.empty())
        throw InputError(fmt::format("unexpected word '{}': options start with --", text));
      if (given.original_tokens.size() > 1 && text.starts_with("--"))
        throw InputError(fmt::format("--{} needs a value", given.string_key));
      texts[find_option(options, given.string_key).name].push_back(text);
    }
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
  return texts;
}

std::string unquoted(const std::string& text) {
  const bool quoted = text.size() > 1 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

void read_config_line(const std::vector<Option>& options, const std::string& line, Others others,
                      Texts& texts) {
  if (line.find('\0') != std::string::npos)
    throw InputError("this is not UTF-8 text; save the file as UTF-8");
  if (line.starts_with(';')) return;
  std::istringstream stream(line);
  const po::options_description none;
  for (const po::option& given : po::parse_config_file(stream, none, true).options) {
    const std::string name = given.string_key.substr(given.string_key.starts_with("--") ? 2 : 0);
    if (others == Others::ignored && std::ranges::count(options, name, &Option::name) == 0) continue;
    const Option& option = find_option(options, name);
    if (option.name == "config") throw InputError("one config file cannot name another");
    std::vector<std::string>& all = texts[option.name];
    all.push_back(unquoted(given.value.at(0)));
    parse_value(option, all.size() == 2 ? all : std::vector{all.back()});  // so that a fault gets its line
  }
}

// Line by line, so that a message can name the line, and a [section] is only a heading.
Texts read_config(const std::vector<Option>& options, const std::string& path, Others others) {
  const std::string text = read_whole_file(path, "--config " + path);
  std::istringstream lines(text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  Texts texts;
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    boost::trim(line);
    try {
      read_config_line(options, line, others, texts);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}, line {}: {}", path, number, error.what()));
    } catch (const po::error&) {
      throw InputError(fmt::format("{}, line {}: expected NAME = VALUE, not '{}'", path, number, line));
    }
  }
  return texts;
}

}  // namespace

Parameters parse_options(const std::vector<Option>& options, const Words& words, Others others) {
  Texts texts = read_words(options, words, others);
  if (texts.contains("config")) texts.merge(read_config(options, texts["config"].front(), others));

  Parameters parameters;
  for (const Option& option : options) {
    if (texts.contains(option.name)) {
      parameters.values[option.name] = parse_value(option, texts[option.name]);
    } else if (option.has_default) {
      parameters.values[option.name] = option.value;
    }
  }
  return parameters;
}

Parameters subset(const Parameters& parameters, const std::vector<Option>& options) {
  Parameters part;
  for (const Option& option : options) {
    if (parameters.has(option.name)) part.values[option.name] = parameters.at(option.name);
  }
  return part;
}

}  // namespace telescope
