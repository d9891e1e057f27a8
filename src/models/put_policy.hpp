// The exercise policy of `american`: the best one for each level's dates, and what the finest still loses.
#pragma once

#include <vector>

#include "models/put_lattice.hpp"
#include "telescope/stopping/course.hpp"

namespace telescope {

struct PutPolicy {
  /// A policy that was trained on paths, in an older result file, starts with its maturity instead.
  static constexpr double solved = -1;

  double kind = solved;
  double horizon = 0;       ///< the holder's last date: maturity, unless next to no value lies after it
  std::uint64_t dates = 0;  ///< the contract's up to there; 0 for any time
  std::vector<PutSolution> levels;
  bool is_known = false;  ///< sampling would add nothing to `known_price`
  double known_price = 0;
  double loss = 0;  ///< of the last level, or of the known price, against the contract

  [[nodiscard]] StoppingOptions ladder() const { return {.maturity = horizon, .dates = dates}; }
  [[nodiscard]] Dates last_dates() const { return dates_on(static_cast<int>(levels.size()) - 1, ladder()); }

  static void fields(auto& self, const auto& visit) {
    visit(self.kind, self.horizon, self.dates, self.levels, self.is_known, self.known_price, self.loss);
  }
};

/// Solves level after level, until the last loses little of the run's target.
PutPolicy find_put_policy(Trainer& trainer, const PutTerms& terms, const StoppingOptions& contract,
                          double european, double intrinsic);

/// Answers its questions. On a worker, so that rank 0 can still stop in time.
void study_put(const PutTerms& terms, const Knowledge& question, Batch& batch);

}  // namespace telescope
