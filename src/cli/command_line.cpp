#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/help.hpp"
#include "cli/table.hpp"
#include "engine/agreement.hpp"
#include "options/values.hpp"
#include "store/document.hpp"
#include "telescope/run.hpp"

namespace telescope {
namespace {

constexpr Seconds patience_with_ranks{5};
constexpr Seconds patience_with_samples{0.25};

/// Ranks that went different ways from here would wait for each other for ever.
void require_one_command(const Invocation& invocation) {
  const Words& words = invocation.words;
  Facts facts;
  if (!words.empty()) facts.emplace_back("their command", invocation.wants_help() ? "help" : words[0]);
  if (words.size() > 1 && !words[1].starts_with('-'))
    facts.emplace_back(named<Command>(words[0]) ? "their model" : "their file", words[1]);
  require_agreement(invocation.transport, facts);
}

ExitCode dispatch(Invocation& invocation) {
  require_one_command(invocation);
  if (invocation.words.empty()) throw InputError("give a command\n\n" + general_help(invocation.program));
  const std::string word = invocation.words.front();
  invocation.words.erase(invocation.words.begin());

  if (const auto command = named<Command>(word)) return sample_command(invocation, *command);
  if (word == "resume") return resume_command(invocation);
  if (word == "show") return show_command(invocation);
  if (word == "replay") return replay_command(invocation);
  if (word == "--help" || word == "-h" || word == "help" || invocation.wants_help()) {
    invocation.print(general_help(invocation.program));
  } else if (word == "models") {
    parse_options({}, invocation.words);
    invocation.print(model_list(invocation.models));
  } else if (word == "--version") {
    invocation.print("Telescope " TELESCOPE_VERSION "\n");
  } else {
    throw InputError(
        fmt::format("unknown command '{}'{}; see {} --help", word,
                    suggestion(word, {"run", "plan", "diagnose", "resume", "show", "replay", "models"}),
                    invocation.program));
  }
  return success;
}

ExitCode dispatch_and_report(Invocation& invocation) {
  const auto fail = [&](const std::exception& error, ExitCode code) {
    invocation.tell(error.what());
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

}  // namespace

bool Invocation::wants_help() const {
  return std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0;
}

std::string Invocation::take_word(const std::string& what) {
  if (words.empty() || words.front().starts_with("--"))
    throw InputError("name " + what + " before the options");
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
  for (const auto& [code, message] : report.warnings) tell(fmt::format("warning [{}] {}", code, message));
}

void Invocation::tell(const std::string& message) const {
  if (leads()) std::fputs(fmt::format("{}: {}\n", program, message).c_str(), stderr);
}

int command_line(int argc, const char* const* argv, const std::vector<ModelDefinition>& models) {
  const Words all(argv, argv + argc);
  Words quoted(all.size());
  std::ranges::transform(all, quoted.begin(), shell_quoted);
  std::unique_ptr<Transport> transport = join_launched_job();
  Invocation invocation{std::filesystem::path(all.at(0)).filename(),
                        fmt::format("{}", fmt::join(quoted, " ")), Words(all.begin() + 1, all.end()), models,
                        *transport};
  const ExitCode code = dispatch_and_report(invocation);
  if (!invocation.job) return code;

  // The result is saved and printed. Neither a silent rank nor a long sample may now keep the job alive.
  invocation.job->close_file();
  Engine& engine = invocation.job->engine();
  if (invocation.leads() && !engine.dismiss(patience_with_ranks)) {
    invocation.tell("a rank has stopped answering, so the job is being ended by force; the result stands");
    transport->abort(code);
  }
  if (!engine.stop_sampling(patience_with_samples)) {
    transport.reset();
    std::_Exit(code);
  }
  return code;
}

}  // namespace telescope
