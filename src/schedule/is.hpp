#pragma once

#include <type_traits>

namespace telescope {

/// That type, const or not: one list of its fields then serves for writing and for reading.
template <class Self, class Type>
concept Is = std::is_same_v<std::remove_const_t<Self>, Type>;

}  // namespace telescope
