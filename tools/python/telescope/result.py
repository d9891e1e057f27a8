"""What a run found."""

import dataclasses
import json
import math
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from . import _core

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Output:
    name: str
    estimate: float
    std_error: float
    bias: float
    bias_basis: str
    rmse: float
    interval: list[float]
    target: float
    correction: float


@dataclass(frozen=True)
class Level:
    """The lists hold one entry an output."""

    level: int
    samples: int
    cost: float
    seconds: float
    mean: list[float]
    variance: list[float]
    kurtosis: list[float]
    fine_mean: list[float]
    fine_variance: list[float]
    coarse_mean: list[float]
    coarse_variance: list[float]
    inconsistency: list[float]
    index: list[int]
    """Of a multi-index term."""


Row = TypeVar("Row", Output, Level)


def _with_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item if key == "options" else _with_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_nan(item) for item in value]
    return math.nan if value is None else value


def _rows(kind: type[Row], rows: list[dict[str, Any]]) -> list[Row]:
    return [kind(**{field.name: row[field.name] for field in dataclasses.fields(kind)}) for row in rows]


class Result:
    """`data` holds every field of the command line's JSON; an unknown number is NaN."""

    def __init__(self, text: str, table: str, path: str | None) -> None:
        self.data: dict[str, Any] = _with_nan(json.loads(text))
        self.path = path
        self.status: str = self.data["status"]
        self.cost: float = self.data["cost"]
        self.rarest_event: float = self.data["rarest_event"]
        """An event with less than this chance in a sample may have gone unseen."""
        self.outputs = _rows(Output, self.data["outputs"])
        self.levels = _rows(Level, self.data["levels"])
        self.rates: dict[str, Any] = self.data["rates"]
        self.warnings: list[tuple[str, str]] = [(w["code"], w["message"]) for w in self.data["warnings"]]
        self._table = table

    @property
    def ok(self) -> bool:
        """False where the run is unfinished, missed its target or cannot be trusted."""
        return self.status in ("converged", "planned", "diagnosed")

    @property
    def estimate(self) -> float:
        """Of the first output, as are `std_error`, `bias` and `rmse`. NaN where no sample has finished."""
        return self.outputs[0].estimate if self.outputs else math.nan

    @property
    def std_error(self) -> float:
        return self.outputs[0].std_error if self.outputs else math.nan

    @property
    def bias(self) -> float:
        return self.outputs[0].bias if self.outputs else math.nan

    @property
    def rmse(self) -> float:
        return self.outputs[0].rmse if self.outputs else math.nan

    def __getitem__(self, name: str) -> Output:
        return {output.name: output for output in self.outputs}[name]

    def __repr__(self) -> str:
        return "\n".join(
            [self._table.rstrip(), *(f"warning [{code}] {text}" for code, text in self.warnings)]
        )

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """The page of `telescope-plot`, saved if a path is given."""
        from .plot import page  # matplotlib is slow to import

        figure = page([self])
        if path is not None:
            figure.savefig(path)
        return figure


def load(path: str | os.PathLike[str]) -> Result:
    """Reads a result file, even while its run goes on. Nothing that the file names is ever run."""
    return Result(*_core.load(os.fspath(path)))
