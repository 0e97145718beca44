"""Warns when a script calls a function of plain Python, and an operator there does not have Python's meaning.

Only a script is rewritten. Rewriting what it calls would silently change the helpers that count on the language's
operators, as a rotation does, and nothing tells those from the others unless they name something of hlsflow.
"""

from __future__ import annotations

import dis
import inspect
import re
import sys
from collections.abc import Callable
from types import FrameType, FunctionType, ModuleType

from hlsflow.errors import is_internal
from hlsflow.frontend import arithmetic, bits, math_functions
from hlsflow.frontend.numbers import Number, parts_of
from hlsflow.frontend.script_recognition import RUNTIME
from hlsflow.frontend.tracer import builder, current
from hlsflow.ir.interval import Interval
from hlsflow.ir.storage import Buffer, Lifetime
from hlsflow.types import Complex, FixedType, Float, IntegerType

# Where the operators are overloaded.
_OVERLOADING = ("hlsflow.frontend.expression", "hlsflow.frontend.tensor", __name__)
# Through these, a script calls a method such as `__truediv__`, a generator, or the `key` of a `max`.
_SCRIPT_RUNTIME = "hlsflow.frontend.scripting."
# These have frames of their own, and no decorator can stand above one.
_COMPREHENSIONS = re.compile(r"(\.<locals>|\.<(genexpr|listcomp|setcomp|dictcomp)>)+$")


def check_operator(rule: object, *operands: Number) -> None:
    """`rule` has been applied to `operands`, perhaps as the meaning of an operator."""
    if rule in _DIFFERENCES and (helper := _plain_helper()) and (difference := _DIFFERENCES[rule](*operands)):
        _warn(helper, difference, "To keep the language's, put the result in an hcl.cast.")


def check_update(scalar: Buffer) -> None:
    """An operator such as `+=` has changed `scalar` in place."""
    if scalar.lifetime is Lifetime.PARAMETER and not scalar.shape and (helper := _plain_helper()):
        _warn(helper, f"this changes the caller's {scalar.name} too", "To change the caller's, assign to its .v.")


def _warn(helper: FrameType, difference: str, otherwise: str) -> None:
    if current().block.reachable:
        callee, remedy = _callee_and_remedy(helper)
        current().warn_once(
            f"a script calls {callee}, so unlike in Python {difference}. For Python's meaning, {remedy}. {otherwise}"
        )


def _callee_and_remedy(helper: FrameType) -> tuple[str, str]:
    code = helper.f_code
    # A built-in such as `functools.partial` has no frame, so the one that is found is then in the middle of a call.
    if not dis.opname[code.co_code[helper.f_lasti]].startswith(("BINARY", "UNARY")):
        return "an operator through a built-in", "write the operator itself, in a script"
    callee = f"{_COMPREHENSIONS.sub('', code.co_qualname).rpartition('<locals>.')[2]}, which is no script"
    if code.co_flags & inspect.CO_GENERATOR and code.co_name != "<genexpr>":
        return callee, "move the operator into a script, which a generator cannot be"
    return callee, "put @hcl.script above the function"


def _plain_helper() -> FrameType | None:
    """The function in which the running operator is written, if only plain Python stands between that and a script."""
    frame: FrameType | None = sys._getframe()
    while frame and _module_of(frame) in _OVERLOADING:
        frame = frame.f_back
    helper, between = frame, list[FrameType]()
    if helper is None or is_internal(helper):
        return None
    while frame:
        if not is_internal(frame):
            if RUNTIME in frame.f_code.co_freevars:
                return None if any(map(_names_hlsflow, between)) else helper
            between.append(frame)
        elif _is_ours(_module_of(frame)) and not _module_of(frame).startswith(_SCRIPT_RUNTIME):
            break  # The body of a stage or of a `def_` is written in the language.
        frame = frame.f_back
    return None


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "hlsflow"


def _names_hlsflow(frame: FrameType) -> bool:
    """Whether its function uses `hcl.if_`, `hcl.cast` or the like, and so is written in the language."""
    named = [*map(frame.f_globals.get, frame.f_code.co_names), *frame.f_locals.values()]
    modules = [each.__name__ for each in named if isinstance(each, ModuleType)]
    modules += [str(each.__module__) for each in named if isinstance(each, FunctionType | type)]
    return any(map(_is_ours, modules))


def _parts(number: Number) -> list[Number]:
    return list(parts_of(builder(), number)) if isinstance(number.dtype, Complex) else [number]


def _quotient(a: Number, b: Number) -> str | None:
    are_integers = all(isinstance(part.dtype, IntegerType) for part in (*_parts(a), *_parts(b)))
    return "/ of integers gives an integer, rounded toward zero" if are_integers else None


def _power(base: Number, exponent: Number) -> str | None:
    has_float = isinstance(base.dtype, Float) or isinstance(exponent.dtype, Float)
    return None if has_float else "** gives a rounded float"


def _left_shift(a: Number, amount: Number) -> str | None:
    for part in _parts(a):
        span, places = part.value.range, min(max(amount.value.range.high, 0), part.dtype.bits)
        if not Interval(span.low << places, span.high << places).within(Interval.of_type(part.dtype.raw)):
            return f"<< drops the bits that do not fit {part.dtype}"
    return None


def _negation(a: Number) -> str | None:
    is_signed = isinstance(a.dtype, IntegerType | FixedType) and a.dtype.signed
    wraps = is_signed and a.value.range.low == Interval.of_type(a.dtype.raw).low
    return f"- leaves the least {a.dtype} negative" if wraps else None


def _inversion(a: Number) -> str | None:
    return None if a.dtype.signed else f"~ of a {a.dtype} is never negative"


# For each operator that `scripting.operators` defines anew: how it can differ for these operands, if it can.
_DIFFERENCES: dict[object, Callable[..., str | None]] = {
    arithmetic.divide: _quotient,
    math_functions.power: _power,
    bits.shift_left: _left_shift,
    arithmetic.negate: _negation,
    bits.invert: _inversion,
}
