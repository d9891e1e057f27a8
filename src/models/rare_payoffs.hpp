// What rare events can add to the price of a European, Asian or digital option.
#pragma once

#include <cstddef>
#include <vector>

#include "models/contract.hpp"
#include "models/tails.hpp"

namespace telescope {

class RarePayoffs {
 public:
  /// `tails` are those of S_T over its forward. `side` is +1 where the samples are calls and −1 for puts.
  RarePayoffs(const Contract& contract, Tails tails, double side);

  /// For strike k: the most that an event of this chance can move the price.
  [[nodiscard]] double price(std::size_t k, double chance) const;
  /// The same where the event may also switch the whole payoff on or off, as a barrier does.
  [[nodiscard]] double switched_price(std::size_t k, double chance) const;
  /// A bound on the chance that the option pays or, for a digital, on the chance of its rarer outcome.
  [[nodiscard]] double chance(std::size_t k) const { return strikes_[k].chance; }

  [[nodiscard]] const Tails& tails() const { return tails_; }
  /// The underlying's mean, discounted.
  [[nodiscard]] double forward() const { return forward_; }

 private:
  /// Money is discounted.
  struct Strike {
    double chance;
    double usual;  // the payoff on the forward
    double cap;    // on the payoff
    double price;  // a bound on the mean distance of the payoff from a constant
  };

  Tails tails_;
  double forward_;
  bool digital_;
  std::vector<Strike> strikes_;
};

}  // namespace telescope
