"""Tells a rewritten function from any other, without loading the rewriter."""

from __future__ import annotations

import inspect
from functools import partial
from types import FunctionType

# The name under which a rewritten function finds `runtime`.
RUNTIME = "__hlsflow__"
# Its attribute with the names of its results.
RESULT_NAMES = "_result_names"


def is_script(function: object) -> bool:
    return script_behind(function) is not None


def script_behind(function: object) -> FunctionType | None:
    """The rewritten function that a call of `function` runs, through any methods, partials and decorators."""
    while function is not None:
        if isinstance(function, FunctionType) and RUNTIME in function.__code__.co_freevars:
            return function
        inner = function.func if isinstance(function, partial) else getattr(function, "__func__", None)
        function = inner or inspect.getattr_static(function, "__wrapped__", None)
    return None


def result_name(script: FunctionType, position: int) -> str | None:
    """The local that the last `return` of `script` gives at `position`, if that is a mere name."""
    names: dict[int, str] = vars(script).get(RESULT_NAMES, {})
    return names.get(position)
