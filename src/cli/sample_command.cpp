// run, plan and diagnose.
#include <fmt/core.h>

#include <cstdio>
#include <optional>

#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/progress.hpp"
#include "engine/engine.hpp"
#include "options/engine_options.hpp"
#include "store/result_file.hpp"

namespace telescope {
namespace {

std::vector<Option> general_options(Command command) {
  std::vector<Option> options = engine_options(command);
  options.insert(options.end(),
                 {
                     without_default<std::string>("out", command == Command::run ? "the result file (default: a new MODEL-N.h5 here)" : "write a result file"),
                     {"overwrite", false, "let --out replace an existing file"},
                     without_default<std::string>("config", "read options from an INI file; the command line wins"),
                     json_option,
                     {"quiet", false, "show no progress"},
                 });
  return options;
}

std::string model_help(const Invocation& invocation, Command command, const ModelDefinition& model) {
  const std::string start = fmt::format("{} {} {}", invocation.program, name_of(command), model.name);
  return fmt::format("{}: {}\n\nUsage: {} [options]\n\nModel options, with their defaults:\n{}\nGeneral options:\n{}\n"
                     "Example:\n  {} run {} {}\n",
                     model.name, model.summary, start, option_list(model.options), option_list(general_options(command)),
                     invocation.program, model.name, model.example);
}

}  // namespace

ExitCode sample_command(Invocation& invocation, Command command) {
  const bool names_model = !invocation.words.empty() && !invocation.words.front().starts_with('-');
  if (!names_model && invocation.models.size() == 1) invocation.words.insert(invocation.words.begin(), invocation.models.front().name);
  if (invocation.wants_help() && invocation.words.front().starts_with('-')) {
    invocation.print(fmt::format("Usage: {} {} MODEL [options]\n\nModels:\n{}\nGeneral options:\n{}", invocation.program,
                                 name_of(command), model_list(invocation.models), option_list(general_options(command))));
    return success;
  }
  const ModelDefinition& definition = invocation.model_named(invocation.take_word("a model"));
  if (invocation.wants_help()) {
    invocation.print(model_help(invocation, command, definition));
    return success;
  }

  Parameters given;
  Settings settings;
  std::unique_ptr<Model> model;
  std::optional<ResultFile> file;
  together(invocation.transport, [&] {
    std::vector<Option> options = general_options(command);
    options.insert(options.end(), definition.options.begin(), definition.options.end());
    given = parse_options(options, invocation.words);
    settings = to_settings(subset(given, engine_options(command)));
    model = definition.make(subset(given, definition.options));
    if (invocation.leads() && (command == Command::run || given.has("out"))) {
      file.emplace(given.has("out") ? std::optional(given.text("out")) : std::nullopt, definition.name, given.flag("overwrite"));
    }
  });

  std::optional<Report> report;
  {
    ProgressDisplay display;
    report = conduct(*model, settings, command, invocation.transport, [&](const Progress& progress) {
      if (!given.flag("quiet")) display.show(progress);
    });
  }
  if (!report) return success;
  report->model = definition.name;
  report->parameters = subset(given, definition.options);
  report->command_line = invocation.command_line;

  // The result reaches the screen even if the disk fails, and the disk even if the screen does.
  std::exception_ptr unsaved;
  try {
    if (file) file->save(*report);
  } catch (const std::exception&) {
    unsaved = std::current_exception();
  }
  invocation.print(*report, given.flag("json"));
  if (unsaved) std::rethrow_exception(unsaved);
  if (file && !given.flag("json")) invocation.print(fmt::format("Saved to {}.\n", file->path().string()));
  return report->ok() ? success : target_unmet;
}

}  // namespace telescope
