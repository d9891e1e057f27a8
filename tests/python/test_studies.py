"""Quick parts of the studies in tools/."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT

import telescope

coverage = runpy.run_path(str(ROOT / "tools/studies/coverage.py"))
SEEDS = 60


@pytest.mark.parametrize("plan", coverage["PLANS"])
def test_the_error_bar_holds(plan):
    """The study's own limits for all cases together; for each, those limits plus three sampling errors."""
    tallies = {name: coverage["study"](name, plan, SEEDS) for name in coverage["CASES"]}
    for name, tally in tallies.items():
        assert tally.clean >= 0.99 - 3 * np.sqrt(0.01 * 0.99 / SEEDS), name
        assert tally.rmse <= 1.05 * (1 + 3 / np.sqrt(2 * SEEDS)), name
        assert tally.covered >= 0.93 - 3 * np.sqrt(0.07 * 0.93 / SEEDS), name
    clean, squares, covered = np.mean([(t.clean, t.rmse**2, t.covered) for t in tallies.values()], axis=0)
    assert coverage["Tally"](clean, np.sqrt(squares), covered).holds()


def test_a_short_sweep_finds_no_wrong_result_and_few_false_alarms():
    sweep = subprocess.run(
        [sys.executable, ROOT / "tools/studies/sweep.py", "--runs", "1000"], capture_output=True, text=True
    )
    assert sweep.returncode == 0, sweep.stdout + sweep.stderr


@pytest.mark.parametrize(
    ("method", "scheme", "low", "high"),
    [("mc", "euler", 2.7, 3.3), ("mlmc", "euler", 2.1, 2.5), ("mlmc", "milstein", 1.9, 2.05)],
)
def test_planned_cost_grows_as_theory_says(method, scheme, low, high):
    """Below ε = 0.004, where Euler's bias has settled to first order."""
    options = {"method": method, "scheme": scheme, "variance_reduction": "none"}
    loose, tight = (
        np.median([telescope.plan("gbm", eps=eps, seed=seed, **options).cost for seed in range(5)])
        for eps in (0.004, 0.001)
    )
    assert low < np.log(tight / loose) / np.log(4) < high
