"""Gives each array in a dataflow region one writer and one reader, by copying it or by joining tasks.

    make(B); update(B); use(B)        ->    make_update(B); use(B)
    make(B); left(B); right(B)        ->    make(B); copy_B(B, B_1, B_2); left(B_1); right(B_2)

A task with no stream always ends once it has begun. So a change cannot bring a deadlock if it leaves the order among
the others as it was, and no other change is made. What then remains is reported.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from hlsflow.analysis.task_order import task_waits
from hlsflow.backends.hls.bundles import bundle_names
from hlsflow.backends.hls.caveats import Caveat
from hlsflow.backends.hls.passes.conflicts import Conflict, conflicts
from hlsflow.backends.hls.passes.dataflow_regions import is_channel, mentions_of
from hlsflow.ir.call_graph import CallGraphRewriter
from hlsflow.ir.statements import (
    Body,
    Call,
    Dataflow,
    Declare,
    For,
    Function,
    Load,
    Loop,
    Program,
    Statement,
    Store,
    is_endless,
    walk,
)
from hlsflow.ir.storage import Buffer, Lifetime, Stream
from hlsflow.ir.values import FALSE, Constant, Value
from hlsflow.ir.values import Counter as LoopCounter
from hlsflow.schedule.function_extraction import extracted
from hlsflow.schedule.trees import counted_loop

# More copies than this, or more elements in them, are better avoided by a partition.
_MAX_COPIES, _MAX_COPIED_ELEMENTS = 4, 1 << 16
# For each parameter of a function, the bundle of its master, "" if it is a tensor on a stream port, and else None.
_Ports = tuple[str | None, ...]


def with_legal_channels(program: Program, caveats: list[Caveat]) -> Program:
    """Adds to `caveats` what Vitis will refuse, or run slower than hlsflow's hardware."""
    hosts: set[Function] = set()
    for function in program.functions:
        if hosts.intersection(function.callees) or any(isinstance(each, Dataflow) for each in walk(function.body)):
            hosts.add(function)

    def legalised(function: Function, kinds: _Ports) -> Function:
        if function not in hosts:
            return function
        pairs = zip(function.parameters, kinds, strict=True)
        ports = {p: kind for p, kind in pairs if isinstance(p, Buffer) and kind is not None}

        def kinds_of(call: Call) -> _Ports:
            passed = call.arguments if call.function in hosts else ()
            return tuple(ports.get(argument) if isinstance(argument, Buffer) else None for argument in passed)

        function = graph.relinked(function, kinds_of)
        return replace(function, body=_Legaliser(function, ports, caveats).body(function.body, in_loop=False))

    graph = CallGraphRewriter(legalised)
    bundles = bundle_names({argument.name: argument for argument in program.arguments})
    kinds = (None if a.protocol == "memory" else bundles.get(a.name, "") for a in program.arguments)
    return graph.program(program, tuple(kinds))


class _TaskGraph(NamedTuple):
    """A region's tasks, each with the positions of the original ones that it runs in turn, and its own channels."""

    tasks: list[Call]
    members: list[tuple[int, ...]]
    channels: dict[Buffer | Stream, Declare]

    def order(self) -> dict[int, int]:
        """For each original task, a mask of those that must end before it starts."""
        ended: list[int] = []
        before = {}
        waits = task_waits(Dataflow(tuple(self.tasks), location=self.tasks[0].location))
        for members, awaited in zip(self.members, waits, strict=True):
            mask = 0
            for position in awaited:
                mask |= ended[position]
            for member in members:
                before[member], mask = mask, mask | 1 << member
            ended.append(mask)
        return before


