#include "schedule/wire.hpp"

#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

namespace telescope {
namespace {

// Each type's fields are listed once, for writing and for reading.
template <class Self, class Type>
concept Is = std::is_same_v<std::remove_const_t<Self>, Type>;

void fields(auto& visit, Is<Statistics> auto& s) { visit(s.outputs, s.cost); }
void fields(auto& visit, Is<MergeTree::Node> auto& n) { visit(n.first, n.leaves, n.statistics); }
void fields(auto& visit, Is<Tuning> auto& t) {
  visit(t.use, t.antithetic, t.drift, t.coefficients, t.scanned);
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

template <class Item>
std::string encode_all(const std::vector<Item>& items) {
  Writer writer;
  for (const Item& item : items) writer(item);
  return std::move(writer.bytes);
}

template <class Item>
std::vector<Item> decode_all(const std::string& bytes) {
  std::vector<Item> items;
  for (Reader reader{bytes}; !reader.rest.empty();) reader(items.emplace_back());
  return items;
}

}  // namespace

std::string encode(const std::vector<Unit>& units) { return encode_all(units); }
std::string encode(const std::vector<Reply>& replies) { return encode_all(replies); }
std::vector<Unit> decode_units(const std::string& bytes) { return decode_all<Unit>(bytes); }
std::vector<Reply> decode_replies(const std::string& bytes) { return decode_all<Reply>(bytes); }

}  // namespace telescope
