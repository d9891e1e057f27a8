#include "engine/advice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace telescope {
namespace {

using Names = std::initializer_list<std::string_view>;

const Names changed_on_resume{"eps",         "rel-eps",     "budget",  "max-level",
                              "pilot-limit", "min-samples", "threads", "timeline"};
const Names fixed_settings{"seed",       "plan",   "method",      "sampler",     "variance-reduction",
                           "coarsest",   "finest", "keep-levels", "cost",        "safety",
                           "confidence", "pilot",  "samples",     "unit-seconds"};
const Names run_options{"out", "overwrite", "checkpoint-every", "time-limit"};
const Names traits{"top-is-exact", "weak-order", "bounds"};
const Names flags{"keep-levels", "timeline", "overwrite", "top-is-exact"};
/// Words that are an option's value where they follow it.
const Names choices{"adaptive", "frozen",   "mlmc", "mc",   "mimc",       "philox",  "sobol",
                    "declared", "measured", "auto", "none", "antithetic", "control", "importance"};

bool among(const auto& names, std::string_view name) { return std::ranges::find(names, name) != names.end(); }

bool is_setting(const std::string& name) {
  return among(changed_on_resume, name) || among(fixed_settings, name);
}

/// "--name" or "--name value" within a message.
struct Mention {
  std::size_t start = 0, end = 0;
  std::string name, value;
};

/// Anything else that starts with two dashes is the user's own text, such as a solver's option.
bool is_option(const std::string& name, std::string_view before, const Route& route) {
  if (!before.empty() && before.back() != ' ' && before.back() != '(') return false;
  return is_setting(name) || among(run_options, name) || among(traits, name) ||
         among(route.model_options, name) || before.ends_with("unknown option ") ||
         (name == "help" && before.ends_with("; "));
}

bool is_number(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789+-.,e") == std::string::npos;
}

std::vector<Mention> mentions_in(const std::string& message, const Route& route) {
  const auto word_at = [&](std::size_t at, const char* stops) {
    return message.substr(at, message.find_first_of(stops, at) - at);
  };
  std::vector<Mention> mentions;
  for (std::size_t at = message.find("--"); at != std::string::npos; at = message.find("--", at + 2)) {
    const std::string name = word_at(at + 2, " ,.:;?)=\n");
    if (!is_option(name, std::string_view(message).substr(0, at), route)) continue;
    Mention mention{at, at + 2 + name.size(), name, ""};
    if (message[mention.end] == ' ') {
      std::string next = word_at(mention.end + 1, " ;)\n");
      const bool is_subject = next.ends_with(':');  // as in "--payoff asain: must be"
      next.erase(next.find_last_not_of(",.:") + 1);
      if (is_subject || is_number(next) || among(choices, next)) {
        mention.value = next;
        mention.end += 1 + next.size();
      }
    }
    mentions.push_back(mention);
  }
  return mentions;
}

std::string spelt(const Mention& mention, const Route& route) {
  const auto& [start, end, name, value] = mention;
  if (name == "help" && route.language != Language::command_line) return "`telescope run MODEL --help`";
  std::string field = name;
  std::ranges::replace(field, '-', '_');
  if (among(traits, name) && !among(route.model_options, name)) {
    if (name == "bounds") return "Model::rare_event_bound";
    return "ModelTraits::" + field + (name == "top-is-exact" ? " (in an Sde, exact_steps)" : "");
  }

  if (route.language == Language::python) {
    if (value.empty()) return field + (among(flags, name) ? "=True" : "=");
    return fmt::format("{0}={2}{1}{2}", field, value, is_number(value) || value[0] == '\'' ? "" : "'");
  }
  if (route.language == Language::cpp) {
    return fmt::format("{}::{}{}{}", is_setting(name) ? "Settings" : "RunOptions", field,
                       value.empty() ? "" : " = ", value);
  }
  return fmt::format("--{}{}{}", name, value.empty() ? "" : " ", value);
}

std::string reworded_advice(const std::string& message, const Route& route) {
  constexpr std::string_view new_run = "start a new run";
  std::string text = reworded(message, route);
  if (!route.resumes || message.find(new_run) != std::string::npos) return text;

  std::vector<std::string> fixed;
  for (const Mention& mention : mentions_in(message, route)) {
    const std::string option = spelt(mention, route);
    if (!may_change_on_resume(mention.name) && !among(run_options, mention.name) && !among(fixed, option))
      fixed.push_back(option);
  }
  if (fixed.empty()) return text;
  return fmt::format("{}{} For {}, {}: resume cannot change that.", text, text.ends_with('.') ? "" : ".",
                     fmt::join(fixed, " or "), new_run);
}

}  // namespace

bool may_change_on_resume(const std::string& option) { return among(changed_on_resume, option); }

std::string reworded(const std::string& message, const Route& route) {
  std::string text;
  std::size_t done = 0;
  for (const Mention& mention : mentions_in(message, route)) {
    if (mention.start < done) continue;
    text += message.substr(done, mention.start - done) + spelt(mention, route);
    done = mention.end;
  }
  return text + message.substr(done);
}

void reword_warnings(Report& report, const Route& route) {
  for (Warning& warning : report.warnings) {
    // A failure quotes the model's own words.
    if (warning.code != "model-failed") warning.message = reworded_advice(warning.message, route);
  }
}

}  // namespace telescope
