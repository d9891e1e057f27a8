"""The built-in test problem, whose mean is 0."""

from random import Random

from . import Family, Problem, log_uniform, method


def draw(random: Random) -> Problem:
    options = {
        "known": random.random() < 0.2,
        "curvature": random.choice([0, random.uniform(-3, 6)]),
        "eps": log_uniform(random, 0.002, 0.5),
    }
    return Problem("calibration", options | method(random), 0)


FAMILIES = {"calibration": Family(draw, 2)}
