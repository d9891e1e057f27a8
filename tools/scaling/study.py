#!/usr/bin/env python3
"""A strong or weak scaling study of any run: a table on stdout, and a plot.

study.py --ranks 1 2 4 8 --eps 0.0002 -- build/telescope run gbm --payoff asian
"""

import argparse
import json
import math
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

Report = dict[str, Any]


def run(arguments: argparse.Namespace, ranks: int) -> Report:
    # Cost goes as ε^-2, so a weak study keeps the work for each rank about the same.
    eps = arguments.eps / (math.sqrt(ranks / arguments.ranks[0]) if arguments.weak else 1)
    with tempfile.TemporaryDirectory(dir=".") as folder:
        command = [*shlex.split(arguments.launcher), "-n", str(ranks), *arguments.command, f"--eps={eps}"]
        command += [
            f"--threads={arguments.threads}",
            f"--out={folder}/run.h5",
            "--timeline",
            "--json",
            "--quiet",
        ]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"exit {done.returncode} from: {shlex.join(command)}")
    report: Report = json.loads(done.stdout)
    return report


def draw_timeline(axes: Axes, report: Report) -> None:
    spans = report["timeline"]
    lines = LineCollection(
        [
            [(span["start"], span["worker"]), (span["start"] + span["seconds"], span["worker"])]
            for span in spans
        ],
        array=[span["level"] for span in spans],
        cmap=colormaps["viridis"],
        linewidths=min(40, 170 / report["workers"]),
    )
    axes.add_collection(lines)
    axes.set(
        xlim=(0, report["wall_seconds"]),
        ylim=(-0.5, report["workers"] - 0.5),
        xlabel="seconds",
        ylabel="worker",
    )
    axes.set_title("What each worker of the largest run did (white is idle)")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.figure.colorbar(lines, ax=axes, label="level", ticks=MaxNLocator(integer=True))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--ranks", type=int, nargs="+", required=True)
    parser.add_argument(
        "--eps", type=float, required=True, help="the target; in a weak study, of the first run"
    )
    parser.add_argument("--weak", action="store_true", help="grow the job with the ranks")
    parser.add_argument("--launcher", default="mpirun", help="for instance 'srun --mpi=pmix'")
    parser.add_argument("--threads", type=int, default=1, help="for each rank")
    parser.add_argument("--plot", type=Path, default=Path("scaling.png"))
    parser.add_argument("command", nargs="+", help="after --, the program, run, the model and its options")
    arguments = parser.parse_args()

    reports = [run(arguments, ranks) for ranks in arguments.ranks]
    pace = [report["cost"] / report["wall_seconds"] for report in reports]
    speed_up = [each / pace[0] for each in pace]
    ideal = [ranks / arguments.ranks[0] for ranks in arguments.ranks]
    efficiency = [got / best for got, best in zip(speed_up, ideal, strict=True)]
    print("| ranks | seconds | speed-up | efficiency | time sampling | rank 0's load |\n" + "|---" * 6 + "|")
    for ranks, report, gain, share in zip(arguments.ranks, reports, speed_up, efficiency, strict=True):
        loads = f"{report['efficiency']:.1%} | {report['scheduler_load']:.1%}"
        print(f"| {ranks} | {report['wall_seconds']:.2f} | {gain:.2f} | {share:.1%} | {loads} |")

    figure = Figure(figsize=(10, 7), layout="constrained")
    panels = figure.subplot_mosaic("ab;cc")
    panels["a"].plot(arguments.ranks, ideal, "--", color="0.6", label="ideal")
    panels["a"].plot(arguments.ranks, speed_up, "o-", label="measured")
    panels["a"].set(
        title=f"{'Weak' if arguments.weak else 'Strong'} scaling", ylabel="speed-up in cost a second"
    )
    panels["b"].plot(arguments.ranks, efficiency, "o-", label="efficiency")
    panels["b"].plot(
        arguments.ranks, [report["scheduler_load"] for report in reports], "s-", label="rank 0's load"
    )
    panels["b"].set_ylim(0, 1.1)
    for name in "ab":
        panels[name].set_xlabel("ranks")
        panels[name].xaxis.set_major_locator(MaxNLocator(integer=True))
        panels[name].legend()
    draw_timeline(panels["c"], reports[-1])
    figure.savefig(arguments.plot, dpi=100)


if __name__ == "__main__":
    main()
