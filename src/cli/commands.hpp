#pragma once

#include <string>
#include <vector>

#include "options/parse.hpp"
#include "runtime/transport.hpp"
#include "telescope/options.hpp"
#include "telescope/report.hpp"

namespace telescope {

enum ExitCode : int { success = 0, failure = 1, bad_input = 2, target_unmet = 3, model_failed = 4 };

/// One use of the command line, on one rank.
struct Invocation {
  std::string program, command_line;
  Words words;  ///< after the command
  const std::vector<ModelDefinition>& models;
  Transport& transport;

  [[nodiscard]] bool leads() const { return transport.rank() == 0; }
  [[nodiscard]] bool wants_help() const;
  [[nodiscard]] const ModelDefinition& model_named(const std::string& name) const;
  /// Takes the word that must come before the options.
  std::string take_word(const std::string& what);

  /// From rank 0 alone. Throws where stdout cannot be written.
  void print(const std::string& text) const;
  void print(const Report& report, bool json) const;
};

inline const Option json_option{"json", false, "print one JSON object in place of the table"};

ExitCode sample_command(Invocation& invocation, Command command);
ExitCode show_command(Invocation& invocation);
ExitCode replay_command(Invocation& invocation);

}  // namespace telescope
