"""Ranks that do not ask for the same job, solvers that use MPI, and communicators."""

import json
import sys
from pathlib import Path

import pytest
from conftest import FAULTY, PROGRAM, cli, report

import telescope

PRELUDE = """
import json, os, time
import numpy as np
from mpi4py import MPI
import telescope

rank = MPI.COMM_WORLD.rank
pairs = MPI.COMM_WORLD.Split(rank // 2)

def call(strike, from_level=0):
    def sample(level, random):
        z = random.normal()
        def payoff(level):
            return np.maximum(100 + 20 * z - (strike if level >= from_level else 100), 0) + 4.0**-level * z**2
        return payoff(level), payoff(level - 1)
    return sample

def shared_solver(comm, pause=0):
    '''Each rank of `comm` does its part of z squared.'''
    def sample(level, random):
        time.sleep(pause * (1 + level))
        z = comm.allreduce(random.normal() / comm.size)
        return z**2 * (1 + 4.0**-level - 4.0**-2), z**2 * (1 + 4.0 ** (1 - level) - 4.0**-2)
    return telescope.Model(sample, levels=3, top_is_exact=True, slow=True)

def outcome(job):
    try:
        result = eval(job)
        return [result.estimate, result.data["workers"], [code for code, _ in result.warnings]]
    except telescope.InputError as error:
        return str(error)
"""


def outcomes(*jobs, ranks=2):
    """For each job, each rank's [estimate, workers, warnings], or its error's message."""
    Path("script.py").write_text(
        f"{PRELUDE}\njson.dump([outcome(job) for job in {jobs!r}], open(f'{{rank}}.json', 'w'))"
    )
    cli("script.py", program=sys.executable, ranks=ranks)
    return list(zip(*(json.loads(Path(f"{rank}.json").read_text()) for rank in range(ranks)), strict=True))


def test_ranks_that_differ_are_all_told_how():
    cli("run gbm --eps 0.1 --out 0.h5")
    models = "the ranks have different models"
    causes = {
        "telescope.run('gbm', strike=100 + 10 * (rank == 2), eps=0.1)": "strike=: 100 on rank 0, and 110",
        "telescope.run('gbm', seed=rank, eps=0.1)": "differ in seed=",
        "telescope.run('gbm', eps=0.1 + rank)": "differ in eps=",
        "telescope.run('gbm', eps=0.1, max_level=9 if rank else None)": "not given on rank 0, and 9",
        "telescope.run(['gbm', 'heston', 'typo'][rank], eps=0.1)": "gbm on rank 0, and heston on rank 1",
        "(telescope.plan if rank else telescope.run)('gbm', eps=0.1)": "their command",
        "telescope.resume(f'{rank}.h5')": "the file to resume",
        "telescope.estimate(call(100), levels=5 + rank, eps=0.1)": "the model's levels",
        "telescope.estimate(call(100 + rank), eps=0.5)": models,
        "telescope.estimate(call(100 + rank / 10), eps=0.05, slow=True)": models,
        "telescope.estimate(call(130 + (rank == 2)), eps=0.5, slow=True, pilot=256)": models,
        "telescope.estimate(call(100 + rank, from_level=2), eps=0.5)": "the same samples of level 2",
    }
    for cause, messages in zip(causes.values(), outcomes(*causes, ranks=3), strict=True):
        assert len(set(map(str, messages))) == 1
        assert cause in messages[0]
        assert "comm=MPI.COMM_SELF" in messages[0]


def test_slow_samples_that_agree_only_in_being_zero_prove_nothing():
    payoff = "(time.sleep(0.12), np.maximum(random.normal() - rank / 5, 0) * (random.first > 1))[1]"
    job = f"telescope.estimate(lambda level, random: ({payoff}, None), levels=1, slow=True, eps=0.3)"
    for message in outcomes(job)[0]:
        assert "the ranks have different models" in message


def test_rare_events_are_compared_once_the_run_has_met_some():
    def far_call(strike):
        payoff = f"np.maximum(random.normal() - {strike}, 0) * (random.first > 2**14)"
        return (
            f"telescope.estimate(lambda level, random: ({payoff}, None), levels=1, eps=1, min_samples=2**21)"
        )

    def slow_digital(threshold):
        hit = f"(time.sleep(1e-3), 1.0 * (random.normal() > {threshold}) * (random.first > 128))[1]"
        model = f"lambda level, random: ({hit}, None)"
        return f"telescope.estimate({model}, levels=1, slow=True, eps=1, min_samples=800)"

    *different, same = outcomes(far_call("3 + rank / 2"), slow_digital("1.7 + rank / 2"), far_call(3))
    for messages in different:
        assert "the ranks have different models" in messages[0]
    assert same[0][0] > 0
    assert "ranks-unchecked" not in same[0][2]


