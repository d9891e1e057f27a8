"""The models with a decision inside each sample."""

import math
import shutil
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest
from conftest import ROOT, bits, cli, report
from scipy.integrate import quad

PUT = "american --s0 36 --strike 40 --rate 0.06"
CDF = NormalDist().cdf


def price(words):
    return report(f"run {words}")["outputs"][0]["estimate"]


def binomial_put(spot, rate, dividend, sigma, maturity=1, steps=4000):
    """With a strike of 100. The mean of two step counts cancels the tree's oscillation."""

    def tree(n):
        up = math.exp(sigma * math.sqrt(maturity / n))
        p = (math.exp((rate - dividend) * maturity / n) - 1 / up) / (up - 1 / up)
        value = np.zeros(n + 2)
        for k in range(n, -1, -1):
            held = math.exp(-rate * maturity / n) * (p * value[1:] + (1 - p) * value[:-1])
            value = np.maximum(held, 100 - spot * up ** np.arange(-k, k + 1, 2.0))
        return value[0]

    return (tree(steps) + tree(steps + 1)) / 2


@pytest.mark.parametrize(
    ("spot", "rate", "dividend", "sigma"),
    [
        (95, -0.01, -0.05, 0.15),
        (45, -0.02, -0.04, 0.1),
        (50, 0.05, 0, 0.2),
        (79, 0.05, 0, 0.2),
        (90, -0.01, 0, 0.2),
    ],
)
def test_negative_rates_and_spots_deep_in_the_money(spot, rate, dividend, sigma):
    estimate = price(f"american --s0 {spot} --rate={rate} --dividend={dividend} --sigma {sigma} --eps 0.002")
    assert estimate == pytest.approx(binomial_put(spot, rate, dividend, sigma), abs=0.008)


@pytest.mark.parametrize(
    ("words", "eps", "exact"),
    [
        ("--sigma 0.05 --rate 0.1 --maturity 10", 0.05, 0.456995924),
        ("--sigma 0.01 --maturity 5", 0.001, 0.0367696299),
        ("--sigma 0.005", 0.001, 0.009195849),
        ("--sigma 0.001 --dividend 0.1 --maturity 20", 0.002, 25.0003465681),
        ("--strike 120 --rate 0.01 --dividend 0.5 --sigma 0.05 --maturity 40", 0.01, 109.0024500264),
        ("--s0 72 --strike 230 --rate 0.35 --dividend 0.15 --sigma 1.45 --maturity 7", 0.1, 161.4321242835),
        ("--sigma 10 --maturity 40", 0.1, 100 / 1.001 * 1001**-0.001),
    ],
)
def test_a_drift_or_a_volatility_far_stronger_than_the_other(words, eps, exact):
    """The values are from QuantLib's QdFpAmericanEngine. The last is the perpetual put's."""
    assert price(f"american {words} --eps {eps}") == pytest.approx(exact, abs=4 * eps)


def test_a_put_that_is_best_exercised_at_once_has_its_intrinsic_value():
    assert price("american --s0 98 --rate 0.11 --sigma 0.06 --maturity 10 --eps 0.01") == 2


def test_a_relative_target_where_the_european_put_is_worthless():
    """The put is as good as perpetual, with the power 2r/σ² = 40,000."""
    estimate = price("american --sigma 0.005 --rate 0.5 --maturity 40 --rel-eps 0.02")
    assert estimate == pytest.approx(100 / 40_001 * (1 + 1 / 40_000) ** -40_000, rel=0.08)


def test_the_error_covers_exercise_that_pays_only_just_before_maturity():
    words = "american --sigma 0.31 --maturity 23.7 --rate=-0.0196 --dividend=-0.0256"
    loose = report(f"run {words} --eps 0.03")["outputs"][0]
    premium = price(f"{words} --dates 4096 --eps 1e-5") - price(f"{words} --dates 1 --eps 1")
    assert loose["rmse"] > premium > 5e-5


def test_no_price_is_below_the_intrinsic_value():
    for spot in np.arange(80.5, 84, 0.25):
        assert price(f"american --s0 {spot} --eps 0.03") >= 100 - spot


@pytest.mark.parametrize("finest", [0, 2, 4])
def test_the_bias_of_each_level_is_known(finest):
    output = report(f"run {PUT} --finest {finest} --budget 1e8")["outputs"][0]
    assert 4.4866743567 - output["estimate"] == pytest.approx(output["bias"], abs=0.002)


