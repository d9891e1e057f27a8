"""Hard corners of the built-in models, against the independent values of the sweep."""

import sys

import pytest
from conftest import ROOT

import telescope

sys.path.insert(0, str(ROOT / "tools/studies"))
from families import gbm

MARKET = {"s0": 100, "rate": 0.05, "dividend": 0, "sigma": 0.2, "maturity": 1, "kind": "call"}
FALLING = {"rate": 0.02, "dividend": 0.12, "sigma": 0.02, "maturity": 3}
RISING = {"rate": 0.08, "sigma": 0.05, "maturity": 5}
KNOCK_IN = {"payoff": "barrier", "knock": "in"}


def run(model, **options):
    result = telescope.run(model, **options, threads=1, quiet=True)
    assert result.ok and not result.warnings
    return result


@pytest.mark.parametrize("method", [{}, {"sampler": "sobol"}, {"plan": "frozen"}])
@pytest.mark.parametrize(
    ("contract", "eps"),
    [
        (FALLING | KNOCK_IN | {"kind": "put", "direction": "up", "barrier": 101.2}, 0.001),
        (RISING | KNOCK_IN | {"strike": 149, "direction": "down", "barrier": 97}, 0.006),
        (FALLING | {"payoff": "lookback", "dividend": 0.4, "sigma": 0.005}, 1e-5),
    ],
)
def test_low_volatility_against_a_strong_carry(contract, eps, method):
    options = MARKET | contract
    truth, _ = gbm.PRICES[options["payoff"]](options, options.get("strike", 100))
    result = run("gbm", **options, **method, eps=eps)
    assert abs(result.estimate - truth) < 4 * result.rmse
    assert result.levels[0].mean[0] == pytest.approx(truth, rel=0.1)


@pytest.mark.parametrize(
    "contract",
    [
        {"payoff": "european", "maturity": 0.05, "strike": [80, 100, 120, 150], "greeks": True},
        {"payoff": "digital", "strike": [1, 100, 1000], "scheme": "euler", "greeks": True},
        {"payoff": "asian", "kind": "put", "strike": [20, 100]},
        KNOCK_IN | {"direction": "down", "barrier": 40, "strike": [100], "greeks": True},
        KNOCK_IN | {"direction": "down", "barrier": 3e-5, "strike": [27], "sigma": 0.77, "maturity": 34},
        KNOCK_IN | {"kind": "put", "direction": "down", "barrier": 0.005, "strike": [177], "sigma": 0.67},
    ],
)
def test_a_worthless_strike_has_an_honest_error(contract):
    options = MARKET | contract
    result = run("gbm", **options, eps=0.01)
    for strike, output in zip(options["strike"], result.outputs, strict=False):
        truth, uncertainty = gbm.PRICES[options["payoff"]](options, strike)
        assert abs(output.estimate - truth) <= 4 * output.rmse + uncertainty + 1e-14


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("heston", {"payoff": "asian", "maturity": 0.02, "strike": 200}),
        ("credit-spde", {"x0": 20, "attach": 0.1, "detach": 0.2}),
    ],
)
def test_other_worthless_contracts_meet_their_target(model, options):
    assert abs(run(model, **options, eps=0.001).estimate) < 0.004
