"""Options on a geometric Brownian motion, against closed forms and, for the Asian, a PDE."""

import math
from functools import partial
from random import Random
from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg.lapack import dgtsv
from scipy.special import log_ndtr, ndtr

from . import Family, Problem, log_uniform, market, method

Options = dict[str, Any]
Value = tuple[float, float]
"""A price and its uncertainty."""


def side(options: Options) -> int:
    return 1 if options["kind"] == "call" else -1


def growth(options: Options) -> float:
    return float((options["rate"] - options["dividend"]) * options["maturity"])


def deviation(options: Options) -> float:
    return float(options["sigma"] * math.sqrt(options["maturity"]))


def discount(options: Options) -> float:
    return math.exp(-options["rate"] * options["maturity"])


def mean_growth(x: float) -> float:
    """The mean of e^(xt) over [0, 1]."""
    return math.expm1(x) / x if x else 1


def normal_mass(low: float, high: float, log_weight: float) -> float:
    """e^log_weight·P(low < Z < high), where the first factor may overflow and the second underflow."""
    if low >= high:
        return 0
    if low > 0:
        low, high = -high, -low
    return math.exp(log_weight + log_ndtr(high)) * -math.expm1(log_ndtr(low) - log_ndtr(high))


def vanilla_between(options: Options, strike: float, low: float, high: float, mirror: float = 0) -> Value:
    """The vanilla payoff where low < log(S_T/S_0) < high, on the paths that touch the level `mirror`."""
    s, money = deviation(options), math.log(strike / options["s0"])
    low, high = (max(low, money), high) if side(options) > 0 else (low, min(high, money))
    drift = growth(options) - s * s / 2
    mean, log_weight = drift + 2 * mirror, 2 * drift * mirror / (s * s)
    low, high = (low - mean) / s, (high - mean) / s
    asset = options["s0"] * normal_mass(low - s, high - s, log_weight + mean + s * s / 2)
    cash = strike * normal_mass(low, high, log_weight)
    rounding = 1e-14 * (100 + abs(log_weight)) * (asset + cash)
    return discount(options) * side(options) * (asset - cash), discount(options) * rounding


def european(options: Options, strike: float) -> Value:
    return vanilla_between(options, strike, -math.inf, math.inf)


def digital(options: Options, strike: float) -> Value:
    s = deviation(options)
    d2 = (math.log(options["s0"] / strike) + growth(options)) / s - s / 2
    return discount(options) * float(ndtr(side(options) * d2)), 0


def barrier(options: Options, strike: float) -> Value:
    """By the reflection principle."""
    level = math.log(options["barrier"] / options["s0"])
    safe, past = (level, math.inf), (-math.inf, level)
    if options["direction"] == "up":
        safe, past = past, safe
    if not safe[0] < 0 < safe[1]:
        return european(options, strike) if options["knock"] == "in" else (0, 0)
    returned, rounding = vanilla_between(options, strike, *safe, mirror=level)
    ended, more_rounding = vanilla_between(options, strike, *(past if options["knock"] == "in" else safe))
    return ended + (returned if options["knock"] == "in" else -returned), rounding + more_rounding


def lookback(options: Options, _strike: float) -> Value:
    """Goldman, Sosin and Gatto's formula, whose 0/0 without carry is taken as the mean of its two sides."""
    s, w = deviation(options), side(options)

    def price(g: float) -> float:
        d = g / s + s / 2
        at_the_money = math.exp(g) * ndtr(w * d) - ndtr(w * (d - s))
        extra = s * s / (2 * g) * (ndtr(w * (d - s)) - math.exp(g) * ndtr(-w * d))
        return float(options["s0"] * discount(options) * w * (at_the_money + extra))

    g, small = growth(options), 1e-5 * s
    value = price(g) if abs(g) > small / 2 else (price(g + small) + price(g - small)) / 2
    return value, 1e-6 * value


def vecer(options: Options, moneyness: float, cells: int) -> float:
    """E(wZ_T)⁺ for dZ = σ(q_t − Z) dW from 1 − moneyness; q_t is the share of the mean still to come."""
    s, g, start = deviation(options), growth(options), -math.log(moneyness)
    low, high = min(start, 0) - min(7 * s, 18), max(start, 0) + min(7 * s, 18)  # of x = −log(1 − z)
    width = 0.1 * min(s / math.sqrt(1 + max(-g, 0)), 1)
    ends = np.arcsinh(np.array([low, high]) / width)
    # The kink at 0 is a node, and a grid with twice the cells keeps every node.
    below = min(max(round(50 * ends[0] / (ends[0] - ends[1])), 1), 49) * cells // 50
    x = width * np.sinh(np.interp(np.arange(cells + 1), [0, below, cells], [ends[0], 0, ends[1]]))
    z = -np.expm1(-x)
    gaps = np.diff(z)
    down, up = 1 / (gaps[:-1] * (gaps[:-1] + gaps[1:])), 1 / (gaps[1:] * (gaps[:-1] + gaps[1:]))
    u = np.maximum(side(options) * z, 0)
    steps = cells // 2
    for step in range(steps):  # Crank–Nicolson, back from maturity
        left = (step + 0.5) / steps
        to_come = left * mean_growth(-g * left) / mean_growth(-g)
        diffusion = (to_come - z[1:-1]) ** 2 * (s * s / (2 * steps))
        a, c = diffusion * down, diffusion * up
        change = 2 * (a * (u[:-2] - u[1:-1]) + c * (u[2:] - u[1:-1]))
        u[1:-1] += dgtsv(-a[1:], 1 + a + c, -c[:-1], change)[3]
    return float(CubicSpline(x, u)(start))


