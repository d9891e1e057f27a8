#pragma once

#include <type_traits>

namespace telescope::detail {

/// Takes values apart, for an archive to write or to fill in. Each is a leaf to the archive, a list, or a
/// struct that passes its members to `visit` in a static `fields(self, visit)`.
template <class Archive, class... Types>
void transfer(Archive& archive, Types&... values) {
  const auto one = [&]<class Type>(Type& value) {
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
      Type::fields(value, [&](auto&... members) { transfer(archive, members...); });
    }
  };
  (one(values), ...);
}

}  // namespace telescope::detail
