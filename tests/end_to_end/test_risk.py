"""Nested risk figures, against exact revaluation."""

from pathlib import Path

import numpy as np
import pytest
from conftest import cli, report
from scipy.special import ndtr, ndtri


def exact_losses(positions, horizon=1 / 52, points=20_000):
    """At equally likely scenarios, with the model's default market."""

    def value(spot, now):
        total = 0
        for kind, strike, maturity, quantity in positions:
            w, left = 1 if kind == "call" else -1, max(maturity - now, 1e-12)
            d = (np.log(spot / strike) + 0.05 * left) / (0.2 * np.sqrt(left))
            paid = strike * np.exp(-0.03 * left) * ndtr(w * (d - 0.2 * np.sqrt(left)))
            total = total + quantity * w * (spot * ndtr(w * d) - paid)
        return total

    z = ndtri((np.arange(points) + 0.5) / points)
    return np.sort(
        value(100.0, 0) - value(100 * np.exp(0.06 * horizon + 0.2 * np.sqrt(horizon) * z), horizon)
    )


def write_book(positions, more=""):
    Path("book.ini").write_text("".join("position = {}:{}:{}:{}\r\n".format(*p) for p in positions) + more)


def estimate(words):
    return report(f"run portfolio-risk --config book.ini {words}")["outputs"][0]["estimate"]


@pytest.mark.parametrize("maturities", [8, 1000])
def test_a_book_of_a_thousand_positions(maturities):
    random = np.random.default_rng(maturities)
    dates = random.uniform(0.1, 2, maturities).round(6)
    book = [
        (
            random.choice(["call", "put"]),
            round(random.uniform(70, 130), 3),
            dates[n % maturities],
            random.integers(-5, 9),
        )
        for n in range(1000)
    ]
    write_book(book)
    losses = exact_losses(book, points=2000)
    eps = losses.std() / 15
    assert estimate(f"--measure var --tail 0.05 --eps {eps}") == pytest.approx(
        np.quantile(losses, 0.95), abs=4 * eps
    )
    assert estimate(f"--measure es --tail 0.05 --eps {eps}") == pytest.approx(
        losses[-100:].mean(), abs=4 * eps
    )
    assert estimate(f"--threshold={np.quantile(losses, 0.9)} --eps 0.008") == pytest.approx(0.1, abs=0.032)


@pytest.mark.parametrize(
    ("book", "tail", "eps"),
    [
        ([("call", 130, 0.25, -100)], 0.02, 0.5),  # nearly every inner sample is 0
        ([("call", 100, 0.02, 1)], 0.05, 0.01),  # no inner noise, and an atom at the greatest loss
        ([("call", 100, 0.02, -1)], 0.01, 0.05),
        ([("call", 100, 0.02, -1e5), ("put", 100, 0.5, 1)], 0.05, 5000),  # next to no inner noise
    ],
)
def test_awkward_losses(book, tail, eps):
    write_book(book, "horizon = 0.02\n")
    losses = exact_losses(book, 0.02)
    worst = losses[-round(tail * len(losses)) :]
    assert estimate(f"--measure es --tail {tail} --eps {eps}") == pytest.approx(worst.mean(), abs=4 * eps)
    assert estimate(f"--measure var --tail {tail} --eps {eps}") == pytest.approx(
        np.quantile(losses, 1 - tail), abs=4 * eps
    )


def test_an_option_that_hardly_ever_pays():
    write_book(book := [("call", 150, 0.25, -1000)])
    losses = exact_losses(book)
    assert estimate(f"--threshold {np.quantile(losses, 0.95)} --eps 0.005") == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("budget", [3e6, 1e7, 3e7])
def test_locating_a_quantile_fits_in_the_budget(budget):
    result = report(f"run nested-quadratic --measure var --budget {budget}")
    var = result["outputs"][0]
    assert result["cost"] < 1.1 * budget and var["std_error"] > 0
    assert var["estimate"] == pytest.approx(0.02 * (ndtri(0.005) ** 2 - 1), abs=3 * var["rmse"])


