#include "telescope/plugin.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "models/catalogue.hpp"
#include "telescope/error.hpp"

namespace telescope {
namespace {

// The library stays loaded, since the model's code is in it.
ModelDefinition load(const Parameters& parameters) {
  const std::string& path = parameters.text("library");
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("--library {}: {}", path, cause));
  };
  if (!std::filesystem::is_regular_file(path)) refuse("no such file");

  // Lazily, so that a plug-in for another version can say so; by path, or a bare name is searched for.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_LAZY | RTLD_LOCAL);
  const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): no thread has started
  if (library == nullptr)
    refuse(fmt::format(
        "cannot be loaded ({}); if it was built for another version of Telescope, build it again", reason));
  const auto version = reinterpret_cast<int (*)()>(dlsym(library, "telescope_interface_version"));
  if (version != nullptr && version() != interface_version) {
    refuse(fmt::format("built for interface version {}, and this Telescope has version {}; build it again",
                       version(), interface_version));
  }
  const auto define = reinterpret_cast<void (*)(ModelDefinition&)>(dlsym(library, "telescope_define"));
  if (version == nullptr || define == nullptr)
    refuse("not a Telescope plug-in: it lacks TELESCOPE_PLUGIN(...)");

  ModelDefinition definition;
  define(definition);  // NOLINT(*CallAndMessage): refuse() throws
  return definition;
}

}  // namespace

ModelDefinition plugin_model() {
  Option library =
      without_default<std::string>("library", "the plug-in; with --help too, lists its own options");
  library.role = Role::runs_code;
  return {"plugin",
          "your own C++ model, from a shared library",
          "--library build/examples/libmerton.so --eps 0.01",
          {library},
          {},
          load};
}

}  // namespace telescope
