#include "cli/orders.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "options/engine_options.hpp"
#include "options/values.hpp"

namespace telescope {
namespace {

std::vector<Option> job_options() {
  return {
      without_default<double>("time-limit", "save and stop, with exit 75, within this many seconds"),
      without_default<double>("checkpoint-every",
                              fmt::format("seconds between saves (default: {}, or what a resumed run had)",
                                          default_checkpoint_seconds)),
      without_default<std::string>("config", "read options from an INI file; the command line wins"),
      json_option,
      {"quiet", false, "show no progress"},
  };
}

void read_job_options(const Parameters& given, ParsedOrder& parsed) {
  if (given.has("time-limit")) parsed.order.options.time_limit = given.number("time-limit");
  if (given.has("checkpoint-every")) parsed.order.options.checkpoint_every = given.number("checkpoint-every");
  parsed.json = given.flag("json");
  parsed.quiet = given.flag("quiet");
}

}  // namespace

Words names_of(const std::vector<Option>& options) {
  Words names(options.size());
  std::ranges::transform(options, names.begin(), &Option::name);
  return names;
}

std::vector<Option> general_options(Command command) {
  std::vector<Option> options = engine_options(command);
  options.push_back(without_default<std::string>(
      "out",
      command == Command::run ? "the result file (default: a new MODEL-N.h5 here)" : "write a result file"));
  options.push_back({"overwrite", false, "let --out replace an existing file"});
  std::ranges::copy(job_options(), std::back_inserter(options));
  return options;
}

std::vector<Option> resume_options() {
  std::vector<Option> options = job_options();
  std::ranges::copy_if(engine_options(Command::run), std::inserter(options, options.begin()),
                       [](const Option& option) { return may_change_on_resume(option.name); });
  for (Option& option : options) option.has_default = std::holds_alternative<bool>(option.value);
  return options;
}

const ModelDefinition& model_named(const std::vector<ModelDefinition>& models, const std::string& name) {
  const auto found = std::ranges::find(models, name, &ModelDefinition::name);
  if (found != models.end()) return *found;
  Words names(models.size());
  std::ranges::transform(models, names.begin(), &ModelDefinition::name);
  throw InputError(fmt::format("unknown model '{}'{}; the models are {}", name, suggestion(name, names),
                               fmt::join(names, ", ")));
}

ModelDefinition completed(const ModelDefinition& definition, const Words& words) {
  if (!definition.complete) return definition;
  std::vector<Option> options = definition.options;
  options.push_back(without_default<std::string>("config", ""));
  ModelDefinition whole = definition.complete(parse_options(options, words, Others::ignored));
  whole.name = definition.name;
  whole.options.insert(whole.options.begin(), definition.options.begin(), definition.options.end());
  return whole;
}

ParsedOrder order_run(const ModelDefinition& definition, Command command, const Words& words,
                      Transport& transport) {
  ParsedOrder parsed;
  together(transport, [&] {
    const ModelDefinition whole = completed(definition, words);
    std::vector<Option> options = general_options(command);
    std::ranges::copy(whole.options, std::back_inserter(options));
    const Parameters given = parse_options(options, words);

    Order& order = parsed.order;
    order.name = whole.name;
    order.settings = to_settings(subset(given, engine_options(command)));
    order.parameters = subset(given, whole.options);
    order.model = whole.make(order.parameters);
    order.model_options = whole.options;
    order.route.model_options = names_of(whole.options);
    order.options.command = command;
    if (given.has("out")) order.options.out = given.text("out");
    order.options.overwrite = given.flag("overwrite");
    read_job_options(given, parsed);
  });
  return parsed;
}

Rebuilt rebuild_model(const std::vector<ModelDefinition>& models, const Report& report, const Words& words,
                      std::vector<Option> options) {
  if (std::ranges::count(models, report.model, &ModelDefinition::name) == 0) {
    throw InputError(
        fmt::format("this run is of the model '{}': give it to the program that made it, or in Python to "
                    "telescope.resume(file, function)",
                    report.model));
  }
  const ModelDefinition& listed = model_named(models, report.model);
  std::vector<Option> again = listed.options;
  std::erase_if(again, [](const Option& option) { return option.role == Role::defines_model; });
  for (Option& option : again) option.has_default = false;
  std::ranges::copy(again, std::back_inserter(options));

  Rebuilt rebuilt{{}, {}, parse_options(options, words)};
  for (const Option& option : again) {
    if (option.role != Role::runs_code || rebuilt.given.has(option.name)) continue;
    throw InputError(
        fmt::format("a result file is data, so what it names is never run. If you trust it, add --{} {}",
                    option.name, shell_quoted(format_value(report.parameters.at(option.name)))));
  }

  const ModelDefinition whole = completed(listed, words);
  for (const Option& option : whole.options) {
    if (option.role != Role::defines_model && rebuilt.given.has(option.name)) {
      rebuilt.parameters.values[option.name] = rebuilt.given.at(option.name);
    } else if (option.role != Role::runs_code && report.parameters.has(option.name)) {
      rebuilt.parameters.values[option.name] =
          parse_value(option, texts_of(report.parameters.at(option.name)));
    } else if (option.has_default) {
      rebuilt.parameters.values[option.name] = option.value;
    }
  }
  rebuilt.model = whole.make(rebuilt.parameters);
  rebuilt.options = whole.options;
  return rebuilt;
}

ParsedOrder order_resume(const std::vector<ModelDefinition>& models, const std::string& path,
                         const Words& words, Transport& transport) {
  ParsedOrder parsed;
  Order& order = parsed.order;
  const Report& earlier = order.stored.emplace(open_stored(transport, path)).record.report;
  together(transport, [&] {
    Rebuilt rebuilt = rebuild_model(models, earlier, words, resume_options());
    order.model = std::move(rebuilt.model);
    order.name = earlier.model;
    order.parameters = std::move(rebuilt.parameters);
    order.model_options = rebuilt.options;
    order.route = {.model_options = names_of(rebuilt.options), .resumes = true};
    order.settings = resumed_settings(earlier.options, to_settings(rebuilt.given));
    read_job_options(rebuilt.given, parsed);
  });
  return parsed;
}

}  // namespace telescope
