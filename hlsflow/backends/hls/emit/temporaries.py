"""Decides which values get a name, and where; the rest are printed inside the expressions that use them.

Printing a read at its use moves it there, so it is done only where nothing in between could change what it gives.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hlsflow.analysis.effects import effects_of, function_effects
from hlsflow.backends.hls.expressions.operators import is_logical
from hlsflow.backends.hls.idioms import Idiom, IdiomUse, is_idiom
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.statements import Body, Call, For, Get, If, Load, Loop, Poll, Print, Return, Statement, Store
from hlsflow.ir.storage import Buffer
from hlsflow.ir.values import Constant, Counter, Operation, Value, postorder

# Operators and operands in one expression. It keeps lines readable, and bounds the printer's recursion.
_MAX_WEIGHT = 36
_CALL_WEIGHT = 8
_MAX_BOUND_WEIGHT = 11
# Index arithmetic up to this weight, such as `4 * i + j`, reads better repeated than named.
_MAX_REPEATED_WEIGHT = 5

# A statement, or the end of an `If`'s first or second arm, where its merges are assigned.
ProgramPoint = Statement | tuple[If, int]


@dataclass
class TemporaryPlan:
    # The operations to name just before each place, operands first.
    named: dict[ProgramPoint, list[Operation]] = field(default_factory=dict)
    # The reads, calls and branches that are printed where their result is used, by that result.
    inlined: dict[Value, Statement] = field(default_factory=dict)
    # The branches that are printed as one expression.
    choices: set[If] = field(default_factory=set)
    used: set[Value] = field(default_factory=set)
    # The prints, and the branches and loops that do nothing but print. Synthesis sees none of them.
    simulated: set[Statement] = field(default_factory=set)


def plan_body(body: Body, to_name: Container[Value] = ()) -> TemporaryPlan:
    """The plan for a function's body, which has no dead code. The operations `to_name` get a variable in any case."""
    return _Planner(body, to_name).plan


@dataclass(eq=False)
class _Block:
    """A body, as the positions of its places, nested ones included. Its statement is at `owner`."""

    parent: _Block | None
    owner: int
    is_loop: bool
    first: int
    last: int = 0
    # Whether it defines something that must have a name.
    has_names: bool = False


class _Site(NamedTuple):
    """Where an expression is evaluated: maybe not at all if `guarded`, and in each iteration if `repeated`."""

    position: int
    guarded: bool = False
    repeated: bool = False


