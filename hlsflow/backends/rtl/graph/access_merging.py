"""Merges mutually exclusive accesses, as in the two arms of a branch, so that they share one port."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial, reduce

from hlsflow.analysis.equivalence import require_equivalent, unsimplified
from hlsflow.backends.rtl.graph.actions import (
    Action,
    Graph,
    Invoke,
    MemoryAccess,
    Read,
    ReadFlag,
    StreamAccess,
    Transfer,
)
from hlsflow.backends.rtl.graph.predicates import exclusive
from hlsflow.ir.builder import Builder
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.rewrite import Substitution
from hlsflow.ir.storage import Lifetime
from hlsflow.ir.values import FALSE, TRUE, Value, Variable, postorder
from hlsflow.support.self_check import is_self_checking

# How many earlier accesses are searched for a partner.
_WINDOW = 64


def with_exclusive_accesses_merged(graph: Graph) -> Graph:
    actions: list[Action | None] = list(graph.actions)
    # The position of the last action that each value needs.
    needs: dict[Value, int] = {r: position for position, action in enumerate(graph.actions) for r in action.results}
    aliases = Substitution()
    earlier: dict[object, list[int]] = defaultdict(list)

    def is_known_before(position: int, values: list[Value]) -> bool:
        for value in postorder(values, needs.__contains__):
            needs[value] = max((needs[operand] for operand in value.operands), default=-1)
        return all(needs[value] < position for value in values)

    @cache
    def available() -> set[Value]:
        used = postorder([value for action in graph.actions for value in action.inputs])
        return {*used, *graph.invariants, *(result for action in graph.actions for result in action.results)}

    def is_available(merged: Action) -> bool:
        """Nothing keeps a path's condition alive, so what it tests may have been pruned."""
        return not any(isinstance(value, Variable) for value in postorder(merged.inputs, available().__contains__))

    for position, action in enumerate(graph.actions):
        for place in _places(action):
            partner = _partner(action, [(n, other) for n in earlier[place][-_WINDOW:] if (other := actions[n])])
            if partner is not None and (first := actions[partner]):
                values = [*action.inputs, *(path.value for path in action.paths)]
                is_in_time = not action.results or is_known_before(partner, values)
                if is_in_time and is_available(merged := _merged(first, action)):
                    actions[partner], actions[position] = (merged, None) if action.results else (None, merged)
                    if action.results:
                        aliases.values[action.results[0]] = first.results[0]
                        needs[action.results[0]] = partner
                        continue
            earlier[place].append(position)
    return replace(graph, actions=tuple(action.mapped(aliases.value) for action in actions if action))


def _places(action: Action) -> list[object]:
    """The sequences in which the action must keep its order. All streams share one."""
    if isinstance(action, Invoke):
        return list(action.buffers.values())
    if isinstance(action, MemoryAccess):
        return [] if action.buffer.lifetime is Lifetime.TABLE else [action.buffer]
    return [StreamAccess] if isinstance(action, StreamAccess) else []


def _partner(action: Action, earlier: list[tuple[int, Action]]) -> int | None:
    """An action that gives a value moves up to its partner; any other takes its partner down."""
    if isinstance(action, Invoke | ReadFlag) or any(path.value == TRUE for path in action.paths):
        return None
    between: list[Action] = []
    for position, other in reversed(earlier):
        if isinstance(other, Invoke):
            break
        is_alike = type(other) is type(action) and getattr(other, "stream", None) is getattr(action, "stream", None)
        if is_alike and exclusive(action.paths, other.paths):
            moved = action if action.results else other
            if all(_commute(moved, passed) for passed in between):
                return position
        between.append(other)
    return None


def _commute(a: Action, b: Action) -> bool:
    return (isinstance(a, Read) and isinstance(b, Read)) or exclusive(a.paths, b.paths)


def _merged(first: Action, second: Action) -> Action:
    build = Builder(second.location)
    is_second = build.any(path.value for path in second.paths)
    operands = tuple(build.select(is_second, b, a) for a, b in zip(first.operands, second.operands, strict=True))
    enable = TRUE if build.not_(first.enable) == second.enable else build.or_(first.enable, second.enable)
    merged = replace(first, operands=operands, enable=enable, paths=first.paths + second.paths)
    if isinstance(merged, MemoryAccess) and isinstance(second, MemoryAccess):
        merged.references += second.references
    if isinstance(merged, Transfer) and isinstance(second, Transfer):
        merged.can_wait |= second.can_wait
    if is_self_checking():
        _check(first, second, merged)
    return merged


def _check(first: Action, second: Action, merged: Action) -> None:
    """The two never happen together, and `merged` does what each did where it happens."""
    make = partial(unsimplified, second.location)
    in_first, in_second = (reduce(partial(make, Opcode.OR), (path.value for path in a.paths)) for a in (first, second))
    given = {*first.inputs, *second.inputs, *(path.value for path in merged.paths)}
    require = partial(require_equivalent, "access merging", second.location, is_shared=given.__contains__)
    require(make(Opcode.AND, in_first, in_second), FALSE, is_shared=lambda value: value.type.bits > 1)
    require(make(Opcode.OR, first.enable, second.enable), merged.enable)
    for a, b, operand in zip(first.operands, second.operands, merged.operands, strict=True):
        require(make(Opcode.SELECT, in_second, b, a, dtype=a.type if a.is_float else None), operand)
