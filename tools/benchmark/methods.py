"""Nested simulation and Sobol points beside their baselines."""

import importlib
import random
import time
from pathlib import Path
from statistics import geometric_mean, median

from bench import PAYOFFS, Bench, table

TRUE_VALUES = {"european": 10.4505836, "asian": 5.7630879}


def nested(bench: Bench) -> None:
    yardstick = bench.yardstick_seconds("european")
    job = "nested-quadratic --threshold 0.0805"
    rows = []
    for eps in (0.01, 0.003, 0.001):
        ours, plain = bench.seconds(f"{job} --eps {eps}"), bench.seconds(f"{job} --eps {eps} --method mc")
        share = f"1/{yardstick / ours:.0f}" if eps == 0.001 else ""
        rows.append([f"{eps}", f"{ours:.3f} s", f"{plain:.3f} s, {plain / ours:.1f}×", share])
    table("ε | default | `--method mc` | the default's share of the yardstick's European call", rows)

    def book_seconds(positions: int, maturities: int) -> str:
        """Fixed work, since the error of each book has a scale of its own."""
        draw = random.Random(1)
        lines = [
            f"position = {['call', 'put'][n % 2]}:{draw.uniform(70, 130):.2f}:{0.1 + n % maturities / 5000}:1"
            for n in range(positions)
        ]
        Path(bench.folder, "book.ini").write_text("\n".join(lines))
        words = "diagnose portfolio-risk --config book.ini --threshold 1e9 --finest 0 --threads 1"
        start = time.perf_counter()
        bench.timed([bench.program, *words.split(), "--samples", 20_000, "--quiet"])
        return f"{time.perf_counter() - start:.3f} s"

    table(
        "positions | on 10 maturities | each with its own maturity",
        ([f"{n:,}", book_seconds(n, 10), book_seconds(n, n)] for n in (100, 1000, 10_000)),
    )


def qmcpy_run(payoff: str, eps: float, seed: int) -> tuple[float, float]:
    """The seconds of the integration alone, and its error."""
    qmcpy = importlib.import_module("qmcpy")
    option = qmcpy.FinancialOption(
        qmcpy.DigitalNetB2(replications=32, seed=seed),
        option=payoff.upper(),
        volatility=0.2,
        start_price=100,
        strike_price=100,
        interest_rate=0.05,
    )
    start = time.perf_counter()
    value, _ = qmcpy.CubMLQMC(option, rmse_tol=eps).integrate()
    return time.perf_counter() - start, float(value) - TRUE_VALUES[payoff]


def sobol(bench: Bench) -> None:
    rows, ratios = [], []
    for payoff, job in PAYOFFS.items():
        baseline, philox = bench.yardstick_seconds(payoff), bench.seconds(f"{job} --eps 0.001")
        loose = bench.seconds(f"{job} --eps 0.001 --sampler sobol", seeds=11)
        tight = bench.seconds(f"{job} --eps 0.0001 --sampler sobol", seeds=3)
        ratios.append((baseline / loose, 100 * baseline / tight))
        rows.append(
            [
                payoff,
                f"{philox:.3f} s",
                f"{loose:.3f} s, {ratios[-1][0]:.0f}×",
                f"{tight:.2f} s, {ratios[-1][1]:,.0f}×",
            ]
        )
    rows.append(
        ["geometric mean", "", *(f"{geometric_mean(column):,.0f}×" for column in zip(*ratios, strict=True))]
    )
    table("option | Philox, ε = 0.001 | Sobol, ε = 0.001 | Sobol, ε = 0.0001 (ratio extrapolated)", rows)

    def beside_qmcpy(payoff: str, eps: float) -> list[str]:
        times, errors = zip(*(qmcpy_run(payoff, eps, seed) for seed in range(1, 4)), strict=True)
        ours = bench.seconds(f"{PAYOFFS[payoff]} --eps {eps} --sampler sobol")
        return [
            payoff,
            f"{eps}",
            f"{median(times):.2f} s",
            f"{max(map(abs, errors)) / eps:.1f} ε",
            f"{ours:.3f} s, {median(times) / ours:.0f}×",
        ]

    table(
        "option | ε | QMCPy | its worst error | Telescope",
        (beside_qmcpy(payoff, eps) for payoff in TRUE_VALUES for eps in (0.001, 0.0003)),
    )
