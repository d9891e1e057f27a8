"""Sobol points and multi-index runs, through the command line."""

import math
import sys
from statistics import NormalDist

import pytest
from conftest import ROOT, cli, report
from scipy.integrate import quad


def test_sobol_counts_are_nets_and_the_interval_is_students():
    result = report("run gbm --payoff asian --sampler sobol --eps 0.0005")
    assert all(level["samples"] >= 32 and level["samples"].bit_count() == 1 for level in result["levels"])
    price = result["outputs"][0]
    assert (price["interval"][1] - price["estimate"]) / price["std_error"] == pytest.approx(2.0395, abs=1e-4)
    assert (
        50 * result["cost"] < report("plan gbm --payoff asian --variance-reduction none --eps 0.0005")["cost"]
    )


def test_replicates_of_two_values_have_an_error():
    for seed in (5, 22, 24):  # half of a level's replicates have each value
        job = f"run gbm --sampler sobol --payoff digital --scheme euler --eps 0.002 --seed {seed}"
        assert 0 < report(job)["outputs"][0]["rmse"] <= 0.002


def test_sobol_points_serve_an_executable():
    solver = f"'{sys.executable}' -B '{ROOT}/examples/darcy/solver.py'"
    job = "run command --inputs 4,8,16,32,64,128,256 --outputs flux,pressure --eps 0.003"
    sobol = report(f"{job} --sampler sobol --exec", solver)
    assert sobol["outputs"][0]["estimate"] == pytest.approx(1, abs=0.012)
    assert sobol["levels"][0]["variance"][0] < sobol["levels"][0]["fine_variance"][0] / 10


@pytest.mark.parametrize("method", ["mlmc", "mimc"])
@pytest.mark.parametrize(("spread", "rho", "mu"), [(0, 0.5, 0), (1, 0, 0), (2, 1, -0.3), (0.3, 0.9, 0.5)])
def test_the_spde_at_the_edges_of_its_range(method, spread, rho, mu):
    normal = NormalDist()

    def tranche(z):
        loss = normal.cdf(-(2 + 2 * mu + math.sqrt(2 * rho) * z) / math.sqrt(spread**2 + 2 * (1 - rho)))
        return min(max(loss - 0.05, 0), 0.25) * normal.pdf(z)

    pool = f"--x0 2 --maturity 2 --spread {spread} --rho {rho} --mu={mu} --attach 0.05 --detach 0.3"
    loss = report(f"run credit-spde {pool} --method {method} --eps 0.0001")["outputs"][0]["estimate"]
    assert loss == pytest.approx(quad(tranche, -8, 8, limit=200)[0], abs=0.0004)


def test_replay_and_diagnose_name_indices():
    cli("run credit-spde --method mimc --detach 1 --variance-reduction none --eps 0.0001 --out run.h5")
    sample = report("replay run.h5 --index 1,1 --sample 5")["outputs"][0]
    assert 0 < abs(sample["fine"] - sample["coarse"]) < 0.2 * sample["fine"]
    table = cli("diagnose credit-spde --method mimc --samples 500 --finest 3").stdout
    assert "  2,1 " in table and "Rates in direction 2" in table


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("heston --sampler sobol", "--sampler sobol: heston"),
        ("american --sampler sobol", "--sampler sobol: american"),
        ("nested-quadratic --sampler sobol", "--sampler sobol: nested-quadratic"),
        ("gbm --method mimc", "--method mimc: gbm has only one direction"),
        ("credit-spde --attach 0.1 --detach 0.05", "above --attach"),
        ("credit-spde --rho 1 --spread 0", "its own width"),
    ],
)
def test_refusals(words, message):
    assert message in cli(f"run {words} --eps 0.1", exits=2).stderr
