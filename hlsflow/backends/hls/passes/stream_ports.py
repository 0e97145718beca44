"""Turns the arguments that arrive or leave in order into streams, and tells callees which streams are ports."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from hlsflow.analysis.effects import function_effects
from hlsflow.ir.builder import Builder
from hlsflow.ir.call_graph import CallGraphRewriter
from hlsflow.ir.extents import is_last_element
from hlsflow.ir.rewrite import Rewriter
from hlsflow.ir.statements import Body, Call, Function, Get, Load, Program, Put, Statement, Store
from hlsflow.ir.storage import Buffer, Protocol, Stream, StreamPort
from hlsflow.ir.values import Value, Variable
from hlsflow.support.records import record
from hlsflow.types import Beat


@record(eq=False)
class TensorPort(StreamPort):
    """A tensor's port. All its words are there before a run, so it never blocks in simulation."""


@record(eq=False)
class Send(Put):
    """A write to an AXI4-Stream. `last` holds for the tensor's last element."""

    last: Value

    @property
    def inputs(self) -> tuple[Value, ...]:
        return self.value, self.last


class _PortKind(NamedTuple):
    """What a callee must know of a port. To a callee that is given a FIFO, a `Beat` is a struct like any other."""

    protocol: Protocol
    is_output: bool
    beat: Beat | None = None

    def port_for(self, parameter: Buffer | Stream) -> StreamPort:
        made, dtype = TensorPort if isinstance(parameter, Buffer) else StreamPort, self.beat or parameter.dtype
        return made(parameter.name, dtype, 2, parameter.location, self.protocol, self.is_output)


_Binding = tuple[_PortKind | None, ...]


def _kind_of(storage: Buffer | Stream | None) -> _PortKind | None:
    return _PortKind(storage.protocol, storage.is_output, storage.beat) if isinstance(storage, StreamPort) else None


def with_ports(program: Program) -> Program:
    """The schedule has proved that each such argument is read or written once an element, in row-major order."""

    def specialised(function: Function, binding: _Binding) -> Function:
        if not any(binding):
            return function
        ports: dict[Buffer | Stream, Buffer | Stream] = {
            parameter: bound.port_for(parameter)
            for parameter, bound in zip(function.parameters, binding, strict=True)
            if bound and not isinstance(parameter, Variable)
        }
        parameters = tuple(p if isinstance(p, Variable) else ports.get(p, p) for p in function.parameters)
        return replace(function, parameters=parameters, body=_PortRewriter(ports, graph).body(function.body))

    graph = CallGraphRewriter(specialised)
    written = function_effects(program.top).writes
    binding = tuple(
        _kind_of(p) or _PortKind(p.protocol, p in written) if p.protocol in ("fifo", "axis") else None
        for p in program.arguments
    )
    return graph.program(program, binding)


class _PortRewriter(Rewriter):
    def __init__(self, ports: dict[Buffer | Stream, Buffer | Stream], graph: CallGraphRewriter[_Binding]) -> None:
        super().__init__(storage=ports)
        self._graph = graph

    def callee(self, call: Call) -> Function:
        ports = (None if isinstance(a, Value) else self.renamed.get(a) for a in call.arguments)
        return self._graph.function(call.function, tuple(map(_kind_of, ports)))

    def statement(self, statement: Statement) -> Body:
        port = self.renamed.get(statement.buffer) if isinstance(statement, Load | Store) else None
        if not isinstance(port, StreamPort):
            return super().statement(statement)
        if isinstance(statement, Load):
            return (Get(self.define(statement.result), port, location=statement.location),)
        assert isinstance(statement, Store)
        value = self.value(statement.value)
        if port.protocol == "fifo":
            return (Put(port, value, location=statement.location),)
        last = is_last_element(Builder(statement.location), statement.buffer, self.all(statement.indices))
        return (Send(port, value, last, location=statement.location),)
