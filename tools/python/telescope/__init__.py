"""Multilevel Monte Carlo to a stated error."""

from ._core import InputError, ModelError, Random, rank, size
from ._core import version as __version__
from .jobs import ResultWarning, diagnose, estimate, plan, resume, run
from .model import Model
from .nested import Nested
from .result import Level, Output, Result, load
from .served import umbridge_model

__all__ = [
    "InputError",
    "Level",
    "Model",
    "ModelError",
    "Nested",
    "Output",
    "Random",
    "Result",
    "ResultWarning",
    "__version__",
    "diagnose",
    "estimate",
    "load",
    "plan",
    "rank",
    "resume",
    "run",
    "size",
    "umbridge_model",
]
