// What a model has learnt, as plain numbers that can be sent and stored.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "telescope/detail/fields.hpp"
#include "telescope/error.hpp"

namespace telescope {

using Knowledge = std::vector<double>;

/// For stored knowledge, which an earlier version of the model may have written.
inline void require_fit(bool fits) {
  if (!fits) throw InputError("what this run learnt does not fit the model as it is now; start a new run");
}

namespace detail {

struct KnowledgeWriter {
  template <class Type>
  static constexpr bool is_leaf = std::is_scalar_v<Type>;

  void leaf(auto value) { knowledge.push_back(static_cast<double>(value)); }

  Knowledge knowledge;
};

struct KnowledgeReader {
  template <class Type>
  static constexpr bool is_leaf = std::is_scalar_v<Type>;

  template <class Type>
  void leaf(Type& value) {
    require_fit(!rest.empty());
    value = static_cast<Type>(rest.front());
    rest = rest.subspan(1);
  }

  std::size_t size() {
    double count = 0;
    leaf(count);
    require_fit(count >= 0 && count <= static_cast<double>(rest.size()));
    return static_cast<std::size_t>(count);
  }

  std::span<const double> rest;
};

}  // namespace detail

/// From a number, a list, or a struct that passes its members to `visit` in a static `fields(self, visit)`.
template <class Type>
Knowledge to_knowledge(const Type& value) {
  detail::KnowledgeWriter writer;
  detail::transfer(writer, value);
  return std::move(writer.knowledge);
}

template <class Type>
Type from_knowledge(std::span<const double> knowledge) {
  Type value{};
  detail::KnowledgeReader reader{knowledge};
  detail::transfer(reader, value);
  return value;
}

}  // namespace telescope