def asian(options: Options, strike: float) -> Value:
    """By Richardson's extrapolation of Večeř's PDE."""
    mean = options["s0"] * mean_growth(growth(options))
    coarse, middle, fine = (vecer(options, strike / mean, cells) for cells in (100, 200, 400))
    best, second = (4 * fine - middle) / 3, (4 * middle - coarse) / 3
    uncertainty = abs(best - second) + abs(fine - middle) / 3 + 1e-7 * min(deviation(options), 1)
    return discount(options) * mean * best, discount(options) * mean * uncertainty


PRICES = {"european": european, "digital": digital, "barrier": barrier, "lookback": lookback, "asian": asian}


def draw_strike(random: Random, centre: float, spread: float) -> float:
    """Mostly within a few deviations of the centre; sometimes hopelessly far from it."""
    away = random.choices([random.gauss(0, 1), random.uniform(-6, 6), random.uniform(-40, 40)], [6, 3, 1])[0]
    return centre * math.exp(min(max(away * spread, -12), 12))


def draw_barrier(random: Random, options: Options) -> Options:
    """At the spot, next to it, in the layer that a strong carry leaves, near the forward, or anywhere."""
    s, g = deviation(options), growth(options)
    sign = random.choice([-1, 1])
    layer = s * s / (2 * abs(g) + s)
    distances = [
        0,
        layer * log_uniform(random, 1e-3, 0.3),
        layer * random.uniform(0.3, 10),
        abs(max(sign * g, 0) + s * random.gauss(0, 1.5)),
        s * log_uniform(random, 0.1, 20),
    ]
    return {
        "barrier": options["s0"] * math.exp(sign * min(random.choices(distances, [1, 4, 6, 6, 3])[0], 25)),
        "direction": "up" if sign > 0 else "down",
        "knock": random.choice(["in", "out"]),
    }


def draw_target(random: Random, truth: float, noise: float, tightest: float) -> Options:
    """A share of the payoff's usual noise or, unless the option is nearly worthless, of its value."""
    share = log_uniform(random, tightest, max(0.1, 2 * tightest))
    if truth < 1e-4 * noise or random.random() < 0.5:
        return {"eps": share * noise}
    share = min(share * (noise / truth) ** (0.3 if truth < noise else 1), 0.1)
    return {"rel_eps": share} if random.random() < 0.5 else {"eps": share * truth}


def draw(payoff: str, random: Random) -> Problem:
    options: Options = {
        **market(random),
        "payoff": payoff,
        "kind": random.choice(["call", "put"]),
        "s0": 100.0 if random.random() < 0.8 else log_uniform(random, 1e-3, 1e6),
        "scheme": "euler" if random.random() < 0.15 else "milstein",
    }
    s, g = deviation(options), growth(options)
    centre = options["s0"] * (mean_growth(g) if payoff == "asian" else math.exp(g))
    spread = min(s, 2) / math.sqrt(3) if payoff == "asian" else s
    count = random.randint(2, 6) if payoff != "lookback" and random.random() < 0.2 else 1
    drawn = (
        options["s0"] if random.random() < 0.1 else draw_strike(random, centre, spread) for _ in range(count)
    )
    strikes = list(dict.fromkeys(drawn))
    if payoff != "lookback":
        options["strike"] = strikes
    if payoff == "barrier":
        options |= draw_barrier(random, options)
    values = [PRICES[payoff](options, strike) for strike in strikes]

    # The target must suit every strike. A digital or a barrier can lose all its value on a path.
    largest = max(value for value, _ in values)
    noise = discount(options) * (0.5 if payoff == "digital" else centre * min(spread, 1))
    if payoff == "barrier":
        noise = max(
            noise,
            *(
                math.sqrt(abs(value * european(options, k)[0]))
                for k, (value, _) in zip(strikes, values, strict=True)
            ),
        )
    noise = max(noise, largest * min(spread, 1))
    jumps = payoff in ("digital", "barrier")
    tightest = (1e-3 if jumps else 5e-4) * math.sqrt(1 + 4 * (s * s + abs(g)))
    if options["scheme"] == "euler":
        tightest *= 5
    target = draw_target(random, largest if count == 1 else 0, noise, tightest)
    return Problem("gbm", options | target | method(random), *values[0])


WEIGHTS = {"european": 11, "digital": 8, "barrier": 14, "lookback": 7, "asian": 5}
FAMILIES = {f"gbm-{payoff}": Family(partial(draw, payoff), weight) for payoff, weight in WEIGHTS.items()}
