// Users' functions return one number or a std::array of them.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

namespace telescope::detail {

template <class Type>
concept Array = requires {
  std::tuple_size<Type>::value;
};

template <class Type>
inline constexpr std::size_t length = 1;
template <class Item, std::size_t N>
inline constexpr std::size_t length<std::array<Item, N>> = N;

/// An array as it is, or else an array of one Number.
template <class Number, class Value>
auto as_array(const Value& value) {
  if constexpr (Array<Value>) {
    return value;
  } else {
    return std::array<Number, 1>{value};
  }
}

}  // namespace telescope::detail
