#include "models/rare_payoffs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace telescope {

RarePayoffs::RarePayoffs(const Contract& contract, Tails tails, double side)
    : tails_(std::move(tails)),
      forward_(contract.discount *
               (contract.payoff == "asian" ? contract.mean_forward() : contract.forward())),
      digital_(contract.payoff == "digital") {
  for (const double strike : contract.strikes) {
    const double level = contract.discount * strike / forward_;
    if (digital_) {
      const double rarer = std::min(tails_.chance(1, level), tails_.chance(-1, level));
      const double paid = contract.discount * std::abs(contract.cash);
      strikes_.push_back({.chance = rarer, .usual = paid, .cap = paid, .price = paid * rarer});
      continue;
    }
    strikes_.push_back({.chance = tails_.chance(side, level),
                        .usual = forward_ * std::max(side * (1 - level), 0.0),
                        .cap = side > 0 ? std::numeric_limits<double>::infinity() : forward_ * level,
                        .price = forward_ * tails_.excess(side, level)});
  }
}

// A call or a put moves by no more than its underlying.
double RarePayoffs::price(std::size_t k, double chance) const {
  if (digital_) return switched_price(k, chance);
  return std::min({strikes_[k].price, strikes_[k].cap * chance, forward_ * tails_.departure(chance)});
}

double RarePayoffs::switched_price(std::size_t k, double chance) const {
  const Strike& strike = strikes_[k];
  if (chance == 0) return 0;
  return std::min(
      {strike.price, strike.cap * chance, strike.usual * chance + forward_ * tails_.departure(chance)});
}

}  // namespace telescope
