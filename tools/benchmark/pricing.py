"""Telescope's models beside their baselines."""

import json
import math
from statistics import geometric_mean
from typing import Any

from bench import NARROWER, PAYOFFS, PLAIN, Bench, table

HESTON = {
    "Broadie and Kaya, T = 1": (0.0319, 0.010201, 6.21, 0.019, 0.61, -0.7, 1),
    "Broadie and Kaya, T = 5": (0.05, 0.09, 2, 0.09, 1, -0.3, 5),
    "Andersen, T = 10": (0, 0.04, 0.5, 0.04, 1, -0.9, 10),
}


def yardstick(bench: Bench) -> None:
    rows, ratios = [], []
    for payoff, option in PAYOFFS.items():
        baseline, job = bench.yardstick_seconds(payoff), f"{option} --eps 0.001"
        ours = [
            bench.seconds(f"{job} {PLAIN}"),
            *(bench.seconds(f"{job} {PLAIN}", TELESCOPE_VECTORS=vectors) for vectors in NARROWER),
            bench.seconds(job),
        ]
        ratios.append([baseline / seconds for seconds in ours])
        rows.append([payoff, f"{baseline:.1f} s", *(f"{s:.3f} s, {baseline / s:.0f}×" for s in ours)])
    rows.append(
        [
            "geometric mean",
            "",
            *(f"{geometric_mean(column):.0f}×" for column in zip(*ratios, strict=True)),
        ]
    )
    narrower = "".join(f"the same, {vectors.upper()} | " for vectors in NARROWER)
    table(f"option | yardstick | no variance reduction | {narrower}defaults", rows)


def qe_seconds(
    bench: Bench, options: dict[str, Any], eps: float, samples: int = 2_000_000
) -> tuple[int, float]:
    """Steps and seconds, extrapolated from the last step count whose bias could be measured.

    Two assumptions favour QuantLib: the bias falls as steps^-2, and ε² is split as suits it best.
    """
    steps, measured = 1, []
    while True:
        run = json.loads(
            bench.timed([bench.tools / "quantlib", "qe", json.dumps(options), steps, samples])[1]
        )
        if abs(run["error"]) > 3 * run["std_error"]:
            measured.append(abs(run["error"]) * steps**2)
        elif steps >= 4:
            break
        steps *= 2
    each = run["seconds"] / steps * run["std_error"] ** 2  # seconds × variance, for one step
    room = {n: eps**2 - (measured[-1] / n**2) ** 2 for n in range(1, 10_000)}
    best = min((n for n in room if room[n] > 0), key=lambda n: n / room[n])
    return best, each * best / room[best]


def heston(bench: Bench) -> None:
    def row(name: str) -> list[str]:
        options = dict(
            zip(("rate", "v0", "kappa", "theta", "xi", "rho", "maturity"), HESTON[name], strict=True)
        )
        ours = bench.seconds(
            "heston --eps 0.005 " + " ".join(f"--{key}={value}" for key, value in options.items())
        )
        steps, theirs = qe_seconds(
            bench, {"s0": 100, "strike": 100, "dividend": 0, "kind": "call", **options}, 0.005
        )
        return [name, str(steps), f"{theirs:.0f} s", f"{ours:.3f} s, {theirs / ours:.0f}×"]

    table("case | QE steps | QuantLib (extrapolated) | Telescope", map(row, HESTON))


def american(bench: Bench) -> None:
    """The first row of Longstaff and Schwartz's table, to a standard error of 0.001."""
    options = {
        "s0": 36,
        "strike": 40,
        "rate": 0.06,
        "dividend": 0,
        "sigma": 0.2,
        "maturity": 1,
        "kind": "put",
    }
    truth, eps = 4.4778111, 0.001
    job = f"american --dates 50 --eps {eps} " + " ".join(f"--{key}={value}" for key, value in options.items())

    def quantlib(pairs: int) -> Any:
        contract = json.dumps({**options, "value": truth})
        return json.loads(bench.timed([bench.tools / "quantlib", "lsm", contract, 50, pairs])[1])

    theirs = quantlib(round(100_000 * (quantlib(100_000)["std_error"] / eps) ** 2))
    ours = bench.seconds(job)
    errors = [bench.result(f"{job} --seed {seed}")[1]["estimate"] - truth for seed in range(20)]
    table(
        "program | time | error",
        [
            ["QuantLib", f"{theirs['seconds']:.1f} s", f"{theirs['error']:.4f}"],
            [
                "Telescope",
                f"{ours:.3f} s, {theirs['seconds'] / ours:.0f}×",
                f"{math.sqrt(sum(e * e for e in errors) / len(errors)):.4f} (root mean square of 20 seeds)",
            ],
        ],
    )


def contracts(bench: Bench) -> None:
    def rows(model: str, eps: float) -> list[list[str]]:
        job = f"{model} --eps {eps}"
        (ours, multilevel), (plain, single) = bench.result(job), bench.result(f"{job} --method mc")
        mean, error, seconds = map(
            float, bench.timed([bench.tools / "plain_contracts", model, 10**6])[1].split()
        )
        scalar = seconds * (error / eps) ** 2

        def value(output: dict[str, Any]) -> str:
            return f"{output['estimate']:.4f} ± {output['std_error']:.4f}"

        return [
            [f"`{model}`, ε = {eps}", "default", value(multilevel), f"{ours:.2f} s"],
            ["", "`--method mc`", value(single), f"{plain:.1f} s, {plain / ours:.1f}×"],
            [
                "",
                "scalar",
                f"{mean:.4f} ± {error:.4f}",
                f"{scalar:.0f} s (extrapolated), {scalar / ours:.0f}×",
            ],
        ]

    table("model | method | value | time", rows("rate-contract", 0.0005) + rows("swing", 0.003))
