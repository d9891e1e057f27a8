#include "telescope/run.hpp"

#include <utility>

#include "engine/agreement.hpp"
#include "engine/job.hpp"

namespace telescope {
namespace {

Report carry_out(const Model& model, const Settings& settings, const RunOptions& options, bool resumes) {
  Transport alone;
  Transport& transport = options.ranks ? *options.ranks : alone;
  const Route route{.language = Language::cpp, .resumes = resumes};
  Order order{.model = {&model, [](const Model* /*borrowed*/) {}},
              .settings = settings,
              .options = options,
              .route = route};
  try {
    require_agreement(transport, {{"their command", resumes ? "resume" : name_of(options.command)}});
    if (resumes) {
      together(transport, [&] {
        if (!options.out) throw InputError("resume needs the file, as options.out");
      });
      order.stored = open_stored(transport, options.out.value_or(""));
      const Report& earlier = order.stored->record.report;
      order.settings = resumed_settings(earlier.options, settings);
      order.name = earlier.model;
      order.parameters = earlier.parameters;
    }
    return Job(std::move(order), transport).run_everywhere([](const Progress& /*progress*/) {
      return false;
    });
  } catch (const InputError& error) {
    throw InputError(reworded(error.what(), route));
  }
}

}  // namespace

Report run(const Model& model, const Settings& settings, const RunOptions& options) {
  return carry_out(model, settings, options, false);
}

Report resume(const Model& model, const Settings& changes, const RunOptions& options) {
  return carry_out(model, changes, options, true);
}

}  // namespace telescope
