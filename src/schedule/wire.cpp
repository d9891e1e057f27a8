#include "schedule/wire.hpp"

#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include "schedule/is.hpp"

namespace telescope {
namespace {

// Each type's fields are listed once, for writing and for reading.
void fields(auto& visit, Is<Statistics> auto& s) { visit(s.outputs, s.cost, s.sums); }
void fields(auto& visit, Is<MergeTree::Node> auto& n) { visit(n.first, n.leaves, n.statistics); }
void fields(auto& visit, Is<Tuning> auto& t) {
  visit(t.use, t.antithetic, t.drift, t.coefficients, t.scanned, t.sobol);
}
void fields(auto& visit, Is<Unit> auto& u) {
  visit(u.id, u.series, u.first, u.count, u.leaf, u.ahead, u.tuning);
}
void fields(auto& visit, Is<Reply> auto& r) {
  visit(r.id, r.thread, r.seconds, r.nodes, r.remainder, r.failure, r.failed_index);
}

struct Writer {
  std::string bytes;

  void operator()(const auto&... values) { (write(values), ...); }

  template <class Type>
  void write(const Type& value) {
    if constexpr (std::is_trivially_copyable_v<Type>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.size(); }) {
      write(value.size());
      for (const auto& item : value) write(item);
    } else {
      fields(*this, value);
    }
  }
};

struct Reader {
  std::string_view rest;

  void operator()(auto&... values) { (read(values), ...); }

  template <class Type>
  void read(Type& value) {
    if constexpr (std::is_trivially_copyable_v<Type>) {
      std::memcpy(&value, rest.data(), sizeof value);
      rest.remove_prefix(sizeof value);
    } else if constexpr (requires { value.size(); }) {
      std::size_t size = 0;
      read(size);
      value.resize(size);
      for (auto& item : value) read(item);
    } else {
      fields(*this, value);
    }
  }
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
