import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TELESCOPE_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "telescope"
FAULTY = BUILD / "tests/faulty_models"

# A shell starts a background job with INT ignored, and the processes that we interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_oob_tcp_if_include="lo",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_odls_base_sigkill_timeout="1",
    OPENBLAS_NUM_THREADS="1",
)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(words, *more, ranks=0, program=PROGRAM):
    """`words` is split at spaces; each of `more` stays one word."""
    launcher = ["mpirun", "--oversubscribe", "-n", str(ranks)] if ranks else []
    return [*launcher, str(program), *words.split(), *map(str, more)]


def cli(words, *more, ranks=0, program=PROGRAM, exits=0, **options):
    done = subprocess.run(
        command(words, *more, ranks=ranks, program=program),
        capture_output=True,
        text=True,
        timeout=120,
        stdin=subprocess.DEVNULL,
        **options,
    )
    assert done.returncode == exits, done.stderr
    return done


def report(words, *more, **options):
    return json.loads(cli(words, *more, "--json", **options).stdout)


def bits(result):
    """All of a report that the seed alone decides."""
    levels = [{key: value for key, value in level.items() if key != "seconds"} for level in result["levels"]]
    return [levels, *(result[key] for key in ("status", "outputs", "cost", "history", "variance_reduction"))]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def children(pid):
    return [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
    ]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except OSError:
        return False


@pytest.fixture
def start():
    """Starts processes that end with the test."""
    started = []

    def begin(words, **options):
        started.append(
            subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                **options,
            )
        )
        return started[-1]

    yield begin
    for process in started:
        process.terminate()
        try:
            process.communicate(timeout=10)
        finally:
            process.kill()
