"""Streams, and regions of concurrent tasks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import NoReturn

from hlsflow.analysis.effects import Effects, effects_of
from hlsflow.analysis.stream_uses import StreamUse, side_of, uses_of
from hlsflow.errors import APIError, DSLError, HCLValueError, Location, user_location
from hlsflow.frontend.constructs import Construct
from hlsflow.frontend.entries import CallEntry, Entry, Fragment
from hlsflow.frontend.expression import Expr, converted, is_operand
from hlsflow.frontend.limits import check_stream
from hlsflow.frontend.numbers import Number
from hlsflow.frontend.scopes import storage_here
from hlsflow.frontend.tracer import Tracer, current
from hlsflow.ir.builder import Builder
from hlsflow.ir.rewrite import Rewriter
from hlsflow.ir.statements import (
    Body,
    Call,
    Dataflow,
    Declare,
    Function,
    Get,
    If,
    Merge,
    Poll,
    Put,
    Return,
    Statement,
    StreamSide,
    exits,
    walk,
)
from hlsflow.ir.storage import Stream
from hlsflow.ir.values import Constant, Variable, variables_in
from hlsflow.support.integers import warn_if_bool
from hlsflow.support.records import record
from hlsflow.types import BIT, DType, as_dtype


@record(eq=False)
class StreamHandle:
    """A FIFO. `get` and `put` wait; the other accesses never do, so what they find depends on timing."""

    stream: Stream

    @property
    def name(self) -> str:
        return self.stream.name

    @property
    def dtype(self) -> DType:
        return self.stream.dtype

    @property
    def depth(self) -> int:
        return self.stream.depth

    def put(self, value: object) -> None:
        """Send `value`, once there is room."""
        tracer, number = current(), converted(value, self.dtype)
        tracer.emit(Put(storage_here(tracer, self.stream), number.value, location=user_location()))

    def get(self) -> Expr:
        """Take the oldest value, once there is one."""
        tracer, result = current(), Variable(self.name, self.dtype.raw)
        tracer.emit(Get(result, storage_here(tracer, self.stream), location=user_location()))
        return Expr(Number(result, self.dtype))

    def try_put(self, value: object) -> Expr:
        """Send `value` if there is room, and give whether there was."""
        tracer, number = current(), converted(value, self.dtype)
        poll = self._poll(tracer, "put")
        send = If(poll.result, (Put(poll.stream, number.value, location=poll.location),), location=poll.location)
        tracer.emit_fragment(Fragment((send,), (poll.result, number.value)), tracer.now())
        return Expr(Number(poll.result, BIT))

    def try_get(self) -> tuple[Expr, Expr]:
        """Take the oldest value if there is one. Gives whether there was, and the value or else zero."""
        tracer, word = current(), Variable(self.name, self.dtype.raw)
        poll, merge = self._poll(tracer, "get"), Merge.of(self.name, word, Constant(0, self.dtype.raw))
        take = If(poll.result, (Get(word, poll.stream, location=poll.location),), (), (merge,), location=poll.location)
        tracer.emit_fragment(Fragment((take,), (poll.result,)), tracer.now())
        return Expr(Number(poll.result, BIT)), Expr(Number(merge.result, self.dtype))

    def empty(self) -> Expr:
        """Whether a `get` would wait. Only the task that gets may ask."""
        return self._would_wait("get")

    def full(self) -> Expr:
        """Whether a `put` would wait. Only the task that puts may ask."""
        return self._would_wait("put")

    def _would_wait(self, side: StreamSide) -> Expr:
        poll = self._poll(current(), side)
        return Expr(Number(Builder(poll.location).not_(poll.result), BIT))

    def _poll(self, tracer: Tracer, side: StreamSide) -> Poll:
        tracer.emit(poll := Poll.of(storage_here(tracer, self.stream), side, user_location()))
        return poll

    def __repr__(self) -> str:
        return f"Stream({self.name!r}, {self.dtype})"

    def __getitem__(self, *_: object) -> NoReturn:
        raise APIError(f"the stream {self.name} cannot be indexed", "Use .put(value) and .get().")

    __setitem__ = __getitem__
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        if is_operand(other):
            raise APIError(f"the stream {self.name} is compared with a value", "Take its next value with .get().")
        return self is other


def stream(dtype: DType | str, depth: int = 2, name: str | None = None) -> StreamHandle:
    """A FIFO of `depth` values between the tasks of a `dataflow` region. Among a schedule's inputs, it is a port."""
    tracer, element = current(), as_dtype(dtype)
    if not isinstance(depth, Integral) or depth < 1:
        raise HCLValueError(f"a stream cannot have a depth of {depth!r}", "Give a whole number, at least 1.")
    warn_if_bool(depth, "depth")
    check_stream(int(depth), element)
    channel = StreamHandle(Stream(tracer.name_for(name, "stream"), element, int(depth), user_location()))
    tracer.emit(Declare(channel.stream, location=channel.stream.location))
    tracer.register(channel.name, channel, is_chosen=bool(name))
    return channel