class _Legaliser:
    def __init__(self, function: Function, ports: Mapping[Buffer, str], caveats: list[Caveat]) -> None:
        self._ports, self._caveats = ports, caveats
        self._bundles = {buffer: bundle for buffer, bundle in ports.items() if bundle}
        self._mentions = Counter(mentions_of(function.body))

    def body(self, statements: Body, in_loop: bool) -> Body:
        result: list[Statement] = []
        for statement in statements:
            if not isinstance(statement, Dataflow):
                inner = (self.body(each, in_loop or isinstance(statement, Loop)) for each in statement.bodies)
                statement = statement.with_bodies(*inner)
                if isinstance(statement, For) and not any(isinstance(each, Dataflow) for each in statement.body):
                    statement = replace(statement, overlaps=False)
                result.append(statement)
                continue
            inside = Counter(mentions_of(statement.body))
            declared = (each for each in result if isinstance(each, Declare))
            own = {
                d.storage: d
                for d in declared
                if is_channel(d.storage) and 0 < inside[d.storage] == self._mentions[d.storage]
            }
            tasks = [task for task in statement.body if isinstance(task, Call)]
            region = self._legal(_TaskGraph(tasks, [(n,) for n in range(len(tasks))], own), in_loop)
            if region.tasks != tasks:
                result = [each for each in result if each not in own.values()] + list(region.channels.values())
                statement = statement.with_bodies(tuple(region.tasks)) if region.tasks[1:] else region.tasks[0]
            result.append(statement)
        return tuple(result)

    def _legal(self, region: _TaskGraph, in_loop: bool) -> _TaskGraph:
        """Joins come first, as they may make a copy needless."""
        original, unresolved = region, set()
        while found := [
            each
            for each in conflicts(region.tasks, region.channels, self._bundles)
            if (each.buffer, each.bundle) not in unresolved
        ]:
            conflict = min(found, key=lambda each: self._is_copyable(each, region, in_loop))
            candidates = [_copied(region, conflict)] if self._is_copyable(conflict, region, in_loop) else []
            candidates.append(_joined(region, *self._tasks_to_join(conflict, region)))
            before = region.order()
            for candidate in candidates:
                gained = {task: mask & ~before[task] for task, mask in candidate.order().items()}
                if _may_deadlock(original.tasks, gained):
                    continue
                if any(gained[task] >> other & 1 for group in candidate.members for task in group for other in group):
                    self._report(conflict, region, "So in the C++ they run in turn, with any tasks between them.")
                region = candidate
                break
            else:
                unresolved.add((conflict.buffer, conflict.bundle))
                self._report(conflict, region, "It will refuse the C++.", rule="single-producer-consumer")
        return region

    def _is_copyable(self, conflict: Conflict, region: _TaskGraph, in_loop: bool) -> bool:
        """Whether it is made, or given, and then only read. A loop would copy what it is given in each iteration."""
        buffer, readers = conflict.buffer, [n for n in conflict.readers if n not in conflict.writers]
        if conflict.bundle or buffer in self._ports or buffer.is_dynamic or not buffer.shape:
            return False
        is_made = buffer in region.channels and conflict.writers == (conflict.users[0],)
        is_small = len(readers) <= _MAX_COPIES and len(readers) * buffer.size <= _MAX_COPIED_ELEMENTS
        return is_small and (is_made or not (conflict.writers or in_loop))

    def _tasks_to_join(self, conflict: Conflict, region: _TaskGraph) -> tuple[int, int]:
        """The first and the last task to join. A channel may keep a last reader."""
        first, *_, last = users = conflict.users
        if conflict.bundle is None and conflict.buffer in region.channels and conflict.writers:
            last = conflict.writers[-1] if conflict.writers[-1] > first else users[-2] if users[2:] else last
        return first, last

    def _report(self, conflict: Conflict, region: _TaskGraph, outcome: str, rule: str | None = None) -> None:
        names = [region.tasks[position].function.name for position in conflict.users]
        tasks = ", ".join(names[:4]) + f" and {len(names) - 4} more" * (len(names) > 4)
        name, verb = conflict.buffer.name, "write" if conflict.writers else "read"
        if conflict.bundle:
            cause = f"the tasks {tasks} all {verb} through the master {conflict.bundle}, and Vitis lets only one do so."
            remedy = "Give each array a bundle of its own."
        else:
            cause = (
                f"the tasks {tasks} share {name}, and in a dataflow region Vitis lets a memory have one writer and "
                "then one reader, and an argument or a state one user."
            )
            remedy = f"Pass {name} on by a stream, or partition it so that each task has banks of its own."
        location = region.tasks[conflict.users[-1]].location
        self._caveats.append(Caveat(f"{cause} {outcome} {remedy}", location, rule))


def _may_deadlock(tasks: list[Call], gained: dict[int, int]) -> bool:
    """`gained` has, for each of `tasks`, a mask of those that it has come to wait for."""
    if not any(gained.values()):
        return False
    blocking = [n for n, task in enumerate(tasks) if task.stream_bindings or _is_endless(task.function)]
    mask = sum(1 << position for position in blocking)
    return any(gained[position] & mask for position in blocking)


def _is_endless(function: Function) -> bool:
    return any(is_endless(statement) for each in Program(function).functions for statement in walk(each.body))


def _joined(region: _TaskGraph, first: int, last: int) -> _TaskGraph:
    """One task runs these in turn, and declares the channels that only they use."""
    tasks, members = region.tasks, region.members
    group, others = tuple(tasks[first : last + 1]), set(mentions_of((*tasks[:first], *tasks[last + 1 :])))
    private = tuple(declaration for storage, declaration in region.channels.items() if storage not in others)
    name = f"{group[0].function.name}_{'to_' * (len(group) > 2)}{group[-1].function.name}"
    call = extracted((*private, *group), name)
    call = replace(call, function=replace(call.function, location=group[0].location), location=group[0].location)
    return _TaskGraph(
        [*tasks[:first], call, *tasks[last + 1 :]],
        [*members[:first], sum(members[first : last + 1], ()), *members[last + 1 :]],
        {storage: declaration for storage, declaration in region.channels.items() if storage in others},
    )


def _copied(region: _TaskGraph, conflict: Conflict) -> _TaskGraph:
    """A new task gives each reader a copy of its own."""
    buffer, at = conflict.buffer, conflict.buffer.location
    readers = [position for position in conflict.readers if position not in conflict.writers]
    blank = Buffer(buffer.name, buffer.dtype, buffer.shape, Lifetime.LOCAL, at, banking=buffer.banking)
    copies = {n: replace(blank, name=f"{buffer.name}_for_{region.tasks[n].function.name}") for n in readers}
    counters = [LoopCounter(f"copy_{dim}", FALSE, Constant(extent)) for dim, extent in enumerate(buffer.shape)]
    indices: tuple[Value, ...] = tuple(counters)
    read = Load(buffer.element(), buffer, indices, location=at)
    body: Body = (read, *(Store(copy, indices, read.result, location=at) for copy in copies.values()))
    for counter in reversed(counters):
        body = (counted_loop(counter, body),)
    tasks = [task.with_storage({buffer: copies[n]}) if n in copies else task for n, task in enumerate(region.tasks)]
    members = list(region.members)
    tasks.insert(readers[0], extracted(body, f"copy_{buffer.name}"))
    members.insert(readers[0], ())
    return _TaskGraph(tasks, members, region.channels | {copy: Declare(copy, location=at) for copy in copies.values()})
