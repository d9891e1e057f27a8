"""Families of random problems with known answers, for sweep.py.

Each module has `FAMILIES`, which maps a name to a `Family`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any


@dataclass(frozen=True)
class Problem:
    model: Any
    """A built-in model's name, or a Python model."""
    options: dict[str, Any]
    """Keywords for the run, with its target."""
    truth: float
    """Of the first output, computed without Telescope."""
    uncertainty: float = 0
    """Of the truth."""


@dataclass(frozen=True)
class Family:
    draw: Callable[[Random], Problem]
    weight: float
    """Its share of the runs. The weights of all families add up to about 100."""


def log_uniform(random: Random, low: float, high: float) -> float:
    return math.exp(random.uniform(math.log(low), math.log(high)))


def market(random: Random) -> dict[str, float]:
    """Volatility of 0.5% to 150%, a day to 40 years, and rates of −5% to 50%; ordinary rates most often."""

    def rate() -> float:
        return random.uniform(-0.05, 0.5) if random.random() < 0.4 else random.uniform(-0.01, 0.1)

    return {
        "sigma": log_uniform(random, 0.005, 1.5),
        "maturity": log_uniform(random, 1 / 365, 40),
        "rate": rate(),
        "dividend": rate() if random.random() < 0.5 else 0.0,
    }


def method(random: Random, sobol: bool = True) -> dict[str, Any]:
    """Mostly the defaults; otherwise a frozen plan, or Sobol points where the model allows them."""
    choices: list[dict[str, Any]] = [{}] * 8 + [{"plan": "frozen"}] + [{"sampler": "sobol"}] * sobol
    return random.choice(choices)
