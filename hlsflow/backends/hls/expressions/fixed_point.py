"""Prints fixed-point arithmetic as `ap_fixed` arithmetic.

The tree computes on raw integers, and a binary point is only a way to read one. So any value can be printed at any
point p, as an expression whose number is `value * 2 ** -p`. The shifts that align operands then vanish, since
`ap_fixed` aligns them itself, and those that drop bits become casts. A poor choice of point reads badly, but is exact.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from hlsflow.backends.hls.cpp_types import BOOL, MAX_FIXED_BITS, TRUNCATE, CppType, result_type
from hlsflow.backends.hls.expressions.binary_points import BinaryPoints, dropped_bits, is_fixed_arithmetic
from hlsflow.backends.hls.expressions.literals import fixed_literal, integer_literal
from hlsflow.backends.hls.expressions.tree import EXACT, Expression, Form, binary, call, cast, choice, unary
from hlsflow.backends.hls.idioms import IdiomUse
from hlsflow.ir.builder import made_by
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.values import Constant, Operation, Value

if TYPE_CHECKING:
    from hlsflow.backends.hls.expressions.operators import Operators

_QUANTIZATIONS = {"half_even": "AP_RND_CONV", "half_up": "AP_RND", "zero": "AP_TRN_ZERO"}
_SYMBOLS = {Opcode.ADD: "+", Opcode.SUB: "-"}


class FixedPointOperators:
    """An expression's `valid` counts the low bits of the raw value, at the point that was asked for."""

    def __init__(self, integers: Operators, points: BinaryPoints, demand: Mapping[Value, int]) -> None:
        self._integers, self._points, self._demand = integers, points, demand

    def operand(self, value: Value, point: int, bits: float = EXACT) -> Expression:
        """The number `value * 2 ** -point`, right in at least the low `bits` of `value`."""
        if isinstance(value, Constant):
            return fixed_literal(value.value, point)
        held = self._integers.held(value)
        if held and held.type.is_fixed:
            expression = _rescaled(held, held.type.point, point)
        elif isinstance(value, Operation) and not held:
            expression = self.operation(value, point)
        else:
            expression = _from_integer(self._integers.operand(value, bits), value, point)
        span = _raw_span(expression.type, point)
        if expression.valid >= span.bits > 0 and span.holds(value.range):
            return replace(expression, valid=EXACT)
        return (
            expression if expression.valid >= bits else _converted(expression, CppType.fixed(value.type, point), EXACT)
        )

    def operation(self, operation: Operation, point: int) -> Expression:
        expression = self._unchecked_operation(operation, point)
        if checker := self._integers.checker:
            checker.check_trusted_bits(expression, operation, point)
        return expression

    def _unchecked_operation(self, operation: Operation, point: int) -> Expression:
        bits, x = self._demand[operation], operation.operands[0]
        if not self._is_natural(operation, point):
            return _from_integer(self._integers.operation(operation), operation, point)
        if (dropped := dropped_bits(operation)) is not None:
            return self._quantized(operation, dropped, point)
        if isinstance(operation, IdiomUse):
            signed = CppType(x.range.signed_bits, True, fracs=point)
            template = (signed.bits, signed.bits - point)
            return call("hlsflow::abs", template, [self.operand(x, point)], replace(signed, signed=False))
        match operation.opcode:
            case Opcode.WRAP:
                inner = self.operand(x, point, bits)
                return replace(inner, valid=min(inner.valid, operation.type.bits))
            case Opcode.SELECT:
                return self.select(operation, x, operation.operands[1], operation.operands[2], point, bits)
            case Opcode.SHL:
                return self._aligned(x, operation.operands[1].range.low, point, bits)
            case Opcode.MUL:
                return self._product(x, operation.operands[1], point, bits)
            case Opcode.MIN | Opcode.MAX:
                return self._saturated(operation, point) or self._min_max(operation, point)
        return self._sum(x, _SYMBOLS[operation.opcode], operation.operands[1], point, bits)

    def comparands(self, x: Value, y: Value) -> tuple[Expression, Expression] | None:
        """Both sides of a comparison, if that is one of fixed-point numbers."""
        point = self._points.common((x, y))
        if point is None or max(x.type.bits, y.type.bits) > MAX_FIXED_BITS:
            return None
        a, b = self._pair(x, y, point, EXACT)
        if min(x.range.low, y.range.low) < 0:
            # The headers may compare as unsigned if one side is.
            a, b = (
                side if side.type.signed else _converted(side, CppType(v.range.signed_bits, True, fracs=point), EXACT)
                for v, side in ((x, a), (y, b))
            )
        return a, b

    def as_integer(self, operation: Operation) -> Expression | None:
        """The raw value of a rounding, or of a fixed-point number that is cut to its whole part."""
        dropped, source = dropped_bits(operation), self._points.of(operation.operands[0])
        if dropped is None or not (isinstance(operation, IdiomUse) or dropped == source):
            return None
        return raw_bits(self._quantized(operation, dropped, max((source or 0) - dropped, 0)))

    def select(
        self, result: Value, condition: Value, if_true: Value, if_false: Value, point: int, bits: int
    ) -> Expression:
        test = self._integers.condition(condition)
        a, b = self.operand(if_true, point, bits), self.operand(if_false, point, bits)
        valid = min(a.valid, b.valid)
        if a.type == b.type:
            return choice(test, a, b, valid)
        # The arms must have one type. If either's will do, only the other needs a cast.
        fitting = (t for t in (a.type, b.type) if t.fracs == point and t.bits >= bits and not t.has_modes)
        common = next(fitting, CppType(bits, result.type.signed, fracs=point))
        if valid < EXACT or not common.holds(if_true.range.union(if_false.range)):
            valid = min(valid, common.bits)
        return choice(test, _converted(a, common, valid), _converted(b, common, valid), valid)

    def _is_natural(self, operation: Operation, point: int) -> bool:
        """Whether it reads as fixed-point arithmetic, and not as work on an integer's bits."""
        if not is_fixed_arithmetic(operation) or point > MAX_FIXED_BITS:
            return False
        is_shift = operation.opcode is Opcode.SHR
        return self._points.common(operation.operands) is not None or (point > 0 and not is_shift)

    def _pair(self, x: Value, y: Value, point: int, bits: float) -> tuple[Expression, Expression]:
        """Two operands, at least one an `ap_fixed`. A constant takes the other's type where it can."""
        a, b = self.operand(x, point, bits), self.operand(y, point, bits)
        if isinstance(x, Constant):
            a = fixed_literal(x.value, point, like=b.type)
        elif isinstance(y, Constant):
            b = fixed_literal(y.value, point, like=a.type)
        return _with_an_ap_fixed(a, b)

    def _sum(self, x: Value, symbol: str, y: Value, point: int, bits: int) -> Expression:
        if symbol == "+" and isinstance(y, Constant) and y.value < 0:
            symbol, y = "-", Constant(-y.value)
        if symbol == "-" and x == Constant(0):
            b = _as_ap_fixed(self.operand(y, point, bits))
            return unary("-", b, CppType(b.type.bits + 1, True, fracs=b.type.fracs), b.valid)
        a, b = self._pair(x, y, point, bits)
        return binary(a, symbol, b, result_type(a.type, symbol, b.type), min(a.valid, b.valid))

    def _product(self, x: Value, y: Value, point: int, bits: int) -> Expression:
        # A constant has lost its own binary point, and takes whichever gives the product the right one.
        x_point = self._points.of(x) or 0
        y_point = point - x_point if isinstance(y, Constant) else self._points.of(y) or 0
        a, b = self.operand(x, x_point, bits), self.operand(y, y_point, bits)
        if a.type.bits + b.type.bits > MAX_FIXED_BITS:
            a, b = _trimmed(a, x, x_point, bits), b if isinstance(y, Constant) else _trimmed(b, y, y_point, bits)
        return _rescaled(_times(a, b), x_point + y_point, point)

    def _aligned(self, x: Value, shift: int, point: int, bits: int) -> Expression:
        own = min(self._points.of(x) or 0, MAX_FIXED_BITS) if shift > point else point - shift
        inner = self.operand(x, own, max(1, bits - shift))
        return _rescaled(replace(inner, valid=inner.valid + shift), own + shift, point)

    def _quantized(self, operation: Operation, dropped: int, point: int) -> Expression:
        x, bits = operation.operands[0], self._demand[operation]
        needed = bits + dropped if bits + dropped < x.type.bits and not isinstance(operation, IdiomUse) else EXACT
        if not isinstance(operation, IdiomUse) and (held := self._integers.held(x)) and held.type.fracs == point:
            # A shift keeps its operand's type, and so drops the same bits.
            a = self.operand(x, point, needed)
            return binary(a, ">>", integer_literal(dropped), a.type, a.valid - dropped)
        target = CppType(bits, operation.type.signed, fracs=point, quantization=_quantization(operation))
        valid = EXACT if bits == operation.type.bits else bits
        return cast(_as_ap_fixed(self.operand(x, point + dropped, needed)), target, valid)

    def _saturated(self, minimum: Operation, point: int) -> Expression | None:
        """A clamp to the ends of a type, with any rounding before it, as one conversion."""
        if minimum.opcode is not Opcode.MIN or not isinstance(minimum.operands[1], Constant):
            return None
        (x, high), low = minimum.operands, 0
        if (maximum := made_by(x, Opcode.MAX)) and isinstance(maximum[1], Constant) and not self._integers.held(x):
            x, low = maximum[0], maximum[1].value
        elif x.range.low < 0:
            return None
        ends = Interval(low, high.range.low)
        if ends != Interval.of_type(ends.type):
            return None
        target = CppType(ends.type.bits, ends.type.signed, fracs=point, saturates=True)
        if isinstance(x, Operation) and (dropped := dropped_bits(x)) and not self._integers.held(x):
            target = replace(target, quantization=_quantization(x))
            x, point = x.operands[0], point + dropped
        return cast(_as_ap_fixed(self.operand(x, point)), target, EXACT)

    def _min_max(self, operation: Operation, point: int) -> Expression:
        x, y = operation.operands
        a, b = self._pair(x, y, point, EXACT)
        function = f"std::{operation.opcode.name.lower()}"
        span = x.range.union(y.range).type
        # The type is always spelled, since a shift or a negation gives a base class of its `ap_fixed`.
        common = a.type if a.type == b.type else CppType(span.bits, span.signed, fracs=point)
        return call(function, (common,), [a, b], common)


