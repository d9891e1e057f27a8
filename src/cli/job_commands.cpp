// run, plan, diagnose and resume.
#include <fmt/format.h>

#include <utility>

#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/progress.hpp"
#include "cli/signals.hpp"

namespace telescope {
namespace {

std::string model_help(const Invocation& invocation, Command command, const ModelDefinition& model) {
  return fmt::format(
      "{1}: {2}\n\nUsage: {0} {3} {1} [options]\n\nModel options, with their defaults:\n{4}\nGeneral "
      "options:\n{5}\n"
      "Example:\n  {0} run {1} {6}\n",
      invocation.program, model.name, model.summary, name_of(command), option_list(model.options),
      option_list(general_options(command)), model.example);
}

/// "PROGRAM COMMAND FILE", with the options that are never taken from a file.
std::string command_on_file(const Invocation& invocation, const std::string& command,
                            const std::string& path) {
  const Order& order = invocation.job->order();
  std::string text = fmt::format("{} {} {}", shell_quoted(invocation.program), command,
                                 shell_quoted(path.starts_with('-') ? "./" + path : path));
  for (const Option& option : model_named(invocation.models, order.name).options) {
    if (option.role == Role::runs_code)
      text += fmt::format(" --{} {}", option.name, shell_quoted(order.parameters.text(option.name)));
  }
  return text;
}

Report lead(Invocation& invocation, bool quiet) {
  ProgressDisplay display;
  try {
    return invocation.job->lead([&](const Progress& progress) {
      if (!quiet) display.show(progress);
      return stop_signal_received();
    });
  } catch (const SampleFailure& failure) {
    const auto path = invocation.job->saved_path();
    if (!path || failure.series.purpose == Purpose::training) throw;
    throw ModelError(fmt::format(
        "{}\nThe finished samples are kept in {}. To run that sample again:\n  {} --level {} --sample {}{}",
        failure.what(), *path, command_on_file(invocation, "replay", *path), failure.series.term.level,
        failure.index, failure.series.purpose == Purpose::pilot ? " --pilot" : ""));
  }
}

ExitCode carry_out(Invocation& invocation, ParsedOrder parsed) {
  parsed.order.command_line = invocation.command_line;
  catch_stop_signals();
  invocation.job = std::make_unique<Job>(std::move(parsed.order), invocation.transport);
  Job& job = *invocation.job;
  if (!invocation.leads()) {
    job.engine().serve(stop_signal_received);
    return success;
  }

  const Report report = lead(invocation, parsed.quiet);
  const auto path = job.saved_path();
  for (const Warning& note : job.notes()) invocation.tell("note: " + note.message);
  if (report.status == "stopped") {
    job.rethrow_unsaved();
    invocation.tell(path ? "stopped and saved. To go on: " + command_on_file(invocation, "resume", *path)
                         : "stopped; only a run can be resumed");
  }
  invocation.print(report, parsed.json);
  job.rethrow_unsaved();
  if (path && !parsed.json) invocation.print(fmt::format("Saved to {}.\n", *path));
  return report.status == "stopped" ? stopped : report.ok() ? success : target_unmet;
}

}  // namespace

ExitCode sample_command(Invocation& invocation, Command command) {
  Words& words = invocation.words;
  const bool names_model = !words.empty() && !words.front().starts_with('-');
  if (!names_model && invocation.models.size() == 1)
    words.insert(words.begin(), invocation.models.front().name);
  if (invocation.wants_help() && words.front().starts_with('-')) {
    invocation.print(fmt::format("Usage: {} {} MODEL [options]\n\nModels:\n{}\nGeneral options:\n{}",
                                 invocation.program, name_of(command), model_list(invocation.models),
                                 option_list(general_options(command))));
    return success;
  }
  const ModelDefinition definition = model_named(invocation.models, invocation.take_word("a model"));
  if (invocation.wants_help()) {
    invocation.print(
        model_help(invocation, command, words.size() > 1 ? completed(definition, words) : definition));
    return success;
  }

  require_one_job(invocation.transport);
  ParsedOrder parsed = order_run(definition, command, words, invocation.transport);
  parsed.order.numbered_file = command == Command::run;
  return carry_out(invocation, std::move(parsed));
}

ExitCode resume_command(Invocation& invocation) {
  if (invocation.wants_help()) {
    invocation.print(fmt::format(
        "Usage: {} resume FILE [options]\n\nFinishes a stopped run, or takes a finished one to a new "
        "target.\n\n{}",
        invocation.program, option_list(resume_options())));
    return success;
  }
  require_one_job(invocation.transport);
  const std::string path = invocation.take_word("a result file");
  return carry_out(invocation, order_resume(invocation.models, path, invocation.words, invocation.transport));
}

}  // namespace telescope
