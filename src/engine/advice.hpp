// Messages name options as the command line does. This rewords them for the way that the run was started.
#pragma once

#include <string>
#include <vector>

#include "telescope/report.hpp"

namespace telescope {

enum class Language { command_line, python, cpp };

/// How the user asked for the run.
struct Route {
  Language language = Language::command_line;
  std::vector<std::string> model_options{};  ///< those that the model takes on this route
  bool resumes = false;
};

/// Whether `resume` takes this option of the engine's.
bool may_change_on_resume(const std::string& option);

/// An error's message. --pilot-limit becomes pilot_limit= in Python, and Settings::pilot_limit in C++.
std::string reworded(const std::string& message, const Route& route);

/// Likewise. After `resume`, a warning also says which of its options need a new run.
void reword_warnings(Report& report, const Route& route);

}  // namespace telescope
