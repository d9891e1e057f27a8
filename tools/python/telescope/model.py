"""A model written in Python."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ._core import InputError, Random
from .masks import refuse_masked

Index = tuple[int, ...]
Function = (
    Callable[[int, Random], tuple[ArrayLike, ArrayLike | None]] | Callable[[Index, Index, Random], ArrayLike]
)


def _is_range(bounds: Any) -> bool:
    try:
        low, high = bounds
        return bool(-math.inf < low < high < math.inf)
    except (TypeError, ValueError):
        return False


@dataclass(frozen=True)
class Model:
    """A function of (level, random) that returns the fine and the coarse values of a block of samples.

    Each is an array of `random.size` numbers, or one such row for each output.
    """

    function: Function
    outputs: Sequence[str] = ("value",)
    levels: int | None = None
    """How many there are: by default as many as `cost` lists, or else 21."""
    cost: Sequence[float] | Callable[[int], float] | None = None
    """Of one value on each level; by default a sample costs 2**level."""
    top_is_exact: bool | None = None
    """The last level is the target itself, so it has no bias. By default only a single level is."""
    weak_order: float | None = None
    """The bias falls by 2**weak_order a level. It is never assumed to fall faster (than by 2, without this).

    A declared order also stands in where the corrections are too rare or too small to show their decay.
    """
    slow: bool = False
    """For a millisecond or more a sample: blocks are single samples, which the workers share evenly."""
    threads: int = 1
    """Calls at once on each rank. More than one helps only a function that waits."""
    growth: Sequence[float] | None = None
    """For a multi-index model: the factor on the cost from a level in each of 2 to 4 directions.

    The function is then one of (index, finest, random), and returns the values on the grid `index` alone.
    It is called for each corner of a term with the same random numbers, to be drawn as for the grid `finest`.
    """
    bounds: tuple[float, float] | None = None
    """The least and the greatest value of any output, such as (0, 1) for a probability.

    They bound what a rare event can add, so an output that never varied still gets an error bar. A value
    outside them is a failed sample.
    """

    def __post_init__(self) -> None:
        refuse_masked(vars(self))
        if self.bounds is not None and not _is_range(self.bounds):
            raise InputError(f"bounds={self.bounds!r}: must be finite numbers (low, high), with low < high")
        if isinstance(self.outputs, str):
            raise InputError(f"outputs={self.outputs!r}: must be a list of names")
        if self.growth is not None and self.cost is not None:
            raise InputError("cost: a multi-index model's cost is given by its growth")
        listed = None if self.cost is None or callable(self.cost) else len(self.cost)
        if listed is not None and listed <= self.last_level:
            raise InputError(f"cost: {listed} costs for {self.levels} levels")
        if self.top_is_exact and self.levels is None and listed is None:
            raise InputError("top_is_exact needs the number of levels")

    @property
    def last_level(self) -> int:
        if self.levels is not None:
            return self.levels - 1
        return 20 if self.cost is None or callable(self.cost) else len(self.cost) - 1

    @property
    def declared_order(self) -> float | None:
        """The engine takes a single level as exact unless it has an order."""
        has_bias = self.last_level == 0 and self.top_is_exact is not None and not self.top_is_exact
        return 1 if has_bias and self.weak_order is None else self.weak_order

    def level_costs(self) -> list[float]:
        if callable(self.cost):
            costs = [self.cost(level) for level in range(self.last_level + 1)]
            refuse_masked({"cost": costs})
            return costs
        return [] if self.cost is None else list(self.cost)
