"""Moves the guard of a loop over external memory into its bounds, since Vitis makes no burst of a guarded access.

for i in range(16):                         if row < rows:
    if row < rows and at + i < n:    ->         for i in range(min(16, n - at)):
        tile[i] = A[row, at + i]                    tile[i] = A[row, at + i]
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from hlsflow.analysis.effects import effects_of
from hlsflow.analysis.formulas import DependsOn
from hlsflow.ir.builder import Builder
from hlsflow.ir.call_graph import CallGraphRewriter
from hlsflow.ir.guards import WideningRewriter, conjuncts, guarded, guarded_copy, is_guard, margin_of
from hlsflow.ir.interval import Interval
from hlsflow.ir.statements import (
    Body,
    Call,
    For,
    Forever,
    Function,
    If,
    Load,
    Loop,
    LoopKey,
    Program,
    Statement,
    exits,
    walk,
)
from hlsflow.ir.storage import Buffer
from hlsflow.ir.values import FALSE, TRUE, Affine, Counter, Value
from hlsflow.schedule.trees import declared_storage, defined_variables, replaced
from hlsflow.types import Int

_External = frozenset[Buffer]


def with_burst_loops(program: Program) -> Program:
    def rewritten(function: Function, external: _External) -> Function:
        def passed(call: Call) -> _External:
            return frozenset(p for p, argument in call.buffer_bindings.items() if argument in external)

        if not external:
            return function
        function = graph.relinked(function, passed)
        return replace(function, body=_unguarded(function.body, external))

    graph = CallGraphRewriter(rewritten)
    return graph.program(program, frozenset(each for each in program.tensor_arguments if each.protocol == "m_axi"))


def _unguarded(body: Body, external: _External) -> Body:
    """What is unrolled must keep its bounds, and so must all that a pipelined loop holds."""
    result: list[Statement] = []
    for statement in body:
        if not (isinstance(statement, Loop) and statement.pipeline):
            statement = statement.with_bodies(*(_unguarded(inner, external) for inner in statement.bodies))
        is_rolled = isinstance(statement, For) and not statement.is_unrolled_fully and not statement.overlaps
        if isinstance(statement, For) and is_rolled and _accesses(statement.body, external):
            result += _with_guard_hoisted(statement, external)
        else:
            result.append(statement)
    return tuple(result)


def _with_guard_hoisted(loop: For, external: _External) -> Body:
    """The scalars that a test reads must be read before the loop, to stand in its bounds."""
    if any(isinstance(each, Forever) for each in walk(loop.body)):  # It may poll a register that software changes.
        return (loop,)
    changing = {*effects_of(loop.body).writes, *declared_storage(loop.body)}
    reads = [s for s in walk(loop.body) if isinstance(s, Load) and not s.indices and s.buffer not in changing]
    bare = loop.with_bodies(replaced(loop.body, dict.fromkeys(reads, ())))
    loops = _with_tight_bounds(bare) or _index_set_split(bare, external)
    return (*reads, *loops) if loops else (loop,)


def _with_tight_bounds(loop: For) -> Body:
    guard = loop.body[0]
    if len(loop.body) > 1 or not isinstance(guard, If) or not is_guard(guard):
        return ()
    build, old = Builder(loop.location), loop.counter
    varies = DependsOn(lambda variable: variable is old)
    begin, end, outside, inside = old.begin, old.end, [], []
    for test in conjuncts(build, guard.condition):
        sign, limit = _limit(build, test, old, varies)
        if not varies(test):
            outside.append(test)
        elif limit is None:
            inside.append(test)
        elif sign < 0:
            end = build.minimum(end, limit)
        else:
            begin = build.maximum(begin, limit)
    if not outside and (begin, end) == (old.begin, old.end):
        return ()
    counter = Counter(old.name, begin, end, old.step)
    stays = guarded_copy(TRUE, guarded(build.all(inside), guard.then), {old: counter})
    return guarded(build.all(outside), (replace(loop, counter=counter, body=stays),))


def _index_set_split(loop: For, external: _External) -> Body:
    """A loop that does something else past a limit, as one that pads a tile does, becomes one for each side of it."""
    build, old = Builder(loop.location), loop.counter
    branches = [each for each in loop.body if isinstance(each, If) and _accesses((each,), external)]
    is_simple = old.step == loop.unroll == 1 and not any(isinstance(each, Loop) for each in walk(loop.body))
    if len(branches) != 1 or not is_simple or exits(loop.body) or _accesses(branches[0].otherwise, external):
        return ()
    condition, varies = branches[0].condition, DependsOn(defined_variables((loop,)).__contains__)
    middle = old.end
    for test in conjuncts(build, condition):
        sign, limit = _limit(build, test, old, varies)
        if not varies(test):
            middle = build.select(test, middle, old.begin)
        elif limit is not None and sign < 0:
            middle = build.minimum(middle, limit)
        else:
            return ()

    def part(begin: Value, end: Value, outcome: Value, label: str) -> For:
        counter = Counter(old.name, begin, end)
        body = WideningRewriter({old: counter, condition: outcome}, fresh_storage=True).body(loop.body)
        return replace(loop, counter=counter, body=body, label=label, key=LoopKey())

    rest = part(build.maximum(middle, old.begin), old.end, FALSE, f"{loop.label}_rest")
    return part(old.begin, middle, TRUE, loop.label), rest


def _accesses(body: Body, external: _External) -> bool:
    return any(not external.isdisjoint(statement.storage_operands) for statement in walk(body))


def _limit(build: Builder, test: Value, counter: Counter, varies: Callable[[Value], bool]) -> tuple[int, Value | None]:
    """1 and the least value of `counter` that passes `test`, or -1 and the least that fails."""
    margin = margin_of(test)
    sign = margin.terms.get(counter, 0) if margin else 0
    if not margin or not (sign == -1 or (sign == 1 == counter.step)):
        return 0, None
    rest = margin - Affine({counter: sign}, 0)
    limit = rest if sign < 0 else Affine({}, 1) - rest
    is_usable = not any(map(varies, limit.terms)) and limit.range.within(Interval.of_type(Int(64)))
    return sign, build.affine(limit) if is_usable else None
