"""Prints pure operations, with a cast only where `ap_int` or C++ would otherwise give another result.

The tree's arithmetic is exact and so, mostly, is `ap_int`'s. An operation of which only the low bits matter takes
operands whose high bits are anything, so a wrap is left unprinted until something looks past its width.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import assert_never

from hlsflow.backends.hls.cpp_types import BOOL, INT, CppType, result_type
from hlsflow.backends.hls.expressions.binary_points import BinaryPoints
from hlsflow.backends.hls.expressions.bit_selects import bit_select, part_select, upper_part_select, without_range_cast
from hlsflow.backends.hls.expressions.checking import ExpressionChecker
from hlsflow.backends.hls.expressions.fixed_point import FixedPointOperators, assignable, raw_bits
from hlsflow.backends.hls.expressions.literals import integer_literal, literal
from hlsflow.backends.hls.expressions.tree import (
    EXACT,
    Expression,
    Form,
    Precedence,
    binary,
    braces,
    call,
    cast,
    choice,
    member,
    method,
    negated,
    unary,
    unpacked,
)
from hlsflow.backends.hls.idioms import Idiom, IdiomUse
from hlsflow.backends.hls.structs import StructTypes
from hlsflow.errors import HCLNotImplementedError
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import COMPARISONS, FLOAT_COMPARISONS, Opcode
from hlsflow.ir.values import Constant, Operation, Value

# The most that the headers let AP_INT_MAX_W be. Vitis itself takes less.
_MAX_SIMULATED_BITS = 32768
# AMD's simulation headers drop a carry in products past this width, unless a factor is unsigned and fits a digit.
# They also misjudge some quotients of a dividend past one word by a divisor past one digit.
_SOUND_PRODUCT_BITS = 128
_DIGIT_BITS = 32
_WORD_BITS = 64

_SYMBOLS = {
    **dict.fromkeys((Opcode.ADD, Opcode.FADD), "+"),
    **dict.fromkeys((Opcode.SUB, Opcode.FSUB), "-"),
    **dict.fromkeys((Opcode.MUL, Opcode.FMUL), "*"),
    **dict.fromkeys((Opcode.DIV, Opcode.FDIV), "/"),
    **dict.fromkeys((Opcode.EQ, Opcode.FEQ), "=="),
    **dict.fromkeys((Opcode.NE, Opcode.FNE), "!="),
    **dict.fromkeys((Opcode.LT, Opcode.FLT), "<"),
    **dict.fromkeys((Opcode.LE, Opcode.FLE), "<="),
    **{Opcode.REM: "%", Opcode.AND: "&", Opcode.OR: "|", Opcode.XOR: "^", Opcode.SHL: "<<", Opcode.SHR: ">>"},
}
_MIRRORED = {"<": ">", "<=": ">=", "==": "==", "!=": "!="}
_FLAG = Interval(0, 1)


def is_logical(operation: Operation) -> bool:
    """Whether it prints as `&&` or `||`, which may skip the second operand."""
    return operation.opcode in (Opcode.AND, Opcode.OR) and all(v.range.within(_FLAG) for v in operation.operands)


class Operators:
    """Prints values as their raw integers, floats and structs, and hands fixed-point arithmetic to `fixed`.

    `lookup` gives what holds a value, right in at least its `demand` low bits; None for an operation to print.
    """

    def __init__(
        self,
        lookup: Callable[[Value], Expression | None],
        demand: Mapping[Value, int],
        points: BinaryPoints,
        structs: StructTypes,
        checker: ExpressionChecker | None,
    ) -> None:
        self._lookup, self._demand, self._structs = lookup, demand, structs
        self.fixed = FixedPointOperators(self, points, demand)
        self.checker = checker
        # The widest type of any expression, for AP_INT_MAX_W. The text does not spell those of intermediate results.
        self.widest = 1

    def held(self, value: Value) -> Expression | None:
        """The variable, element, call or struct that has `value`, in a type of its own."""
        expression = None if isinstance(value, Constant) else self._lookup(value)
        return expression or (self._struct_operation(value) if isinstance(value, IdiomUse) else None)

    def assigned(self, value: Value, target: CppType) -> Expression:
        """What to assign to a `target` so that it has the bits of `value`, as far as they fit."""
        if target.struct:
            held = self.held(value)
            return held if held and held.type == target else unpacked(self.operand(value, target.bits), target)
        if target.is_fixed:
            return assignable(self.fixed.operand(value, target.point, target.bits), target)
        return without_range_cast(self.operand(value, target.bits))

    def initialiser(self, operation: Operation, target: CppType) -> Expression:
        """For a variable of type `target` that is to hold `operation` itself."""
        own = self._struct_operation(operation) if isinstance(operation, IdiomUse) else None
        if own and own.type == target:
            return own
        if target.is_fixed:
            return self.fixed.operation(operation, target.point)
        integer = self.operation(operation)
        if target.struct:
            return unpacked(integer, target)
        return without_range_cast(part_select(integer, target) or integer)

    def operand(self, value: Value, bits: float = EXACT) -> Expression:
        """The raw `value`, right in at least its low `bits`."""
        if isinstance(value, Constant):
            expression = literal(value)
        elif held := self.held(value):
            expression = _raw(held)
        else:
            assert isinstance(value, Operation)
            expression = self.operation(value)
        self.widest = max(self.widest, expression.type.bits)
        if expression.valid >= expression.type.bits and expression.type.holds(value.range):
            return replace(expression, valid=EXACT)
        return expression if expression.valid >= bits else cast(expression, CppType.of(value.type), EXACT)

    def condition(self, value: Value) -> Expression:
        """A value that is 0 or 1, where C++ wants a `bool`."""
        if isinstance(value, Constant):
            return Expression("true" if value.value else "false", BOOL, Form.LITERAL, value=value)
        flag = self.operand(value)
        if flag.type == BOOL or flag.precedence is Precedence.PRIMARY:
            return flag
        return binary(flag, "!=", integer_literal(0), BOOL)

    def operation(self, operation: Operation) -> Expression:
        expression = self._unchecked_operation(operation)
        if expression.type.bits > _MAX_SIMULATED_BITS:
            raise HCLNotImplementedError(
                f"this needs an integer of {expression.type.bits} bits, and ap_int ends at {_MAX_SIMULATED_BITS}",
                "Cast an intermediate result to a narrower type.",
                operation.location,
            )
        self.widest = max(self.widest, expression.type.bits)
        if self.checker:
            self.checker.check_trusted_bits(expression, operation)
        return expression

    def select(self, result: Value, condition: Value, if_true: Value, if_false: Value, bits: int) -> Expression:
        """The low `bits` of a choice. Only the chosen arm is evaluated."""
        test = self.condition(condition)
        if result.is_float:
            return choice(test, self.operand(if_true), self.operand(if_false), EXACT)
        if if_true.range.union(if_false.range).within(_FLAG):
            if isinstance(if_false, Constant) and not isinstance(if_true, Constant):
                guard, symbol = (negated(test), "||") if if_false.value else (test, "&&")
                return binary(guard, symbol, self.condition(if_true), BOOL)
            if isinstance(if_true, Constant) and not isinstance(if_false, Constant):
                guard, symbol = (test, "||") if if_true.value else (negated(test), "&&")
                return binary(guard, symbol, self.condition(if_false), BOOL)
        a, b = self.operand(if_true, bits), self.operand(if_false, bits)
        valid = min(a.valid, b.valid)
        if a.type == b.type or (a.type.is_int and b.type.is_int):
            return choice(test, a, b, valid)
        # The arms must have one type. If either's will do, only the other needs a cast.
        fitting = (arm.type for arm in (a, b) if not arm.type.builtin and arm.type.bits >= bits)
        common = next(fitting, CppType(bits, result.type.signed))
        if valid < EXACT or not common.holds(if_true.range.union(if_false.range)):
            valid = min(valid, common.bits)
        return choice(test, cast(a, common, valid), cast(b, common, valid), valid)

    def _unchecked_operation(self, operation: Operation) -> Expression:
        opcode, operands, bits = operation.opcode, operation.operands, self._demand[operation]
        if isinstance(operation, IdiomUse):
            return self._idiom(operation)
        match opcode:
            case Opcode.SELECT:
                return self.select(operation, operands[0], operands[1], operands[2], bits)
            case _ if opcode in COMPARISONS or opcode in FLOAT_COMPARISONS:
                return self._comparison(_SYMBOLS[opcode], *operands)
            case _ if operation.is_float or opcode is Opcode.TO_BITS:
                return self._float_operation(operation)
            case Opcode.WRAP:
                inner = self.operand(operands[0], bits)
                bits_of_a_word = bit_select(operation, inner) or upper_part_select(operation, inner)
                return bits_of_a_word or replace(inner, valid=min(inner.valid, operation.type.bits))
            case Opcode.AND | Opcode.OR | Opcode.XOR:
                return self._bitwise(operation, bits)
            case Opcode.SHL | Opcode.SHR:
                shifted = self.fixed.as_integer(operation) or self._shift(operation, bits)
                return bit_select(operation, shifted) or shifted
            case Opcode.DIV | Opcode.REM:
                return self._division(_SYMBOLS[opcode], *operands)
            case Opcode.MIN | Opcode.MAX:
                return self._min_max(operation)
        return self._arithmetic(operation, bits)

    def _struct_operation(self, use: IdiomUse) -> Expression | None:
        if use.idiom is Idiom.FIELD:
            return member(self.assigned(use.operands[0], self._structs.of(use.struct)), use.field_position)
        if use.idiom is Idiom.PACK:
            struct = self._structs.of(use.struct)
            return braces(
                struct, [self.assigned(x, each.type) for x, each in zip(use.operands, struct.members, strict=True)]
            )
        return None

    def _idiom(self, use: IdiomUse) -> Expression:
        first, last, helper = use.operands[0], use.operands[-1], f"hlsflow::{use.idiom.name.lower()}"
        match use.idiom:
            case Idiom.ABS if use.is_float:
                return call("std::fabs", (), [self.operand(first)], CppType.of(use.type))
            case Idiom.ABS:
                bits = first.range.signed_bits
                return call(helper, (bits,), [self.operand(first, bits)], CppType(bits, False))
            case Idiom.FLOOR_DIVIDE | Idiom.MODULO:
                a, b = first.range.signed_bits, last.range.signed_bits
                result = CppType(b if use.idiom is Idiom.MODULO else a + 1, True)
                return call(helper, (a, b), [self.operand(first, a), self.operand(last, b)], result)
            case Idiom.POPCOUNT | Idiom.REVERSE:
                bits = first.type.bits
                result = INT if use.idiom is Idiom.POPCOUNT else CppType(bits, False)
                return call(helper, (bits,), [self.operand(first, bits)], result)
            case Idiom.CONCAT:
                bits = first.range.low
                parts = [self.assigned(part, CppType(bits, False)) for part in use.operands[1:]]
                return call(helper, (bits,), parts, CppType(bits * len(parts), False))
            case Idiom.GUARDED_DIV | Idiom.GUARDED_REM:
                plain = self._division("/" if use.idiom is Idiom.GUARDED_DIV else "%", last, first)
                zero = integer_literal(0)
                is_zero = binary(self.operand(first), "==", zero, BOOL)
                return choice(is_zero, cast(zero, plain.type, EXACT), plain, EXACT)
            case Idiom.ROUND | Idiom.FIELD | Idiom.PACK:
                expression = self._struct_operation(use) or self.fixed.as_integer(use)
                assert expression
                return _raw(expression)
            case _:
                assert_never(use.idiom)

    def _float_operation(self, operation: Operation) -> Expression:
        result = CppType.of(operation.type)
        operands = [self.operand(operand) for operand in operation.operands]
        if operation.opcode in _SYMBOLS:
            return binary(operands[0], _SYMBOLS[operation.opcode], operands[1], result)
        if operation.opcode is Opcode.FNEG:
            return unary("-", operands[0], result)
        if operation.opcode is Opcode.TO_FLOAT:
            return cast(operands[0], result, EXACT)
        function = {
            Opcode.FREM: "std::fmod",
            Opcode.FSQRT: "std::sqrt",
            Opcode.TO_BITS: "hlsflow::bits_of",
            Opcode.FROM_BITS: f"hlsflow::{result}_from_bits",
        }[operation.opcode]
        return call(function, (), operands, result)

    def _arithmetic(self, operation: Operation, bits: int) -> Expression:
        symbol, (x, y) = _SYMBOLS[operation.opcode], operation.operands
        if symbol == "+" and isinstance(y, Constant) and y.value < 0:
            symbol, y = "-", Constant(-y.value)
        a, b = self.operand(x, bits), self.operand(y, bits)
        if _are_ints(a, b) and INT.holds(operation.range):
            return unary("-", b, INT) if symbol == "-" and x == Constant(0) else binary(a, symbol, b, INT)
        a, b = _with_an_ap_int(x, a, y, b)
        if result_type(a.type, symbol, b.type).bits > _SOUND_PRODUCT_BITS:
            a, b = _trimmed(x, a, bits), _trimmed(y, b, bits)
        result, valid = result_type(a.type, symbol, b.type), min(a.valid, b.valid)
        if symbol == "-" and x == Constant(0):
            return unary("-", b, result_type(BOOL, "-", b.type), valid)
        if symbol == "*" and result.bits > _SOUND_PRODUCT_BITS and not (_is_digit(x, a) or _is_digit(y, b)):
            if bits > _SOUND_PRODUCT_BITS:
                self.widest = max(self.widest, result.bits + _DIGIT_BITS)
                result = CppType(bits, operation.type.signed)
                return call("hlsflow::multiply", (result,), [a, b], result, bits)
            valid = min(valid, _SOUND_PRODUCT_BITS)
        return binary(a, symbol, b, result, valid)

    def _bitwise(self, operation: Operation, bits: int) -> Expression:
        symbol, (x, y) = _SYMBOLS[operation.opcode], operation.operands
        if is_logical(operation):
            return binary(self.condition(x), symbol * 2, self.condition(y), BOOL)
        if symbol == "^" and y == Constant(1) and x.range.within(_FLAG):
            return negated(self.condition(x))
        if symbol == "&" and isinstance(y, Constant) and y.value >= 0:
            bits = min(bits, y.type.bits)
        a = self.operand(x, bits)
        b = literal(y, hexadecimal=True) if isinstance(y, Constant) else self.operand(y, bits)
        if symbol == "^" and isinstance(y, Constant) and (inverted := _inverted(a, y.value, bits)):
            return inverted
        if symbol == "^" and a.type == b.type == BOOL:
            return binary(a, "!=", b, BOOL)
        if isinstance(y, Constant) and y.value < 0 and (ones := integer_literal(~y.value, True)).type == b.type:
            b = unary("~", ones, b.type)
        if _are_ints(a, b):
            return binary(a, symbol, b, INT)
        a, b = _with_an_ap_int(x, a, y, b)
        valid = min(a.valid, b.valid)
        masks = (value for value, side in ((x, a), (y, b)) if side.exact and value.range.low >= 0)
        if symbol == "&" and any(mask.type.bits <= valid for mask in masks):
            valid = EXACT
        return binary(a, symbol, b, result_type(a.type, symbol, b.type), valid)

    def _shift(self, operation: Operation, bits: int) -> Expression:
        symbol, (x, y) = _SYMBOLS[operation.opcode], operation.operands
        needed: float = max(1, bits - y.range.low) if symbol == "<<" else bits + y.range.high
        if symbol == ">>" and needed >= x.type.bits:
            needed = EXACT
        a, amount = self.operand(x, needed), self.operand(y)
        is_defined = y.range.high < INT.bits and (symbol == ">>" or x.range.low >= 0)
        if _are_ints(a, amount) and is_defined and INT.holds(operation.range):
            return binary(a, symbol, amount, INT)
        if symbol == ">>":
            a = _as_ap_int(x, a)
            return binary(a, symbol, amount, a.type, a.valid - y.range.high)
        # A shift keeps its left operand's type, so that must have room for the result.
        if a.type.builtin or a.type.bits < bits:
            room = CppType(_rounded_up_width(bits) if isinstance(y, Constant) else bits, operation.type.signed)
            a = cast(a, room, EXACT if a.exact and room.holds(x.range) else min(a.valid, bits))
        return binary(a, symbol, amount, a.type, min(a.valid + y.range.low, a.type.bits))

    def _division(self, symbol: str, x: Value, y: Value) -> Expression:
        a, b = self.operand(x), self.operand(y)
        if _are_ints(a, b) and x.range.low > -(1 << 31):
            return binary(a, symbol, b, INT)
        a = _as_ap_int(x, a)  # The headers cut the result of a built-in dividend to the divisor's width.
        a, b = (_trimmed(v, side, EXACT) if side.type.bits > _WORD_BITS else side for v, side in ((x, a), (y, b)))
        if min(x.range.low, y.range.low) < 0:
            # The headers divide as unsigned if the wider operand is.
            a, b = (side if side.type.signed else _as_signed(v, side) for v, side in ((x, a), (y, b)))
        if x.type.bits > _WORD_BITS and y.type.bits > _DIGIT_BITS:
            common = CppType(x.range.union(y.range).signed_bits + 1, True)
            function = "divide" if symbol == "/" else "remainder"
            return call(f"hlsflow::{function}", (common.bits,), [a, b], common)
        return binary(a, symbol, b, result_type(a.type, symbol, b.type))

    def _comparison(self, symbol: str, x: Value, y: Value) -> Expression:
        numbers = self.fixed.comparands(x, y)
        a, b = numbers or (self.operand(x), self.operand(y))
        if not (numbers or x.is_float or _are_ints(a, b)):
            a, b = _with_an_ap_int(x, a, y, b)
            if y.range.low < 0 and _compares_unsigned(a.type, b.type):
                a = _as_signed(x, a)
            elif x.range.low < 0 and _compares_unsigned(b.type, a.type):
                b = _as_signed(y, b)
        if isinstance(x, Constant):
            a, symbol, b = b, _MIRRORED[symbol], a
        return binary(a, symbol, b, BOOL)

    def _min_max(self, operation: Operation) -> Expression:
        x, y = operation.operands
        a, b = self.operand(x), self.operand(y)
        span = x.range.union(y.range)
        common = INT if _are_ints(a, b) else CppType.of(span.type)
        function = f"std::{operation.opcode.name.lower()}"
        return call(function, (), [a, b], a.type) if a.type == b.type else call(function, (common,), [a, b], common)


def _raw(held: Expression) -> Expression:
    if held.type.struct:
        return method(held, "pack", [], held.type.raw)
    return raw_bits(held) if held.type.is_fixed else held


def _rounded_up_width(bits: int) -> int:
    """For a constant shift, whose spare bits cost no logic. Each further width would cost the compiler 70 ms."""
    step = 8 if bits <= 16 else _DIGIT_BITS if bits <= _WORD_BITS else _WORD_BITS
    return -(-bits // step) * step


def _are_ints(*operands: Expression) -> bool:
    return all(operand.type.is_int and operand.exact for operand in operands)


def _is_digit(value: Value, operand: Expression) -> bool:
    return operand.exact and CppType(_DIGIT_BITS, False).holds(value.range)


def _compares_unsigned(a: CppType, b: CppType) -> bool:
    """Whether the headers would take a negative `b` for a large number, as C does."""
    return not a.signed and a.bits >= max(b.bits, INT.bits)


def _as_signed(value: Value, operand: Expression) -> Expression:
    return cast(operand, CppType(value.range.signed_bits, True), EXACT)


def _as_ap_int(value: Value, operand: Expression) -> Expression:
    if not operand.type.builtin:
        return operand
    return cast(operand, CppType.of(value.type), EXACT if operand.valid >= value.type.bits else operand.valid)


def _with_an_ap_int(x: Value, a: Expression, y: Value, b: Expression) -> tuple[Expression, Expression]:
    """The operands, one of them cast if both are built in: their operators would overflow, or convert signs."""
    if not (a.type.builtin and b.type.builtin):
        return a, b
    return (a, _as_ap_int(y, b)) if isinstance(x, Constant) else (_as_ap_int(x, a), b)


def _trimmed(value: Value, operand: Expression, bits: float) -> Expression:
    """The operand without the bits that its type gathered and that nothing needs."""
    width = int(min(bits, value.type.bits))
    if operand.type.builtin or operand.type.bits <= width:
        return operand
    return cast(operand, CppType(width, value.type.signed), EXACT if width == value.type.bits else width)


def _inverted(operand: Expression, mask: int, bits: int) -> Expression | None:
    """`~operand`, if its low `bits` are those of `operand ^ mask`."""
    ones: float = EXACT if mask == -1 else (mask ^ (mask + 1)).bit_length() - 1
    if not operand.type.signed:
        ones = min(ones, operand.type.bits)
    if ones < bits or operand.type == BOOL:
        return None
    return unary("~", operand, operand.type, min(operand.valid, ones))
