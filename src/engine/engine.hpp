#pragma once

#include <functional>
#include <optional>

#include "runtime/transport.hpp"
#include "telescope/model.hpp"
#include "telescope/report.hpp"

namespace telescope {

struct Progress {
  double seconds = 0;       ///< since the start
  double seconds_left = 0;  ///< by the plan as it stands
  bool planned = false;     ///< false until there is a plan, when only the round in hand is known
};

/// Runs a command on all ranks together. Rank 0 gets the report, and calls `observe` many times a second.
/// An error is thrown on every rank.
std::optional<Report> conduct(const Model& model, const Settings& settings, Command command, Transport& transport,
                              const std::function<void(const Progress&)>& observe);

}  // namespace telescope
