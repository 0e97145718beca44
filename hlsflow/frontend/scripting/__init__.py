"""`script`: Python's own control flow on data.

The function's syntax tree is rewritten into calls of `runtime`, which traces the same statements as `if_` and `for_`.

| Modules | Job |
|---|---|
| `sources`, `names`, `statement_rewriter`, `expression_rewriter`, `compiling` | from a function to its rewritten one |
| `calls`, `branching`, `looping`, `iteration`, `jumps` | statements and control flow |
| `operators`, `subscripts`, `messages` | Python's meaning for expressions |
| `builtin_functions`, `number_functions`, `tensor_folds` | and for calls of its own functions |
| `variables`, `frames`, `registers`, `joins`, `carrying` | variables, and their registers where paths meet |
| `inference`, `ranges` | the types of the registers that loops carry |
| `side_effects` | refuses what Python would do once where the design does it on some paths, or many times |
"""

from __future__ import annotations

from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from hlsflow.errors import APIError
from hlsflow.frontend.expression import described
from hlsflow.frontend.functions import Definition
from hlsflow.frontend.script_recognition import is_script

T = TypeVar("T")


def script(function: T) -> T:
    """Let a function use Python's own `if`, `for`, `while`, `break`, `continue` and `return` on data."""
    return cast(T, _scripted(function))


def _scripted(function: Any) -> object:
    if is_script(function):
        return function
    if isinstance(function, Definition):
        return function.with_body(_scripted)
    if isinstance(function, staticmethod | classmethod):
        return type(function)(cast(Any, _scripted(function.__func__)))
    if isinstance(function, MethodType):
        return MethodType(cast(Any, _scripted(function.__func__)), function.__self__)
    if not isinstance(function, FunctionType):
        raise APIError(f"script decorates a function, and got {described(function)}", "Write @hcl.script above a def.")
    if hasattr(function, "__wrapped__"):
        raise APIError(
            f"another decorator has wrapped {function.__name__}, so script cannot rewrite it",
            "Put @hcl.script directly above the def.",
        )
    from hlsflow.frontend.scripting.compiling import rewritten  # Only a program with a script loads the rewriter.

    return rewritten(function)
