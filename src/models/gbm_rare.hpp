// How rare the event is that a `gbm` option depends on, and what rare events can add to its price and Greeks.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "models/contract.hpp"
#include "models/gbm.hpp"
#include "models/rare_payoffs.hpp"

namespace telescope {

class GbmRareEvents {
 public:
  GbmRareEvents(const Contract& contract, const Gbm& gbm);

  /// As Model::rare_event_bound.
  [[nodiscard]] std::optional<double> bound(std::size_t output, double chance) const;
  /// For each strike, a bound on the chance that the payoff is not its usual constant.
  [[nodiscard]] const std::vector<double>& chances() const { return chances_; }

 private:
  struct Greeks {
    double delta, vega;
  };

  [[nodiscard]] Greeks vanilla_greeks(double chance) const;
  [[nodiscard]] Greeks digital_greeks(double chance) const;
  [[nodiscard]] Greeks barrier_greeks(std::size_t k) const;

  Contract contract_;
  Gbm gbm_;
  double deviation_;
  bool lookback_, barrier_, digital_;
  RarePayoffs payoffs_;
  std::vector<double> chances_;
  std::vector<double> worth_;  // a bound on the price of a barrier call
};

}  // namespace telescope
