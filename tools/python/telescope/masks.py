"""NumPy drops a mask when it converts an array, and the hidden numbers would then count."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._core import InputError


def _is_masked(value: Any) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_is_masked, value))
    return isinstance(value, np.ndarray) and bool(np.any(getattr(value, "mask", False)))


def refuse_masked(keywords: Mapping[str, Any]) -> None:
    for name, value in keywords.items():
        if _is_masked(value):
            raise InputError(f"{name}: a value is masked; drop it with compressed(), or set it with filled()")
