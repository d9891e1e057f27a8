"""Each script of jobs/, on a real one-node SLURM of our own."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from conftest import PROGRAM, ROOT, bits, cli, report, wait_for

pytestmark = pytest.mark.skipif(
    not shutil.which("sbatch") and not os.environ.get("CI"), reason="SLURM is not installed"
)
JOB = "gbm --payoff asian --eps 0.005"


@pytest.fixture(scope="module")
def environment():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        exports = subprocess.run(
            [ROOT / "tests/local-slurm", "start", folder], check=True, stdout=subprocess.PIPE, text=True
        ).stdout
        yield (
            os.environ
            | dict(re.findall(r"(\w+)=(\S+)", exports))
            | {"TELESCOPE": str(PROGRAM), "PYTHON": sys.executable}
        )
        subprocess.run([ROOT / "tests/local-slurm", "stop", folder], check=True)


@pytest.fixture
def slurm(environment):
    def call(program, words, *more, exits=0, **variables):
        return cli(words, *more, program=program, exits=exits, env=environment | variables)

    return call


def submit(slurm, script, words, options="--wait", **variables):
    return slurm(
        "sbatch", f"--parsable {options}", ROOT / f"jobs/{script}.sbatch", *words.split(), **variables
    ).stdout.strip()


@pytest.mark.parametrize(("script", "workers"), [("single", 2), ("hybrid", 4)])
def test_one_run(slurm, script, workers):
    result = report(f"show run-{submit(slurm, script, JOB)}.h5")
    assert result["workers"] == workers
    assert bits(result) == bits(report(f"run {JOB}"))


def test_array(slurm):
    job = submit(slurm, "array", "gbm --eps 0.01", OPTION="strike", VALUES="90 100 110")
    for task, strike in enumerate((90, 100, 110)):
        assert bits(report(f"show run-{job}-{task}.h5")) == bits(
            report(f"run gbm --eps 0.01 --strike {strike}")
        )


def test_an_array_too_short_for_its_values_is_refused(slurm):
    slurm("sbatch", "--wait", ROOT / "jobs/array.sbatch", exits=2, VALUES="0.4 0.3 0.2 0.1")
    assert not list(Path().glob("*.h5"))


def test_a_stopped_run_is_resumed(slurm):
    job = "run gbm --payoff barrier --eps 0.001"
    cli(f"{job} --threads 1 --time-limit 0.06 --out run.h5", exits=75)
    submit(slurm, "resume", "run.h5")
    assert bits(report("show run.h5")) == bits(report(job))


def test_a_run_saves_and_requeues_itself_until_done(slurm):
    slow = "calibration --sleep 0.002 --coarsest 0 --finest 3 --budget 4000"
    job = submit(slurm, "requeue", f"{slow} --checkpoint-every 0.1", options="")
    wait_for(Path(f"run-{job}.h5").exists)
    slurm("scancel", f"--signal=USR1 {job}.0")  # what --signal sends as the time limit nears

    def state():
        time.sleep(0.2)
        return slurm("scontrol", f"show job {job}").stdout

    wait_for(lambda: "JobState=PENDING" in state())
    assert report(f"show run-{job}.h5")["status"] == "stopped"
    time.sleep(3)  # SLURM refuses a restart in the second of the requeue
    slurm("scontrol", f"update JobId={job} StartTime=now")
    wait_for(lambda: "JobState=COMPLETED" in state(), seconds=60)
    assert "Restarts=1" in state()
    assert bits(report(f"show run-{job}.h5")) == bits(report("run " + slow.replace("0.002", "1e-9")))


@pytest.mark.parametrize("kind", ["strong", "weak"])
def test_scaling_study(slurm, kind):
    Path("tools").symlink_to(ROOT / "tools")
    job = submit(slurm, f"{kind}-scaling", "gbm", EPS="0.003")
    assert re.findall(r"^\| (\d) \|", Path(f"slurm-{job}.out").read_text(), re.MULTILINE) == ["1", "2", "4"]
    assert Path(f"{kind}-{job}.png").read_bytes().startswith(b"\x89PNG")


def test_separate_rank_zeros_are_caught(slurm):
    assert "srun --mpi=pmix" in slurm("srun", f"--mpi=none -n 3 {PROGRAM} run {JOB}", exits=2).stderr
    assert os.listdir() == []


def test_stopping_survives_a_pid_file_that_vanishes():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        pid_file, grep = Path(folder, "slurmd.pid"), Path(folder, "grep")
        grep.write_text(
            f'#!/bin/sh\n{shutil.which("grep")} "$@" && rm -f {pid_file}\n'
        )  # at the worst moment
        grep.chmod(0o755)
        with subprocess.Popen(["cat", "-", grep], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as daemon:
            pid_file.write_text(f"{daemon.pid}\n")
            path = {"PATH": f"{folder}:{os.environ['PATH']}"}
            cli("stop", folder, program=ROOT / "tests/local-slurm", env=os.environ | path)
