#!/usr/bin/env python3
"""Times Telescope beside its baselines, and prints the tables of docs/performance.md.

tools/benchmark.sh builds what it needs, and runs it.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import interfaces
import methods
import pricing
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
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.build.resolve(), folder)
        for section in arguments.only:
            SECTIONS[section](bench)


if __name__ == "__main__":
    main()