def test_training_is_compared_between_ranks_and_on_resume():
    def located(scale):
        return telescope.Nested(
            lambda r: r.normal(), lambda y, r: scale * y.round(), measure="var", tail=0.05
        )

    nest = "lambda r: r.normal(), lambda y, r: y.round() + 2 * rank, measure='var', tail=0.05"
    for message in outcomes(f"telescope.estimate(telescope.Nested({nest}), eps=0.05)")[0]:
        assert "the same samples of their training" in message

    telescope.estimate(located(1), eps=0.05, out="run.h5")
    with pytest.raises(telescope.InputError, match="the samples of its training differ"):
        telescope.resume("run.h5", located(10), eps=0.04)
    assert telescope.resume("run.h5", located(1), eps=0.04).estimate == pytest.approx(2, abs=0.1)


def test_a_difference_found_late_leaves_no_mixed_samples():
    job = "telescope.estimate(call(100 + rank, 4), eps=0.01, coarsest=0, out='run.h5', checkpoint_every=1e-3)"
    for message in outcomes(job)[0]:
        assert "the ranks have different models" in message
    stored = telescope.load("run.h5")
    assert (stored.status, stored.levels) == ("failed", [])


def test_ranks_may_differ_in_what_changes_no_result():
    own_numbers = "lambda level, random: (np.random.default_rng().normal(size=random.size), None)"
    plain, threads, rounded, unrepeatable = outcomes(
        "telescope.estimate(call(100), eps=0.2)",
        "telescope.run('gbm', eps=0.1, threads=1 + rank, quiet=bool(rank), out=f'{rank}.h5')",
        "telescope.estimate(call(100 + 1e-6 * rank), eps=0.2)",
        f"telescope.estimate({own_numbers}, levels=1, top_is_exact=True, eps=0.1)",
    )
    assert plain[0] == plain[1]
    assert threads[0] == [telescope.run("gbm", eps=0.1).estimate, 3, []]
    assert rounded[0][0] == pytest.approx(plain[0][0], abs=1e-4)
    assert unrepeatable[0][2] == ["ranks-unchecked"]


def test_a_solver_on_all_ranks_is_refused_and_both_ways_out_work():
    refused, serial, in_step = outcomes(
        "telescope.estimate(shared_solver(MPI.COMM_WORLD), eps=0.1)",
        "telescope.estimate(shared_solver(MPI.COMM_SELF), eps=0.1)",
        "telescope.estimate(shared_solver(MPI.COMM_WORLD, 2e-4 * rank), eps=0.1, comm=MPI.COMM_SELF)",
    )
    for message in refused:
        assert "communicates over MPI_COMM_WORLD" in message
        assert "comm=MPI.COMM_SELF" in message
    assert serial[0][0] == pytest.approx(1, abs=0.4)
    assert [row[0] for row in in_step] == pytest.approx([serial[0][0]] * 2, rel=1e-12)


def test_each_communicator_runs_its_own_job():
    alone, halves, wrong, null = outcomes(
        "telescope.run('gbm', strike=100 + rank, eps=0.1, threads=1, comm=MPI.COMM_SELF)",
        "telescope.run('gbm', strike=100 + rank // 2, eps=0.1, threads=1, comm=pairs)",
        "telescope.run('gbm', eps=0.1, comm='self')",
        "telescope.run('gbm', eps=0.1, comm=MPI.COMM_NULL)",
        ranks=3,
    )
    prices = [telescope.run("gbm", strike=100 + rank, eps=0.1).estimate for rank in range(3)]
    assert list(alone) == [[price, 1, []] for price in prices]
    assert list(halves) == [[prices[0], 2, []], [prices[0], 2, []], [prices[1], 1, []]]
    assert "mpi4py communicator" in wrong[0]
    assert "this rank belongs to" in null[0]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("run gbm --config b.ini", "--strike: 100 on rank 0, and 110 on rank 1"),
        ("run typo --config a.ini", "their model"),
        ("models", "their command"),
    ],
)
def test_two_command_lines_in_one_launch(second, cause):
    Path("a.ini").write_text("eps = 0.1\n")
    Path("b.ini").write_text("eps = 0.1\nstrike = 110\n")
    done = cli("run gbm --config a.ini : -n 1", PROGRAM, *second.split(), ranks=1, exits=2)
    assert cause in done.stderr
    assert not list(Path().glob("*.h5"))


def test_a_cpp_model_that_reads_its_surroundings():
    words = ["run", "--fault", "none", "--eps", "0.1"]
    assert report("", *words, program=FAULTY, ranks=2)["warnings"] == []
    done = cli("", *words, ":", "-n", 1, "env", "SHIFT=1", FAULTY, *words, program=FAULTY, ranks=1, exits=2)
    assert "the ranks have different models" in done.stderr