@pytest.mark.parametrize(
    ("words", "exact"),
    [
        ("american --strike 70 --maturity 0.1", 0),
        ("american --strike 10 --dates 12", 0),
        ("max-call --strike 2000", 0),
        ("max-call --s0 140 --sigma 0.08 --dividend 0.4 --maturity 38 --dates 5", 0),
        ("swing --strike 100", 0),
        ("rate-contract --coupon 0.3 --maturity 2 --sigma1 0.001 --sigma2 0", 750 - 650 * math.exp(-0.08)),
    ],
)
def test_a_worthless_right_is_no_alarm(words, exact):
    result = report(f"run {words} --eps 0.001")
    assert result["warnings"] == []
    assert result["outputs"][0]["estimate"] == pytest.approx(exact, abs=0.001)


def test_the_boundary_is_stored_and_is_the_known_one():
    """Far from maturity it is the perpetual option's."""
    put = report("run american --rate 0.1 --sigma 0.2 --maturity 12 --s0 90 --eps 0.02 --out put.h5")[
        "boundary"
    ]
    assert np.median([p["high"] for p in put if p["time"] < 4]) == pytest.approx(100 * 5 / 6, abs=0.7)
    assert put[-1]["high"] > 88 and put[0]["low"] is None
    assert report("show put.h5")["boundary"] == put
    call = report("run american --kind call --rate 0 --dividend 0.1 --maturity 12 --s0 110 --eps 0.02")[
        "boundary"
    ]
    assert np.median([p["low"] for p in call if p["time"] < 4]) == pytest.approx(100 * 6 / 5, abs=1)
    both = report("run american --s0 60 --rate -0.02 --dividend -0.05 --sigma 0.15 --maturity 4 --eps 0.01")[
        "boundary"
    ]
    assert 35 < both[-8]["low"] < 50 < both[-8]["high"] < 100


@pytest.mark.parametrize(("assets", "sigma", "strike"), [(2, 0.2, 100), (10, 0.2, 0), (7, 1.1, 150)])
def test_the_max_calls_control_is_its_european_value(assets, sigma, strike):
    mean, deviation = math.log(100) + (-0.05 - sigma**2 / 2) * 3, sigma * math.sqrt(3)
    low = max(math.log(max(strike, 1e-9)), mean - 8 * deviation)
    above = quad(
        lambda y: math.exp(y) * (1 - CDF((y - mean) / deviation) ** assets), low, mean + 9 * deviation
    )[0]
    exact = math.exp(-0.15) * (above + math.exp(low) - strike)
    words = f"max-call --assets {assets} --sigma {sigma} --strike {strike} --dates 1 --rel-eps 2e-5"
    output = report(f"run {words}")["outputs"][0]
    assert output["estimate"] == pytest.approx(exact, rel=8e-5)
    assert 0 < output["bias"] < 5e-6 * exact  # of the control's quadrature


@pytest.mark.parametrize(
    ("words", "exact"),
    [
        ("american --maturity 0 --s0 90", 10),
        ("american --strike 0", 0),
        ("american --kind call --strike 0 --dividend 0.1 --dates 4", 100 * math.exp(-0.025)),
        ("american --sigma 0 --s0 90 --dividend 0.1 --maturity 20", 250 / 9),
        ("max-call --sigma 0 --s0 150", 150 * math.exp(-0.1 / 3) - 100 * math.exp(-0.05 / 3)),
        ("swing --sigma 0 --kappa 0 --s0 3 --rights 7", 14),
        ("swing --rights 0", 0),
        ("rate-contract --sigma1 0 --sigma2 0 --coupon 0", 100 * math.exp(-0.04)),
        ("rate-contract --maturity 0", 100),
    ],
)
def test_a_certain_price_is_exact(words, exact):
    assert price(f"{words} --eps 0.01") == pytest.approx(exact, abs=1e-9)


def test_a_bond_that_is_always_put_is_worth_a_shorter_one():
    short = price("rate-contract --coupon -0.2 --maturity 2 --lockout 5 --eps 1")
    assert price("rate-contract --coupon -0.2 --lockout 2 --eps 0.01") == pytest.approx(short, abs=0.04)


