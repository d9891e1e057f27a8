#pragma once

#include "telescope/options.hpp"

namespace telescope {

/// Raised whenever a change to these headers needs plug-ins to be built again.
inline constexpr int interface_version = 4;

}  // namespace telescope

/// Makes a shared library a plug-in for the ModelDefinition given, for `telescope run plugin --library FILE`.
#define TELESCOPE_PLUGIN(...)                                                   \
  extern "C" [[gnu::visibility("default")]] int telescope_interface_version() { \
    return ::telescope::interface_version;                                      \
  }                                                                             \
  extern "C" [[gnu::visibility("default")]] void telescope_define(              \
      ::telescope::ModelDefinition& telescope_definition) {                     \
    telescope_definition = __VA_ARGS__;                                         \
  }
