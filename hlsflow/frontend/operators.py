"""The operators that are written as functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import get_args

from hlsflow.errors import APIError, DTypeError, HCLValueError
from hlsflow.frontend import arithmetic, bits, loss_sites, math_functions
from hlsflow.frontend.expression import Expr, applied, combined, converted, noted_conversion, number_of
from hlsflow.frontend.numbers import from_pattern, pattern
from hlsflow.frontend.stages import compute
from hlsflow.frontend.tensor import Tensor, is_scalar
from hlsflow.frontend.tracer import builder
from hlsflow.mathlib import Rounding
from hlsflow.support.choices import is_one_of, truth_of_switch
from hlsflow.types import Complex, DType, Float, Struct, as_dtype


def cast(dtype: DType | str, expr: object, round: Rounding | None = None, saturate: bool = False) -> Expr:
    """`expr` converted by value. By default a float goes toward zero, fraction bits are floored, and excess wraps."""
    if isinstance(expr, DType):
        raise DTypeError("cast takes the type first", "Write hcl.cast(dtype, expr).")
    target = as_dtype(dtype)
    if isinstance(expr, Tensor) and not is_scalar(expr):
        raise APIError(
            f"cast takes one value, and {expr.name} is a whole tensor",
            f"Write hcl.compute({expr.name}.shape, lambda *i: {expr.name}[i], dtype=...).",
        )
    saturate = truth_of_switch(saturate, "saturate")
    if round is None and not saturate:
        return Expr(converted(expr, target, is_cast=True))
    if round is not None and not is_one_of(round, get_args(Rounding)):
        raise HCLValueError(f"there is no rounding mode {round!r}", f"Choose one of {', '.join(get_args(Rounding))}.")
    part = target.part if isinstance(target, Complex) else target
    if isinstance(part, Struct) or (isinstance(part, Float) and (saturate or round != "half_even")):
        raise APIError(f"a cast to {target} cannot choose its rounding, or saturate", "Leave those arguments out.")
    if isinstance(target, Complex) and isinstance(expr, tuple | list):
        return cast(target, tuple(cast(part, each, round, saturate) for each in expr))
    return Expr(loss_sites.declared(noted_conversion(number_of(expr), target, round, saturate)))


def bitcast(x: object, dst_dtype: DType | str, name: str | None = None) -> Expr | Tensor:
    """The same bits as another type of equal width. Of a whole tensor, this is a new stage."""
    dtype = as_dtype(dst_dtype)
    source = x if isinstance(x, Tensor) else Expr(number_of(x, dtype if isinstance(dtype, Float) else None))
    if source.dtype.bits != dtype.bits:
        raise APIError(
            f"bitcast cannot make {dtype} from {source.dtype}, as their widths differ",
            "Cast to the same width first. To convert by value, use hcl.cast.",
        )
    if isinstance(source, Tensor) and source.buffer.shape:
        return compute(source.shape, lambda *i: bitcast(source[i], dtype), name, dtype)
    build = builder()
    return Expr(from_pattern(build, pattern(build, loss_sites.declared(number_of(source))), dtype))


def rem(a: object, b: object) -> Expr:
    """The remainder with the sign of `a`, as C's `%` gives."""
    return combined(arithmetic.remainder, a, b)


def minimum(a: object, b: object) -> Expr:
    """The lesser of two values; NaN if either is."""
    return combined(arithmetic.minimum, a, b)


def maximum(a: object, b: object) -> Expr:
    """The greater of two values; NaN if either is."""
    return combined(arithmetic.maximum, a, b)


def abs(x: object) -> Expr:
    """The exact magnitude."""
    return applied(arithmetic.absolute, x)


def popcount(x: object) -> Expr:
    """The number of bits that are 1."""
    return applied(bits.popcount, x)


def concat(*parts: object) -> Expr:
    """The bits of the integers `parts` side by side, the first highest."""
    if not parts:
        raise APIError("concat got nothing to join", "Write hcl.concat(high, low).")
    numbers = [number_of(part) for part in parts]
    bits.require_integers("concat", *numbers)
    for number in numbers:
        loss_sites.note_concatenated(number)
    return Expr(bits.joined(builder(), numbers[::-1]))


def power(base: object, exponent: object) -> Expr:
    """`base ** exponent`, as a float."""
    return combined(math_functions.power, base, exponent)


def _maths(name: str, meaning: str) -> Callable[[object], Expr]:
    def function(x: object) -> Expr:
        return applied(partial(math_functions.call_routine, name), x)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, as a float."
    return function


exp = _maths("exp", "e to the power of `x`")
log = _maths("log", "The natural logarithm")
log2 = _maths("log2", "The logarithm to base 2")
log10 = _maths("log10", "The logarithm to base 10")
sqrt = _maths("sqrt", "The square root")
sin = _maths("sin", "The sine of `x` radians")
cos = _maths("cos", "The cosine of `x` radians")
tan = _maths("tan", "The tangent of `x` radians")
tanh = _maths("tanh", "The hyperbolic tangent")