class _Planner:
    def __init__(self, body: Body, to_name: Container[Value]) -> None:
        self.plan = TemporaryPlan()
        self._to_name = to_name
        self._places: list[ProgramPoint | None] = []
        self._blocks: list[_Block] = []
        self._position: dict[ProgramPoint, int] = {}
        self._bodies: dict[Statement, list[_Block]] = defaultdict(list)
        self._writes: dict[Buffer, list[int]] = defaultdict(list)
        # Operations and statements, each after all that it depends on.
        self._order: list[Operation | Statement] = []
        self._uses: Tally[Value] = Tally()
        self._repeatable: set[Value] = set()
        self._must_name: set[Value] = set()
        self._inside_choices: set[Statement] = set()
        self._sites: dict[Value, list[_Site]] = defaultdict(list)

        self._number(body, None, None, None)
        self._find_named()
        self._find_choices()
        self._find_simulated()
        for item in reversed(self._order):
            if isinstance(item, Operation):
                self._place_operation(item)
            else:
                self._place_statement(item)
        first_needs = self._first_needs()
        for operations in self.plan.named.values():
            operations.reverse()
            operations.sort(key=first_needs.__getitem__)

    def _first_needs(self) -> dict[Value, float]:
        """The first of the user's assignments that needs each value. Variables then come in the Python's order."""
        first_needs: dict[Value, float] = defaultdict(lambda: math.inf)
        for item in reversed(self._order):
            results, operands = ((item,), item.operands) if isinstance(item, Operation) else (item.outputs, item.inputs)
            for result in results:
                if result.user_variable:
                    first_needs[result] = min(first_needs[result], result.user_variable.order)
                for operand in operands:
                    first_needs[operand] = min(first_needs[operand], first_needs[result])
        return first_needs

    def _number(self, body: Body, parent: _Block | None, owner: Statement | None, end: ProgramPoint | None) -> _Block:
        block = _Block(parent, self._position[owner] if owner else -1, isinstance(owner, Loop), len(self._places))
        for statement in body:
            position = self._add_place(statement, block)
            self._note_uses([statement.condition] if isinstance(statement, If) else statement.inputs)
            if isinstance(statement, Store | Call):
                for buffer in effects_of((statement,)).writes:
                    self._writes[buffer].append(position)
            for arm, inner in enumerate(statement.bodies):
                arm_end = (statement, arm) if isinstance(statement, If) else None
                self._bodies[statement].append(self._number(inner, block, statement, arm_end))
                if isinstance(statement, If):
                    self._note_uses(merge.otherwise if arm else merge.then for merge in statement.merges)
            self._order.append(statement)
        block.last = self._add_place(end, block)
        return block

    def _add_place(self, place: ProgramPoint | None, block: _Block) -> int:
        position = len(self._places)
        self._places.append(place)
        self._blocks.append(block)
        if place:
            self._position[place] = position
        return position

    def _note_uses(self, values: Iterable[Value]) -> None:
        roots = list(values)
        self._uses.update(roots)
        for value in postorder(roots, self.plan.used.__contains__):
            self.plan.used.add(value)
            if isinstance(value, Operation):
                self._order.append(value)
                self._uses.update(value.operands)

    def _find_named(self) -> None:
        """The values that the user named, that are shared, or that would make an expression too long."""
        weight: dict[Value, int] = {}
        defined_at: dict[Value, int] = {}
        scalars: set[Value] = set()
        # A name would only stand on the right of the next assignment.
        assigned = {value for item in self._order if isinstance(item, Store | Return) for value in _assigned(item)}

        def require_name(value: Value) -> None:
            self._must_name.add(value)
            weight[value] = 1
            if defined_at.get(value, -1) >= 0:
                self._blocks[defined_at[value]].has_names = True

        value: Value
        for item in self._order:
            if isinstance(item, Operation):
                value, operands = item, item.operands
                defined_at[item] = max(defined_at.get(operand, -1) for operand in operands)
            elif len(item.outputs) == 1 and not isinstance(item, For):
                value, operands = item.outputs[0], item.inputs
                defined_at[value] = self._position[item]
            else:
                if isinstance(item, For) and weight.get(item.counter.end, 1) > _MAX_BOUND_WEIGHT:
                    require_name(item.counter.end)
                continue
            total = (_CALL_WEIGHT if isinstance(item, Call) else 1) + sum(
                weight.get(operand, 1) for operand in operands
            )
            for operand in sorted(operands, key=lambda operand: -weight.get(operand, 1)):
                if total > _MAX_WEIGHT and weight.get(operand, 1) > _MAX_REPEATED_WEIGHT:
                    total -= weight[operand] - 1
                    require_name(operand)
            weight[value] = total
            if isinstance(item, Operation):
                is_index = all(isinstance(v, Constant | Counter) or v in self._repeatable for v in operands)
                if is_index and total <= _MAX_REPEATED_WEIGHT:
                    self._repeatable.add(item)
            if _reads_scalar(item):
                scalars.add(value)
            elif value in self._to_name or (value.user_variable and not (value in assigned and self._uses[value] == 1)):
                self._repeatable.discard(value)
                require_name(value)
            elif self._uses[value] > 1 and is_idiom(value, Idiom.FIELD):
                # `point.x` reads as well as a name of its own would.
                if operands[0] not in scalars:
                    require_name(operands[0])
            elif self._uses[value] > 1 and value not in self._repeatable:
                require_name(value)

    def _find_choices(self) -> None:
        for branch in self._order:
            if isinstance(branch, If) and len(branch.merges) == 1:
                inside = (*branch.then, *branch.otherwise)
                if not any(arm.has_names for arm in self._bodies[branch]) and all(map(self._is_pure, inside)):
                    self.plan.choices.add(branch)
                    self._inside_choices.update(inside)

    def _find_simulated(self) -> None:
        simulated = self.plan.simulated
        for item in self._order:
            if isinstance(item, For) or (isinstance(item, If) and not item.merges):
                if all(inner in simulated or self._is_pure(inner) for body in item.bodies for inner in body):
                    simulated.add(item)
            elif isinstance(item, Print):
                simulated.add(item)

    def _is_pure(self, statement: Statement) -> bool:
        """Whether it is an expression that only reads."""
        if isinstance(statement, Call):
            return len(statement.results) == 1 and not function_effects(statement.function).observable
        return isinstance(statement, Load) or statement in self.plan.choices

    def _place_operation(self, operation: Operation) -> None:
        sites = self._sites.pop(operation, [])
        if operation in self._repeatable:
            return
        if operation in self._must_name:
            position = self._before_all(sites)
            place = self._places[position]
            assert place is not None
            self.plan.named.setdefault(place, []).append(operation)
            sites = [_Site(position)]
        skips = operation.opcode is Opcode.SELECT or is_logical(operation) or isinstance(operation, IdiomUse)
        for site in sites:
            self._evaluate(operation.operands, site, skips_later=skips)

    def _place_statement(self, statement: Statement) -> None:
        site = _Site(self._position[statement], guarded=statement in self.plan.simulated)
        if len(statement.outputs) == 1 and self._can_inline(statement):
            self.plan.inlined[statement.outputs[0]] = statement
            site = self._sites[statement.outputs[0]][0]
        if isinstance(statement, If) and statement not in self.plan.choices:
            self._evaluate([statement.condition], site)
            for merge in statement.merges:
                self._evaluate([merge.then], _Site(self._position[statement, 0]))
                self._evaluate([merge.otherwise], _Site(self._position[statement, 1]))
        elif isinstance(statement, For):
            self._evaluate([statement.counter.begin], site)
            self._evaluate([statement.counter.end], site._replace(repeated=True))
        else:
            self._evaluate(statement.inputs, site, skips_later=isinstance(statement, If))

    def _evaluate(self, operands: Iterable[Value], site: _Site, skips_later: bool = False) -> None:
        for operand in operands:
            self._sites[operand].append(site)
            if skips_later:
                site = site._replace(guarded=True)

    def _can_inline(self, statement: Statement) -> bool:
        result, position = statement.outputs[0], self._position[statement]
        sites = self._sites[result]
        if statement in self._inside_choices:
            return True
        if result in self._must_name or not sites:
            return False
        if self._is_pure(statement):
            reads = effects_of((statement,)).reads
            return all(self._can_delay(statement, reads, site) for site in sites)
        if isinstance(statement, Call) and isinstance(self._places[position + 1], Call):
            return False  # C++ might copy a scalar argument before this call has written it.
        return isinstance(statement, Call | Get | Poll) and sites == [_Site(position + 1)]

    def _can_delay(self, statement: Statement, reads: Iterable[Buffer], site: _Site) -> bool:
        start, end = self._position[statement], site.position
        block, loop = self._blocks[end], None
        if site.repeated:
            header = self._places[end]
            assert isinstance(header, For)
            loop = self._bodies[header][0]
        while block.parent and block.first > start:
            loop = block if block.is_loop else loop
            block = block.parent
        if loop:
            if not _reads_scalar(statement):
                return False  # It would run in each iteration.
            end = loop.last
        # A statement's own write comes after all that it reads, so one at `end` does no harm.
        return all(bisect_right(self._writes[b], start) == bisect_right(self._writes[b], end - 1) for b in reads)

    def _before_all(self, sites: list[_Site]) -> int:
        """The latest position that comes before every site and is in scope at each."""
        position, last = min(sites).position, max(sites).position
        while self._blocks[position].last < last:
            position = self._blocks[position].owner
        return position


def _assigned(statement: Store | Return) -> tuple[Value, ...]:
    return (statement.value,) if isinstance(statement, Store) else statement.values


def _reads_scalar(item: Operation | Statement) -> bool:
    return isinstance(item, Load) and not item.indices
