import os
import shlex
import signal
import sys
from pathlib import Path

import pytest
from conftest import alive, bits, cli, command, report, wait_for

# The sum of x_k / 2^k, plus 1; `fault` may do something first.
SOLVER = """
import os, sys, time
open("pids", "a").write(f"{{os.getpid()}}\\n")
for line in sys.stdin:
    level, sample, *x = line.split()
    value = 1 + sum(float(z) / 2**k for k, z in enumerate(x))
    {fault}
    print(value, flush=True)
"""
JOB = "run command --inputs 1,2,4 --top-is-exact --eps 0.1 --quiet"
STRUCK = "(level, sample) == ('2', '7')"


def solver(fault="pass"):
    Path("solver.py").write_text(SOLVER.format(fault=fault))
    return "--exec", f"{shlex.quote(sys.executable)} -S solver.py"


def no_child_is_left():
    return wait_for(lambda: not any(alive(pid) for pid in Path("pids").read_text().split()))


def test_the_coarse_call_gets_the_first_inputs_of_the_fine_one():
    result = report(f"{JOB} --eps value=0.01 --coarsest 0 --threads 2", *solver())
    assert result["outputs"][0]["estimate"] == pytest.approx(1, abs=0.04)
    assert result["outputs"][0]["bias_basis"] == "none"
    assert [level["variance"][0] for level in result["levels"]] == pytest.approx(
        [1, 1 / 4, 1 / 16 + 1 / 64], rel=0.15
    )
    assert [level["cost"] for level in result["levels"]] == [1, 3, 6]
    assert len(Path("pids").read_text().split()) <= 2
    assert no_child_is_left()


def test_ranks_and_fresh_processes_give_the_same_bits():
    expected = bits(report(JOB, *solver()))
    assert bits(report(JOB, *solver("assert 'OMPI_COMM_WORLD_SIZE' not in os.environ"), ranks=3)) == expected
    Path("pids").unlink()
    Path("scratch space").mkdir()
    legacy = solver("assert os.listdir() == ['pids']; open('mesh', 'w')")
    assert (
        bits(
            report(
                f"{JOB} --process-per-sample",
                *legacy,
                env=os.environ | {"TMPDIR": os.path.abspath("scratch space")},
            )
        )
        == expected
    )
    assert not Path("pids").exists()
    assert os.listdir("scratch space") == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("os._exit(3)", "exited with status 3 without a reply"),
        ("os.abort()", "without a reply"),
        ("value = 'nan'", "replied 'nan', which is not 1 finite number"),
        ("value = '1 2'", "replied '1 2'"),
        ("value = ''", "replied ''"),
        ("time.sleep(3600)", "took longer than --sample-timeout 1"),
    ],
)
def test_a_failure_is_retried_on_the_same_inputs_and_then_ends_the_run(fault, cause):
    expected = bits(report(JOB, *solver()))
    tell = "os.write(2, b'singular matrix'); print(line, end='', file=open('seen', 'a'), flush=True)"
    broken = solver(f"if {STRUCK}: {tell}; {fault}")
    text = cli(f"{JOB} --retries 1 --sample-timeout 1 --threads 1 --out run.h5", *broken, exits=4).stderr
    for part in ("level 2, sample 7: in 2 attempts", cause, "singular matrix", "replay run.h5 --exec '"):
        assert part in text
    first, second = Path("seen").read_text().splitlines()
    assert first == second
    assert no_child_is_left()

    Path("seen").unlink()
    assert (
        bits(report("resume run.h5", *solver(f"if {STRUCK} and not os.path.exists('seen'): {tell}; {fault}")))
        == expected
    )


def test_an_extra_line_is_never_taken_for_a_reply():
    assert "extra line" in cli(JOB, *solver("print(0.5, flush=True)"), exits=4).stderr


@pytest.mark.parametrize(("before", "when"), [("echo 8; ", "False"), ("", "(level, sample) == ('2', '1')")])
def test_an_extra_line_from_a_slow_program_is_caught_too(before, when):
    option, line = solver(f"{when} and print(0.5, flush=True); time.sleep(0.02)")
    assert "extra line" in cli(f"{JOB} --threads 1", option, before + line, exits=4).stderr


def test_resume_can_be_stopped_while_it_checks_the_model():
    cli(f"{JOB} --out run.h5", *solver())
    before = Path("run.h5").read_bytes()
    cli("resume run.h5 --eps 0.01 --time-limit 0.3", *solver("time.sleep(3600)"), exits=75)
    assert Path("run.h5").read_bytes() == before


