// show and replay.
#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/table.hpp"
#include "engine/witness.hpp"
#include "schedule/unit.hpp"
#include "store/document.hpp"

namespace telescope {
namespace {

bool helped(const Invocation& invocation, const char* command, const std::vector<Option>& options) {
  if (invocation.wants_help())
    invocation.print(
        fmt::format("Usage: {} {} FILE [options]\n\n{}", invocation.program, command, option_list(options)));
  return invocation.wants_help();
}

/// The term that a run has on a level or an index, or would have.
Term named_term(const Parameters& given, const ModelTraits& traits, const Bookmark& at) {
  const auto checked = [&](const char* option, double level) {
    require_in_range(option, level,
                     {static_cast<double>(traits.first_level), static_cast<double>(traits.last_level)});
    return static_cast<int>(level);
  };
  if (!at.levels.indices.empty()) {
    const auto& numbers = given.get<std::vector<double>>("index");
    MultiIndex index{};
    for (std::size_t d = 0; d < std::min(numbers.size(), traits.directions); ++d)
      index[d] = checked("index", numbers[d]);
    return Term::mixed(index);
  }
  const int level = checked("level", static_cast<double>(given.get<std::uint64_t>("level")));
  for (const Term step : at.levels.terms()) {
    if (const Term term = on_chain(step, at.chain); term.level == level) return term;
  }
  return level == traits.first_level ? Term::alone(level) : Term::correction(level);
}

}  // namespace

ExitCode show_command(Invocation& invocation) {
  if (helped(invocation, "show", {json_option}) || !invocation.leads()) return success;
  const std::string path = invocation.take_word("a result file");
  const bool json = parse_options({json_option}, invocation.words).flag("json");
  invocation.print(load_result(path).report, json);
  return success;
}

ExitCode replay_command(Invocation& invocation) {
  const std::vector<Option> options{
      without_default<std::uint64_t>("level", "the sample's level"),
      without_default<std::vector<double>>("index", "or its index, in a multi-index run", non_negative),
      without_default<std::uint64_t>("sample", "its index on that level, from 0",
                                     {.high = static_cast<double>(sample_limit)}),
      {"pilot", false, "take it from the pilot's streams"},
      json_option};
  if (helped(invocation, "replay", options) || !invocation.leads()) return success;
  const Record record = load_result(invocation.take_word("a result file"));
  const auto& [report, checkpoint] = record;
  const auto [untuned, parameters, given, model_options] =
      rebuild_model(invocation.models, report, invocation.words, options);
  require_same_outputs(*untuned, report);
  if (untuned->learner() != nullptr && !checkpoint.bookmark.lesson)
    throw InputError("this run ended in its training, so it has no samples to replay");
  const TunedModel model(*untuned, stored_tuning(record));
  const ModelTraits traits = model.traits();

  const auto index = given.get<std::uint64_t>("sample");
  const Series series{given.flag("pilot") ? Purpose::pilot : Purpose::production,
                      named_term(given, traits, checkpoint.bookmark)};
  const int level = series.term.level;
  const bool alone = !series.term.coupled();

  Document outputs = Document::array();
  Rows rows{{"output", "fine", "coarse"}};
  bool finite = true;
  for (const auto& [name, fine, coarse] : replay(model, report.seed, series, index)) {
    outputs.push_back({{"name", name}, {"fine", fine}, {"coarse", alone ? Document() : Document(coarse)}});
    rows.push_back({name, fmt::format("{}", fine), alone ? "-" : fmt::format("{}", coarse)});
    finite = finite && std::isfinite(fine) && (alone || std::isfinite(coarse));
  }
  const Document result{{"model", report.model},
                        {"seed", report.seed},
                        {"level", level},
                        {"sample", index},
                        {"variance_reduction", report.variance_reduction.methods},
                        {"outputs", outputs}};
  invocation.print(given.flag("json")
                       ? result.dump(-1, ' ', false, Document::error_handler_t::replace) + '\n'
                       : fmt::format("{}, seed {}, level {}, sample {}, variance reduction {}\n{}",
                                     report.model, report.seed, level, index,
                                     report.variance_reduction.methods, format_columns(rows)));
  // Not a refusal, since a mended model is tried on the sample that broke it.
  try {
    require_same_model(*untuned, record);
  } catch (const std::runtime_error&) {
    invocation.tell(
        "the model has changed since this run was saved, so these are not the values that it counted");
  }
  return finite ? success : model_failed;
}

}  // namespace telescope
