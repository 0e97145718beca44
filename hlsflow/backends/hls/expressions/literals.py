"""C++ literals that read back as exactly the number or the text that they stand for."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from hlsflow.backends.hls.cpp_types import DOUBLE, DOUBLE_PRECISION, INT, MAX_FIXED_BITS, UNSIGNED, CppType
from hlsflow.backends.hls.expressions.tree import EXACT, Expression, Form, Precedence, call, cast
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import float_number
from hlsflow.ir.values import Constant
from hlsflow.types import Float

_LITERAL_SUFFIXES = {
    INT: "",
    UNSIGNED: "u",
    CppType(64, True, "long long"): "LL",
    CppType(64, False, "unsigned long long"): "ULL",
}


def literal(constant: Constant, hexadecimal: bool = False) -> Expression:
    if isinstance(constant.type, Float):
        return float_literal(constant.value, constant.type)
    return integer_literal(constant.value, hexadecimal)


def integer_literal(number: int, hexadecimal: bool = False) -> Expression:
    """The shortest literal that is exactly `number`."""
    magnitude, sign = abs(number), "-" * (number < 0)
    for builtin, suffix in _LITERAL_SUFFIXES.items():
        # A minus is an operator, so the magnitude must fit by itself.
        if builtin.holds(Interval(-magnitude if sign else 0, magnitude)):
            digits = hex(magnitude) if magnitude >= (10 if hexadecimal else 1 << 31) else str(magnitude)
            precedence = Precedence.UNARY if sign else Precedence.PRIMARY
            return Expression(
                sign + digits + suffix, builtin, Form.LITERAL, precedence=precedence, value=Constant(number)
            )
    wide = CppType.of(Interval(number, number).type)
    return Expression(f'{wide}("{sign}{magnitude:#x}", 16)', wide, Form.LITERAL, value=Constant(number))


def float_literal(pattern: int, dtype: Float) -> Expression:
    """A literal that reads back as exactly these bits."""
    number, result = float_number(pattern, dtype), CppType.of(dtype)
    if np.isnan(number):
        return call(f"hlsflow::{result}_from_bits", (), [integer_literal(pattern, hexadecimal=True)], result)
    text = str(number) + "f" * (dtype.bits == 32)
    if np.isinf(number):
        text = "-" * text.startswith("-") + ("HUGE_VALF" if dtype.bits == 32 else "HUGE_VAL")
    return Expression(text, result, Form.LITERAL, precedence=_sign_precedence(text), value=Constant(pattern, dtype))


def fixed_literal(raw: int, point: int, like: CppType | None = None) -> Expression:
    """The number `raw * 2 ** -point`: an `int` if it is one, else of the type `like` or of the narrowest."""
    number = raw / Fraction(2) ** point
    if number.denominator == 1 and abs(number) < 1 << (INT.bits - 1):
        return integer_literal(int(number))
    fracs = number.denominator.bit_length() - 1
    target = CppType.fixed(Constant(number.numerator).type, fracs)
    if like and like.point >= fracs and like.is_fixed and not like.has_modes:
        target = like if like.holds(Interval.spanning(int(number * 2**like.point))) else target
    if number.numerator.bit_length() > DOUBLE_PRECISION or fracs > MAX_FIXED_BITS:
        return call("hlsflow::from_raw", (target,), [integer_literal(int(number * 2**target.point))], target)
    return cast(_decimal_literal(float(number)), target, EXACT)


def _decimal_literal(number: float) -> Expression:
    return Expression(repr(number), DOUBLE, Form.DECIMAL, precedence=_sign_precedence(repr(number)))


def _sign_precedence(literal: str) -> Precedence:
    return Precedence.UNARY if literal.startswith("-") else Precedence.PRIMARY


def string_literal(text: str) -> str:
    """`text` as UTF-8 in printable ASCII, with no trigraph."""
    escapes = {ord("\n"): r"\n", ord("\t"): r"\t", ord('"'): r"\"", ord("\\"): r"\\"}
    spelled = (
        escapes.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}")
        for byte in text.encode(errors="replace")
    )
    return '"' + "".join(spelled).replace("??", r"?\?").replace("??", r"?\?") + '"'
