// What a model has learnt, as plain numbers that can be sent and stored.
#pragma once

#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "telescope/error.hpp"

namespace telescope {

using Knowledge = std::vector<double>;

/// For stored knowledge, which an earlier version of the model may have written.
inline void require_fit(bool fits) {
  if (!fits) throw InputError("what this run learnt does not fit the model as it is now; start a new run");
}

/// Appends numbers, lists, and structs that pass their members to `visit` in a static `fields(self, visit)`.
template <class... Types>
void write_to(Knowledge& knowledge, const Types&... values) {
  const auto write = [&]<class Type>(const Type& value) {
    if constexpr (std::is_scalar_v<Type>) {
      knowledge.push_back(static_cast<double>(value));
    } else if constexpr (requires { value.begin(); }) {
      write_to(knowledge, value.size());
      for (const auto& item : value) write_to(knowledge, item);
    } else {
      Type::fields(value, [&](const auto&... members) { write_to(knowledge, members...); });
    }
  };
  (write(values), ...);
}

/// Takes the same values back from the front of `rest`.
template <class... Types>
void read_from(std::span<const double>& rest, Types&... values) {
  const auto next = [&](double needed) {
    require_fit(needed >= 1 && needed <= static_cast<double>(rest.size()));
    return rest.front();
  };
  const auto read = [&]<class Type>(Type& value) {
    if constexpr (std::is_scalar_v<Type>) {
      value = static_cast<Type>(next(1));
      rest = rest.subspan(1);
    } else if constexpr (requires { value.begin(); }) {
      value.resize(static_cast<std::size_t>(next(1 + next(1))));
      rest = rest.subspan(1);
      for (auto& item : value) read_from(rest, item);
    } else {
      Type::fields(value, [&](auto&... members) { read_from(rest, members...); });
    }
  };
  (read(values), ...);
}

template <class Type>
Knowledge to_knowledge(const Type& value) {
  Knowledge knowledge;
  write_to(knowledge, value);
  return knowledge;
}

template <class Type>
Type from_knowledge(std::span<const double> knowledge) {
  Type value{};
  read_from(knowledge, value);
  return value;
}

}  // namespace telescope
