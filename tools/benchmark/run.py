#!/usr/bin/env python3
"""Times Telescope beside its baselines, and prints the tables of docs/performance.md.

First: cmake --build build --target benchmark. The section `interfaces` needs the Python package.
"""

import argparse
import json
import math
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np

HESTON = {
    "Broadie and Kaya, T = 1": (0.0319, 0.010201, 6.21, 0.019, 0.61, -0.7, 1),
    "Broadie and Kaya, T = 5": (0.05, 0.09, 2, 0.09, 1, -0.3, 5),
    "Andersen, T = 10": (0, 0.04, 0.5, 0.04, 1, -0.9, 10),
}
PLAIN = "--variance-reduction none"


def table(header: str, rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {header} |\n{'|---' * (header.count('|') + 1)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


class Bench:
    def __init__(self, build: Path, folder: str) -> None:
        self.program, self.tools, self.folder = build / "telescope", build / "tools/benchmark", folder

    def timed(self, command: Sequence[object], **environment: str) -> tuple[float, str]:
        """The whole process's seconds, and its output."""
        start = time.perf_counter()
        run = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=os.environ | environment,
            check=True,
            stdout=subprocess.PIPE,
            text=True,
        )
        return time.perf_counter() - start, run.stdout

    def seconds(
        self, options: str, before: Sequence[object] = (), seeds: int = 5, **environment: str
    ) -> float:
        """The median over seeds, on one thread unless the options say otherwise."""
        words = [*(before or [self.program]), "run", *shlex.split(options), "--quiet"]
        words += [] if "--threads" in words else ["--threads", "1"]
        return median(self.timed([*words, "--seed", seed], **environment)[0] for seed in range(1, seeds + 1))

    def yardstick(self) -> None:
        rows, ratios = [], []
        for payoff in ("european", "asian", "lookback", "barrier", "digital"):
            baseline = float(self.timed([self.tools / "yardstick", payoff, 0.001])[1].split()[1])
            job = f"gbm --payoff {payoff} --eps 0.001" + (" --cash 100" if payoff == "digital" else "")
            ours = [
                self.seconds(f"{job} {PLAIN}"),
                self.seconds(f"{job} {PLAIN}", TELESCOPE_VECTORS="avx2"),
                self.seconds(job),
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
        table("option | yardstick | no variance reduction | the same, AVX2 | defaults", rows)

    def qe_seconds(self, options: dict[str, Any], eps: float, samples: int = 2_000_000) -> tuple[int, float]:
        """Steps and seconds, extrapolated from the last step count whose bias could be measured.

        Two assumptions favour QuantLib: the bias falls as steps^-2, and ε² is split as suits it best.
        """
        steps, measured = 1, []
        while True:
            run = json.loads(
                self.timed([self.tools / "quantlib", "qe", json.dumps(options), steps, samples])[1]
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

    def heston(self) -> None:
        def row(name: str) -> list[str]:
            options = dict(
                zip(("rate", "v0", "kappa", "theta", "xi", "rho", "maturity"), HESTON[name], strict=True)
            )
            ours = self.seconds(
                "heston --eps 0.005 " + " ".join(f"--{key}={value}" for key, value in options.items())
            )
            steps, theirs = self.qe_seconds(
                {"s0": 100, "strike": 100, "dividend": 0, "kind": "call", **options}, 0.005
            )
            return [name, str(steps), f"{theirs:.0f} s", f"{ours:.3f} s, {theirs / ours:.0f}×"]

        table("case | QE steps | QuantLib (extrapolated) | Telescope", map(row, HESTON))

    def engine_share(self, eps: float) -> float:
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

    def interfaces(self) -> None:
        job = f"gbm --eps 0.0005 {PLAIN}"
        sde = self.seconds(job, [self.tools / "user_gbm"]) / self.seconds(job)
        solver = f"command --exec {shlex.quote(str(self.tools / 'instant_solver'))} --inputs 4 --top-is-exact"
        calls = 1e6 / self.seconds(f"{solver} --budget 4e6", seeds=3)
        afresh = 1e3 / self.seconds(f"{solver} --budget 4e3 --process-per-sample", seeds=3)
        shares = [f"{median(self.engine_share(eps) for _ in range(3)):.1%}" for eps in (0.001, 0.01)]
        table(
            "interface | figure",
            [
                ["GBM through the SDE interface ÷ the built-in model", f"{sde:.2f}×"],
                ["what the engine adds to a NumPy model, at ε = 0.001 and 0.01", " and ".join(shares)],
                ["an executable that answers at once, one worker", f"{calls:,.0f} calls a second"],
                ["the same with --process-per-sample", f"{afresh:,.0f} calls a second"],
            ],
        )

    def peak_megabytes(self, eps: float, launcher: Sequence[object] = ()) -> float:
        log = Path(self.folder, "peaks")
        log.write_text("")
        self.seconds(
            f"gbm --eps {eps} {PLAIN}",
            [*launcher, "time", "-f", "%M", "-a", "-o", log, self.program],
            seeds=1,
        )
        return max(map(int, log.read_text().split())) / 1024

    def process(self) -> None:
        job = f"gbm --eps 0.0001 {PLAIN}"
        two_ranks = ["mpirun", "-n", 2]
        one, threads = self.seconds(job, seeds=1), self.seconds(f"{job} --threads 2", seeds=1)
        ranks = self.seconds(job, [*two_ranks, self.program], seeds=1)
        peaks = [
            self.peak_megabytes(0.01),
            self.peak_megabytes(0.0003),
            self.peak_megabytes(0.0003, two_ranks),
        ]
        table(
            "process | figure",
            [
                [f"two threads against one, on a job of {one:.0f} s", f"{one / threads:.2f}×"],
                ["two ranks against one, mpirun's start included", f"{one / ranks:.2f}×"],
                ["a trivial run, file included", f"{1000 * self.seconds('gbm --eps 0.5', seeds=21):.0f} ms"],
                [
                    "peak memory at ε = 0.01, at 0.0003, and there for a rank",
                    ", ".join(f"{p:.0f} MB" for p in peaks),
                ],
            ],
        )


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "yardstick": Bench.yardstick,
    "heston": Bench.heston,
    "interfaces": Bench.interfaces,
    "process": Bench.process,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    arguments = parser.parse_args()
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    with tempfile.TemporaryDirectory() as folder:
        for section in arguments.only:
            SECTIONS[section](Bench(arguments.build.resolve(), folder))


if __name__ == "__main__":
    main()
