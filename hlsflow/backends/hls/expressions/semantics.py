"""What a C++ expression computes, by the rules of C++, `ap_int` and `ap_fixed`, as a value of the tree.

This is the other side of the self-check, so it believes nothing that the printer claims. It reads only what the text
spells: operators, literals, casts, template arguments and declared types. It derives every other type itself.
Undefined behaviour gives a free variable, which equals nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, assert_never

from hlsflow.analysis.equivalence import unsimplified
from hlsflow.backends.hls.cpp_types import BOOL, INT, CppType
from hlsflow.backends.hls.expressions.tree import Expression, Form
from hlsflow.errors import Location
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.values import FALSE, TRUE, Constant, Value, Variable
from hlsflow.types import Float, RawType, integer_type

_ARITHMETIC = {
    **{"+": Opcode.ADD, "-": Opcode.SUB, "*": Opcode.MUL, "/": Opcode.DIV, "%": Opcode.REM},
    **{"&": Opcode.AND, "|": Opcode.OR, "^": Opcode.XOR},
}
_FLOAT_ARITHMETIC = {"+": Opcode.FADD, "-": Opcode.FSUB, "*": Opcode.FMUL, "/": Opcode.FDIV}
# For integers, for floats, and whether the operands change places.
_RELATIONS = {
    "==": (Opcode.EQ, Opcode.FEQ, False),
    "!=": (Opcode.NE, Opcode.FNE, False),
    "<": (Opcode.LT, Opcode.FLT, False),
    "<=": (Opcode.LE, Opcode.FLE, False),
    ">": (Opcode.LT, Opcode.FLT, True),
    ">=": (Opcode.LE, Opcode.FLE, True),
}


class TypedValue(NamedTuple):
    """The raw bits of a C++ value, as an integer of its signedness. Those of a struct are its packed word."""

    raw: Value
    type: CppType


class CppSemantics:
    """`contents` gives the value that a variable, an element or a call stands for. Its type may hold only part."""

    def __init__(self, location: Location, contents: Callable[[Value], Value]) -> None:
        self._location, self._contents = location, contents

    def of(self, expression: Expression) -> TypedValue:
        operands = [self.of(operand) for operand in expression.operands]
        match expression.form:
            case Form.NAME | Form.LITERAL:
                assert expression.value is not None
                return self._wrapped(self._contents(expression.value), expression.type)
            case Form.DECIMAL:
                number = Fraction(float(expression.text))
                raw = Constant(number.numerator)
                return TypedValue(raw, CppType(raw.range.signed_bits, True, fracs=number.denominator.bit_length() - 1))
            case Form.CAST:
                return self.converted(operands[0], expression.type)
            case Form.UNARY:
                return self._unary(expression.symbol, operands[0])
            case Form.BINARY:
                return self._binary(operands[0], expression.symbol, operands[1])
            case Form.CHOICE:
                test, a, b = operands
                common = a.type if a.type == b.type else _promoted(a.type, b.type)
                return TypedValue(
                    self._select(self.truth(test), *(self.converted(x, common).raw for x in (a, b))), common
                )
            case Form.CALL:
                return self._call(expression, operands)
            case Form.MEMBER:
                (member,) = (each for each in operands[0].type.members if each.name == expression.symbol)
                return self._from_bits(self._shr(operands[0].raw, member.lowest), member.type)
            case Form.BRACES:
                members = zip(operands, expression.type.members, strict=True)
                parts = (self._shl(self._bits(self.converted(x, m.type)), m.lowest) for x, m in members)
                return TypedValue(self._joined(Opcode.OR, list(parts)), expression.type)
            case _:
                assert_never(expression.form)

    def truth(self, x: TypedValue) -> Value:
        """As a condition. The headers look at 64 bits only."""
        if x.raw.range.within(Interval(0, 1)):
            return x.raw
        return self._op(Opcode.NE, self._wrapped(x.raw, CppType(64, False)).raw, FALSE)

    def converted(self, x: TypedValue, target: CppType) -> TypedValue:
        """By a cast, an assignment, or the passing of an argument."""
        if x.type == target:
            return x
        if x.type.struct or target.struct or (x.type.is_float and not target.is_float):
            return TypedValue(self._undefined(target), target)
        if target.is_float:
            return TypedValue(self._op(Opcode.TO_FLOAT, x.raw, dtype=Float(target.bits)), target)
        if target == BOOL:
            return TypedValue(self.truth(x), BOOL)
        quantization = target.quantization if target.is_fixed else "AP_TRN_ZERO"
        raw = self._quantized(x.raw, x.type.point - target.point, quantization)
        if target.saturates:
            low, high = map(Constant, _span(target))
            raw = self._op(Opcode.MIN, self._op(Opcode.MAX, raw, low), high)
        return self._wrapped(raw, target)

    def _quantized(self, raw: Value, dropped: int, mode: str) -> Value:
        if dropped <= 0:
            return self._shl(raw, -dropped)
        half = 1 << (dropped - 1)
        if mode == "AP_RND":
            raw = self._op(Opcode.ADD, raw, Constant(half))
        elif mode == "AP_RND_CONV":
            is_odd = self._op(Opcode.AND, self._shr(raw, dropped), TRUE)
            raw = self._joined(Opcode.ADD, [raw, Constant(half - 1), is_odd])
        elif mode == "AP_TRN_ZERO":
            raw = self._op(Opcode.ADD, raw, self._select(self._is_negative(raw), Constant(2 * half - 1), FALSE))
        return self._shr(raw, dropped)

    def _unary(self, symbol: str, x: TypedValue) -> TypedValue:
        if symbol == "!":
            return TypedValue(self._op(Opcode.XOR, self.truth(x), TRUE), BOOL)
        if x.type.is_float:
            return TypedValue(self._op(Opcode.FNEG, x.raw, dtype=x.raw.type), x.type)
        if symbol == "~":
            return self._wrapped(self._op(Opcode.XOR, x.raw, Constant(-1)), _promoted(x.type, x.type))
        negative = self._op(Opcode.SUB, FALSE, x.raw)
        if x.type.builtin:
            return self._builtin_result(negative, _promoted(x.type, x.type))
        if not x.type.is_fixed:  # The headers subtract from an `ap_uint<1>`, so an `ap_int<1>` gains two bits.
            return self._binary(TypedValue(FALSE, CppType(1, False)), "-", x)
        return self._wrapped(negative, CppType(x.type.bits + 1, True, fracs=x.type.fracs))

    def _binary(self, a: TypedValue, symbol: str, b: TypedValue) -> TypedValue:
        if symbol in ("&&", "||"):
            return TypedValue(self._op(Opcode.AND if symbol == "&&" else Opcode.OR, self.truth(a), self.truth(b)), BOOL)
        if symbol in ("<<", ">>"):
            return self._shift(a, symbol, b)
        if a.type.builtin and b.type.builtin:
            common = _promoted(a.type, b.type)
            a, b = self.converted(a, common), self.converted(b, common)
        if symbol in _RELATIONS:
            return TypedValue(self._relation(a, symbol, b), BOOL)
        if a.type.is_float:
            return TypedValue(self._op(_FLOAT_ARITHMETIC[symbol], a.raw, b.raw, dtype=a.raw.type), a.type)
        if symbol in "/%":
            return self._division(a, symbol, b)
        if a.type.builtin and b.type.builtin:
            return self._builtin_result(self._op(_ARITHMETIC[symbol], a.raw, b.raw), a.type)
        is_fixed, signed = a.type.is_fixed or b.type.is_fixed, a.type.signed or b.type.signed
        if symbol == "*":
            product = CppType(
                a.type.bits + b.type.bits, signed, fracs=a.type.point + b.type.point if is_fixed else None
            )
            return self._wrapped(self._op(Opcode.MUL, a.raw, b.raw), product)
        point = max(a.type.point, b.type.point)
        whole = max(x.type.bits - x.type.point + (signed and not x.type.signed) for x in (a, b)) + (symbol in "+-")
        exact = self._op(_ARITHMETIC[symbol], *(self._shl(x.raw, point - x.type.point) for x in (a, b)))
        return self._wrapped(exact, CppType(whole + point, signed or symbol == "-", fracs=point if is_fixed else None))

    def _relation(self, a: TypedValue, symbol: str, b: TypedValue) -> Value:
        integer, floating, is_swapped = _RELATIONS[symbol]
        point = max(a.type.point, b.type.point)
        sides = [self._shl(x.raw, point - x.type.point) for x in ((b, a) if is_swapped else (a, b))]
        outcome = self._op(floating if a.type.is_float else integer, *sides)
        for unsigned, signed in (a, b), (b, a):
            # The headers then compare as C does, and take a negative number for a large one.
            if signed.type.signed and not unsigned.type.signed and unsigned.type.bits >= max(signed.type.bits, 32):
                outcome = self._unless(self._is_negative(signed.raw), outcome, BOOL)
        return outcome

    def _division(self, a: TypedValue, symbol: str, b: TypedValue) -> TypedValue:
        exact, x, y = self._op(_ARITHMETIC[symbol], a.raw, b.raw), a.type, b.type
        if x.builtin and y.builtin:
            result = self._builtin_result(exact, x)
        elif x.builtin:
            result = self._wrapped(exact, y)  # The headers cut it to the divisor's width.
        elif symbol == "/":
            result = self._wrapped(exact, CppType(x.bits + y.signed, x.signed or y.signed))
        else:
            result = self._wrapped(exact, CppType(min(x.bits, y.bits + (x.signed and not y.signed)), x.signed))
        raw = self._unless(self._op(Opcode.EQ, b.raw, FALSE), result.raw, result.type)
        for unsigned, signed in (a, b), (b, a):
            if signed.type.signed and not unsigned.type.signed and unsigned.type.bits >= signed.type.bits:
                raw = self._unless(self._is_negative(signed.raw), raw, result.type)
        return TypedValue(raw, result.type)

    def _shift(self, a: TypedValue, symbol: str, amount: TypedValue) -> TypedValue:
        """The result has the left operand's type."""
        kept = _promoted(a.type, a.type)
        distance = amount.raw
        if not distance.range.within(Interval(0, kept.bits)):
            distance = self._op(Opcode.MIN, self._op(Opcode.MAX, distance, FALSE), Constant(kept.bits))
        exact = self._op(Opcode.SHL if symbol == "<<" else Opcode.SHR, a.raw, distance)
        raw = (self._builtin_result if kept.builtin else self._wrapped)(exact, kept).raw
        too_far = self._op(Opcode.LE, Constant(kept.bits if kept.builtin else 1 << 31), amount.raw)
        return TypedValue(self._unless(self._is_negative(amount.raw), self._unless(too_far, raw, kept), kept), kept)

    def _call(self, expression: Expression, operands: list[TypedValue]) -> TypedValue:
        """By the definitions in `templates/hls/support`."""
        x, y = operands[0], operands[-1]
        match expression.symbol.rpartition("::")[2], expression.template:
            case "raw" | "pack", _:
                return TypedValue(x.raw, x.type.raw)
            case "from_raw", (CppType() as target,):
                return self._wrapped(self.converted(x, CppType(target.bits, False)).raw, target)
            case "unpack" | "float_from_bits" | "double_from_bits", _:
                return self._from_bits(self.converted(x, CppType(expression.type.bits, False)).raw, expression.type)
            case "bits_of", _:
                return TypedValue(self._bits(x), CppType(x.type.bits, False))
            case "test", _:
                bit = self._wrapped(self._op(Opcode.SHR, x.raw, y.raw), BOOL).raw
                return TypedValue(self._unless(self._op(Opcode.LE, Constant(x.type.bits), y.raw), bit, BOOL), BOOL)
            case "range", (int(high), int(low)) if low <= high < x.type.bits:
                return self._wrapped(self._shr(x.raw, low), CppType(high - low + 1, False))
            case "min" | "max" as name, template:
                common = template[0] if template and isinstance(template[0], CppType) else x.type
                sides = (self.converted(side, common).raw for side in operands)
                return TypedValue(self._op(Opcode[name.upper()], *sides), common)
            case "abs", (int(bits), *whole):
                fracs = bits - whole[0] if whole and isinstance(whole[0], int) else None
                raw = self.converted(x, CppType(bits, True, fracs=fracs)).raw
                magnitude = self._select(self._is_negative(raw), self._op(Opcode.SUB, FALSE, raw), raw)
                return self._wrapped(magnitude, CppType(bits, False, fracs=fracs))
            case "popcount" | "reverse" as name, (int(bits),):
                word = self.converted(x, CppType(bits, False)).raw
                each = [self._wrapped(self._shr(word, place), BOOL).raw for place in range(bits)]
                if name == "popcount":
                    return TypedValue(self._joined(Opcode.ADD, each), INT)
                return self._concatenated(each, 1)
            case "concat", (int(bits),):
                return self._concatenated([self.converted(part, CppType(bits, False)).raw for part in operands], bits)
            case "floor_divide" | "modulo" as name, (int(a_bits), int(b_bits)):
                a, b = self.converted(x, CppType(a_bits, True)).raw, self.converted(y, CppType(b_bits, True)).raw
                rest = self._op(Opcode.REM, a, b)
                signs_differ = self._op(Opcode.NE, self._is_negative(a), self._is_negative(b))
                is_too_high = self._op(Opcode.AND, signs_differ, self._op(Opcode.NE, rest, FALSE))
                if name == "modulo":
                    return self._wrapped(
                        self._select(is_too_high, self._op(Opcode.ADD, rest, b), rest), CppType(b_bits, True)
                    )
                return self._wrapped(
                    self._op(Opcode.SUB, self._op(Opcode.DIV, a, b), is_too_high), CppType(a_bits + 1, True)
                )
            case "multiply", (CppType() as product,):
                return self._wrapped(self._op(Opcode.MUL, x.raw, y.raw), product)
            case "divide" | "remainder" as name, (int(bits),):
                sides = (self.converted(side, CppType(bits, True)).raw for side in operands)
                return self._wrapped(
                    self._op(Opcode.DIV if name == "divide" else Opcode.REM, *sides), CppType(bits, True)
                )
            case "fabs", _:
                return self._from_bits(self._wrapped(self._bits(x), CppType(x.type.bits - 1, False)).raw, x.type)
            case "sqrt" | "fmod" as name, _:
                opcode = Opcode.FSQRT if name == "sqrt" else Opcode.FREM
                return TypedValue(self._op(opcode, *(each.raw for each in operands), dtype=x.raw.type), x.type)
        raise AssertionError(f"the self-check has no rule for {expression}")

    def _op(self, opcode: Opcode, *operands: Value, dtype: RawType | None = None) -> Value:
        return unsimplified(self._location, opcode, *operands, dtype=dtype)

    def _joined(self, opcode: Opcode, values: list[Value]) -> Value:
        return reduce(lambda a, b: self._op(opcode, a, b), values)

    def _concatenated(self, parts: list[Value], bits: int) -> TypedValue:
        placed = [self._shl(part, bits * position) for position, part in enumerate(reversed(parts))]
        return TypedValue(self._joined(Opcode.OR, placed), CppType(bits * len(parts), False))

    def _shl(self, raw: Value, amount: int) -> Value:
        return self._op(Opcode.SHL, raw, Constant(amount)) if amount else raw

    def _shr(self, raw: Value, amount: int) -> Value:
        return self._op(Opcode.SHR, raw, Constant(amount)) if amount else raw

    def _select(self, test: Value, a: Value, b: Value) -> Value:
        return self._op(Opcode.SELECT, test, a, b, dtype=a.type if a.is_float else None)

    def _is_negative(self, raw: Value) -> Value:
        return self._op(Opcode.LT, raw, FALSE)

    def _wrapped(self, raw: Value, cpp_type: CppType) -> TypedValue:
        if not cpp_type.is_float and not raw.range.within(_span(cpp_type)):
            raw = self._op(Opcode.WRAP, raw, dtype=integer_type(cpp_type.bits, cpp_type.signed))
        return TypedValue(raw, cpp_type)

    def _bits(self, x: TypedValue) -> Value:
        if x.type.is_float:
            return self._op(Opcode.TO_BITS, x.raw)
        return self._wrapped(x.raw, CppType(x.type.bits, False)).raw

    def _from_bits(self, raw: Value, cpp_type: CppType) -> TypedValue:
        if not cpp_type.is_float:
            return self._wrapped(raw, cpp_type)
        pattern = self._wrapped(raw, CppType(cpp_type.bits, False)).raw
        return TypedValue(self._op(Opcode.FROM_BITS, pattern, dtype=Float(cpp_type.bits)), cpp_type)

    def _builtin_result(self, exact: Value, cpp_type: CppType) -> TypedValue:
        """An unsigned type wraps, and a signed one must not overflow."""
        result = self._wrapped(exact, cpp_type)
        if not cpp_type.signed or result.raw is exact:
            return result
        return TypedValue(self._unless(self._op(Opcode.NE, result.raw, exact), result.raw, cpp_type), cpp_type)

    def _unless(self, is_undefined: Value, raw: Value, cpp_type: CppType) -> Value:
        return raw if is_undefined.range.high == 0 else self._select(is_undefined, self._undefined(cpp_type), raw)

    @staticmethod
    def _undefined(cpp_type: CppType) -> Value:
        return Variable("undefined", integer_type(cpp_type.bits, cpp_type.signed))


def _span(cpp_type: CppType) -> Interval:
    return Interval.of_type(integer_type(cpp_type.bits, cpp_type.signed))


def _promoted(a: CppType, b: CppType) -> CppType:
    """C's usual arithmetic conversions. Class types have none."""
    if not (a.builtin and b.builtin):
        assert a == b, f"{a} and {b} have no common type"
        return a
    return max(INT, a, b, key=lambda each: (each.is_float, each.bits, not each.signed))
