#include "models/gbm_rare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace telescope {
namespace {

constexpr double infinite = std::numeric_limits<double>::infinity();
// A chance that is summed over the steps of a path is known no better than this.
constexpr double rounding = 1e-14;

// Of M = S over its forward: at maturity or, by the reflection principle, at its highest and lowest.
Tails tails_of(double deviation, bool whole_path) {
  return Tails([&](double k) {
    const double half = deviation * deviation / 2;
    return whole_path ? std::numbers::ln2 + (k * k + std::abs(k)) * half : k * (k - 1) * half;
  });
}

struct Interval {
  double low, high;

  [[nodiscard]] Interval within(Interval other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
};

Interval beyond(double side, double level) {
  return side > 0 ? Interval{level, infinite} : Interval{-infinite, level};
}

/// The log of the normal tail that holds the interval.
double log_tail(Interval interval, double mean, double deviation) {
  if (interval.low >= interval.high) return -infinite;
  const double away = std::max(interval.low - mean, mean - interval.high) / deviation;
  return away < 30 ? std::log(normal_cdf(-away)) : -away * away / 2;
}

// log(S_T/S₀) is N(m, s²). On the safe side of a barrier at b, the paths that touched it have e^(2mb/s²)
// times the density of N(m + 2b, s²).
double chance_of_paying(const Contract& contract, const Gbm& gbm, double strike, double s, double m) {
  const double b = std::log(gbm.barrier / contract.s0);
  const Interval pays = beyond(contract.sign, std::log(strike / contract.s0));
  const Interval safe = pays.within(beyond(gbm.barrier_side, b));
  if (!gbm.knocks_in) return std::exp(log_tail(safe, m, s));
  const double ends_past = std::exp(log_tail(pays.within(beyond(-gbm.barrier_side, b)), m, s));
  return std::fmin(ends_past + std::exp(2 * m * b / (s * s) + log_tail(safe, m + 2 * b, s)), 1.0);
}

/// The most that |Z| can average on an event of this chance, for a standard normal Z.
double normal_extreme(double chance) { return std::sqrt(2 * std::log(2 / chance)); }

}  // namespace

GbmRareEvents::GbmRareEvents(const Contract& contract, const Gbm& gbm)
    : contract_(contract),
      gbm_(gbm),
      deviation_(gbm.sigma * std::sqrt(contract.maturity)),
      lookback_(contract.payoff == "lookback"),
      barrier_(contract.payoff == "barrier"),
      digital_(contract.payoff == "digital"),
      payoffs_(contract, tails_of(deviation_, lookback_), contract.sign) {
  for (std::size_t k = 0; k < contract.strikes.size(); ++k) {
    double chance = lookback_ ? 1 : payoffs_.chance(k);
    double worth = infinite;
    if (barrier_) {
      const auto paying = [&](double variances) {
        const double mean = contract.carry * contract.maturity + variances * deviation_ * deviation_;
        return chance_of_paying(contract, gbm, contract.strikes[k], deviation_, mean);
      };
      chance = std::fmin(chance, paying(-0.5));
      // A call pays less than S, and weighting the paths by S adds s² to m.
      if (contract.sign > 0) worth = std::fmin(worth, payoffs_.forward() * paying(0.5));
    }
    worth_.push_back(worth);
    chances_.push_back(chance);
  }
}

std::optional<double> GbmRareEvents::bound(std::size_t output, double chance) const {
  const std::size_t k = output % chances_.size(), derivative = output / chances_.size();
  if (lookback_) {
    // The last spot and the extreme each move by no more than the path. The price is proportional to S₀.
    const double highest = contract_.discount * std::max(contract_.s0, contract_.forward());
    const double price = 2 * highest * payoffs_.tails().departure(chance);
    if (derivative == 2) return std::nullopt;
    return derivative == 0 ? price : price / contract_.s0;
  }
  const double rarer = std::min(chance, chances_[k]);
  if (derivative == 0 && barrier_) {
    return std::min(payoffs_.switched_price(k, rarer), worth_[k]) +
           rounding * (payoffs_.forward() + contract_.discount * contract_.strikes[k]);
  }
  if (derivative == 0 && digital_)
    return payoffs_.price(k, rarer) + rounding * contract_.discount * std::abs(contract_.cash);
  if (rarer < std::numeric_limits<double>::min()) return 0;
  if (derivative == 0) return payoffs_.price(k, rarer);
  const Greeks greeks = barrier_   ? barrier_greeks(k)
                        : digital_ ? digital_greeks(rarer)
                                   : vanilla_greeks(rarer);
  return derivative == 1 ? greeks.delta : greeks.vega;
}

// A path's delta is S/S₀ and its vega S·(W − σt), where W − σt is a Brownian motion once paths are weighted
// by S.
GbmRareEvents::Greeks GbmRareEvents::vanilla_greeks(double chance) const {
  const double weighted = std::min(chance * payoffs_.tails().extreme(1, chance), 1.0);
  return {payoffs_.forward() / contract_.s0 * weighted,
          payoffs_.forward() * std::sqrt(contract_.maturity) * weighted * normal_extreme(weighted)};
}

// The likelihood ratios are Z/(S₀s) and (Z² − 1 − sZ)/σ, with s = σ√T. Z² averages at most 2z².
GbmRareEvents::Greeks GbmRareEvents::digital_greeks(double chance) const {
  const double value = contract_.discount * std::abs(contract_.cash) * chance, z = normal_extreme(chance);
  return {value * z / (contract_.s0 * deviation_), value * (2 * z * z + 1 + deviation_ * z) / gbm_.sigma};
}

// By reflection the price is a sum of terms e^x·Φ(d) for the asset and for the strike. With D above every
// |d|, no term changes by more than 4D/s of itself per unit of log S₀, or 4D²/σ per unit of σ.
GbmRareEvents::Greeks GbmRareEvents::barrier_greeks(std::size_t k) const {
  const double chance = chances_[k], strike = contract_.strikes[k];
  const double terms =
      4 * chance * (contract_.discount * strike + payoffs_.forward() * payoffs_.tails().extreme(1, chance));
  const double span = std::abs(contract_.carry) * contract_.maturity +
                      2 * std::abs(std::log(gbm_.barrier / contract_.s0)) +
                      (strike > 0 ? std::abs(std::log(strike / contract_.s0)) : 0);
  const double d = 1 + span / deviation_ + deviation_;
  return {terms * 4 * d / (contract_.s0 * deviation_), terms * 4 * d * d / gbm_.sigma};
}

}  // namespace telescope
