#include "schedule/wire.hpp"

#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include "telescope/detail/fields.hpp"

namespace telescope {
namespace {

struct Writer {
  template <class Type>
  static constexpr bool is_leaf = std::is_trivially_copyable_v<Type>;

  void operator()(const auto&... values) { (detail::transfer(*this, values), ...); }
  void leaf(const auto& value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }

  std::string bytes;
};

struct Reader {
  template <class Type>
  static constexpr bool is_leaf = std::is_trivially_copyable_v<Type>;

  void operator()(auto&... values) { (detail::transfer(*this, values), ...); }

  void leaf(auto& value) {
    std::memcpy(&value, rest.data(), sizeof value);
    rest.remove_prefix(sizeof value);
  }

  std::size_t size() {
    std::size_t count = 0;
    leaf(count);
    return count;
  }

  std::string_view rest;
};

}  // namespace

std::string encode(const std::vector<Unit>& units, std::shared_ptr<const Lesson>& last) {
  Writer writer;
  for (const Unit& unit : units) {
    const std::shared_ptr<const Lesson>& lesson = unit.tuning.lesson;
    writer(unit, lesson != nullptr, lesson && lesson != last);
    if (lesson && std::exchange(last, lesson) != lesson) writer(lesson->knowledge());
  }
  return std::move(writer.bytes);
}

std::vector<Unit> decode_units(const std::string& bytes, std::shared_ptr<const Lesson>& last) {
  std::vector<Unit> units;
  for (Reader reader{bytes}; !reader.rest.empty();) {
    bool has_lesson = false, is_new = false;
    reader(units.emplace_back(), has_lesson, is_new);
    if (Knowledge knowledge; is_new) {
      reader(knowledge);
      last = std::make_shared<Lesson>(std::move(knowledge));
    }
    if (has_lesson) units.back().tuning.lesson = last;
  }
  return units;
}

std::string encode(const std::vector<Reply>& replies) {
  Writer writer;
  for (const Reply& reply : replies) writer(reply);
  return std::move(writer.bytes);
}

std::vector<Reply> decode_replies(const std::string& bytes) {
  std::vector<Reply> replies;
  for (Reader reader{bytes}; !reader.rest.empty();) reader(replies.emplace_back());
  return replies;
}

}  // namespace telescope
