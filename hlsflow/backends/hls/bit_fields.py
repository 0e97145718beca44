"""Reads shifts and masks as runs of bits, so that idioms can be matched whichever way lowering spelled them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from hlsflow.ir.builder import Builder, made_by
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.values import FALSE, Constant, Value
from hlsflow.mathlib import Rounding

# How far `extracted` looks into an expression. It bounds the recursion, and a deeper word is merely shifted.
_MAX_DEPTH = 48


class BitSlice(NamedTuple):
    """Bits of `word`, in two's complement."""

    word: Value
    lowest: int
    bits: int


def as_slice(value: Value, is_word: Callable[[Value], bool] = lambda _: False) -> BitSlice:
    """The bits of its type as part of another value, through wraps and constant shifts, as far as `is_word`."""
    return _source_of(BitSlice(value, 0, value.type.bits), is_word)


def _source_of(part: BitSlice, is_word: Callable[[Value], bool] = lambda _: False) -> BitSlice:
    word, lowest, bits = part
    while word is part.word or not is_word(word):
        match made_by(word, Opcode.SHR), made_by(word, Opcode.WRAP):
            case (inner, Constant() as amount), _:
                word, lowest = inner, lowest + amount.value
            case _, (inner,) if lowest + bits <= word.type.bits:
                word = inner
            case _:
                break
    return BitSlice(word, lowest, bits)


def as_rounding(value: Value) -> tuple[Value, int, Rounding] | None:
    """`(x, n, mode)` if `value` is x without its low n bits, rounded as `mathlib.rescale` does it."""
    floor, increment = made_by(value, Opcode.ADD) or (value, value)
    x, amount = made_by(floor, Opcode.SHR) or (value, value)
    if not isinstance(amount, Constant) or not 0 < (dropped := amount.value) < x.type.bits:
        return None

    def is_bits(candidate: Value, lowest: int, bits: int) -> bool:
        return candidate.range.low == 0 and as_slice(candidate) == _source_of(BitSlice(x, lowest, bits))

    def is_any_of(candidate: Value, bits: int) -> bool:
        tested, zero = made_by(candidate, Opcode.NE) or (candidate, FALSE)
        return zero == FALSE and (tested is not candidate or bits == 1) and is_bits(tested, 0, bits)

    if is_bits(increment, dropped - 1, 1):
        return x, dropped, "half_up"
    match made_by(increment, Opcode.AND):
        case (negative, inexact) if made_by(negative, Opcode.LT) == (x, FALSE) and is_any_of(inexact, dropped):
            return x, dropped, "zero"
        case (half, tie_breaker) if is_bits(half, dropped - 1, 1):
            odd, *sticky = made_by(tie_breaker, Opcode.OR) or (tie_breaker,)
            if is_bits(odd, dropped, 1) and (is_any_of(sticky[0], dropped - 1) if sticky else dropped == 1):
                return x, dropped, "half_even"
    return None


def extracted(build: Builder, word: Value, lowest: int, bits: int) -> Value:
    """A value whose low `bits` are those of `word` from `lowest` up. It undoes the packing of fields where it can."""
    known: dict[tuple[Value, int], Value] = {}
    ones = (1 << bits) - 1

    def part(value: Value, low: int, depth: int) -> Value:
        if (value, low) not in known:
            inner = unpacked(value, low, depth + 1) if depth < _MAX_DEPTH else None
            known[value, low] = inner or build.shr(value, low)
        return known[value, low]

    def unpacked(value: Value, low: int, depth: int) -> Value | None:
        if value.range.low >= 0 and value.range.high >> low == 0:
            return FALSE
        if operands := made_by(value, Opcode.OR):
            a, b = (part(operand, low, depth) for operand in operands)
            return b if is_zero(a) else a if is_zero(b) else None
        match made_by(value, Opcode.SHL), made_by(value, Opcode.AND), made_by(value, Opcode.WRAP):
            case (x, Constant() as amount), _, _ if not low < amount.value < low + bits:
                return part(x, low - amount.value, depth) if amount.value <= low else FALSE
            case _, (x, Constant() as mask), _ if mask.value >> low & ones in (0, ones):
                return part(x, low, depth) if mask.value >> low & 1 else FALSE
            case _, _, (x,) if low + bits <= value.type.bits and (value.user_variable is None or low > 0):
                return part(x, low, depth)
        return None

    def is_zero(value: Value) -> bool:
        return isinstance(value, Constant) and not value.value & ones

    return part(word, lowest, 0)


def as_bit(value: Value) -> tuple[Value, Value] | None:
    """`(x, k)` if `value` is bit k of x."""
    if value.range != Interval(0, 1):
        return None
    inner = (made_by(value, Opcode.WRAP) or (value,))[0]
    if shift := made_by(inner, Opcode.SHR):
        return shift[0], shift[1]
    return None if inner is value else (inner, FALSE)
