"""Kills, signals, stalled workers and full disks. TELESCOPE_KILLS=50 makes the kill test the long one."""

import json
import os
import random
import resource
import signal
import time
from pathlib import Path

import h5py
import pytest
from conftest import FAULTY, alive, bits, children, cli, command, report, wait_for

SLOW = "run calibration --sleep 0.001 --jitter 1 --coarsest 0 --finest 3 --budget 2500 --threads 2 --quiet"
QUICK_SLOW = SLOW.replace("0.001", "1e-9")


def unbroken():
    return bits(report(QUICK_SLOW))


def ranks_of(process, count):
    """Their process ids, by rank."""
    if count == 0:
        return [process.pid]
    pids = wait_for(lambda: len(found := children(process.pid)) == count and found)
    wait_for(
        lambda: all(b"OMPI_COMM_WORLD_RANK" in Path(f"/proc/{pid}/environ").read_bytes() for pid in pids)
    )
    return sorted(
        pids, key=lambda pid: Path(f"/proc/{pid}/environ").read_bytes().split(b"OMPI_COMM_WORLD_RANK=")[1]
    )


def saved_at():
    return os.stat("run.h5").st_mtime_ns if os.path.exists("run.h5") else 0


@pytest.mark.parametrize("trial", range(int(os.environ.get("TELESCOPE_KILLS", 6))))
def test_a_killed_run_resumes_to_the_same_bits(trial, start):
    """With a save every millisecond about half the kills land in a write, and the early ones in the pilot."""
    chance = random.Random(trial)
    job = chance.choice(["run gbm --payoff barrier --eps 0.0012 --quiet", SLOW]) + chance.choice(
        ["", " --plan frozen"]
    )
    expected = bits(report(job.replace("--sleep 0.001", "--sleep 1e-9")))
    for leg in range(2):
        ranks, before = chance.choice([0, 0, 2, 3]), saved_at()
        process = start(
            command(
                f"{'resume run.h5' if leg else job + ' --out run.h5'} --checkpoint-every 0.001", ranks=ranks
            )
        )
        pids = ranks_of(process, ranks)
        wait_for(lambda: saved_at() != before or process.poll() is not None)  # noqa: B023
        time.sleep(0.4 * chance.random() ** 3)
        for pid in pids:
            if alive(pid):
                os.kill(pid, signal.SIGKILL)
        process.communicate(timeout=30)
        with h5py.File("run.h5") as file:
            if file.attrs["status"] == "converged":
                break
    assert bits(report("resume run.h5", ranks=chance.choice([0, 2, 5]))) == expected


@pytest.mark.parametrize(
    ("ranks", "sent", "code"),
    [(0, "SIGUSR1", 75), (0, "SIGTERM", 75), (0, "SIGINT", 75), (3, "SIGUSR1", 75), (3, "SIGTERM", None)],
)
def test_a_signal_saves_and_stops(ranks, sent, code, start):
    process = start(
        command(f"{SLOW.replace('0.001', '0.01')} --out run.h5 --checkpoint-every 0.05", ranks=ranks)
    )
    wait_for(saved_at)
    assert report("show run.h5")["status"] == "running"
    assert "another run is writing" in cli("resume run.h5", exits=2).stderr
    assert "another run is writing" in cli("run gbm --eps 1 --out run.h5 --overwrite", exits=2).stderr
    process.send_signal(getattr(signal, sent))
    process.communicate(timeout=30)
    assert code is None or process.returncode == code  # after TERM, mpirun has an exit code of its own
    assert report("show run.h5")["status"] == "stopped"


@pytest.mark.parametrize("ranks", [0, 2])
def test_a_stop_does_not_wait_for_a_long_sample(ranks):
    """The sample in question takes an hour."""
    done = cli(
        "run --fault hang --eps 0.001 --time-limit 0.5 --out run.h5", program=FAULTY, ranks=ranks, exits=75
    )
    assert "faulty_models resume run.h5" in done.stderr


def test_time_limits_in_a_row_finish_the_run():
    cli(f"{SLOW} --time-limit 0.2 --out run.h5", exits=75)
    cli("resume run.h5 --time-limit 0.2", exits=75)
    assert bits(report("resume run.h5 --threads 8")) == unbroken()


