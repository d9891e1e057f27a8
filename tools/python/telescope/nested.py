"""A nested simulation written in Python."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._core import InputError, Random


@dataclass(frozen=True)
class Nested:
    """A measure of the loss L = E[X | Y], or the mean of a function of several such inner means."""

    outer: Callable[[Random], ArrayLike]
    """Gives `random.size` scenarios Y: an array of numbers, or several such rows."""
    inner: Callable[[NDArray[np.float64], Random], ArrayLike]
    """Gets `random.size` scenarios in that layout, with repeats, and gives an X for each, a row a mean."""
    _: KW_ONLY
    measure: Literal["probability", "var", "es"] = "probability"
    threshold: float | None = None
    """The probability is P(L ≥ threshold)."""
    tail: float | None = None
    """The value at risk is the c with P(L ≥ c) = tail, and the shortfall the mean loss beyond it."""
    function: Callable[[NDArray[np.float64]], ArrayLike] | None = None
    """In place of a measure: gets one row of scenarios for each mean, and gives a value for each scenario."""
    means: int = 1

    def __post_init__(self) -> None:
        if self.measure not in ("probability", "var", "es"):
            raise InputError(f"measure={self.measure!r}: must be 'probability', 'var' or 'es'")
        given = [name for name in ("threshold", "tail", "function") if getattr(self, name) is not None]
        if given not in ([["threshold"], ["function"]] if self.measure == "probability" else [["tail"]]):
            raise InputError(
                "give a threshold for the probability, a tail for measure='var' or 'es', or a function"
            )
        if self.means < 1:
            raise InputError(f"means={self.means}: must be 1 or more")
