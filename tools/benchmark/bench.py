"""Timing whole processes, and printing tables."""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

PLAIN = "--variance-reduction none"
# Columns for the vectors that are narrower than this processor's widest.
NARROWER = ["avx2"] if "avx512dq" in Path("/proc/cpuinfo").read_text() else []
# The yardstick's five options.
PAYOFFS = {
    payoff: f"gbm --payoff {payoff}" + (" --cash 100" if payoff == "digital" else "")
    for payoff in ("european", "asian", "lookback", "barrier", "digital")
}


def table(header: str, rows: Iterable[Sequence[str]]) -> None:
    print(f"\n| {header} |\n{'|---' * (header.count('|') + 1)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


class Bench:
    def __init__(self, build: Path, folder: str) -> None:
        self.program, self.tools, self.folder = build / "telescope", build / "tools/benchmark", folder
        self.yardstick: dict[str, float] = {}

    def timed(self, command: Sequence[object], *, exits: int = 0, **environment: str) -> tuple[float, str]:
        """The whole process's seconds, and its output."""
        start = time.perf_counter()
        run = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=os.environ | environment,
            stderr=subprocess.DEVNULL if exits else None,
            stdout=subprocess.PIPE,
            text=True,
        )
        if run.returncode != exits:
            raise RuntimeError(f"{command}: exit {run.returncode}")
        return time.perf_counter() - start, run.stdout

    def yardstick_seconds(self, payoff: str) -> float:
        """At ε = 0.001."""
        if payoff not in self.yardstick:
            self.yardstick[payoff] = float(
                self.timed([self.tools / "yardstick", payoff, 0.001])[1].split()[1]
            )
        return self.yardstick[payoff]

    def seconds(
        self, options: str, before: Sequence[object] = (), seeds: int = 5, **environment: str
    ) -> float:
        """The median over seeds, on one thread unless the options say otherwise."""
        words = [*(before or [self.program]), "run", *shlex.split(options), "--quiet"]
        words += [] if "--threads" in words else ["--threads", "1"]
        return median(
            self.timed([*words, "--seed", seed], exits=0, **environment)[0] for seed in range(1, seeds + 1)
        )

    def result(self, options: str) -> tuple[float, dict[str, Any]]:
        """One run's seconds on one thread, and its first output."""
        seconds, text = self.timed(
            [self.program, "run", *shlex.split(options), "--threads=1", "--quiet", "--json"]
        )
        return seconds, json.loads(text)["outputs"][0]
