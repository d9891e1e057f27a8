#include "options/parse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/program_options.hpp>
#include <cctype>
#include <cmath>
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
  const std::string meant = suggestion(name, names, "--");
  throw InputError(fmt::format("unknown option --{}{}", name, meant.empty() ? "; --help lists them" : meant));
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

// Boost's reader would cut a command at any #. Here a comment starts a word, and quotes protect one.
std::string config_value(const std::string& text, std::string_view comment_marks) {
  std::string value;
  char quote = 0;
  for (const char c : text) {
    if (comment_marks.find(c) != std::string_view::npos && quote == 0 && !value.empty() &&
        std::isspace(static_cast<unsigned char>(value.back())) != 0)
      break;
    if (c == '"' || c == '\'') quote = quote == 0 ? c : quote == c ? '\0' : quote;
    value += c;
  }
  boost::trim(value);
  const bool quoted = value.size() > 1 && (value[0] == '"' || value[0] == '\'') &&
                      value.find(value[0], 1) == value.size() - 1;
  return quoted ? value.substr(1, value.size() - 2) : value;
}

void read_config_line(const std::vector<Option>& options, const std::string& line, Others others,
                      Texts& texts) {
  if (line.find('\0') != std::string::npos)
    throw InputError("this is not UTF-8 text; save the file as UTF-8");
  if (line.find('\r') != std::string::npos)
    throw InputError("its lines end in CR alone; save the file with LF or CRLF");
  if (line.empty() || line[0] == ';' || line[0] == '#' ||
      (line[0] == '[' && config_value(line, "#;").ends_with(']')))
    return;
  const std::size_t sign = line.find('=');
  if (sign == std::string::npos) throw InputError(fmt::format("expected NAME = VALUE, not '{}'", line));

  const std::string name = boost::trim_copy(line.substr(0, sign)).substr(line.starts_with("--") ? 2 : 0);
  if (others == Others::ignored && std::ranges::count(options, name, &Option::name) == 0) return;
  const Option& option = find_option(options, name);
  if (option.name == "config") throw InputError("one config file cannot name another");
  std::vector<std::string>& all = texts[option.name];
  all.push_back(config_value(line.substr(sign + 1), option.role == Role::runs_code ? "#" : "#;"));
  if (all.back().empty()) throw InputError(fmt::format("{} has no value", name));
  if (all.back().starts_with("“") || all.back().starts_with("‘")) throw InputError("use straight quotes");
  parse_value(option, all.size() == 2 ? all : std::vector{all.back()});  // so that a fault gets its line
}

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
      // A no-break space or a typeset minus looks just like the real thing.
      const bool plain = std::ranges::none_of(line, [](unsigned char c) { return c > 127; });
      throw InputError(fmt::format("{}, line {}: {}{}", path, number, error.what(),
                                   plain ? "" : fmt::format(". The line is not plain ASCII: {:?}", line)));
    }
  }
  return texts;
}

/// The size to expect of a list with one default: that of the number with the same default, as a strike has
/// the spot's.
std::optional<double> scale_of(const Option& list, const std::vector<Option>& options,
                               const Parameters& given) {
  const auto* usual = std::get_if<std::vector<double>>(&list.value);
  if (usual == nullptr || usual->size() != 1) return std::nullopt;
  const auto like = std::ranges::find_if(options, [&](const Option& other) {
    return other.has_default && other.value == Value(usual->front());
  });
  return std::abs(like == options.end() ? usual->front() : given.number(like->name));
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
  for (const Option& option : options) {
    const std::optional<double> scale = scale_of(option, options, parameters);
    if (!scale) continue;
    for (const std::string& text : texts[option.name]) check_commas(option, text, scale);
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