def assignable(expression: Expression, target: CppType) -> Expression:
    """`expression` without a cast that assigning it to `target` makes needless."""
    own = expression.type
    if expression.form is not Form.CAST or own.has_modes or not own.is_fixed:
        return expression
    (inner,) = expression.operands
    is_implied = inner.form is Form.DECIMAL or (own.fracs == target.fracs and own.bits >= target.bits)
    return inner if is_implied else expression


def raw_bits(expression: Expression) -> Expression:
    """An `ap_fixed`'s bits, as an integer."""
    return call("hlsflow::raw", (), [expression], expression.type.raw, expression.valid)


def _quantization(operation: Operation) -> str:
    return _QUANTIZATIONS[operation.rounding] if isinstance(operation, IdiomUse) else TRUNCATE


def _raw_span(cpp_type: CppType, point: int) -> CppType:
    """The integer type of the raw values, at `point`, that an expression of `cpp_type` can have."""
    return CppType(cpp_type.bits + point - cpp_type.point, cpp_type.signed)


def _converted(expression: Expression, target: CppType, valid: float) -> Expression:
    return cast(expression if expression.type == target else assignable(expression, target), target, valid)


def _trimmed(operand: Expression, value: Value, point: int, bits: int) -> Expression:
    """The operand without the bits that its type gathered and that nothing needs."""
    width = min(bits, value.type.bits)
    if operand.type.bits <= width:
        return operand
    target = CppType(width, value.type.signed, fracs=point)
    return _converted(operand, target, EXACT if width == value.type.bits else width)


