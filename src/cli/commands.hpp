#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/orders.hpp"
#include "engine/job.hpp"

namespace telescope {

enum ExitCode : int {
  success = 0,
  failure = 1,
  bad_input = 2,
  target_unmet = 3,
  model_failed = 4,
  stopped = 75
};

/// One use of the command line, on one rank.
struct Invocation {
  std::string program, command_line;
  Words words;  ///< after the command
  const std::vector<ModelDefinition>& models;
  Transport& transport;
  std::unique_ptr<Job> job{};  ///< outlives the command, so that a long sample cannot delay its result

  [[nodiscard]] bool leads() const { return transport.rank() == 0; }
  [[nodiscard]] bool wants_help() const;
  /// Takes the word that must come before the options.
  std::string take_word(const std::string& what);

  /// These write from rank 0 alone, and throw where stdout cannot be written.
  void print(const std::string& text) const;
  void print(const Report& report, bool json) const;
  void tell(const std::string& message) const;
};

ExitCode sample_command(Invocation& invocation, Command command);
ExitCode resume_command(Invocation& invocation);
ExitCode show_command(Invocation& invocation);
ExitCode replay_command(Invocation& invocation);

}  // namespace telescope
