"""The operators that only the C++ has, and their definitions in the opcodes of the tree."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import reduce
from itertools import count
from typing import TypeGuard, assert_never, cast

from hlsflow.backends.hls.structs import struct_fields
from hlsflow.errors import Location
from hlsflow.ir.builder import Builder
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.values import Operation, Value, postorder
from hlsflow.mathlib import Rounding, rescale
from hlsflow.types import DType, Float, RawType, Struct


class Idiom(Enum):
    """The value of each names a variable that holds its result. `IdiomExpander` defines what it computes."""

    ABS = "magnitude"
    # (x), which is unsigned.
    POPCOUNT = "ones"
    REVERSE = "reversed"
    # (divisor, divisor, dividend), as `b == 0 ? 0 : a / b` evaluates them.
    GUARDED_DIV = "quotient"
    GUARDED_REM = "rest"
    # (dividend, divisor), with Python's rounding. The names are those of the C++ helpers.
    FLOOR_DIVIDE = "floored"
    MODULO = "residue"
    # (x, n): x without its low n bits, by `rounding`.
    ROUND = "rounded"
    # (n, the parts of n bits each, the first highest).
    CONCAT = "joined"
    # (word, n): field n of a packed `struct`.
    FIELD = "field"
    # (the fields of a `struct`).
    PACK = "packed"


class IdiomUse(Operation):
    """An operation that only the printer knows, so a rebuilt one serves only analyses, as an unknown."""

    __slots__ = ("_detail", "idiom")

    def __init__(
        self,
        idiom: Idiom,
        operands: tuple[Value, ...],
        span: Interval,
        dtype: RawType | None,
        location: Location,
        detail: Struct | Rounding | None = None,
    ) -> None:
        super().__init__(cast(Opcode, idiom), operands, span, dtype, None, location)
        self.idiom, self._detail = idiom, detail

    def over(self, operands: tuple[Value, ...]) -> IdiomUse:
        return IdiomUse(self.idiom, operands, self.range, self.type, self.location, self._detail)

    @property
    def rounding(self) -> Rounding:
        assert isinstance(self._detail, str)
        return self._detail

    @property
    def struct(self) -> Struct:
        assert isinstance(self._detail, Struct)
        return self._detail

    @property
    def field_position(self) -> int:
        return self.operands[1].range.low

    @property
    def field_type(self) -> DType:
        return list(self.struct.dtype_dict.values())[self.field_position]


def is_idiom(value: Value, idiom: Idiom) -> TypeGuard[IdiomUse]:
    return isinstance(value, IdiomUse) and value.idiom is idiom


class IdiomExpander:
    """Gives each value in the tree's own operations, for the self-check."""

    def __init__(self) -> None:
        self._expanded: dict[Value, Value] = {}

    def define(self, variable: Value, value: Value) -> None:
        self._expanded[variable] = value

    def value(self, root: Value) -> Value:
        known = self._expanded
        for value in postorder([root], known.__contains__):
            operands = tuple(known[operand] for operand in value.operands)
            if isinstance(value, IdiomUse):
                known[value] = _definition(value, operands)
            elif isinstance(value, Operation) and operands != value.operands:
                known[value] = Operation(value.opcode, operands, value.range, value.type, None, value.location)
            else:
                known[value] = value
        return known[root]


def _definition(use: IdiomUse, operands: tuple[Value, ...]) -> Value:
    build, first, last = Builder(use.location), operands[0], operands[-1]

    def joined(parts: Iterable[tuple[Value, int]]) -> Value:
        return reduce(build.or_, (build.shl(part, lowest) for part, lowest in parts))

    match use.idiom:
        case Idiom.ABS if isinstance(use.type, Float):
            return build.from_bits(build.field(build.to_bits(first), 0, use.type.bits - 1), use.type)
        case Idiom.ABS:
            return build.abs(first)
        case Idiom.POPCOUNT | Idiom.REVERSE:
            bits = [build.field(first, place, 1) for place in range(use.operands[0].type.bits)]
            return reduce(build.add, bits) if use.idiom is Idiom.POPCOUNT else joined(zip(reversed(bits), count()))
        case Idiom.GUARDED_DIV:
            return build.div(last, first)
        case Idiom.GUARDED_REM:
            return build.rem(last, first)
        case Idiom.FLOOR_DIVIDE:
            return build.floordiv(first, last)
        case Idiom.MODULO:
            return build.mod(first, last)
        case Idiom.ROUND:
            return rescale(build, first, last.range.low, 0, use.rounding)
        case Idiom.CONCAT:
            return joined(zip(reversed(operands[1:]), count(0, first.range.low)))
        case Idiom.FIELD:
            _, dtype, lowest = list(struct_fields(use.struct))[use.field_position]
            return from_low_bits(build, build.shr(first, lowest), dtype)
        case Idiom.PACK:
            fields = zip(operands, struct_fields(use.struct), strict=True)
            return joined((build.field(as_bits(build, x), 0, dtype.bits), lowest) for x, (_, dtype, lowest) in fields)
        case _:
            assert_never(use.idiom)


def from_low_bits(build: Builder, word: Value, dtype: DType) -> Value:
    raw = dtype.raw
    return build.from_bits(word, raw) if isinstance(raw, Float) else build.wrap(word, raw)


def as_bits(build: Builder, value: Value) -> Value:
    return build.to_bits(value) if value.is_float else value