def test_resume_keeps_the_time_between_saves():
    def interval():
        with h5py.File("run.h5") as file:
            return file["checkpoint"].attrs["checkpoint_every"]

    cli(
        "run calibration --sleep 0.01 --eps 0.001 --checkpoint-every 0.01 --time-limit 0.1 --out run.h5",
        exits=75,
    )
    cli("resume run.h5 --time-limit 0.5", exits=75)
    assert interval() == 0.01
    cli("resume run.h5 --checkpoint-every 7 --eps 1", exits=0)
    assert interval() == 7


def test_resume_takes_the_options_that_warnings_advise():
    cli("run calibration --eps 0.2 --min-samples 8 --out run.h5")
    assert report("resume run.h5 --eps 0.19")["options"]["min_samples"] == 8
    result = report("resume run.h5 --min-samples 500 --pilot-limit 9000")
    assert result["options"]["pilot_limit"] == 9000
    assert min(level["samples"] for level in result["levels"]) >= 500
    assert report("resume run.h5 --min-samples 32")["options"]["min_samples"] == 32


def test_a_stalled_worker_does_not_hold_up_the_result(start):
    process = start(command(f"{SLOW} --out run.h5 --checkpoint-every 0.05 --json", ranks=3))
    stalled = ranks_of(process, 3)[2]
    wait_for(saved_at)
    os.kill(stalled, signal.SIGSTOP)
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0
    assert "stopped answering" in errors
    assert bits(json.loads(output)) == unbroken()
    wait_for(lambda: not alive(stalled))


def test_a_worker_that_wakes_again_is_harmless(start):
    process = start(
        command(f"{SLOW.replace('0.001', '0.004')} --out run.h5 --checkpoint-every 0.05 --json", ranks=2)
    )
    stalled = ranks_of(process, 2)[1]
    wait_for(saved_at)
    os.kill(stalled, signal.SIGSTOP)
    time.sleep(2.5)
    os.kill(stalled, signal.SIGCONT)
    assert bits(json.loads(process.communicate(timeout=60)[0])) == unbroken()


def test_idle_ranks_do_not_burn_cores(start):
    process = start(
        command("run calibration --sleep 100 --eps 1 --out run.h5 --checkpoint-every 0.9", ranks=3)
    )
    pids = ranks_of(process, 3)
    wait_for(saved_at)

    def cpu_seconds():
        return (
            sum(int(ticks) for pid in pids for ticks in Path(f"/proc/{pid}/stat").read_text().split()[13:15])
            / 100
        )

    before = cpu_seconds()
    time.sleep(1)
    assert cpu_seconds() - before < 0.3


def test_a_failed_write_exits_1_and_leaves_the_last_checkpoint():
    cli(f"{SLOW} --time-limit 0.2 --out run.h5", exits=75)
    before = Path("run.h5").read_bytes()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    for options in ("--checkpoint-every 0.01", "--time-limit 1", "--threads 16 --checkpoint-every 100"):
        assert (
            "cannot write run.h5: File too large"
            in cli(f"resume run.h5 {options}", exits=1, preexec_fn=fill_the_disk).stderr
        )
        assert (os.listdir(), Path("run.h5").read_bytes()) == (["run.h5"], before)
    assert bits(report("resume run.h5 --threads 8")) == unbroken()


def test_newer_foreign_and_unfinished_files_are_refused():
    cli("run gbm --eps 0.1 --out run.h5")
    Path("short.h5").write_bytes(Path("run.h5").read_bytes()[:5000])
    assert "damaged" in cli("resume short.h5", exits=2).stderr
    with h5py.File("run.h5", "r+") as file:
        file.attrs["note"] = "a user's own"
    assert report("show run.h5")["status"] == "converged"
    with h5py.File("run.h5", "r+") as file:
        file.attrs["format_version"] = 2
    assert "format 2 by a newer Telescope" in cli("resume run.h5", exits=2).stderr
    with h5py.File("other.h5", "w") as file:
        file["x"] = [1, 2]
    assert "not a Telescope result" in cli("show other.h5", exits=2).stderr
    cli("plan gbm --eps 0.1 --out plan.h5")
    assert "only a run can be resumed" in cli("resume plan.h5", exits=2).stderr
