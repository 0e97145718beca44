"""Infers the binary point of each value, which tracing folded into shifts of raw integers."""

from __future__ import annotations

from collections.abc import Iterable

from hlsflow.backends.hls.cpp_types import MAX_FIXED_BITS
from hlsflow.backends.hls.idioms import Idiom, IdiomUse, is_idiom
from hlsflow.ir.builder import made_by
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.values import Constant, Operation, Value, postorder
from hlsflow.types import FixedType

# Their operands and their result have one binary point.
_ALIGNED = {Opcode.ADD, Opcode.SUB, Opcode.MIN, Opcode.MAX, Opcode.SELECT, Opcode.WRAP}


def is_fixed_arithmetic(value: Value) -> bool:
    """Whether `ap_fixed` has the operation that makes `value`."""
    if is_idiom(value, Idiom.ROUND):
        return True
    if not isinstance(value, Operation) or value.is_float or value.type.bits == 1:
        return False
    if any(each.type.bits > MAX_FIXED_BITS for each in (value, *value.operands)):
        return False
    if isinstance(value, IdiomUse):
        return value.idiom is Idiom.ABS
    if value.opcode in (Opcode.SHL, Opcode.SHR):
        return isinstance(value.operands[1], Constant)
    return value.opcode in _ALIGNED or value.opcode is Opcode.MUL


def dropped_bits(value: Value) -> int | None:
    """How many low bits of its first operand a rounding or a constant right shift drops."""
    is_rounding = is_idiom(value, Idiom.ROUND)
    if (is_rounding or made_by(value, Opcode.SHR)) and is_fixed_arithmetic(value):
        return value.operands[1].range.low
    return None


class BinaryPoints:
    """The fraction bits of the values of one function. A plain integer has None."""

    def __init__(self) -> None:
        self._points: dict[Value, int | None] = {}
        self._arms: dict[Value, tuple[Value, ...]] = {}

    def define(self, variable: Value, point: int | None) -> None:
        self._points[variable] = point

    def define_choice(self, variable: Value, *arms: Value) -> None:
        self._arms[variable] = arms

    def of(self, root: Value) -> int | None:
        for value in postorder([root], self._points.__contains__):
            point = self._inferred(value)
            self._points[value] = None if point is None or point > MAX_FIXED_BITS else point
        return self._points[root]

    def common(self, values: Iterable[Value]) -> int | None:
        return max((point for value in values if (point := self.of(value)) is not None), default=None)

    def _inferred(self, value: Value) -> int | None:
        if is_idiom(value, Idiom.FIELD):
            return value.field_type.fracs if isinstance(value.field_type, FixedType) else None
        if value.is_float or not (isinstance(value, Operation) or value in self._arms):
            return None
        if value.user_variable:
            dtype = value.user_variable.dtype
            return dtype.fracs if isinstance(dtype, FixedType) else None
        if not isinstance(value, Operation):
            return self.common(self._arms[value])
        if not is_fixed_arithmetic(value) or (point := self.common(value.operands)) is None:
            return None
        if (dropped := dropped_bits(value)) is not None:
            return max(point - dropped, 0)
        if value.opcode is Opcode.MUL:
            return sum(self._points[operand] or 0 for operand in value.operands)
        return point + value.operands[1].range.low if value.opcode is Opcode.SHL else point
