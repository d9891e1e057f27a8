#include "options/values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <type_traits>

#include "options/commas.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

[[noreturn]] void refuse(const std::string& option, const std::string& text, const std::string& cause) {
  throw InputError(fmt::format("--{} {}: {}", option, text.empty() ? "''" : text, cause));
}

template <class Number>
std::optional<Number> whole_text_as(const std::string& text) {
  Number value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] =
      std::from_chars(text.data() + (text.starts_with('+') && !text.starts_with("+-") ? 1 : 0), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

void parse(const Option& option, const std::string& text, double& value) {
  value = parse_number(option.name, text);
  require_in_range(option.name, value, option.range);
}

void parse(const Option& option, const std::string& text, std::uint64_t& value) {
  const double number = whole_text_as<double>(text).value_or(-1);  // as in 1e6
  const auto exact = whole_text_as<std::uint64_t>(text);
  if (!exact && !(number >= 0 && number <= 0x1p53 && number == std::floor(number))) {
    refuse(option.name, text, "must be a whole number, from 0 to 2^64 - 1");
  }
  value = exact ? *exact : static_cast<std::uint64_t>(number);
  require_in_range(option.name, number, option.range);
}

void parse(const Option& option, const std::string& text, bool& value) {
  const std::string word = boost::to_lower_copy(text);
  value = word.empty() || word == "true" || word == "yes" || word == "on" || word == "1";
  if (!value && word != "false" && word != "no" && word != "off" && word != "0")
    refuse(option.name, text, "must be true or false");
}

void parse(const Option& option, const std::string& text, std::string& value) {
  value = text;
  if (option.check) option.check(text);
  if (option.choices.empty() || std::ranges::find(option.choices, text) != option.choices.end()) return;
  refuse(option.name, text, fmt::format("must be one of {}", fmt::join(option.choices, ", ")));
}

// Levenshtein's distance.
std::size_t edits_between(const std::string& a, const std::string& b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

template <class Type>
constexpr bool is_list = false;
template <class Item>
constexpr bool is_list<std::vector<Item>> = true;

}  // namespace

double parse_number(const std::string& option, const std::string& text) {
  if (const auto value = whole_text_as<double>(text)) return *value;
  refuse(option, text, "must be a number, such as 0.05 or 5e-2");
}

void check_commas(const Option& option, const std::string& text, std::optional<double> scale) {
  const std::optional<std::string> number = number_with_comma(option, text, scale);
  if (!number) return;
  refuse(option.name, text,
         fmt::format(
             "a comma separates values, but {} looks like one number. Write a number with a decimal point "
             "and no thousands separator, as in 1250.5. If these are separate values, repeat the option, "
             "or put a space after each comma",
             *number));
}

Value parse_value(const Option& option, const std::vector<std::string>& texts) {
  return std::visit(
      [&]<class Type>(const Type& /*fallback*/) -> Value {
        Type value{};
        if constexpr (is_list<Type>) {
          for (const std::string& text : texts) check_commas(option, text);
          std::vector<std::string> items;
          boost::split(items, boost::join(texts, ","), [](char c) { return c == ','; });
          for (std::string& item : items) {
            boost::trim(item);
            if (items.size() > 1 && item.empty())
              refuse(option.name, texts.back(), "a comma has nothing beside it");
            parse(option, item, value.emplace_back());
          }
        } else {
          if (texts.size() > 1) refuse(option.name, boost::join(texts, " and "), "given more than once");
          parse(option, texts.at(0), value);
        }
        return value;
      },
      option.value);
}

std::vector<std::string> texts_of(const Value& value) {
  return std::visit(
      []<class Type>(const Type& held) {
        std::vector<std::string> texts;
        if constexpr (is_list<Type>) {
          for (const auto& item : held) texts.push_back(format_value(item));
        } else {
          texts.push_back(format_value(held));
        }
        return texts;
      },
      value);
}

std::string format_value(const Value& value) {
  return std::visit(
      []<class Type>(const Type& held) {
        if constexpr (is_list<Type>) {
          return fmt::format("{}", fmt::join(held, ","));
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

std::string shell_quoted(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_=+/.,:@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, plain)
             ? word
             : fmt::format("'{}'", boost::replace_all_copy(word, "'", "'\\''"));
}

std::string suggestion(const std::string& word, const std::vector<std::string>& names,
                       const std::string& prefix) {
  if (names.empty() || word.empty()) return "";
  const std::string lower = boost::to_lower_copy(word);
  const auto distance = [&](const std::string& name) {
    return name.starts_with(lower) ? 1 : edits_between(lower, name);
  };
  const std::string nearest = std::ranges::min(names, {}, distance);
  return distance(nearest) <= 1 + word.size() / 4 ? fmt::format(" (did you mean {}{}?)", prefix, nearest)
                                                  : "";
}

}  // namespace telescope
