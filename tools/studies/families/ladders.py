"""Users' own ladders, whose limits are known by construction."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from statistics import NormalDist
from typing import Any

import numpy as np

import telescope

from . import Family, Problem, log_uniform, method

NORMAL = NormalDist()


@dataclass(frozen=True)
class Payoff:
    """A function of a standard normal, with its mean and its standard deviation."""

    of: Callable[[Any], Any]
    mean: float
    deviation: float


def payoff(random: Random, rarest: float) -> Payoff:
    """Smooth, skewed, kinked, two-valued, or with a rare extra, of a chance down to `rarest`."""
    chance = log_uniform(random, rarest, 0.5)
    k = -NORMAL.inv_cdf(chance)
    s = random.uniform(0.1, -NORMAL.inv_cdf(rarest) / 1.7)
    extra = log_uniform(random, 1, 1 / chance)
    call = NORMAL.pdf(k) - k * chance
    return random.choice(
        [
            Payoff(lambda z: z, 0, 1),
            Payoff(lambda z: np.exp(s * z - s * s / 2), 1, math.sqrt(math.expm1(s * s))),
            Payoff(lambda z: np.maximum(z - k, 0), call, math.sqrt(chance - k * call - call**2)),
            Payoff(lambda z: 1.0 * (z > k), chance, math.sqrt(chance * (1 - chance))),
            Payoff(lambda z: z + extra * (z > k), extra * chance, math.sqrt(1 + extra**2 * chance)),
        ]
    )


def decay(random: Random, order: float, latest: int) -> Callable[[int], float]:
    """An error that ends by falling as 2^(−order·level), and may do otherwise up to about level `latest`."""
    ratio, start, twist = 2**-order, random.randint(1, latest), random.uniform(0.5, 4)
    shapes: list[Callable[[int], float]] = [
        lambda level: ratio**level,
        lambda level: ratio**level,
        lambda level: (-ratio) ** level,
        lambda level: ratio**level - twist * (ratio / 2) ** level,  # a change of sign
        lambda level: ratio ** max(level - start, 0),  # the first levels are the same
        lambda level: 1 / (1 + ratio ** (start - level)),  # the first corrections grow
    ]
    return random.choice(shapes)


def ladder(random: Random, slow: bool) -> Problem:
    """P_l = f(Z + a_l + b_l Z'), where the shift a_l and the noise b_l decay together."""
    f = payoff(random, 0.05 if slow else 1e-3)
    order = random.choice([1, 1, 2]) if slow else random.choice([0.75, 1, 1, 1.5, 2])
    shape = decay(random, order, 2 if slow else 3)
    shift, noise = random.choice([-1, 1]) * log_uniform(random, 0.01, 0.5), log_uniform(random, 0.03, 0.5)
    scale, offset = log_uniform(random, 1e-3, 1e3), random.choice([0, 0, 100])
    exact_at = random.randint(2, 5) if random.random() < 0.25 else None

    # A part that only fine levels resolve. A few samples there can show it, which a slow model cannot afford.
    part, resolved_at = 0.0, random.randint(3, 10)
    if not slow and exact_at is None and random.random() < 0.15:
        part = f.deviation * log_uniform(random, 0.05, 2)

    def value(level: int, z: Any) -> Any:
        error = 0 if level == exact_at else shape(level)
        unresolved = part * (1 + z[1]) * (level < resolved_at)
        return scale * (offset + f.of(z[0] + error * (shift + noise * z[1])) - unresolved)

    def model(level: int, numbers: telescope.Random) -> tuple[Any, Any]:
        z = numbers.normal(2)
        return value(level, z), value(level - 1, z) if numbers.coupled else None

    eps = f.deviation * scale / (log_uniform(random, 5, 40) if slow else log_uniform(random, 10, 500))
    options: dict[str, Any] = {"eps": eps, "slow": slow, **method(random, sobol=not slow)}
    if exact_at is not None:
        options |= {"levels": exact_at + 1, "top_is_exact": True}
    elif random.random() < 0.5:
        options["weak_order"] = order
    if slow:
        growth = random.choice([2, 4, 8])
        options["cost"] = lambda level: growth**level
    return Problem(model, options, scale * (offset + f.mean))


FAMILIES = {
    "ladder": Family(lambda random: ladder(random, slow=False), 14),
    "slow ladder": Family(lambda random: ladder(random, slow=True), 6),
}