def dataflow() -> Construct[None]:
    """`with dataflow():` runs each call of a `def_` in it as a concurrent task, and waits for them all."""
    return Construct("dataflow", _region(current(), user_location()), is_conditional=False)


@contextmanager
def _region(tracer: Tracer, location: Location) -> Iterator[None]:
    """Whatever is not a task, such as the read of an argument, goes in front of the region."""
    start = tracer.now()
    yield
    tasks: list[Call] = []
    touched, results = Effects(), set[Variable]()
    ended = tracer.nested_block()
    ended.is_open = False
    for entry in tracer.block.take(start):
        if not results.isdisjoint(variables_in(entry.uses)):
            raise DSLError(
                "a task's result is used inside its dataflow region",
                "Send it through a stream, or write it to a tensor.",
                _location_of(entry, location),
            )
        effects = effects_of(entry.statements)
        if isinstance(entry, CallEntry) and isinstance(call := entry.statements[0], Call):
            tasks += [Call(_as_task(tracer, call.function), call.arguments, location=call.location)] * entry.live
            results.update(call.results)
            ended.adopt([entry])
            touched.reads |= effects.reads
            touched.writes |= effects.writes
        elif _can_go_first(entry, effects, touched):
            tracer.block.entries.append(entry)
        else:
            raise DSLError(
                "this statement stands in a dataflow region, where it would have to run beside the tasks",
                "Only calls of a def_ are tasks. Put it in one, or move it out of the region.",
                _location_of(entry, location),
            )
    _require_polls_at_own_sides(tasks)
    if tasks:
        uses = tuple(value for task in tasks for value in task.inputs)
        tracer.emit_fragment(Fragment((Dataflow(tuple(tasks), location=location),), uses), tracer.now())


def _require_polls_at_own_sides(tasks: list[Call]) -> None:
    """The answers at one side of a stream are recorded as one sequence, which two tasks cannot share."""
    firsts: dict[tuple[Stream, StreamSide], dict[Call, StreamUse]] = defaultdict(dict)
    polls: dict[tuple[Stream, StreamSide], Poll] = {}
    for task in tasks:
        for stream in task.stream_bindings.values():
            for use in uses_of(stream, (task,)):
                firsts[stream, side_of(use)].setdefault(task, use)
                if isinstance(use, Poll):
                    polls[stream, use.side] = use
    for (stream, side), poll in polls.items():
        if len(users := firsts[stream, side]) > 1:
            places = " and ".join(f"{task.function.name} ({use.location.brief})" for task, use in users.items())
            raise DSLError(
                f"the tasks {places} are at the side of {stream.name} that {side}s, and one of them polls it",
                "Only the one task that gets may call empty() or try_get(), and that which puts full() or try_put().",
                poll.location,
            )


class _DroppingResults(Rewriter):
    def statement(self, statement: Statement) -> Body:
        return (Return(location=statement.location),) if isinstance(statement, Return) else super().statement(statement)


def _as_task(tracer: Tracer, function: Function) -> Function:
    """`function` without its results, which no one can receive from a task."""
    if function.result_types and function not in tracer.renamed:
        rewriter = _DroppingResults()
        tracer.renamed[function] = replace(function, result_types=(), body=rewriter.body(function.body))
        tracer.losses.follow(rewriter.values)
    return tracer.latest_name(function)


def _can_go_first(entry: Entry, effects: Effects, tasks: Effects) -> bool:
    if effects.gets or effects.puts or effects.prints or exits(entry.statements):
        return False
    if not entry.pure and any(isinstance(statement, Call) for statement in walk(entry.statements)):
        return False
    return tasks.writes.keys().isdisjoint(effects.reads | effects.writes) and tasks.reads.keys().isdisjoint(
        effects.writes
    )


def _location_of(entry: Entry, default: Location) -> Location:
    return entry.statements[0].location if entry.statements else default
