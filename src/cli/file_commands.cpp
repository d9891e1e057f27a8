// show and replay.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/table.hpp"
#include "schedule/unit.hpp"
#include "store/document.hpp"
#include "store/result_file.hpp"
#include "telescope/error.hpp"

namespace telescope {

ExitCode show_command(Invocation& invocation) {
  const std::string path = invocation.take_word("a result file");
  const bool json = parse_options({json_option}, invocation.words).flag("json");
  if (invocation.leads()) invocation.print(load_result(path), json);
  return success;
}

ExitCode replay_command(Invocation& invocation) {
  const std::string path = invocation.take_word("a result file");
  const Parameters given = parse_options({without_default<std::uint64_t>("level", ""),
                                          without_default<std::uint64_t>("sample", "", {.high = static_cast<double>(sample_limit)}),
                                          {"pilot", false, ""}, json_option}, invocation.words);
  if (!invocation.leads()) return success;
  const Report report = load_result(path);
  const std::unique_ptr<Model> model = invocation.model_named(report.model).make(report.parameters);
  const ModelTraits traits = model->traits();
  require_in_range("level", static_cast<double>(given.get<std::uint64_t>("level")),
                   {static_cast<double>(traits.first_level), static_cast<double>(traits.last_level)});
  const auto level = static_cast<int>(given.get<std::uint64_t>("level"));
  const auto index = given.get<std::uint64_t>("sample");
  const bool alone = level == traits.first_level || (!report.levels.empty() && level == report.levels.front().level);
  const Series series{given.flag("pilot") ? Purpose::pilot : Purpose::production, alone ? Term::alone(level) : Term::correction(level)};

  Document outputs = Document::array();
  Rows rows{{"output", "fine", "coarse"}};
  const std::vector<SampleValue> values = replay(*model, report.seed, series, index);
  for (std::size_t k = 0; k < values.size(); ++k) {
    const auto [fine, coarse] = values[k];
    outputs.push_back({{"name", traits.outputs[k].name}, {"fine", fine}, {"coarse", coarse}});
    rows.push_back({traits.outputs[k].name, fmt::format("{}", fine), alone ? "-" : fmt::format("{}", coarse)});
  }
  const Document result{{"model", report.model}, {"seed", report.seed}, {"level", level}, {"sample", index}, {"outputs", outputs}};
  invocation.print(given.flag("json") ? result.dump() + '\n'
                                      : fmt::format("{}, seed {}, level {}, sample {}\n{}", report.model, report.seed, level, index, format_columns(rows)));
  return success;
}

}  // namespace telescope
