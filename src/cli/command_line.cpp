#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/table.hpp"
#include "options/values.hpp"
#include "store/document.hpp"
#include "telescope/run.hpp"

namespace telescope {
namespace {

ExitCode dispatch(Invocation& invocation) {
  if (invocation.words.empty()) throw InputError("give a command\n\n" + general_help(invocation.program));
  const std::string word = invocation.words.front();
  invocation.words.erase(invocation.words.begin());

  if (const auto command = named<Command>(word)) return sample_command(invocation, *command);
  if (word == "--help" || word == "-h" || word == "help" || invocation.wants_help()) {
    invocation.print(general_help(invocation.program));
  } else if (word == "show") {
    return show_command(invocation);
  } else if (word == "replay") {
    return replay_command(invocation);
  } else if (word == "models") {
    parse_options({}, invocation.words);
    invocation.print(model_list(invocation.models));
  } else if (word == "--version") {
    invocation.print("Telescope " TELESCOPE_VERSION "\n");
  } else {
    throw InputError(fmt::format("unknown command '{}'{}; see {} --help", word,
                                 suggestion(word, {"run", "plan", "diagnose", "show", "replay", "models"}), invocation.program));
  }
  return success;
}

}  // namespace

bool Invocation::wants_help() const { return std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0; }

const ModelDefinition& Invocation::model_named(const std::string& name) const {
  const auto found = std::ranges::find(models, name, &ModelDefinition::name);
  if (found != models.end()) return *found;
  std::vector<std::string> names(models.size());
  std::ranges::transform(models, names.begin(), &ModelDefinition::name);
  throw InputError(fmt::format("unknown model '{}'{}; the models are {}", name, suggestion(name, names), fmt::join(names, ", ")));
}

std::string Invocation::take_word(const std::string& what) {
  if (words.empty() || words.front().starts_with("--")) throw InputError("name " + what + " before the options");
  std::string word = words.front();
  words.erase(words.begin());
  return word;
}

void Invocation::print(const std::string& text) const {
  if (leads() && (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0)) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void Invocation::print(const Report& report, bool json) const {
  print(json ? to_json(report) + '\n' : format_report(report));
  for (const auto& [code, message] : report.warnings) {
    if (leads()) std::fputs(fmt::format("{}: warning [{}] {}\n", program, code, message).c_str(), stderr);
  }
}

int command_line(int argc, const char* const* argv, const std::vector<ModelDefinition>& models) {
  const Words all(argv, argv + argc);
  const std::unique_ptr<Transport> transport = join_launched_job();
  Invocation invocation{std::filesystem::path(all.at(0)).filename(), fmt::format("{}", fmt::join(all, " ")),
                        Words(all.begin() + 1, all.end()), models, *transport};
  const auto fail = [&](const std::exception& error, ExitCode code) {
    if (invocation.leads()) std::fputs(fmt::format("{}: {}\n", invocation.program, error.what()).c_str(), stderr);
    return code;
  };
  try {
    return dispatch(invocation);
  } catch (const InputError& error) {
    return fail(error, bad_input);
  } catch (const ModelError& error) {
    return fail(error, model_failed);
  } catch (const std::exception& error) {
    return fail(error, failure);
  }
}

}  // namespace telescope
