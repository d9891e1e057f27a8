"""Books of options against Black–Scholes revaluation on a grid, and the quadratic loss in closed form."""

import math
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from . import Family, Problem, log_uniform, market, method

Array = NDArray[np.float64]
Position = tuple[str, float, float, float]
"""Kind, strike, maturity and quantity."""
MEASURES = ("probability", "var", "es")


class Loss:
    """A function of a standard normal scenario, taken as linear between the points of a grid."""

    def __init__(self, function: Callable[[Array], Array], points: int) -> None:
        self.y = np.linspace(-13, 13, points)
        self.values = function(self.y)
        self.weights = np.exp(-(self.y**2) / 2)
        self.weights /= self.weights.sum()

    def probability(self, threshold: float) -> float:
        excess = self.values - threshold
        above = excess >= 0
        at = np.flatnonzero(above[:-1] != above[1:])
        roots = self.y[at] + (self.y[1] - self.y[0]) * excess[at] / (excess[at] - excess[at + 1])
        return float(above[0] + np.sum(np.where(above[at], -1, 1) * ndtr(-roots)))

    def var(self, tail: float) -> float:
        ordered = np.sort(self.values)
        first, last = 0, len(ordered) - 1
        while last - first > 1:
            middle = (first + last) // 2
            first, last = (middle, last) if self.probability(ordered[middle]) >= tail else (first, middle)
        low, high = float(ordered[first]), float(ordered[last])
        for _ in range(12):
            half = (low + high) / 2
            low, high = (half, high) if self.probability(half) >= tail else (low, half)
        return low

    def es(self, tail: float) -> float:
        var = self.var(tail)
        return var + float(self.weights @ np.maximum(self.values - var, 0)) / tail


def book_value(positions: list[Position], spot: Any, now: float, rate: float, sigma: float) -> Any:
    total = 0.0
    for kind, strike, maturity, quantity in positions:
        sign = 1 if kind == "call" else -1
        deviation = max(sigma * math.sqrt(maturity - now), 1e-100)
        paid = strike * math.exp(-rate * (maturity - now))
        d = np.log(spot / paid) / deviation + deviation / 2
        total += quantity * sign * (spot * ndtr(sign * d) - paid * ndtr(sign * (d - deviation)))
    return total


def draw_book(random: Random, horizon: float, longest: float, rate: float, sigma: float) -> list[Position]:
    """Strikes are near the forward, or up to 7 deviations from it in quantities up to a million."""
    maturities = [longest, log_uniform(random, horizon, longest) if random.random() < 0.8 else horizon]
    positions = []
    for _ in range(random.choice([1, 1, 2, 3, 5])):
        maturity = max(random.choice(maturities), horizon)
        is_far = random.random() < 0.35
        distance = random.uniform(-7, 7) if is_far else random.gauss(0, 0.7)
        strike = 100 * math.exp(np.clip(rate * maturity + distance * sigma * math.sqrt(maturity), -35, 35))
        kind = ("call" if distance > 0 else "put") if is_far else random.choice(["call", "put"])
        quantity = random.choice([-1, 1]) * log_uniform(random, 0.3, 1e6 if is_far else 3)
        positions.append((kind, strike, maturity, quantity))
    return positions


def portfolio_risk(random: Random) -> Problem:
    terms = market(random)
    sigma, rate, longest = terms["sigma"], terms["rate"], terms["maturity"]
    horizon = min(longest * log_uniform(random, 0.01, 1.3), longest, 8.9 / sigma**2)
    drift = rate + random.uniform(-1, 1) * min(0.1, sigma / math.sqrt(horizon))
    book = draw_book(random, horizon, longest, rate, sigma)
    options: dict[str, Any] = {"sigma": sigma, "rate": rate, "drift": drift, "horizon": horizon}
    options["position"] = ["{}:{!r}:{!r}:{!r}".format(*position) for position in book]

    def loss_at(y: Array) -> Array:
        spot = 100 * np.exp((drift - sigma**2 / 2) * horizon + sigma * math.sqrt(horizon) * y)
        loss: Array = book_value(book, 100.0, 0, rate, sigma) - book_value(book, spot, horizon, rate, sigma)
        return loss

    fine, coarse = Loss(loss_at, 8001), Loss(loss_at, 3001)
    measure, tail = random.choice(MEASURES), log_uniform(random, 0.003, 0.5)
    rounding = 1e-10 * sum(abs(book_value([position], 100.0, 0, rate, sigma)) for position in book) + 1e-30
    middle = fine.var(0.9) - fine.var(0.1)
    if measure == "probability":
        # Now and then beyond every loss, or below it.
        spread = abs(middle) + 1e3 * rounding
        threshold = fine.var(tail) + spread * random.gauss(0, 5 if random.random() < 0.15 else 0.05)
        truth = fine.probability(threshold)
        eps = math.sqrt(max(truth * (1 - truth), 0.003)) * log_uniform(random, 0.01, 0.05)
        doubt = abs(truth - coarse.probability(threshold))
        doubt += fine.probability(threshold - rounding) - fine.probability(threshold + rounding)
        options["threshold"] = threshold
    else:
        truth = getattr(fine, measure)(tail)
        size = max(abs(truth - fine.var(0.7)), abs(middle) / 2, 1e4 * rounding)
        eps = size * log_uniform(random, 0.02, 0.2)
        doubt = abs(truth - getattr(coarse, measure)(tail)) + rounding
        options["tail"] = tail
    options |= {"measure": measure, "eps": eps, **method(random, sobol=False)}
    return Problem("portfolio-risk", options, truth, doubt)


def nested_quadratic(random: Random) -> Problem:
    """The loss is τ(Y² − 1), and exceeds τ(a² − 1) where |Y| > a."""
    tau, tail = log_uniform(random, 0.01, 1), log_uniform(random, 0.003, 0.8)
    a = -float(ndtri(tail / 2))
    var = tau * (a**2 - 1)
    measure = random.choice(MEASURES)
    options: dict[str, Any] = {"horizon": tau, "measure": measure, **method(random, sobol=False)}
    # The inner noise is 1/√τ times the loss's own spread, so a short horizon gets a looser target.
    looseness = log_uniform(random, 1, 5) / tau**0.25
    if measure == "probability":
        options |= {"threshold": var, "eps": 0.005 * looseness * math.sqrt(tail * (1 - tail))}
        return Problem("nested-quadratic", options, tail)
    options |= {"tail": tail, "eps": 0.02 * looseness * tau * (1 + a**2 / 2)}
    shortfall = tau * 2 * a * math.exp(-(a**2) / 2) / math.sqrt(2 * math.pi) / tail
    return Problem("nested-quadratic", options, var if measure == "var" else shortfall)


FAMILIES = {"portfolio-risk": Family(portfolio_risk, 5), "nested-quadratic": Family(nested_quadratic, 3)}
