// dS = (r − q) S dt + σ S dW, with 2^l steps on level l.
#pragma once

#include <cmath>

#include "models/contract.hpp"

namespace telescope {

struct Gbm {
  double sigma = 0;
  bool milstein = true, greeks = false;
  double barrier = 0, barrier_side = 1;  // +1 where the spot starts above it
  bool knocks_in = false;
  double carry = 0;
  /// Where the carry outweighs the volatility, the errors in following it would dwarf the noise. The scheme
  /// is then applied to S·e^(−carry·t), and the bridges are made right for steps that the carry makes long.
  bool strong_carry = false;

  /// A step's mean is S (1 + growth).
  [[nodiscard]] double growth(double h) const { return strong_carry ? std::expm1(carry * h) : carry * h; }
};

// Each payoff is a file of its own, so that they compile side by side.
void sample_european(Block& block, const Contract& contract, const Gbm& gbm);
void sample_asian(Block& block, const Contract& contract, const Gbm& gbm);
void sample_lookback(Block& block, const Contract& contract, const Gbm& gbm);
void sample_barrier(Block& block, const Contract& contract, const Gbm& gbm);
void sample_digital(Block& block, const Contract& contract, const Gbm& gbm);

}  // namespace telescope
