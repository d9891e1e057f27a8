#!/usr/bin/env python3
"""Predicts the scheduler's efficiency on more ranks than you have, under SimGrid.

First: cmake --build build --target simulate
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

# The mean seconds of a sample, their growth a level, and the log deviation of their random factor.
WORKLOADS = {
    "1 µs": (1e-6, 2, 0),
    "0.1 s, uneven": (0.1, 1, 1),
    "0.1 s, uneven, doubling by level": (0.1, 2, 1),
}

PLATFORM = """<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="c" prefix="n" suffix="" radical="0-{last}" speed="1Gf" bw="10GBps" lat="2us"/>
</platform>
"""
SETTINGS = [
    "smpi/simulate-computation:no",
    "smpi/privatization:no",
    "smpi/or:0:1e-5:0",  # 10 µs to receive a message
    "smpi/os:0:1e-5:0",  # and to send one
    "smpi/send-is-detached-thresh:0",  # the workers' receives are posted; this is only quicker to simulate
    "smpi/wtime:0",
    "contexts/stack-size:256",
    "contexts/guard-size:0",
]


def simulate(build: Path, ranks: int, workload: tuple[float, ...], job_seconds: float, seed: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "platform.xml").write_text(PLATFORM.format(last=ranks - 1))
        Path(folder, "hosts").write_text("".join(f"n{rank}\n" for rank in range(ranks)))
        command = ["smpirun", "-np", str(ranks), "-platform", "platform.xml", "-hostfile", "hosts"]
        command += [*(f"--cfg={setting}" for setting in SETTINGS), "--log=root.thres:error"]
        command += [
            str(build.resolve() / "tools/scaling/libsimulate.so"),
            *map(str, (*workload, job_seconds, seed)),
        ]
        return json.loads(
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--ranks", type=int, nargs="+", default=[1024, 4096, 16384])
    parser.add_argument("--seconds", type=float, default=60, help="the job's ideal length")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print("| mean sample | ranks | seeds | efficiency | its worst seed | rank 0's load | static split |")
    print("|---" * 7 + "|")
    for name, workload in WORKLOADS.items():
        for ranks in arguments.ranks:
            seeds = range(1, arguments.seeds + 1)
            runs = [simulate(arguments.build, ranks, workload, arguments.seconds, seed) for seed in seeds]
            ours, load, static = (
                [run[key] for run in runs] for key in ("efficiency", "scheduler_load", "static_efficiency")
            )
            shares = " | ".join(f"{share:.1%}" for share in (mean(ours), min(ours), mean(load), mean(static)))
            print(f"| {name} | {ranks:,} | {len(runs)} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
