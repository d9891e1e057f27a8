"""Options under Heston's model, against a Fourier integral."""

import math
from random import Random

import numpy as np
from numpy.typing import NDArray

from . import Family, Problem, gbm, log_uniform, market, method

NODES, WEIGHTS = np.polynomial.legendre.leggauss(16)


def half_moment(options: gbm.Options, u: NDArray[np.float64]) -> NDArray[np.complex128]:
    """E (S_T/F)^(1/2 + iu), in the form that stays on one branch of the logarithm."""
    kappa, xi, maturity = options["kappa"], options["xi"], options["maturity"]
    b = kappa - options["rho"] * xi * (0.5 + 1j * u)
    root = np.sqrt(b * b + xi * xi * (u * u + 0.25))
    limit = -(u * u + 0.25) / (b + root)
    ratio, decay = xi * xi * limit / (b + root), np.exp(-root * maturity)
    integral = limit * maturity - 2 / (xi * xi) * np.log((1 - ratio * decay) / (1 - ratio))
    exponent = options["v0"] * limit * (1 - decay) / (1 - ratio * decay) + kappa * options["theta"] * integral
    return np.asarray(np.exp(exponent))


def fourier(options: gbm.Options, strike: float, spread: float) -> gbm.Value:
    """By Lewis's formula. The uncertainty is the change with half the panels and half the range."""
    forward = options["s0"] * math.exp(gbm.growth(options))
    money, digital = math.log(forward / strike), options["payoff"] == "digital"
    reach = 4 / spread
    while reach < 2000 / spread and abs(half_moment(options, np.array([reach / 2]))[0]) > 1e-10:
        reach *= 2

    def integrate(end: float, panels: int) -> float:
        edges = np.union1d(np.linspace(0, end, panels), np.geomspace(0.1, end, 30))
        half = np.diff(edges)[:, None] / 2
        u = edges[:-1, None] + half * (1 + NODES)
        terms = half_moment(options, u) * np.exp(1j * u * money) / (0.5 + 1j * u if digital else u * u + 0.25)
        return float(np.sum(terms.real * half * WEIGHTS)) * math.exp(money / 2) / math.pi

    panels = min(20 + int(reach * (abs(money) + spread) / 8), 1500)
    integral = integrate(reach, panels)  # P(S > K), or E min(S/K, 1)
    error = abs(integral - integrate(reach / 2, panels // 3)) + 1e-9 * math.exp(money / 2)
    call, scale = gbm.side(options) > 0, gbm.discount(options) * (1 if digital else strike)
    if digital:
        return scale * (integral if call else 1 - integral), scale * error
    return scale * ((forward / strike if call else 1) - integral), scale * error


def draw(random: Random) -> Problem:
    """The Feller condition mostly fails. An Asian has a constant variance, which makes it that of `gbm`."""
    options: gbm.Options = {**market(random), "s0": 100.0, "kind": random.choice(["call", "put"])}
    options["payoff"] = random.choices(["european", "digital", "asian"], [6, 3, 1])[0]
    sigma, maturity, asian = options.pop("sigma"), options["maturity"], options["payoff"] == "asian"
    options |= {
        "v0": sigma**2,
        "theta": sigma**2 * (1 if asian else log_uniform(random, 0.2, 5)),
        "kappa": log_uniform(random, 0.05, 10),
        "xi": 0.0 if asian else min(sigma * log_uniform(random, 0.1, 10), 2),
        "rho": random.choice([random.uniform(-0.9, 0.9), random.uniform(-0.99, -0.7), random.uniform(-1, 1)]),
    }
    weight = gbm.mean_growth(-options["kappa"] * maturity)
    spread = math.sqrt(maturity * (weight * options["v0"] + (1 - weight) * options["theta"]))
    centre = 100 * (gbm.mean_growth if asian else math.exp)(gbm.growth(options))
    strike = options["strike"] = gbm.draw_strike(random, centre, min(spread, 1) / (2 if asian else 1))
    value = gbm.asian(options | {"sigma": sigma}, strike) if asian else fourier(options, strike, spread)

    noise = gbm.discount(options) * (0.5 if options["payoff"] == "digital" else centre * min(spread, 1))
    noise = max(noise, value[0] * min(spread, 1))
    tightest = 2e-3 * math.sqrt(1 + maturity * max(options["kappa"] / 2, options["xi"]))
    target = gbm.draw_target(random, value[0] if value[0] > 0.02 * noise else 0, noise, tightest)
    return Problem("heston", options | target | method(random, sobol=False), *value)


FAMILIES = {"heston": Family(draw, 8)}
