"""Prints the transfers on streams and ports, and the tasks between which they flow."""

from __future__ import annotations

from collections.abc import Callable

from hlsflow.analysis.task_order import task_waits
from hlsflow.backends.hls.cpp_types import CppType
from hlsflow.backends.hls.emit.context import FileContext
from hlsflow.backends.hls.emit.storage import beat_layout, beat_of
from hlsflow.backends.hls.expressions.literals import string_literal
from hlsflow.backends.hls.expressions.tree import Expression, named
from hlsflow.backends.hls.expressions.values import ValuePrinter
from hlsflow.backends.hls.passes.stream_ports import Send, TensorPort
from hlsflow.backends.hls.syntax import Block, Line, Listing, Simulated
from hlsflow.ir.statements import Call, Dataflow, Get, Poll, Put
from hlsflow.ir.storage import Stream, StreamPort
from hlsflow.types import BIT, Struct


def get_expression(get: Get, name: str, file: FileContext) -> Expression:
    """`name` is the stream's. A read that can block goes through a helper, where simulation switches tasks."""
    stream = get.stream
    if isinstance(stream, TensorPort):
        return file.storage.read(stream, f"{name}.read()", get.result)
    helper = "receive" if isinstance(stream, StreamPort) else "read"
    return file.storage.read(stream, f"hlsflow::{helper}({name}, {file.place(get.location)})", get.result)


def poll_expression(poll: Poll, name: str, file: FileContext) -> Expression:
    helper = "can_read" if poll.side == "get" else "can_write"
    return named(f"hlsflow::{helper}({name}, {file.place(poll.location)})", CppType.declared(BIT), poll.result)


def put_statement(put: Put, name: str, file: FileContext, values: ValuePrinter) -> Line:
    stream, word_type = put.stream, file.storage.type_of(put.stream)
    if isinstance(put, Send):
        data = values.assigned(put.value, word_type) if isinstance(stream.dtype, Struct) else values.exact(put.value)
        bits = f"hlsflow::bits_of({data})" if put.value.is_float else data
        return Line(f"hlsflow::send({name}, {bits}, {values.condition(put.last)});")
    word = values.assigned(put.value, word_type)
    if beat := beat_of(stream):
        return Line(f"hlsflow::write_beat<{beat_layout(beat)}>({name}, {word});")
    if isinstance(stream, StreamPort):
        return Line(f"{name}.write({word});")
    return Line(f"hlsflow::write({name}, {word}, {file.place(put.location)});")


def task_calls(region: Dataflow, text_of: Callable[[Call], str]) -> Block:
    """Synthesis sees plain calls. Simulation runs them as threads, if one can see another at work."""
    calls = [task for task in region.body if isinstance(task, Call)]
    in_order = tuple(Line(f"{text_of(call)};") for call in calls)
    if not any(isinstance(a, Stream) and not isinstance(a, TensorPort) for call in calls for a in call.arguments):
        return in_order
    tasks = []
    for call, line, waits in zip(calls, in_order, task_waits(region), strict=True):
        after = f", {{{', '.join(map(str, waits))}}}" if waits else ""
        tasks.append(f"{{{string_literal(call.function.name)}, [&] {{ {line.text} }}{after}}},")
    return (Simulated((Listing("hlsflow::run({", tuple(tasks), "});"),), in_order),)
