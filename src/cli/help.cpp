#include "cli/help.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/table.hpp"
#include "options/values.hpp"

namespace telescope {

std::string general_help(const std::string& program) {
  const Rows commands{
      {"run MODEL [options]", "estimate to the error asked for, and write the result file"},
      {"plan MODEL [options]", "pilot only: the levels, samples and core-seconds that run would need"},
      {"diagnose MODEL [options]", "a convergence table with fixed samples, rates and verdicts"},
      {"resume FILE [--eps E]", "finish a stopped run, or tighten a finished one"},
      {"show FILE", "print a stored result"},
      {"replay FILE --level L --sample I", "recompute one sample"},
      {"models", "list the models"},
  };
  return fmt::format(
      "Telescope {1}: multilevel Monte Carlo to a stated error.\n\nUsage: [mpirun -n N] {0} COMMAND\n\n{2}\n"
      "'{0} run MODEL --help' gives a model's options and an example.\n"
      "Exit codes: 0 target met, 1 I/O or internal failure, 2 bad input, 3 target unmet, 4 the model "
      "failed,\n"
      "75 stopped early and resumable.\n",
      program, TELESCOPE_VERSION, format_columns(commands, false));
}

std::string model_list(const std::vector<ModelDefinition>& models) {
  Rows rows;
  for (const ModelDefinition& model : models) rows.push_back({model.name, model.summary});
  return format_columns(rows, false);
}

std::string option_list(const std::vector<Option>& options) {
  Rows rows;
  for (const Option& option : options) {
    std::string help = option.help;
    if (!option.choices.empty()) help += fmt::format(": {}", fmt::join(option.choices, ", "));
    const bool shows_default = option.has_default && !std::holds_alternative<bool>(option.value);
    rows.push_back({"--" + option.name + (shows_default ? " " + format_value(option.value) : ""), help});
  }
  return format_columns(rows, false);
}

}  // namespace telescope
