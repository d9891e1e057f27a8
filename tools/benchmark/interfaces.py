"""What each interface and the process itself cost."""

import math
import shlex
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from bench import PLAIN, Bench, table


def engine_share(bench: Bench, eps: float) -> float:
    """Of a NumPy model's own time, drawing its normals included."""
    import telescope

    inside = 0.0

    def call(level: int, random: telescope.Random) -> tuple[Any, Any]:
        nonlocal inside
        inside -= time.perf_counter()

        def payoff(dw: Any) -> Any:
            growth = 1 + 0.03 / len(dw) + 0.2 * dw + 0.02 * dw * dw
            return math.exp(-0.05) * np.maximum(100 * growth.prod(axis=0) - 100, 0)

        dw = random.normal(2**level) * 2 ** (-level / 2)
        values = payoff(dw), payoff(dw[::2] + dw[1::2]) if random.coupled else None
        inside += time.perf_counter()
        return values

    start = time.perf_counter()
    telescope.estimate(call, eps=eps, quiet=True)
    return (time.perf_counter() - start) / inside - 1


def routes(bench: Bench) -> None:
    """The yardstick's European call by each route, as whole processes."""

    def by_words(model: str, *before: object) -> Callable[[float], float]:
        return lambda eps: bench.seconds(f"{model} --eps {eps} {PLAIN}", before)

    def in_python(eps: float) -> float:
        code = f"import telescope; telescope.run('gbm', eps={eps}, variance_reduction='none', threads=1)"
        return median(bench.timed([sys.executable, "-c", code])[0] for _ in range(5))

    plugin = f"plugin --library {shlex.quote(str(bench.tools / 'libuser_plugin.so'))}"
    all_routes = {
        "the command line": by_words("gbm"),
        "`mpirun -n 1`": by_words("gbm", "mpirun", "-n", 1, bench.program),
        "`telescope.run`, in Python": in_python,
        "your own SDE, as a program": by_words("gbm", bench.tools / "user_gbm"),
        "as a plug-in": by_words(plugin),
        "as a plug-in that takes one sample at a time": by_words(f"{plugin} --scalar"),
    }

    def row(name: str) -> list[str]:
        loose, tight = map(all_routes[name], (0.03, 0.001))
        return [name, f"{loose:.3f} s", f"{tight:.3f} s, {bench.yardstick_seconds('european') / tight:.0f}×"]

    table("route | ε = 0.03 | ε = 0.001, against the yardstick", map(row, all_routes))


def interfaces(bench: Bench) -> None:
    solver = f"command --exec {shlex.quote(str(bench.tools / 'instant_solver'))} --inputs 4 --top-is-exact"
    calls = 1e6 / bench.seconds(f"{solver} --budget 4e6", seeds=3)
    afresh = 1e3 / bench.seconds(f"{solver} --budget 4e3 --process-per-sample", seeds=3)
    shares = [f"{median(engine_share(bench, eps) for _ in range(3)):.1%}" for eps in (0.001, 0.01)]
    table(
        "interface | figure",
        [
            ["what the engine adds to a NumPy model, at ε = 0.001 and 0.01", " and ".join(shares)],
            ["an executable that answers at once, one worker", f"{calls:,.0f} calls a second"],
            ["the same with --process-per-sample", f"{afresh:,.0f} calls a second"],
        ],
    )


def peak_megabytes(bench: Bench, eps: float, launcher: Sequence[object] = ()) -> float:
    log = Path(bench.folder, "peaks")
    log.write_text("")
    bench.seconds(
        f"gbm --eps {eps} {PLAIN}",
        [*launcher, "time", "-f", "%M", "-a", "-o", log, bench.program],
        seeds=1,
    )
    return max(map(int, log.read_text().split())) / 1024


def process(bench: Bench) -> None:
    job = f"gbm --eps 0.0001 {PLAIN}"
    two_ranks = ["mpirun", "-n", 2]
    one, threads = bench.seconds(job, seeds=1), bench.seconds(f"{job} --threads 2", seeds=1)
    ranks = bench.seconds(job, [*two_ranks, bench.program], seeds=1)
    peaks = [
        peak_megabytes(bench, 0.01),
        peak_megabytes(bench, 0.0003),
        peak_megabytes(bench, 0.0003, two_ranks),
    ]
    table(
        "process | figure",
        [
            [f"two threads against one, on a job of {one:.0f} s", f"{one / threads:.2f}×"],
            ["two ranks against one, mpirun's start included", f"{one / ranks:.2f}×"],
            ["a trivial run, file included", f"{1000 * bench.seconds('gbm --eps 0.5', seeds=21):.0f} ms"],
            [
                "peak memory at ε = 0.01, at 0.0003, and there for a rank",
                ", ".join(f"{p:.0f} MB" for p in peaks),
            ],
        ],
    )
