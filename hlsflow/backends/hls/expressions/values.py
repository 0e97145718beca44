"""Gives each statement the expressions that it takes. All pass through here, and so through the self-check."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from hlsflow.backends.hls.cpp_types import BOOL, CppType
from hlsflow.backends.hls.expressions.binary_points import BinaryPoints
from hlsflow.backends.hls.expressions.checking import ExpressionChecker
from hlsflow.backends.hls.expressions.fixed_point import assignable
from hlsflow.backends.hls.expressions.operators import Operators
from hlsflow.backends.hls.expressions.tree import Expression, cast, negated
from hlsflow.backends.hls.structs import StructTypes
from hlsflow.errors import Location
from hlsflow.ir.statements import If
from hlsflow.ir.values import Operation, Value
from hlsflow.support.self_check import is_self_checking

# A fixed-point variable keeps the user's type up to this width: `ap_fixed<20, 2>` says more than `ap_fixed<5, -13>`.
# Wider types are mostly those that arithmetic inferred.
_MAX_KEPT_BITS = 32


class ValuePrinter:
    """`location` is that of the statement being printed. The other arguments are those of `Operators`."""

    def __init__(
        self,
        lookup: Callable[[Value], Expression | None],
        demand: Mapping[Value, int],
        points: BinaryPoints,
        structs: StructTypes,
        location: Location,
    ) -> None:
        self._demand, self._points, self.location = demand, points, location
        self._checker = ExpressionChecker() if is_self_checking() else None
        self._operators = Operators(lookup, demand, points, structs, self._checker)

    @property
    def widest(self) -> int:
        """The bits of the widest integer that any expression has had."""
        return self._operators.widest

    def exact(self, value: Value) -> Expression:
        """The raw value, in whichever type."""
        return self._checked(self._operators.operand(value), value, None)

    def assigned(self, value: Value, target: CppType) -> Expression:
        return self._checked(self._operators.assigned(value, target), value, target)

    def condition(self, value: Value) -> Expression:
        return self._checked(self._operators.condition(value), value, BOOL)

    def opposite(self, condition: Expression) -> Expression:
        opposite = negated(condition)
        if self._checker:
            self._checker.check_opposite(condition, opposite, self.location)
        return opposite

    def type_for(self, value: Value) -> CppType:
        """The narrowest type that holds `value`, with its binary point."""
        return replace(CppType.of(value.type), fracs=self._points.of(value))

    def definition(self, operation: Operation, struct: CppType | None) -> tuple[CppType, Expression]:
        """The type and the initialiser of a variable for `operation`, which has only the bits that are demanded."""
        target = struct or replace(self.type_for(operation), bits=self._demand[operation])
        expression = self._operators.initialiser(operation, target)
        if expression.type.is_int and expression.exact and not target.is_fixed:
            target = expression.type
        if target.is_fixed:
            declared = CppType.declared(operation.user_variable.dtype) if operation.user_variable else target
            is_suitable = declared.fracs == target.fracs and declared.holds(operation.range) and expression.exact
            target = declared if is_suitable and declared.bits <= _MAX_KEPT_BITS else target
            expression = assignable(expression, target)
        return target, self._checked(expression, operation, target)

    def choice(self, branch: If) -> Expression:
        """A branch that only chooses its one result. Only the chosen arm is evaluated."""
        (merge,) = branch.merges
        arms, target = (merge.result, branch.condition, merge.then, merge.otherwise), self.type_for(merge.result)
        if target.is_fixed:
            expression = self._operators.fixed.select(*arms, target.point, target.bits)
        else:
            expression = self._operators.select(*arms, target.bits)
        if expression.type.fracs != target.fracs:
            expression = cast(expression, target, target.bits)
        if self._checker:
            self._checker.define_choice(merge, branch.condition, branch.location)
        return self._checked(expression, merge.result, target)

    def _checked(self, expression: Expression, value: Value, target: CppType | None) -> Expression:
        if self._checker:
            self._checker.check(expression, value, target, self.location)
        return expression