@pytest.mark.parametrize("line", ["A=1 nice ./solver", '"./solver" out.txt'])
def test_a_fresh_process_finds_its_program_and_leaves_no_folder(line, start):
    Path("solver").write_text(f"#!/bin/sh\ntouch mesh '{Path('asleep').absolute()}'; sleep 3600\n")
    Path("solver").chmod(0o755)
    Path("tmp").mkdir()
    words = command(f"{JOB} --process-per-sample --threads 1 --exec", line)
    process = start(words, env=os.environ | {"TMPDIR": os.path.abspath("tmp")})
    wait_for(Path("asleep").exists)
    process.kill()
    assert wait_for(lambda: not os.listdir("tmp"))


def test_replies_as_other_languages_write_them():
    fortran = solver(r"value = f'  {value:+.17E}\r'.replace('E', 'D'); sys.stderr.write('chatter' * 2000)")
    assert bits(report(JOB, *fortran)) == bits(report(JOB, *solver()))
    assert (
        report("replay command-1.h5 --level 0 --sample 0", *solver("value = '1.5-100'"))["outputs"][0]["fine"]
        == 1.5e-100
    )


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
def test_no_child_outlives_the_run(sent, start):
    option, line = solver(
        "import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); open('asleep', 'w'); time.sleep(3600)"
    )
    process = start(command(JOB, option, f"cat | {line} | cat"))
    wait_for(Path("asleep").exists)
    process.send_signal(sent)
    process.wait(30)
    assert no_child_is_left()


def test_a_result_file_is_data():
    option, line = solver()
    noisy = f"touch 'it ran'; {line}"
    cli(f"{JOB} --out run.h5", option, noisy)
    Path("it ran").unlink()
    cli("show run.h5")
    for words in ("resume run.h5 --eps 0.05", "replay run.h5 --level 1 --sample 0"):
        assert shlex.split(cli(words, exits=2).stderr.split("add ")[1]) == [option, noisy]
    assert not Path("it ran").exists()
    assert "the model has changed" in cli("resume run.h5 --eps 0.05", *solver("value *= 2"), exits=2).stderr


def test_resume_sees_a_change_on_the_finer_levels_alone():
    job = "run command --inputs 1,2,3,4,5 --top-is-exact --keep-levels --eps 0.1 --out run.h5"
    cli(job, *solver("value += (int(level) >= 3) * float(os.environ.get('SHIFT', 0))"))
    option, line = solver("value += (int(level) >= 3) * float(os.environ.get('SHIFT', 0))")
    words = "resume run.h5 --eps 0.05"
    assert "on level 3 differ" in cli(words, option, f"SHIFT=1 {line}", exits=2).stderr
    assert "on level 3 differ" in cli(words, option, line, env=os.environ | {"SHIFT": "1"}, exits=2).stderr
    assert report(words, option, f"SHIFT=0 {line}")["status"] == "converged"


def test_replay_says_when_the_model_has_changed():
    cli(f"{JOB} --out run.h5", *solver())
    words = "replay run.h5 --level 1 --sample 0"
    assert "the model has changed" not in cli(words, *solver()).stderr
    assert "the model has changed" in cli(words, *solver("value *= 2")).stderr


def test_bounds_and_a_single_level_need_no_more_to_meet_a_target():
    job = "run command --inputs 1 --bounds 0,1 --eps 0.05"
    assert 0 < report(job, *solver("value = 0"))["outputs"][0]["rmse"] <= 0.05
    assert "bias-unknown" in cli(f"{job} --weak-order 1", *solver("value = float(value > 1)"), exits=3).stderr


def test_a_reply_outside_the_bounds_is_a_failed_sample():
    assert "outside its bounds, 0 to 1" in cli(f"{JOB} --bounds 0,1", *solver(), exits=4).stderr


def test_wrong_costs_get_a_hint():
    result = report(
        "diagnose command --inputs 1,2,3 --costs 1,1000,1001 --samples 40", *solver("time.sleep(0.002)")
    )
    assert "cost-mismatch" in [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--inputs 1", "--exec is required"),
        ("--exec cat --inputs 4,2", "--inputs 4,2"),
        ("--exec cat --inputs 1.5", "whole numbers"),
        ("--exec cat --inputs 1,2 --costs 1", "--costs 1"),
        ("--exec cat --inputs 1 --bounds 1,0", "LOW below HIGH"),
        ("--exec cat --inputs 1 --outputs a,a", "distinct"),
    ],
)
def test_bad_options_are_refused(options, message):
    assert message in cli(f"run command --eps 1 {options}", exits=2).stderr
