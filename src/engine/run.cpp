#include "telescope/run.hpp"

#include <utility>

#include "engine/job.hpp"

namespace telescope {
namespace {

Report carry_out(const Model& model, const Settings& settings, const RunOptions& options, bool resumes) {
  Transport alone;
  Transport& transport = options.ranks ? *options.ranks : alone;
  Order order{.model = {&model, [](const Model* /*borrowed*/) {}}, .settings = settings, .options = options};
  if (resumes) {
    if (!options.out) throw InputError("resume needs the file, as options.out");
    order.stored = open_stored(transport, *options.out);
    const Report& earlier = order.stored->record.report;
    order.settings = resumed_settings(earlier.options, settings);
    order.name = earlier.model;
    order.parameters = earlier.parameters;
  }
  return Job(std::move(order), transport).run_everywhere([](const Progress& /*progress*/) { return false; });
}

}  // namespace

Report run(const Model& model, const Settings& settings, const RunOptions& options) {
  return carry_out(model, settings, options, false);
}

Report resume(const Model& model, const Settings& changes, const RunOptions& options) {
  return carry_out(model, changes, options, true);
}

}  // namespace telescope
