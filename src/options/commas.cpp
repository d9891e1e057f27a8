#include "options/commas.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>

namespace telescope {
namespace {

// Values more than this many times off the scale are suspect, where another reading is at most half as far
// off.
constexpr double far_off = 4;
// Without a scale: 1,250.50 is one number, and 50,100.50 a list.
constexpr double most_rise_to_cents = 10;

using Items = std::vector<std::string>;

bool is_digits(std::string_view text, std::size_t fewest, std::size_t most) {
  return text.size() >= fewest && text.size() <= most &&
         text.find_first_not_of("0123456789") == std::string_view::npos;
}

/// 250 or 250.50
bool is_group(std::string_view text) {
  return is_digits(text.substr(0, 3), 3, 3) &&
         (text.size() == 3 || (text[3] == '.' && is_digits(text.substr(4), 1, text.size())));
}

/// 97 or 1.250
bool is_whole_part(std::string_view text) {
  const std::size_t point = text.find('.');
  return is_digits(text.substr(0, point), 1, text.size()) &&
         (point == std::string_view::npos || (text[0] != '0' && is_digits(text.substr(point + 1), 3, 3)));
}

std::string without_sign(const std::string& item) {
  return boost::trim_left_copy_if(item, [](char c) { return c == ' ' || c == '\t' || c == '+' || c == '-'; });
}

double size_of(const std::string& item) { return std::abs(std::strtod(item.c_str(), nullptr)); }

/// A list as it reads where each comma that can be part of a number is.
struct Reading {
  std::vector<double> sizes;
  std::string suspect;      ///< the first number that such a comma makes
  bool is_certain = false;  ///< at any scale
};

/// The greatest ratio between the scale and one of the sizes.
double distance(const std::vector<double>& sizes, double scale) {
  return std::max(std::ranges::max(sizes) / scale, scale / std::ranges::min(sizes));
}

Reading with_thousands(const Items& items) {
  Reading reading;
  for (std::size_t i = 0; i < items.size(); ++i) {
    std::string digits = without_sign(items[i]);
    std::string typed = items[i];
    const double head = size_of(digits);
    const bool may_go_on = is_digits(digits, 1, 3) && head > 0;
    while (may_go_on && digits.find('.') == std::string::npos && i + 1 < items.size() &&
           is_group(items[i + 1])) {
      const std::string& group = items[++i];
      digits += group;
      typed += ',' + group;
      reading.is_certain =
          reading.is_certain || (group.size() == 6 && size_of(group) > most_rise_to_cents * head);
    }
    if (typed != items[i] && reading.suspect.empty()) reading.suspect = typed;
    reading.sizes.push_back(size_of(digits));
  }
  return reading;
}

Reading with_decimal_commas(const Items& items) {
  Reading reading;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string whole = without_sign(items[i]);
    if (i + 1 == items.size() || !is_whole_part(whole) || !is_digits(items[i + 1], 1, 2)) {
      reading.sizes.push_back(size_of(whole));
      continue;
    }
    if (reading.suspect.empty()) reading.suspect = items[i] + ',' + items[i + 1];
    reading.sizes.push_back(size_of(boost::erase_all_copy(whole, ".") + '.' + items[++i]));
  }
  return reading;
}

/// In a list of words, such as price=1,5 or put:100:1:1,250.50.
std::optional<std::string> at_end_of_word(const Items& items) {
  for (std::size_t i = 0; i + 1 < items.size(); ++i) {
    const std::size_t mark = items[i].find_last_of("=:");
    if (mark != std::string::npos && is_whole_part(without_sign(items[i].substr(mark + 1))) &&
        (is_digits(items[i + 1], 1, items[i + 1].size()) || is_group(items[i + 1]))) {
      return items[i].substr(mark + 1) + ',' + items[i + 1];
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> number_with_comma(const Option& option, const std::string& text,
                                             std::optional<double> scale) {
  Items items;
  boost::split(items, text, [](char c) { return c == ','; });
  if (!std::holds_alternative<std::vector<double>>(option.value)) return at_end_of_word(items);

  for (std::size_t i = 1; i < items.size(); ++i) {
    if (items[i].starts_with('0') && is_digits(items[i].substr(0, 2), 2, 2))  // 1,000 or 1,05
      return boost::trim_copy(items[i - 1]) + ',' + items[i];
  }

  std::vector<double> sizes(items.size());
  std::ranges::transform(items, sizes.begin(), size_of);
  const bool in_order =
      items.size() > 2 && (std::ranges::is_sorted(sizes) || std::ranges::is_sorted(sizes, std::greater()));
  const double off = scale ? distance(sizes, *scale) : 1;
  const auto spaced = static_cast<std::size_t>(
      std::ranges::count_if(items, [](const std::string& item) { return item.starts_with(' '); }));
  for (const Reading& reading : {with_thousands(items), in_order ? Reading() : with_decimal_commas(items)}) {
    if (reading.suspect.empty()) continue;
    // In "1,5, 2,5" the commas with a space are the list's.
    const bool is_spaced = spaced > 0 && spaced + 1 == reading.sizes.size() &&
                           distance(reading.sizes, reading.sizes.front()) < far_off;
    const bool is_nearer = off > far_off && distance(reading.sizes, *scale) < off / 2;
    if (reading.is_certain || is_spaced || is_nearer) return boost::trim_copy(reading.suspect);
  }
  return std::nullopt;
}

}  // namespace telescope
