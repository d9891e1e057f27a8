"""Steady Darcy flow, (k p')' = 0 on [0, 1] with p(0) = 1 and p(1) = 0, by finite volumes.

log k is twice a Brownian bridge, of which level l has 4·2^l sine modes on twice as many cells. In the limit
the mean flux is exactly 1, and the mean pressure at x = 1/2 is 1/2.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def modes(level: int) -> int:
    return 4 << level


@cache
def _basis(level: int) -> Array:
    cells = 2 * modes(level)
    waves = np.pi * np.arange(1, modes(level) + 1)
    centres = (np.arange(cells) + 0.5) / cells
    return np.asarray(2 * np.sqrt(2) * np.sin(np.outer(centres, waves)) / waves)


def solve(level: int, normals: Array) -> Array:
    """The flux and the mid-point pressure, for each column of normals. A coarse level uses the first rows."""
    resistance = np.exp(-_basis(level) @ normals[: modes(level)]) / (2 * modes(level))
    flux = 1 / resistance.sum(axis=0)
    return np.array([flux, 1 - flux * resistance[: modes(level)].sum(axis=0)])
