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

// The ratios at which two neighbours are too unlike to be values of one option.
constexpr double most_rise = 10;             // 20,150 is a list, and 1,250 is not
constexpr double most_rise_to_fraction = 2;  // 95,102.5 is a list, and 45,250.50 is not
constexpr double most_fall = 2;              // 100,90 is a list, and 100,5 is not
constexpr double most_spread_of_joined = 4;  // 10,100,1000 is a list, since 10100 and 1000 are unlike too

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
  std::string suspect;  ///< the first number that such a comma makes
  bool unlike = false;  ///< as separate values, the two sides of one would be

  [[nodiscard]] bool is_likely() const {
    return !suspect.empty() && unlike &&
           std::ranges::max(sizes) <= most_spread_of_joined * std::ranges::min(sizes);
  }
};

Reading with_thousands(const Items& items, bool ladder) {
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
      const bool has_cents = group.size() == 6;
      const double most = group.size() > 3 && !ladder ? most_rise_to_fraction : most_rise;
      reading.unlike = reading.unlike || ((!ladder || has_cents) && size_of(group) > most * head);
    }
    if (typed != items[i] && reading.suspect.empty()) reading.suspect = typed;
    reading.sizes.push_back(size_of(digits));
  }
  return reading;
}

Reading with_decimal_commas(const Items& items, bool ladder) {
  std::vector<double> sizes(items.size());
  std::ranges::transform(items, sizes.begin(), size_of);
  const bool in_order =
      items.size() > 2 && (std::ranges::is_sorted(sizes) || std::ranges::is_sorted(sizes, std::greater()));

  Reading reading;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string whole = without_sign(items[i]);
    if (i + 1 == items.size() || !is_whole_part(whole) || !is_digits(items[i + 1], 1, 2)) {
      reading.sizes.push_back(sizes[i]);
      continue;
    }
    if (reading.suspect.empty()) reading.suspect = items[i] + ',' + items[i + 1];
    const bool jumps = sizes[i] > most_fall * sizes[i + 1] || sizes[i + 1] > most_rise * sizes[i];
    reading.unlike = reading.unlike || (jumps && !in_order && !ladder);
    reading.sizes.push_back(size_of(boost::erase_all_copy(whole, ".") + '.' + items[i + 1]));
    ++i;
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

std::optional<std::string> number_with_comma(const Option& option, const std::string& text) {
  Items items;
  boost::split(items, text, [](char c) { return c == ','; });
  const auto* usual = std::get_if<std::vector<double>>(&option.value);
  if (usual == nullptr) return at_end_of_word(items);

  for (std::size_t i = 1; i < items.size(); ++i) {
    if (items[i].starts_with('0') && is_digits(items[i].substr(0, 2), 2, 2))  // 1,000 or 1,05
      return boost::trim_copy(items[i - 1]) + ',' + items[i];
  }

  // An option that has one value by default takes values of one size. The others may climb, as costs do.
  const bool ladder = usual->size() != 1;
  const auto spaced = static_cast<std::size_t>(
      std::ranges::count_if(items, [](const std::string& item) { return item.starts_with(' '); }));
  for (Reading reading : {with_thousands(items, ladder), with_decimal_commas(items, ladder)}) {
    // In "1,5, 2,5" the commas with a space are the list's.
    reading.unlike = reading.unlike || (spaced > 0 && spaced + 1 == reading.sizes.size());
    if (reading.is_likely()) return boost::trim_copy(reading.suspect);
  }
  return std::nullopt;
}

}  // namespace telescope