def test_cost_counts_the_inner_samples_that_were_drawn():
    for level in report("diagnose nested-quadratic --samples 5000 --finest 3")["levels"]:
        assert 1.2 * 32 * 2 ** level["level"] < level["cost"] < 256 * 4 ** level["level"]
    (plain,) = report("run nested-quadratic --method mc --eps 0.004")["levels"]
    assert plain["cost"] == 32 * 2 ** plain["level"]


@pytest.mark.parametrize(
    ("words", "eps", "exact"),
    [
        ("--position put:65:0.25:-1000", 0.007, 0.1283554),  # one inner path in 400,000 would pay
        ("--position put:87:0.02:-1e5 --horizon 0.02", 0.03, None),  # one scenario in 3 million pays
    ],
)
def test_a_shortfall_that_lies_in_rare_paths(words, eps, exact):
    if exact is None:
        # The worst 1% of the scenarios hold all of the payoff, whose mean is a put's price under the drift.
        def put(rate):
            d = (np.log(100 / 87) + (rate + 0.02) * 0.02) / (0.2 * np.sqrt(0.02))
            return 1e5 * (87 * ndtr(0.2 * np.sqrt(0.02) - d) - 100 * np.exp(rate * 0.02) * ndtr(-d))

        exact = put(0.08) / 0.01 - put(0.03) * np.exp(-0.03 * 0.02)
    (es,) = report(f"run portfolio-risk {words} --measure es --tail 0.01 --eps {eps}")["outputs"]
    assert es["estimate"] == pytest.approx(exact, abs=4 * eps)


def test_a_far_strike_beside_a_near_one():
    write_book(book := [("put", 65, 0.25, -1e5), ("call", 100, 0.25, 1), ("call", 100, 0.5, -1)])
    losses = exact_losses(book, points=400_000)
    assert estimate("--measure es --tail 0.05 --eps 0.1") == pytest.approx(losses[-20_000:].mean(), abs=0.4)


@pytest.mark.parametrize(
    ("words", "exact"),
    [
        ("--threshold 50", 0),
        ("--threshold=-500", 1),
        ("--position call:1000:0.25:1", 0),
        ("--position call:1000:0.25:1 --measure var", 0),
        ("--position call:1000:0.25:-1 --measure es", 0),
        ("--position call:100:0.25:0 --measure es", 0),
    ],
)
def test_a_certain_loss_or_a_worthless_book_meets_its_target(words, exact):
    result = report(f"run portfolio-risk {words} --eps 0.001")
    (output,) = result["outputs"]
    assert not result["warnings"] and 0 < output["rmse"] <= 0.001
    assert output["estimate"] == pytest.approx(exact, abs=output["rmse"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--position put:95:0.25", "kind:strike:maturity:quantity"),
        ("--position put:95,5:0.25:1", "write numbers as 1000.5"),
        ("--position swap:95:1:1", "call or put"),
        ("--position put:nan:1:1", "its strike"),
        ("--position put:95:0.01:1", "before --horizon"),
        ("--position put:95:9:1 --horizon 5 --sigma 1.5", "above 9"),
        ("--tail 0.05", "needs --measure var or es"),
        ("--measure es --tail 99", "--tail 99"),
    ],
)
def test_refusals(words, message):
    assert message in cli(f"run portfolio-risk {words} --eps 0.1", exits=2).stderr


def test_a_fault_in_a_book_names_its_line():
    Path("book.ini").write_text("position = call:100:1:1\nposition = put:95:1:1,000\n")
    assert (
        "book.ini, line 2: --position put:95:1:1,000"
        in cli("run portfolio-risk --eps 1 --config book.ini", exits=2).stderr
    )


def test_the_search_for_an_atom_is_cheap_and_a_budget_does_not_make_one_up():
    costs = [report(f"run portfolio-risk --eps 0.005 --seed {seed}")["training_cost"] for seed in range(9)]
    assert sorted(costs)[4] < 2e6
    for seed in range(5):
        report(f"run nested-quadratic --horizon 0.004 --threshold 0 --budget 1e7 --eps 0.03 --seed {seed}")