@pytest.mark.parametrize(("model", "eps"), [("rate-contract --maturity 4", 0.004), ("swing", 0.05)])
def test_the_ladder_agrees_with_its_top_level(model, eps):
    plain = report(f"run {model} --eps {eps} --method mc --seed 2")
    assert len(plain["levels"]) == 1
    for more in ("", "--keep-levels"):
        result = report(f"run {model} --eps {eps} {more}")
        assert result["outputs"][0]["estimate"] == pytest.approx(
            plain["outputs"][0]["estimate"], abs=4.3 * eps
        )
        levels = [level["level"] for level in result["levels"] + result["dropped_levels"]]
        assert sorted(levels) == list(range(plain["levels"][0]["level"] + 1))


def test_a_tighter_target_keeps_the_policy_only_while_it_is_good_enough():
    first = report(f"run {PUT} --eps 0.01 --out put.h5")
    assert report("resume put.h5 --eps 0.009")["training_cost"] == first["training_cost"]
    kept = report("show put.h5")["outputs"]
    cli("resume put.h5 --eps 0.00001 --time-limit 0.3", exits=75)
    assert report("show put.h5")["outputs"] == [kept[0] | {"target": 0.00001}, kept[1]]
    assert bits(report("resume put.h5 --eps 0.001")) == bits(report(f"run {PUT} --eps 0.001"))


def test_a_tightened_run_chooses_its_levels_then():
    assert report("run swing --eps 0.3 --out swing.h5")["dropped_levels"] == []
    assert len(report("resume swing.h5 --eps 0.02")["dropped_levels"]) >= 2


def test_a_ladder_that_is_cut_short_owns_up_to_its_bias():
    for model, truth in [("swing --finest 4", 27.512), ("rate-contract --finest 2", 104.0659)]:
        output = report(f"run {model} --eps 0.05", exits=3)["outputs"][0]
        assert output["bias"] > (truth - output["estimate"]) / 2 > 0


@pytest.mark.parametrize("budget", [2e7, 6e7])
def test_training_fits_in_the_budget(budget):
    result = report(f"run {PUT} --budget {budget}")
    assert result["training_cost"] < 0.7 * budget < result["cost"] <= 1.02 * budget


def test_a_solver_does_not_outlast_the_time_limit():
    cli("run swing --dates 20000 --rights 200 --eps 0.001 --time-limit 0.3", exits=75)


def test_a_fast_factor_that_drives_the_decision():
    """The value is from an independent finite-difference solver on three grids."""
    fast = "--maturity 2 --lockout 0 --kappa1 0.1 --sigma1 0.005 --kappa2 10 --sigma2 0.05 --rho 0"
    assert price(f"rate-contract {fast} --eps 0.001") == pytest.approx(100.3388, abs=0.004)


def test_replay_follows_the_chain():
    levels = report("run swing --eps 0.03 --out swing.h5")["levels"]
    assert levels[-1]["level"] - levels[-1]["coarse_level"] > 1
    top = report(f"replay swing.h5 --level {levels[-1]['level']} --sample 1000")["outputs"][0]
    assert abs(top["fine"] - top["coarse"]) < 8 * math.sqrt(levels[-1]["variance"][0]) and top["fine"] >= 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("american --dates 0", "--dates 0"),
        ("max-call --assets 11", "--assets 11"),
        ("max-call --sigma 20", "--sigma 20"),
        ("swing --dates 20000 --rights 10000", "their product"),
        ("swing --sigma 80", "80% is written 0.8"),
        ("rate-contract --sigma1 1.2", "1.2% is written 0.012"),
        ("rate-contract --coupon 4", "--coupon 4"),
    ],
)
def test_refusals(words, message):
    assert message in cli(f"run {words} --eps 0.1", exits=2).stderr


def test_a_stored_policy_of_format_1_opens_but_is_not_followed():
    old = ROOT / "tests/data/format-1-policy.h5"
    shutil.copy(old, "old.h5")
    stored = report("show old.h5")
    assert stored["training_cost"] > 0
    assert stored["boundary"]
    assert stored["outputs"][0]["estimate"] == pytest.approx(4.4778111, abs=0.03)
    assert "start a new run" in cli("resume old.h5 --eps 0.004", exits=2).stderr
    assert Path("old.h5").read_bytes() == old.read_bytes()