def _from_integer(integer: Expression, value: Value, point: int) -> Expression:
    if point == 0:
        return cast(integer, BOOL.raw, EXACT) if integer.type == BOOL else integer
    bits = int(min(integer.valid, value.type.bits))
    target = CppType(bits, value.type.signed, fracs=point)
    return call("hlsflow::from_raw", (target,), [integer], target, EXACT if bits == value.type.bits else bits)


def _as_ap_fixed(operand: Expression) -> Expression:
    return operand if operand.type.is_fixed else cast(operand, replace(operand.type.raw, fracs=0), operand.valid)


def _with_an_ap_fixed(a: Expression, b: Expression) -> tuple[Expression, Expression]:
    if a.type.is_fixed or b.type.is_fixed:
        return a, b
    return (a, _as_ap_fixed(b)) if a.form is Form.LITERAL else (_as_ap_fixed(a), b)


def _times(a: Expression, b: Expression) -> Expression:
    a, b = _with_an_ap_fixed(a, b)
    return binary(a, "*", b, result_type(a.type, "*", b.type), min(a.valid, b.valid))


def _rescaled(expression: Expression, point: int, wanted: int) -> Expression:
    """The same raw value, read at another binary point: a product with a power of two, which costs no logic."""
    if point == wanted:
        return expression
    if expression.type.bits + abs(wanted - point) > MAX_FIXED_BITS and expression.type.fracs == point:
        target = replace(expression.type.raw, fracs=wanted)
        return call("hlsflow::from_raw", (target,), [raw_bits(expression)], target, expression.valid)
    return _times(expression, fixed_literal(1, wanted - point))
