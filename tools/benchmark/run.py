#!/usr/bin/env python3
"""Times Telescope beside its baselines, and prints the tables of docs/performance.md.

tools/benchmark.sh builds what it needs, and runs it.
"""

import argparse
import os
import platform
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

import interfaces
import methods
import pricing
import sizes
from bench import Bench

SECTIONS: dict[str, Callable[[Bench], None]] = {
    section.__name__: section
    for section in (
        pricing.yardstick,
        pricing.heston,
        pricing.american,
        pricing.contracts,
        methods.nested,
        methods.sobol,
        sizes.sizes,
        interfaces.routes,
        interfaces.interfaces,
        interfaces.process,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    arguments = parser.parse_args()
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    print(f"{len(os.sched_getaffinity(0))} cores of {processor[0]}, {system}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.build.resolve(), folder)
        for section in arguments.only:
            SECTIONS[section](bench)


if __name__ == "__main__":
    main()
