"""Loop rerolling: turns a run of like assignments, which a Python loop made, into one loop that HLS unrolls."""

from __future__ import annotations

from collections import Counter as Tally
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from hlsflow.ir.builder import Builder
from hlsflow.ir.statements import Body, For, Function, Load, Statement, Store, walk
from hlsflow.ir.values import FALSE, Constant, Counter, Operation, Value, postorder

_SHORTEST_RUN = 4


class _Assignment(NamedTuple):
    """A store, after the loads that serve nothing else. Two of one `shape` differ only in their `offsets`."""

    accesses: tuple[Load | Store, ...]
    shape: Hashable
    # The constant term of each subscript.
    offsets: tuple[int, ...]


def with_rerolled_loops(function: Function) -> Function:
    return replace(function, body=_Reroller(function.body).body(function.body))


class _Reroller:
    def __init__(self, body: Body) -> None:
        statements = list(walk(body))
        self._positions = {statement: position for position, statement in enumerate(statements)}
        # The position of the last statement that each value depends on.
        self._defined_at: dict[Value, int] = {v: self._positions[s] for s in statements for v in s.outputs}
        self._uses = Tally(value for statement in statements for value in statement.inputs)
        for value in postorder(list(self._uses)):
            self._uses.update(value.operands)
            self._defined_at.setdefault(
                value, max((self._defined_at[operand] for operand in value.operands), default=-1)
            )

    def body(self, statements: Body) -> Body:
        rerolled: list[Statement] = []
        run: list[_Assignment] = []
        for piece in self._pieces(statements):
            if run and not (isinstance(piece, _Assignment) and _continues(run, piece)):
                rerolled += _loop(run)
                run = []
            if isinstance(piece, _Assignment):
                run.append(piece)
            else:
                rerolled.append(piece.with_bodies(*map(self.body, piece.bodies)))
        return (*rerolled, *_loop(run))

    def _pieces(self, statements: Body) -> Iterator[_Assignment | Statement]:
        loads: list[Load] = []
        for statement in statements:
            if isinstance(statement, Load):
                loads.append(statement)
                continue
            assignment = self._assignment(loads, statement) if isinstance(statement, Store) else None
            yield from (assignment,) if assignment else (*loads, statement)
            loads = []
        yield from loads

    def _assignment(self, loads: Sequence[Load], store: Store) -> _Assignment | None:
        accesses: tuple[Load | Store, ...] = (*loads, store)
        start = self._positions[accesses[0]]
        indices = [index for access in accesses for index in access.indices]
        if any(self._defined_at[index] >= start for index in indices):
            return None
        own = list(postorder([store.value], lambda value: self._defined_at[value] < start))
        uses = Tally(chain([store.value], *(value.operands for value in own)))
        if any(uses[value] != self._uses[value] for value in (*own, *(load.result for load in loads))):
            return None
        # Its own values count by their positions, and all others by identity.
        numbers: dict[Value, Hashable] = {load.result: ("load", n) for n, load in enumerate(loads)}
        operations: list[Hashable] = []
        for value in own:
            if isinstance(value, Operation):
                numbers[value] = len(operations)
                operations.append((value.opcode, value.type, *(numbers.get(x, x) for x in value.operands)))
        places = tuple((access.buffer, access.location) for access in accesses)
        terms = tuple(frozenset(index.affine.terms.items()) for index in indices)
        shape = places, terms, tuple(operations), numbers.get(store.value, store.value)
        return _Assignment(accesses, shape, tuple(index.affine.constant for index in indices))


def _strides(first: _Assignment, second: _Assignment) -> list[int]:
    return [b - a for a, b in zip(first.offsets, second.offsets, strict=True)]


def _continues(run: list[_Assignment], following: _Assignment) -> bool:
    return following.shape == run[0].shape and (len(run) == 1 or _strides(run[-1], following) == _strides(*run[:2]))


def _loop(run: list[_Assignment]) -> Body:
    if len(run) < _SHORTEST_RUN:
        return tuple(access for assignment in run for access in assignment.accesses)
    store, strides = run[0].accesses[-1], iter(_strides(*run[:2]))
    build, counter = Builder(store.location), Counter("k", FALSE, Constant(len(run)))

    def stepped(index: Value) -> Value:
        return build.affine(index.affine + counter.affine * next(strides))

    body = tuple(replace(access, indices=tuple(map(stepped, access.indices))) for access in run[0].accesses)
    return (For(body, counter, unroll=0, label=f"{store.buffer.name}_k", location=store.location),)
