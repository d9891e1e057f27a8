#pragma once

#include <type_traits>

namespace telescope::detail {

/// Takes a value apart, for an archive to write or to fill in. It is a leaf to the archive, a list, or a
/// struct that passes its members to `visit` in a static `fields(self, visit)`.
template <class Archive, class Type>
void transfer(Archive& archive, Type& value) {
  if constexpr (Archive::template is_leaf<Type>) {
    archive.leaf(value);
  } else if constexpr (requires { value.begin(); }) {
    if constexpr (std::is_const_v<Type>) {
      archive.leaf(value.size());
    } else {
      value.resize(archive.size());
    }
    for (auto& item : value) transfer(archive, item);
  } else {
    Type::fields(value, [&](auto&... members) { (transfer(archive, members), ...); });
  }
}

}  // namespace telescope::detail
