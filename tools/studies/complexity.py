#!/usr/bin/env python3
"""Measures the cost of a European call against ε, for plain and multilevel Monte Carlo."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import telescope

# Each with its tightest ε.
METHODS = {
    "plain Monte Carlo, Euler": ("mc", "euler", 0.001),
    "multilevel, Euler": ("mlmc", "euler", 0.00025),
    "multilevel, Milstein": ("mlmc", "milstein", 0.00025),
}
# On the coarse levels of looser targets, Euler's bias falls faster than its order.
TARGETS = 0.008 / 2 ** np.arange(6)


def mean_cost(method: str, scheme: str, eps: float, seeds: int) -> float:
    options = {"method": method, "scheme": scheme, "eps": eps, "variance_reduction": "none", "quiet": True}
    return float(np.mean([telescope.run("gbm", seed=seed, **options).cost for seed in range(seeds)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/complexity.png"))
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()

    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    print("| method | ε | fitted cost |\n|---|---|---|")
    for colour, (name, (method, scheme, tightest)) in enumerate(METHODS.items()):
        eps = TARGETS[tightest <= TARGETS]
        cost = np.array([mean_cost(method, scheme, e, arguments.seeds) for e in eps])
        power = np.polyfit(np.log(eps), np.log(cost), 1)[0]
        print(f"| {name} | {eps[0]:g} to {eps[-1]:g} | ε^{power:.2f} |", flush=True)
        left.loglog(eps, eps**2 * cost, "o-", color=f"C{colour}", label=f"{name}: $ε^{{{power:.2f}}}$")
        if method == "mlmc":
            line = np.polyfit(np.log(eps), eps * np.sqrt(cost), 1)
            right.semilogx(eps, eps * np.sqrt(cost), "o", color=f"C{colour}")
            right.semilogx(eps, np.polyval(line, np.log(eps)), "--", color=f"C{colour}")
    left.set(xlabel="ε", ylabel="ε² × cost", title="Steps taken, pilots included")
    left.legend()
    right.set(
        xlabel="ε", ylabel="ε × √cost", title="A slope here is ε⁻² log²ε; a flat line is ε⁻²", ylim=(0, None)
    )
    for axes in (left, right):
        axes.set_xticks(TARGETS, [f"{eps:g}" for eps in TARGETS])
        axes.set_xticks([], minor=True)
    figure.savefig(arguments.out, dpi=100)


if __name__ == "__main__":
    main()
