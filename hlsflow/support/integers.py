"""What counts as an integer among a user's arguments."""

from __future__ import annotations

from numbers import Integral
from typing import SupportsInt, TypeGuard

from hlsflow.errors import TraceWarning, warn


def is_integer(thing: object) -> TypeGuard[SupportsInt]:
    """Python's and NumPy's are. A `bool` is not: where a count belongs, it is a mistake."""
    return isinstance(thing, Integral) and not isinstance(thing, bool)


def warn_if_bool(number: object, name: str) -> None:
    """For a number of the first release, which took a `bool` for one. So that only gets a warning."""
    if isinstance(number, bool):
        warn(TraceWarning, f"`{name}` is {number}, which counts as {int(number)}. Give a number.")
