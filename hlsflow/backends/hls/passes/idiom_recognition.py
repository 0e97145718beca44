"""Idiom recognition: finds the operators that the front end expanded, where C++ has a shorter form."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from hlsflow.analysis.equivalence import require_equivalent
from hlsflow.backends.hls.bit_fields import as_bit, as_rounding, as_slice, extracted
from hlsflow.backends.hls.cpp_types import MAX_FIXED_BITS
from hlsflow.backends.hls.idioms import Idiom, IdiomExpander, IdiomUse, as_bits, from_low_bits
from hlsflow.backends.hls.passes.stream_ports import Send
from hlsflow.backends.hls.structs import struct_fields
from hlsflow.errors import Location
from hlsflow.ir.builder import Builder, made_by
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.rewrite import Rewriter
from hlsflow.ir.statements import Body, Function, Get, Load, Put, Statement, Store
from hlsflow.ir.values import FALSE, TRUE, Constant, Operation, Value, as_modulo, postorder
from hlsflow.support.self_check import is_self_checking
from hlsflow.types import DType, FixedType, Float, Struct

# A count or a reversal of fewer bits reads better spelled out.
_MIN_GATHERED_BITS = 4
# The headers misjudge wider quotients, which only `Operators` works around.
_MAX_FLOORED_BITS = 64
_MAX_PARTS = 64


def with_idioms(function: Function) -> Function:
    return replace(function, body=_Recogniser().body(function.body))


class _GatheredBits(NamedTuple):
    """The bits that `mask` picks from `word`: added up, or with each bit k moved to the place `mirror - k`."""

    word: Value
    mask: int
    mirror: int = 0


class _Recogniser(Rewriter):
    """Each matcher gives an equal value over the original operands. That is checked, and then rewritten in its turn."""

    def __init__(self) -> None:
        super().__init__()
        # The bits of one word that each sum counts, and that each OR mirrors, so far.
        self._counts: dict[Value, _GatheredBits] = {}
        self._mirrored: dict[Value, _GatheredBits] = {}
        # What `//` and `%` would expand to, for each remainder that has been met.
        self._floored: dict[Value, tuple[Idiom, Value, Value]] = {}
        # For an OR: the values that it joins, by how far each is shifted.
        self._placed: dict[Value, dict[int, Value]] = {}
        # The types of what was read from storage, and whether each value depends on a fixed-point number.
        self._dtypes: dict[Value, DType] = {}
        self._is_fixed: dict[Value, bool] = {}
        self._fields: dict[tuple[Value, int, Interval], IdiomUse] = {}
        self._expander = IdiomExpander() if is_self_checking() else None

    def value(self, root: Value) -> Value:
        for value in postorder([root], self.values.__contains__):
            if value in self.values:
                continue
            found = self._matched(value) if type(value) is Operation else None
            if found:
                self._check(value, found)
                self.values[value] = self.value(found)
                self.values[value].inherit_user_variable(value)
            else:
                super().value(value)
        return self.values[root]

    def rebuilt(self, operation: Operation, operands: tuple[Value, ...]) -> Value:
        return operation.over(operands) if isinstance(operation, IdiomUse) else super().rebuilt(operation, operands)

    def statement(self, statement: Statement) -> Body:
        if isinstance(statement, Load | Get):
            self._dtypes[statement.result] = statement.storage_operands[0].dtype
        elif isinstance(statement, Send):
            statement = replace(statement, last=self.value(statement.last))
        if isinstance(statement, Store | Put) and isinstance(dtype := statement.storage_operands[0].dtype, Struct):
            packed = self._packed(statement.value, dtype, statement.location)
            self._check(statement.value, packed)
            statement = replace(statement, value=packed)
        return super().statement(statement)

    def _matched(self, operation: Operation) -> Value | None:
        matchers = (
            self._popcount,
            self._reversal,
            self._abs,
            self._floor_division,
            self._guarded_division,
            self._rounding,
            self._field,
            self._concatenation,
            self._subtraction,
        )
        return next(filter(None, (matcher(operation) for matcher in matchers)), None)

    def _check(self, original: Value, found: Value) -> None:
        if self._expander and isinstance(found, Operation) and found is not original:
            uses = (v for v in postorder([found], self.values.__contains__) if isinstance(v, IdiomUse))
            shared = {operand for use in uses for operand in use.operands} or set(found.operands)
            expanded = self._expander.value(found)
            require_equivalent("an idiom of the C++", found.location, original, expanded, is_shared=shared.__contains__)

    def _dtype(self, value: Value) -> DType | None:
        return self._dtypes.get(value) or (value.user_variable.dtype if value.user_variable else None)

    def _struct(self, word: Value) -> Struct | None:
        dtype = self._dtype(word)
        return dtype if isinstance(dtype, Struct) and word.range.within(Interval.of_type(dtype.raw)) else None

    def _field(self, operation: Operation) -> Value | None:
        """Bits that lie within one field of a struct."""
        word, lowest, bits = as_slice(operation, lambda value: self._struct(value) is not None)
        dtype: DType | None = self._struct(word) if word is not operation else None
        build, found = Builder(operation.location), None
        while isinstance(dtype, Struct) and not (found and bits == dtype.bits):
            fields = enumerate(struct_fields(dtype))
            inside = [(n, t, low) for n, (_, t, low) in fields if low <= lowest and lowest + bits <= low + t.bits]
            if not inside:
                break
            struct, ((position, dtype, start),) = dtype, inside
            span, lowest = Interval.of_type(dtype.raw), lowest - start
            # The range of a table's words can bound their top field.
            if made_by(operation, Opcode.SHR) == (word, Constant(start)) and operation.range.within(span):
                span = span if isinstance(dtype, Float) else operation.range
            use = IdiomUse(Idiom.FIELD, (word, Constant(position)), span, dtype.raw, operation.location, struct)
            found = word = self._fields.setdefault((word, position, span), use)
        if found is None:
            return None
        result = from_low_bits(build, build.shr(as_bits(build, found), lowest), operation.type)
        return result if result.range.within(operation.range) else None

    def _packed(self, word: Value, struct: Struct, at: Location) -> Value:
        """`word` as its fields, if it was put together from them."""
        inner = (made_by(word, Opcode.WRAP) or (word,))[0]
        if not (isinstance(inner, Constant) or made_by(inner, Opcode.OR) or made_by(inner, Opcode.SHL)):
            return word
        build, fields = Builder(at), []
        for _, dtype, lowest in struct_fields(struct):
            field = from_low_bits(build, extracted(build, word, lowest, dtype.bits), dtype)
            fields.append(self._packed(field, dtype, at) if isinstance(dtype, Struct) else field)
        return IdiomUse(Idiom.PACK, tuple(fields), Interval.of_type(struct.raw), None, at, struct)

    def _rounding(self, operation: Operation) -> Value | None:
        found = as_rounding(operation)
        if found is None or found[0].type.bits > MAX_FIXED_BITS:
            return None
        x, dropped, rounding = found
        for value in postorder([x], self._is_fixed.__contains__):
            is_fixed = isinstance(self._dtype(value), FixedType | Struct)
            self._is_fixed[value] = is_fixed or any(self._is_fixed[operand] for operand in value.operands)
        use = IdiomUse(Idiom.ROUND, (x, Constant(dropped)), operation.range, None, operation.location, rounding)
        return use if self._is_fixed[x] else None

    def _concatenation(self, operation: Operation) -> Value | None:
        """Three or more words of one width, side by side."""
        if not (operands := made_by(operation, Opcode.OR)):
            return None
        a, b = map(self._parts, operands)
        if a.keys() & b.keys() or len(parts := a | b) > _MAX_PARTS:
            return None
        self._placed[operation] = parts
        places = sorted(parts)
        width = places[1]
        if len(places) < 3 or width < 2 or places != list(range(0, width * len(places), width)):
            return None
        if not all(part.range.within(Interval(0, (1 << width) - 1)) for part in parts.values()):
            return None
        return _use(Idiom.CONCAT, (Constant(width), *(parts[place] for place in reversed(places))), operation)

    def _parts(self, value: Value) -> dict[int, Value]:
        match made_by(value, Opcode.SHL):
            case (part, Constant() as amount) if not value.user_variable:
                return {amount.value: part}
        return self._placed[value] if value in self._placed and not value.user_variable else {0: value}

    def _popcount(self, operation: Operation) -> Value | None:
        if (bit := as_bit(operation)) and isinstance(bit[1], Constant):
            self._counts[operation] = _GatheredBits(bit[0], 1 << bit[1].value)
        if (field := self._gathered(operation, Opcode.ADD, self._counts)) is None:
            return None
        return _use(Idiom.POPCOUNT, (field,), operation)

    def _reversal(self, operation: Operation) -> Value | None:
        if (bit := as_bit(operation)) and isinstance(bit[1], Constant):
            self._mirrored[operation] = _GatheredBits(bit[0], 1 << bit[1].value, bit[1].value)
        match made_by(operation, Opcode.SHL):
            case (x, Constant() as amount) if bits := self._mirrored.get(x):
                self._mirrored[operation] = bits._replace(mirror=bits.mirror + amount.value)
        if (field := self._gathered(operation, Opcode.OR, self._mirrored)) is None:
            return None
        _, mask, mirror = self._mirrored[operation]
        is_whole = mask.bit_length() == mirror + 1 and field.type.bits == mask.bit_count()
        return _use(Idiom.REVERSE, (field,), operation) if is_whole else None

    def _gathered(self, operation: Operation, opcode: Opcode, known: dict[Value, _GatheredBits]) -> Value | None:
        """Notes an operation that joins bits of one word. Gives them as a number, once they are a run of several."""
        match [known.get(operand) for operand in made_by(operation, opcode)]:
            case [_GatheredBits() as a, _GatheredBits() as b] if (
                a.word is b.word and a.mirror == b.mirror and not a.mask & b.mask
            ):
                mask = a.mask | b.mask
                known[operation] = a._replace(mask=mask)
                bits = mask.bit_count()
                lowest = mask.bit_length() - bits
                if bits >= _MIN_GATHERED_BITS and mask >> lowest == (1 << bits) - 1:
                    return Builder(operation.location).field(a.word, lowest, bits)
        return None

    def _abs(self, operation: Operation) -> Value | None:
        for magnitude in made_by(operation, Opcode.FROM_BITS):
            pattern, modulus = as_modulo(magnitude) or (magnitude, 0)
            for x in made_by(pattern, Opcode.TO_BITS):
                if x.type == operation.type and modulus == 1 << (x.type.bits - 1):
                    return _use(Idiom.ABS, (x,), operation)
        match made_by(operation, Opcode.SELECT):
            case (test, negated, x) if made_by(test, Opcode.LT) == (x, FALSE):
                if made_by(negated, Opcode.SUB) == (FALSE, x):
                    span = Interval(0, max(-x.range.low, x.range.high))
                    return _use(Idiom.ABS, (x,), operation, span)
        return None

    def _subtraction(self, operation: Operation) -> Value | None:
        """`15 - i` for `-i + 15`, which is how a linear form comes back from MLIR."""
        build, terms = Builder(operation.location), made_by(operation, Opcode.ADD)
        for first, second in (terms, terms[::-1]) if terms else ():
            match made_by(second, Opcode.SUB), made_by(second, Opcode.MUL):
                case (zero, x), _ if zero == FALSE:
                    return build.sub(first, x)
                case _, (x, Constant() as factor) if factor.value < 0:
                    return build.sub(first, build.mul(x, -factor.value))
        return None

    def _floor_division(self, operation: Operation) -> Value | None:
        """Equal operations are identical, so on meeting a remainder, build what `//` and `%` would make of it."""
        if operands := made_by(operation, Opcode.REM):
            a, b = operands[0], _unguarded(operands[1]) or operands[1]
            is_narrow = max(a.range.signed_bits, b.range.signed_bits) <= _MAX_FLOORED_BITS
            if is_narrow and min(a.range.low, b.range.low) < 0 and not isinstance(b, Constant):
                build = Builder(operation.location)
                modulo = build.mod(a, b)
                for idiom, result in (Idiom.FLOOR_DIVIDE, build.floordiv(a, b)), (Idiom.MODULO, modulo):
                    if operation in postorder([result], {a, b}.__contains__):  # Or it may stand where a or b does not.
                        self._floored[result] = idiom, a, b
                # What it wraps is already that number, though its range does not show it.
                for unwrapped in made_by(modulo, Opcode.WRAP):
                    if made_by(unwrapped, Opcode.SELECT)[-1:] == (operation,):
                        self._floored[unwrapped] = Idiom.MODULO, a, b
        if operation not in self._floored:
            return None
        idiom, a, b = self._floored[operation]
        span = b.range.union(FALSE.range) if idiom is Idiom.MODULO else None
        return _use(idiom, (a, b), operation, span)

    def _guarded_division(self, operation: Operation) -> Value | None:
        """Undoes `Builder.div` and `Builder.rem`, which divide by 1 in place of 0."""
        by_zero: Value | None
        match made_by(operation, Opcode.SELECT), made_by(operation, Opcode.REM):
            case (by_zero, zero, quotient), _ if zero == FALSE and (operands := made_by(quotient, Opcode.DIV)):
                idiom = Idiom.GUARDED_DIV
            case _, (_, _) as operands:
                idiom, by_zero = Idiom.GUARDED_REM, None
            case _:
                return None
        divisor = _unguarded(operands[1])
        if divisor is None or by_zero not in (operands[1].operands[0], None):
            return None
        return _use(idiom, (divisor, divisor, operands[0]), operation)


def _use(idiom: Idiom, operands: tuple[Value, ...], original: Operation, span: Interval | None = None) -> IdiomUse:
    return IdiomUse(idiom, operands, span or original.range, original.type, original.location)


def _unguarded(divisor: Value) -> Value | None:
    """b, if `divisor` is `b == 0 ? 1 : b`."""
    match made_by(divisor, Opcode.SELECT):
        case (test, one, b) if one == TRUE and made_by(test, Opcode.EQ) == (b, FALSE):
            return b
    return None
