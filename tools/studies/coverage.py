#!/usr/bin/env python3
"""Runs problems with known answers on many seeds, and checks that the error bar tells the truth."""

import argparse
import math
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Any

import telescope


def black_scholes(strike: float) -> dict[str, float]:
    """For the gbm model's defaults."""
    normal = NormalDist()
    d2 = (math.log(100 / strike) + 0.03) / 0.2
    digital = math.exp(-0.05) * normal.cdf(d2)
    return {
        "call": 100 * normal.cdf(d2 + 0.2) - strike * digital,
        "digital": digital,
        "vega": 100 * normal.pdf(d2 + 0.2),
    }


@dataclass(frozen=True)
class Case:
    model: str
    options: dict[str, Any]
    eps: float
    truth: float
    output: str = "price"


PLAIN = {"variance_reduction": "none"}
SOBOL = {"sampler": "sobol"}
AT_THE_MONEY = black_scholes(100)
BROADIE_KAYA = {"rate": 0.0319, "v0": 0.010201, "kappa": 6.21, "theta": 0.019, "xi": 0.61, "rho": -0.7}
# The values that are not computed here are from tests/data.
CASES = {
    "calibration": Case("calibration", {}, 0.005, 0, "value"),
    "means that change sign": Case("calibration", {"curvature": 4 / 3}, 0.02, 0, "value"),
    "Milstein call": Case("gbm", PLAIN, 0.02, AT_THE_MONEY["call"]),
    "Euler call": Case("gbm", {"scheme": "euler", **PLAIN}, 0.02, AT_THE_MONEY["call"]),
    "Euler digital": Case(
        "gbm", {"scheme": "euler", "payoff": "digital", **PLAIN}, 0.002, AT_THE_MONEY["digital"]
    ),
    "call, K = 180": Case("gbm", {"strike": 180, **PLAIN}, 0.002, black_scholes(180)["call"]),
    "call, plain Monte Carlo": Case("gbm", {"method": "mc", **PLAIN}, 0.05, AT_THE_MONEY["call"]),
    "call, reduced": Case("gbm", {}, 0.005, AT_THE_MONEY["call"]),
    "call, K = 250, reduced": Case("gbm", {"strike": 250}, 5e-7, black_scholes(250)["call"]),
    "vega, K = 200, reduced": Case(
        "gbm", {"strike": 200, "greeks": True}, 0.01, black_scholes(200)["vega"], "vega"
    ),
    "digital, reduced": Case("gbm", {"payoff": "digital"}, 0.0002, AT_THE_MONEY["digital"]),
    "Asian, reduced": Case("gbm", {"payoff": "asian"}, 0.005, 5.7630879029),
    "lookback, reduced": Case("gbm", {"payoff": "lookback"}, 0.01, 17.2168022374),
    "barrier, reduced": Case("gbm", {"payoff": "barrier"}, 0.02, 9.9492703086),
    "Heston, reduced": Case("heston", BROADIE_KAYA, 0.02, 6.8061133135),
    "American put": Case("american", {"s0": 36, "strike": 40, "rate": 0.06}, 0.01, 4.4866743567),
    "max-call": Case("max-call", {"s0": 90}, 0.05, 8.0728331101),
    "rate contract": Case(
        "rate-contract", {"r0": 0.02, "theta": 0.05, "kappa1": 0.3, "maturity": 7}, 0.02, 104.467
    ),
    "swing": Case("swing", {"dates": 384, "rights": 96}, 0.1, 26.96518),
    "loss probability": Case(
        "nested-quadratic", {"horizon": 0.5, "threshold": 2.012}, 0.001, 0.024998357, "probability"
    ),
    "value at risk": Case("portfolio-risk", {"measure": "var", "tail": 0.1}, 0.02, 0.8593872228, "var"),
    "expected shortfall": Case(
        "nested-quadratic", {"measure": "es", "tail": 0.025}, 0.005, 0.1160451302, "es"
    ),
    "call, Sobol": Case("gbm", SOBOL, 0.001, AT_THE_MONEY["call"]),
    "Euler digital, Sobol": Case(
        "gbm", {"scheme": "euler", "payoff": "digital", **SOBOL}, 0.002, AT_THE_MONEY["digital"]
    ),
    "lookback, Sobol": Case("gbm", {"payoff": "lookback", **SOBOL}, 0.005, 17.2168022374),
    "barrier, Sobol": Case("gbm", {"payoff": "barrier", **SOBOL}, 0.01, 9.9492703086),
    "credit tranche": Case("credit-spde", {}, 5e-5, 0.011209838, "loss"),
    "credit tranche, multi-index": Case("credit-spde", {"method": "mimc"}, 5e-5, 0.011209838, "loss"),
}
PLANS = ("adaptive", "frozen")


@dataclass(frozen=True)
class Tally:
    clean: float
    """The share of runs that met their target with no warning about the output."""
    rmse: float
    """In units of ε."""
    covered: float
    """The share of runs whose 95% interval, widened by the bias, holds the truth."""

    def holds(self) -> bool:
        return self.clean >= 0.99 and self.rmse <= 1.05 and self.covered >= 0.93


def study(name: str, plan: str, seeds: int) -> Tally:
    case = CASES[name]
    clean, squares, covered = [], [], []
    with warnings.catch_warnings(action="ignore", category=telescope.ResultWarning):
        for seed in range(seeds):
            result = telescope.run(
                case.model,
                **case.options,
                eps={case.output: case.eps},
                plan=plan,
                seed=seed,
                threads=1,
                quiet=True,
            )
            output = result[case.output]
            clean.append(result.ok and not any(text.startswith(case.output) for _, text in result.warnings))
            squares.append(((output.estimate - case.truth) / case.eps) ** 2)
            covered.append(output.interval[0] - output.bias <= case.truth <= output.interval[1] + output.bias)
    return Tally(fmean(clean), math.sqrt(fmean(squares)), fmean(covered))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    arguments = parser.parse_args()
    print(
        "| case | ε | adaptive: clean | RMSE/ε | covered | frozen: clean | RMSE/ε | covered |\n"
        + "|---" * 8
        + "|"
    )
    holds = True
    with ProcessPoolExecutor() as pool:
        futures = {
            name: [pool.submit(study, name, plan, arguments.seeds) for plan in PLANS]
            for name in arguments.only
        }
        for name, pair in futures.items():
            tallies = [future.result() for future in pair]
            cells = " | ".join(f"{t.clean:.1%} | {t.rmse:.2f} | {t.covered:.1%}" for t in tallies)
            print(f"| {name} | {CASES[name].eps:g} | {cells} |", flush=True)
            holds = holds and all(tally.holds() for tally in tallies)
    sys.exit(0 if holds else "a case misses: clean ≥ 99%, RMSE ≤ 1.05 ε, covered ≥ 93%")


if __name__ == "__main__":
    main()
