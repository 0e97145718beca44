"""Bit selects and part selects: `x.test(k)` and `x.range(high, low)` in place of a shift and a cast."""

from __future__ import annotations

from hlsflow.backends.hls.bit_fields import as_bit
from hlsflow.backends.hls.cpp_types import BOOL, CppType
from hlsflow.backends.hls.expressions.literals import integer_literal, literal
from hlsflow.backends.hls.expressions.tree import Expression, Form, Precedence, method
from hlsflow.ir.values import FALSE, Constant, Operation


def bit_select(operation: Operation, shifted: Expression) -> Expression | None:
    """`x.test(k)`, if the operation is one bit. `shifted` is `x >> k` or x, with that bit lowest and right."""
    bit = as_bit(operation)
    if bit is None or shifted.type.builtin or shifted.valid < 1:
        return None
    word, position = shifted, integer_literal(0)
    if shifted.symbol == ">>" and bit[1] != Constant(0):
        word, position = shifted.operands
    if word.precedence is not Precedence.PRIMARY or (word is not shifted and bit[1].range.high >= word.type.bits):
        return None
    return method(word, "test", [position], BOOL)


def upper_part_select(wrap: Operation, shifted: Expression) -> Expression | None:
    """The low bits need no `range`, and often not even a cast."""
    return part_select(shifted, CppType.of(wrap.type)) if shifted.symbol == ">>" else None


def part_select(shifted: Expression, target: CppType) -> Expression | None:
    """`x.range(high, low)`, if `shifted` is a variable x, or `x >> low`, that is cut to an unsigned `target`."""
    word, amount = shifted.operands if shifted.symbol == ">>" else (shifted, literal(FALSE))
    if word.form not in (Form.NAME, Form.MEMBER) or word.type.builtin or not isinstance(amount.value, Constant):
        return None
    lowest, bits = amount.value.value, target.bits
    is_inside = lowest + bits <= word.type.bits and bits < word.type.bits
    return _range_call(word, lowest, bits) if is_inside and shifted.valid >= bits and not target.signed else None


def without_range_cast(expression: Expression) -> Expression:
    """An assignment takes the proxy that `range` gives as it is."""
    is_range = expression.form is Form.CAST and expression.operands[0].symbol == "range"
    return expression.operands[0] if is_range else expression


def _range_call(word: Expression, lowest: int, bits: int) -> Expression:
    """`range` gives a proxy that computes at the width of `word`, so it is cast at once."""
    ends, result = (lowest + bits - 1, lowest), CppType(bits, False)
    text = f"{word}.range({ends[0]}, {ends[1]})"
    proxy = Expression(text, result, Form.CALL, symbol="range", operands=(word,), template=ends)
    return Expression(f"{result}({proxy})", result, Form.CAST, operands=(proxy,))
