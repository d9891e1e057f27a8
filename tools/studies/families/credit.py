"""Tranches of a credit pool, against quadrature over the common factor."""

import math
from random import Random

import numpy as np
from scipy.special import ndtr

from . import Family, Problem, log_uniform, method

FACTOR = np.linspace(-10, 10, 20_001)
WEIGHTS = np.exp(-(FACTOR**2) / 2) / np.exp(-(FACTOR**2) / 2).sum()


def draw(random: Random) -> Problem:
    """Given the common factor's last value, the distances to default are normal."""
    maturity, rho = log_uniform(random, 1 / 365, 40), random.uniform(0, 0.9)
    spread = math.sqrt(maturity) * log_uniform(random, 0.05, 3)
    mu = random.uniform(-0.3, 0.3)
    x0 = math.sqrt(spread**2 + maturity) * random.choice([random.uniform(0, 3), random.uniform(-6, 10)])
    attach = random.choice([0, log_uniform(random, 0.005, 0.6)])
    width = min(log_uniform(random, 0.01, 1), 1 - attach)
    own = math.sqrt(spread**2 + (1 - rho) * maturity)
    loss = ndtr(-(x0 + mu * maturity + math.sqrt(rho * maturity) * FACTOR) / own)
    truth = float(WEIGHTS @ np.clip(loss - attach, 0, width))
    options = {
        "x0": x0,
        "spread": spread,
        "mu": mu,
        "rho": rho,
        "maturity": maturity,
        "attach": attach,
        "detach": attach + width,
        "eps": width * log_uniform(random, 2e-3, 0.05),
    }
    how = {"method": "mimc"} if random.random() < 0.3 else method(random)
    return Problem("credit-spde", options | how, truth, 1e-4 * min(truth, width - truth))


FAMILIES = {"credit-spde": Family(draw, 2)}
