"""The models with a decision inside each sample, against QuantLib and dynamic programming."""

import math
from collections.abc import Callable
from random import Random
from typing import Any

from . import Family, Problem, log_uniform, market, method
from . import stopping_values as values


def on_grids(value: Callable[[float], float], density: float) -> tuple[float, float]:
    """The value on the finest of three grids, and its uncertainty. Two grids may agree by chance."""
    coarse, middle, fine = (value(factor * density) for factor in (1, 1.4, 2))
    return fine, max(abs(fine - coarse), abs(fine - middle))


def target(random: Random, scale: float, tightest: float) -> dict[str, Any]:
    return {"eps": scale * log_uniform(random, tightest, 0.2), **method(random, sobol=False)}


def put_spot(random: Random, rate: float, dividend: float, sigma: float, maturity: float) -> float:
    """For a strike of 100: at the money, at the perpetual put's boundary, or anywhere."""
    drift = rate - dividend - sigma**2 / 2
    kind = random.random()
    if kind < 0.15:
        return 100.0
    if kind < 0.4 and rate > 0:
        power = (drift + math.sqrt(drift**2 + 2 * rate * sigma**2)) / sigma**2
        width = min(1 / power, sigma * math.sqrt(maturity), 1)
        return 100 * power / (1 + power) * math.exp(random.gauss(0, 0.5) * width)
    spread = 2 * min(sigma * math.sqrt(maturity), 1) if kind < 0.85 else 0.5
    return 100 * math.exp(random.gauss(0, spread))


def american(random: Random) -> Problem:
    terms = market(random)
    if random.random() < 0.1:  # two boundaries
        terms["dividend"], terms["rate"] = sorted(random.uniform(-0.05, 0) for _ in range(2))
    spot = put_spot(random, **terms)
    rate, dividend, sigma, maturity = (terms[name] for name in ("rate", "dividend", "sigma", "maturity"))
    has_two_boundaries = dividend < rate <= 0
    is_hard_for_a_grid = (rate - dividend) ** 2 * maturity > 10 * sigma**2
    options: dict[str, Any] = {**terms, "s0": spot, "strike": 100.0}
    european = values.european_put(spot, **terms)

    if random.random() < 0.35 or (has_two_boundaries and is_hard_for_a_grid):
        dates = options["dates"] = round(log_uniform(random, 1, 500))
        truth, uncertainty = on_grids(
            lambda density: values.bermudan_put(spot, dates, density, **terms), max(3, 60 / math.sqrt(dates))
        )
    elif has_two_boundaries:
        few, grid_error = on_grids(lambda density: values.bermudan_put(spot, 128, density, **terms), 4)
        many = values.bermudan_put(spot, 512, 6, **terms)
        truth, uncertainty = max(many + (many - few) / 3, 100 - spot), abs(many - few) / 3 + grid_error
    elif rate <= 0:
        truth, uncertainty = european, 0.0
    else:
        truth, uncertainty = values.american_put(spot, **terms)

    if random.random() < 0.3:  # the call with the same value
        options |= {"kind": "call", "s0": 100.0, "strike": spot, "rate": dividend, "dividend": rate}
    scale = max(truth - european, truth / 30, 1e-3 * min(sigma * math.sqrt(maturity), 1), 1e-4)
    return Problem(
        "american", options | target(random, scale, 0.003), truth, uncertainty + 1e-8 + 1e-8 * truth
    )


def max_call(random: Random) -> Problem:
    terms = market(random)
    terms["sigma"] = min(terms["sigma"], 1.99 / math.sqrt(terms["maturity"]))  # the model's limit
    if random.random() < 0.7:
        terms["dividend"] = random.uniform(0, 0.3)
    spread = terms["sigma"] * math.sqrt(terms["maturity"])
    spot = 100 * math.exp(random.gauss(0, 2 * min(spread, 0.5) if random.random() < 0.8 else 0.4))
    dates = round(log_uniform(random, 1, 12))
    if dates == 1 or (terms["dividend"] <= 0 <= terms["rate"]):
        assets = random.randint(2, 10)
        truth, uncertainty = values.european_max_call(spot, assets, **terms), 0.0
    else:
        assets = 2
        truth, uncertainty = on_grids(
            lambda density: values.max_call_on_two(spot, dates, density, **terms), 7 / math.sqrt(dates)
        )
    options = {**terms, "s0": spot, "assets": assets, "dates": dates}
    scale = max(truth / 10, spread / 10)
    return Problem("max-call", options | target(random, scale, 0.01), truth, uncertainty + 1e-7 * truth)


def swing(random: Random) -> Problem:
    drawn = market(random)
    maturity, dates = drawn["maturity"], round(log_uniform(random, 1, 120))
    kappa = log_uniform(random, 0.05, 50) if random.random() < 0.85 else 0.0
    per_sigma = math.sqrt(values.decayed_time(2 * kappa, maturity))
    sigma = min(drawn["sigma"], 2.49 / per_sigma)  # the model's limit
    spread = sigma * per_sigma
    width = min(spread, 0.5) if random.random() < 0.8 else 0.3
    terms: dict[str, Any] = {
        "s0": math.exp(random.gauss(0, width)),
        "strike": math.exp(random.gauss(0, 2 * width)),
        "kappa": kappa,
        "sigma": sigma,
        "rate": drawn["rate"],
        "maturity": maturity,
        "dates": dates,
        "rights": round(log_uniform(random, 1, dates)),
    }
    truth, uncertainty = on_grids(
        lambda density: values.swing(density, **terms), max(2, 15 / math.sqrt(dates))
    )
    scale = max(truth, terms["rights"] * spread / 100)
    return Problem("swing", terms | target(random, scale / 3, 0.01), truth, uncertainty)


def rate_contract(random: Random) -> Problem:
    """Two factors with one speed of reversion add up to one, which a small grid can value."""
    maturity, kappa = log_uniform(random, 1 / 365, 40), log_uniform(random, 0.02, 10)
    most = 0.5 / (values.decayed_time(kappa, maturity) * math.sqrt(maturity))
    sigma1 = min(log_uniform(random, 0.0005, 0.05), most)
    sigma2 = min(log_uniform(random, 0.0005, 0.05), most) if random.random() < 0.8 else 0.0
    rho = random.uniform(-0.95, 0.95)
    sigma = math.sqrt(sigma1**2 + sigma2**2 + 2 * rho * sigma1 * sigma2)
    spread = sigma * math.sqrt(values.decayed_time(2 * kappa, maturity))
    r0 = market(random)["rate"]
    terms = {
        "r0": r0,
        "theta": r0 + random.gauss(0, spread if random.random() < 0.7 else 0.03),
        "coupon": r0 + random.gauss(0, 2 * spread if random.random() < 0.7 else 0.03),
        "maturity": maturity,
        "lockout": maturity * random.uniform(0, 0.8) if random.random() < 0.6 else 0.0,
    }
    truth, uncertainty = on_grids(
        lambda density: values.puttable_bond(density, kappa, sigma, **terms), max(1, 2 / math.sqrt(maturity))
    )
    factors = {"kappa1": kappa, "kappa2": kappa, "sigma1": sigma1, "sigma2": sigma2, "rho": rho}
    scale = truth * spread * values.decayed_time(kappa, maturity) / 4
    options = terms | factors | target(random, max(scale, 1e-3), 0.02)
    return Problem("rate-contract", options, truth, uncertainty + 1e-8 * truth)


FAMILIES = {
    "american": Family(american, 10),
    "max-call": Family(max_call, 1.5),
    "swing": Family(swing, 1.5),
    "rate-contract": Family(rate_contract, 1.5),
}
