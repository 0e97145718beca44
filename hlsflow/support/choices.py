"""Checks those of a user's arguments that choose among a few values, switch something on, or give a name."""

from __future__ import annotations

from collections.abc import Iterable

from hlsflow.errors import APIError, TraceWarning, warn


def is_one_of(thing: object, choices: Iterable[object]) -> bool:
    """As `in`, for a thing that may have no hash, or may be an array, which compares element by element."""
    try:
        return thing in tuple(choices)
    except ValueError:
        return False


def checked_switch(value: object, name: str) -> bool:
    if not is_one_of(value, (True, False)):
        raise APIError(f"`{name}` cannot be {value!r}", "Give True or False.")
    return bool(value)


def truth_of_switch(value: object, name: str) -> bool:
    """For a switch of the first release, which took the truth of anything. So "no" only gets a warning."""
    if is_one_of(value, (True, False, None)):
        return bool(value)
    try:
        is_on = bool(value)
    except ValueError:
        return checked_switch(value, name)
    warn(TraceWarning, f"`{name}` is {value!r}, which counts as {is_on}. Give True or False.")
    return is_on


def name_or(name: str | None, default: str) -> str:
    """As `name or default`, for a name that may be an array, which has no truth."""
    try:
        return name or default
    except ValueError:
        raise APIError(f"a name must be a string, and got {name!r}", "Give a string, or leave it out.") from None
