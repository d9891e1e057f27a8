// With Milstein the last step's expectation is taken in closed form, which keeps β = 3/2. That step
// multiplies S by c·(½(1 + σ dW)² + least), so it passes K where 1 + σ dW > √(2(K/cS − least)).
//
// A jump has no pathwise derivative, so the Greeks are likelihood ratios in W = W_T: delta = E[P·W]/(S₀σT)
// and vega = E[P·(W²/T − 1 − σW)]/σ.
#include "models/gbm_path.hpp"

namespace telescope {
namespace {

// Taken on past the least that a step can reach, so that a rare fall keeps a smooth tail.
auto odd_root(const auto& x) {
  const auto root = sqrt(abs(x));
  return select(x < 0.0, -root, root);
}

}  // namespace

void sample_digital(Block& block, const Contract& contract, const Gbm& gbm) {
  Grid grid(contract.maturity, block.term());
  const GbmStepper stepper(gbm, gbm.sigma, grid.h);
  const double fine_least = stepper.fine.least(), coarse_least = stepper.coarse.least();
  const bool smooth = gbm.milstein;
  if (smooth) --grid.steps;
  const double root_left = smooth ? grid.root_h : 0;
  const double paid = contract.discount * contract.cash;
  const std::size_t strikes = contract.strikes.size();
  const double fine_scale = smooth ? stepper.fine.scale : 1, coarse_scale = smooth ? stepper.coarse.scale : 1;

  in_lanes(block, [&]<class Real>(Sample<Real>& sample) {
    Real fine = contract.s0, coarse = contract.s0, last_dw = 0;
    const Real w = walk(
        sample, grid, [&](const auto& step) { fine = stepper.fine(fine, last_dw = step.dw[0]); },
        [&](const auto& step) { coarse = stepper.coarse(coarse, step.dw[0]); });
    fine = fine * fine_scale;
    coarse = coarse * coarse_scale;

    // The price, delta and vega. `lead` is 1 + σ dW for the part of the last increment that is known.
    const auto expect = [&](const Real& spot, const Real& lead, double least, double strike) {
      const Real d = smooth ? (lead - odd_root(2 * strike / spot - 2 * least)) *
                                  (contract.sign / (gbm.sigma * root_left))
                            : contract.sign * (spot - strike);
      const Real chance = smooth ? normal_cdf(d) : select(d <= 0.0, 0.0, select(d > 0.0, 1.0, d));
      std::array<Real, 3> values{paid * chance, 0, 0};
      if (!gbm.greeks) return values;
      const Real density = smooth ? normal_pdf(d) : Real(0);
      const Real mean_w = w * chance + contract.sign * root_left * density;
      const Real mean_w2 = w * (2.0 * mean_w - w * chance) + root_left * root_left * (chance - d * density);
      values[1] = mean_w * (paid / (contract.s0 * gbm.sigma * contract.maturity));
      values[2] = (mean_w2 * (1 / contract.maturity) - chance - gbm.sigma * mean_w) * (paid / gbm.sigma);
      return values;
    };

    for (std::size_t k = 0; k < strikes; ++k) {
      const auto on_fine = expect(fine, 1, fine_least, contract.strikes[k]);
      const auto on_coarse =
          sample.coupled() ? expect(coarse, fma(gbm.sigma, last_dw, 1.0), coarse_least, contract.strikes[k])
                           : on_fine;
      sample.set(k, on_fine[0], on_coarse[0]);
      if (!gbm.greeks) continue;
      sample.set(strikes + k, on_fine[1], on_coarse[1]);
      sample.set(2 * strikes + k, on_fine[2], on_coarse[2]);
    }
  });
}

}  // namespace telescope
