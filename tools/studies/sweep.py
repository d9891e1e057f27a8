#!/usr/bin/env python3
"""Runs random problems with known answers, and counts the wrong results and the false alarms."""

import argparse
import importlib
import math
import pkgutil
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from random import Random

import families

import telescope

FAMILIES: dict[str, families.Family] = {
    name: family
    for module in pkgutil.iter_modules(families.__path__, "families.")
    for name, family in getattr(importlib.import_module(module.name), "FAMILIES", {}).items()
}


@dataclass(frozen=True)
class Outcome:
    family: str
    built_in: bool
    status: str
    """The run's own, or "refused" for a problem past a model's stated limits."""
    miss: float
    """The distance from the truth beyond its uncertainty, over the error that the run printed."""
    warned: bool
    seconds: float
    description: str

    @property
    def met(self) -> bool:
        return self.status == "converged"

    @property
    def unmet(self) -> bool:
        return self.status not in ("converged", "refused")


def run_one(family: str, seed: int, time_limit: float) -> Outcome:
    problem = FAMILIES[family].draw(Random(f"{family} {seed}"))
    built_in = isinstance(problem.model, str)
    options = {"seed": seed, **problem.options}
    label = f"{family} {options}" if built_in else f"{family}, seed {seed}"
    run = telescope.run if built_in else telescope.estimate
    start = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore"):
            result = run(problem.model, **options, threads=1, quiet=True, time_limit=time_limit)
    except (telescope.InputError, telescope.ModelError) as error:
        status = "refused" if isinstance(error, telescope.InputError) else "failed"
        return Outcome(family, built_in, status, math.nan, False, 0, f"{label}: {error}")

    rounding = 1e-12 * abs(problem.truth) + 1e-300
    distance = max(abs(result.estimate - problem.truth) - problem.uncertainty - rounding, 0)
    description = (
        f"{label}: {result.estimate:.8g} ± {result.rmse:.2g} for {problem.truth:.8g}"
        f" {[code for code, _ in result.warnings]}"
    )
    miss = distance / (result.rmse + 1e-300)
    warned = any(code != "cost-mismatch" for code, _ in result.warnings)  # that one depends on timings
    seconds = time.process_time() - start
    return Outcome(family, built_in, result.status, miss, warned, seconds, description)


def row(name: str, outcomes: list[Outcome]) -> str:
    misses = [outcome.miss for outcome in outcomes if outcome.met] or [math.nan]
    cells = [
        name,
        len(outcomes),
        sum(outcome.status == "refused" for outcome in outcomes),
        sum(outcome.unmet for outcome in outcomes),
        sum(outcome.met and outcome.warned for outcome in outcomes),
        f"{math.hypot(*misses) / math.sqrt(len(misses)):.2g}",
        sum(miss > 4.5 for miss in misses),
        f"{max(misses):.2g}",
        f"{sum(outcome.seconds for outcome in outcomes):.0f}",
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def holds(outcomes: list[Outcome]) -> bool:
    """Of 20,000 runs at most 5 are 4.5 errors off and none is 6 off; at most 1% of the built-in are unmet."""
    misses = [outcome.miss for outcome in outcomes if outcome.met]
    unmet = [outcome.unmet for outcome in outcomes if outcome.built_in]
    return (
        sum(miss > 4.5 for miss in misses) <= math.ceil(len(outcomes) / 4000)
        and all(miss <= 6 for miss in misses)
        and sum(unmet) <= len(unmet) / 100
    )


def sweep(
    names: list[str], runs: int, first_seed: int, time_limit: float, workers: int | None
) -> list[Outcome]:
    total = sum(FAMILIES[name].weight for name in names)
    drawn = [
        (name, first_seed + n)
        for name in names
        for n in range(math.ceil(runs * FAMILIES[name].weight / total))
    ]
    outcomes = []
    with ProcessPoolExecutor(workers) as pool:
        for outcome in pool.map(
            partial(run_one, time_limit=time_limit), *zip(*drawn, strict=True), chunksize=4
        ):
            outcomes.append(outcome)
            if outcome.unmet or outcome.warned or outcome.miss > 4:
                print(
                    f"{outcome.status}, {outcome.miss:.1f} errors off: {outcome.description}", file=sys.stderr
                )
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES), metavar="FAMILY")
    parser.add_argument("--time-limit", type=float, default=60, help="seconds, after which a run is unmet")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    outcomes = sweep(
        arguments.only, arguments.runs, arguments.first_seed, arguments.time_limit, arguments.workers
    )
    print("| family | runs | refused | unmet | met, with a warning | RMS miss | over 4.5 | worst | seconds |")
    print("|---" * 9 + "|")
    for name in arguments.only:
        print(row(name, [outcome for outcome in outcomes if outcome.family == name]))
    print(row("all", outcomes))
    sys.exit(0 if holds(outcomes) else f"the sweep fails. It must hold that: {holds.__doc__}")


if __name__ == "__main__":
    main()
