"""Run-time sizes in C++: arguments are dense, locals have their limits, and sizes pass as parameters."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import reduce

from hlsflow.backends.hls.passes.stream_ports import Send
from hlsflow.ir.builder import Builder
from hlsflow.ir.call_graph import CallGraphRewriter
from hlsflow.ir.rewrite import Rewriter
from hlsflow.ir.size_passing import is_oversize, with_sizes_passed
from hlsflow.ir.statements import Body, Call, Declare, Function, If, Load, Program, Return, Statement, Store
from hlsflow.ir.storage import Buffer, Partition
from hlsflow.ir.values import Constant, Value

# For each parameter, whether its leading dimensions are merged, as those of the design's own arguments are.
_MergedParameters = tuple[bool, ...]


def _merged_rank(buffer: Buffer) -> int:
    """How many leading dimensions become one. A C++ array can leave open only its first."""
    return max((n for n, extent in enumerate(buffer.extents, 1) if not isinstance(extent, Constant)), default=1)


def dense_array(buffer: Buffer) -> Buffer:
    """The C++ array of an argument. Of the merged dimensions, only the last can stay partitioned, and cyclically."""
    if not buffer.is_dynamic:
        return buffer
    gone = _merged_rank(buffer) - 1
    kept = (b for b in buffer.banking if b.dim > gone or (b.dim == gone and (not gone or b.kind is Partition.Cyclic)))
    shape = math.prod(buffer.shape[: gone + 1]), *buffer.shape[gone + 1 :]
    return replace(buffer, shape=shape, dynamic_extents=(), banking=tuple(replace(b, dim=b.dim - gone) for b in kept))


def with_fixed_arrays(program: Program) -> Program:
    """No buffer has a run-time extent. A callee that serves both an argument and a local may become two."""

    def specialised(function: Function, merged: _MergedParameters) -> Function:
        rewriter = _ArrayRewriter(graph)
        pairs = zip(function.parameters, merged, strict=True)
        parameters = tuple(rewriter.array(p, is_dense) if isinstance(p, Buffer) else p for p, is_dense in pairs)
        return replace(function, parameters=parameters, body=rewriter.body(function.body))

    graph: CallGraphRewriter[_MergedParameters] = CallGraphRewriter(specialised)
    return graph.program(program, (True,) * len(program.top.parameters))


class _ArrayRewriter(Rewriter):
    def __init__(self, graph: CallGraphRewriter[_MergedParameters]) -> None:
        super().__init__()
        self._graph = graph
        self._merged: set[object] = set()

    def array(self, buffer: Buffer, is_dense: bool) -> Buffer:
        if is_dense and _merged_rank(buffer) > 1:
            self._merged.add(buffer)
        if buffer.is_dynamic:
            self.renamed[buffer] = dense_array(buffer) if is_dense else replace(buffer, dynamic_extents=())
        return self.storage(buffer)

    def callee(self, call: Call) -> Function:
        return self._graph.function(call.function, tuple(argument in self._merged for argument in call.arguments))

    def statement(self, statement: Statement) -> Body:
        match statement:
            case Send(last=last):
                statement = replace(statement, last=self.value(last))
            case Declare(Buffer() as buffer):
                self.array(buffer, is_dense=False)
            case Load(buffer=buffer) | Store(buffer=buffer) if buffer in self._merged:
                build, rank = Builder(statement.location), _merged_rank(buffer)

                def position(outer: Value, dim: int) -> Value:
                    return build.add(build.mul(outer, buffer.extents[dim]), indices[dim])

                indices = statement.indices
                statement = replace(statement, indices=(reduce(position, range(1, rank), indices[0]), *indices[rank:]))
        return super().statement(statement)


def with_sizes_bound(program: Program) -> Program:
    """The top reads each size from its argument, and returns at once if one exceeds its limit."""
    program = with_sizes_passed(program)
    top, at = program.top, program.top.location
    holders = {argument.holds: argument for argument in program.tensor_arguments if argument.holds}
    unchecked = {size: Load(holder.element(), holder, (), location=at) for size, holder in holders.items()}
    is_refused = is_oversize(Builder(at), {size: read.result for size, read in unchecked.items()})
    reads = (Load(size, holder, (), location=at) for size, holder in holders.items())
    body = (*unchecked.values(), If(is_refused, (Return(location=at),), location=at), *reads, *top.body)
    return replace(program, top=replace(top, body=body))
