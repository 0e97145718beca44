"""The self-check of the C++: each printed expression against the value that it stands for."""

from __future__ import annotations

from hlsflow.analysis.equivalence import require_equivalent, unsimplified
from hlsflow.backends.hls.cpp_types import BOOL, CppType
from hlsflow.backends.hls.expressions.semantics import CppSemantics
from hlsflow.backends.hls.expressions.tree import Expression
from hlsflow.backends.hls.idioms import IdiomExpander
from hlsflow.errors import Location
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.statements import Merge
from hlsflow.ir.values import TRUE, Constant, Operation, Value


class ExpressionChecker:
    """Checks the expressions of one function, where a statement takes them.

    A variable is taken to hold the bits of its value that fit its type. Its own initialiser was checked for that.
    """

    def __init__(self) -> None:
        self._exact = IdiomExpander()

    def check(self, expression: Expression, value: Value, target: CppType | None, at: Location) -> None:
        """That `expression` gives a `target` the bits of `value` that fit it. With no target it must equal `value`."""
        semantics, names = self._semantics(at)
        computed = semantics.of(expression)
        if target:
            computed = semantics.converted(computed, target)
        bits = None if target in (None, BOOL) or value.is_float else computed.type.bits
        if (exact := self._exact.value(value)) != computed.raw:
            require_equivalent(f"printing `{expression}`", at, exact, computed.raw, bits, is_shared=names.__contains__)

    def check_trusted_bits(self, expression: Expression, operation: Operation, point: int = 0) -> None:
        """That a part of an expression is right in the bits that it claims, also where nothing relies on that yet.

        A claim can only be too bold if some operand is itself right in its low bits only.
        """
        if all(operand.exact for operand in expression.operands) or expression.valid < 1:
            return
        at = operation.location
        semantics, names = self._semantics(at)
        raw, own = semantics.of(expression)
        common = max(point, own.point)
        exact, computed = (
            unsimplified(at, Opcode.SHL, side, Constant(shift)) if shift else side
            for side, shift in ((self._exact.value(operation), common - point), (raw, common - own.point))
        )
        bits = None if expression.exact else int(expression.valid) + common - point
        require_equivalent(f"trusting `{expression}`", at, exact, computed, bits, is_shared=names.__contains__)

    def define_choice(self, merge: Merge, condition: Value, at: Location) -> None:
        """For the result of a branch that is printed as an expression."""
        operands = map(self._exact.value, (condition, merge.then, merge.otherwise))
        dtype = merge.result.type if merge.result.is_float else None
        self._exact.define(merge.result, unsimplified(at, Opcode.SELECT, *operands, dtype=dtype))

    def check_opposite(self, condition: Expression, opposite: Expression, at: Location) -> None:
        semantics, names = self._semantics(at)
        holds, fails = (semantics.truth(semantics.of(each)) for each in (condition, opposite))
        expected = unsimplified(at, Opcode.XOR, holds, TRUE)
        require_equivalent(f"negating `{condition}`", at, expected, fails, is_shared=names.__contains__)

    def _semantics(self, at: Location) -> tuple[CppSemantics, set[Value]]:
        """Also gives a set that fills with the values of the names that are met, where both sides join."""
        names: set[Value] = set()

        def contents(held: Value) -> Value:
            names.add(exact := self._exact.value(held))
            return exact

        return CppSemantics(at, contents), names
