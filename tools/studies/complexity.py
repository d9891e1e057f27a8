#!/usr/bin/env python3
"""Measures cost against ε for each method, prints the fitted powers, and draws them."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

import telescope

MC, SOBOL, MIMC, EULER = {"method": "mc"}, {"sampler": "sobol"}, {"method": "mimc"}, {"scheme": "euler"}
# Each problem's model and loosest ε; each method's options, and how many targets it gets by halving that.
PROBLEMS: dict[str, tuple[str, float, dict[str, tuple[dict[str, str], int]]]] = {
    "European call": (
        "gbm",
        0.008,
        {
            "plain, Euler": (MC | EULER, 3),
            "multilevel, Euler": (EULER, 5),
            "multilevel, Milstein": ({}, 5),
            "Sobol, Milstein": (SOBOL, 9),
        },
    ),
    "Credit tranche": (
        "credit-spde",
        8e-5,
        {
            "plain": (MC, 3),
            "multilevel": ({}, 6),
            "multi-index": (MIMC, 6),
            "multi-index, Sobol": (MIMC | SOBOL, 8),
        },
    ),
    "Loss probability": ("nested-quadratic", 0.004, {"plain": (MC, 4), "multilevel": ({}, 5)}),
}


def typical_cost(model: str, eps: float, options: dict[str, Any], seeds: int) -> float:
    runs = (
        telescope.run(model, eps=eps, seed=seed, variance_reduction="none", quiet=True, **options)
        for seed in range(seeds)
    )
    return float(np.median([run.cost for run in runs]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/complexity.png"))
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()

    figure = Figure(figsize=(13, 4.2), layout="constrained")
    print("| problem | method | ε | fitted cost |\n|---|---|---|---|")
    for axes, (problem, (model, loosest, methods)) in zip(
        figure.subplots(1, 3), PROBLEMS.items(), strict=True
    ):
        for name, (options, targets) in methods.items():
            eps = loosest / 2.0 ** np.arange(targets)
            cost = np.array([typical_cost(model, e, options, arguments.seeds) for e in eps])
            power = np.polyfit(np.log(eps), np.log(cost), 1)[0]
            print(f"| {problem} | {name} | {eps[0]:.2g} to {eps[-1]:.2g} | ε^{power:.2f} |", flush=True)
            axes.loglog(eps, eps**2 * cost, "o-", label=name)
        axes.set(xlabel="ε", ylabel="ε² × cost", title=problem)
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.legend()
    figure.savefig(arguments.out, dpi=100)


if __name__ == "__main__":
    main()
