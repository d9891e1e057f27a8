#pragma once

#include "engine/engine.hpp"

namespace telescope {

/// Progress on stderr: a bar on a terminal, an occasional line in a log. A quick run shows nothing.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void show(const Progress& progress);

 private:
  bool terminal_;
  bool drawn_ = false;
  double next_at_;
};

}  // namespace telescope
