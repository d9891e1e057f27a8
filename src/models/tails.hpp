// Bounds on the tails of a positive variable M, such as an asset over its forward, from its moments.
#pragma once

#include <functional>
#include <vector>

namespace telescope {

/// Each bound is the best over a range of powers k. `side` is +1 for the upper tail and −1 for the lower.
/// By Jensen's inequality the bounds for a martingale's last value also hold for any average of its path.
class Tails {
 public:
  /// `log_moment(k)` is at least log E M^k, or infinite. It is asked for k ≥ 1 and k < 0.
  explicit Tails(const std::function<double(double)>& log_moment);

  /// Of P(side·(M − level) > 0), by Markov's inequality.
  [[nodiscard]] double chance(double side, double level) const;
  /// Of E (side·(M − level))⁺.
  [[nodiscard]] double excess(double side, double level) const;
  /// The farthest that the mean of M can lie to this side on an event of this chance, by Hölder's inequality.
  [[nodiscard]] double extreme(double side, double chance) const;
  /// Of E[|M − 1|; A], for any event A of this chance.
  [[nodiscard]] double departure(double chance) const;

 private:
  struct Moment {
    double power, log_value;
    double log_excess;  // (side·(x − 1))⁺ ≤ e^log_excess·x^power
  };

  [[nodiscard]] double least(double side, const auto& bound) const;

  std::vector<Moment> upper_, lower_;
};

}  // namespace telescope
