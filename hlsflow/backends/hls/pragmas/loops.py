"""The pragmas that pipeline, unroll and overlap loops."""

from __future__ import annotations

from collections.abc import Container, Iterator

from hlsflow.backends.hls.passes.dataflow_regions import is_region
from hlsflow.backends.hls.pragmas.dependences import dependence_claims
from hlsflow.backends.hls.syntax import Block, Pragma
from hlsflow.ir.call_graph import built_callees, built_statements
from hlsflow.ir.extents import is_of_sizes
from hlsflow.ir.statements import Body, Dataflow, For, Forever, Function, Get, Loop, Poll, Program, Put, Statement, walk

# A bound above this comes from the type of a loop's limit, and would only mislead a report.
_MAX_TRIPCOUNT = 1 << 20


class LoopPragmas:
    """Those of one function: the user's directives, and otherwise the schedule of our own hardware.

    That pipelines the innermost loops. Left to itself, Vitis would pipeline the loop around a short one, and unroll
    the short one completely. If the function `restarts`, its calls are made to overlap.
    """

    def __init__(self, function: Function, simulated: Container[Statement], restarts: bool) -> None:
        self._simulated = simulated
        # The loops that synthesis sees, each with the start of its `pipeline` pragma, if it has one.
        self._loops: dict[Loop, str] = {}
        self._choose_pipelines(function.body, is_pipelined=False)
        pipelines = [loop for loop, text in self._loops.items() if text not in ("", "pipeline off")]
        rolled = list(filter(_is_rolled, self._loops))
        restarted = [loop for loop in pipelines if restarts and _is_rolled(loop)]
        is_lone_nest = len(restarted) == 1 and all(isinstance(n, For) and restarted[0] in walk((n,)) for n in rolled)
        self._rewinding = restarted[0] if is_lone_nest else None
        # A pipeline that does not flush keeps its last results while it waits for input, and so can deadlock.
        self._flushing = {*restarted, *filter(_uses_a_stream, pipelines)}
        self._is_one_pipeline = restarts and not rolled and not _calls_loops_or_tasks(function.body)
        self.claims = dependence_claims(function.body, {loop: loop is self._rewinding for loop in pipelines})

    @property
    def of_function(self) -> Block:
        return (Pragma("pipeline II=1 style=flp"),) if self._is_one_pipeline else ()

    def of(self, loop: Loop) -> Block:
        if loop not in self._loops:
            return ()
        pipeline = self._loops[loop] + " rewind" * (loop is self._rewinding) + " style=flp" * (loop in self._flushing)
        return tuple(Pragma(text) for text in (pipeline, *_counting_pragmas(loop)) if text)

    def _choose_pipelines(self, statements: Body, is_pipelined: bool) -> bool:
        """Gives whether a loop remains among `statements` after unrolling."""
        remains = False
        for statement in (each for each in statements if each not in self._simulated):
            is_asked = isinstance(statement, Loop) and statement.pipeline is not None
            inner_loops = [self._choose_pipelines(inner, is_pipelined or is_asked) for inner in statement.bodies]
            is_outer = any(inner_loops) or (isinstance(statement, For) and statement.overlaps)
            remains |= is_outer or _is_rolled(statement)
            if not isinstance(statement, Loop):
                continue
            if is_asked:
                self._loops[statement] = f"pipeline II={statement.pipeline}"
            elif _is_rolled(statement) and not (is_pipelined or is_outer):
                self._loops[statement] = "pipeline off" if _calls_loops_or_tasks(statement.body) else "pipeline"
            else:
                self._loops[statement] = ""
        return remains


def restarted_functions(program: Program) -> set[Function]:
    """Those that start again at once, so that runs overlap: the top function of a streaming core, or its tasks."""
    if program.is_on_wires:
        return set() if any(map(is_region, program.functions)) else {program.top}
    protocols = {argument.protocol for argument in program.arguments}
    if program.control == "ap_ctrl_hs" or "m_axi" in protocols or protocols.isdisjoint(("axis", "fifo")):
        return set()
    regions = [function for function in (program.top, *program.top.callees) if is_region(function)]
    return {task for region in regions for task in region.callees} or {program.top}


def _counting_pragmas(loop: Loop) -> Iterator[str]:
    if isinstance(loop, For):
        counter = loop.counter
        if loop.overlaps:
            yield "dataflow"
        if loop.unroll != 1:
            yield f"unroll factor={loop.unroll}" if loop.unroll else "unroll"
        if counter.trips is None:
            lengths = (counter.end.affine - counter.begin.affine).range
            fewest, most = (max(0, -(-length // counter.step)) for length in lengths)
            if most <= _MAX_TRIPCOUNT or is_of_sizes(loop.inputs):
                yield f"loop_tripcount min={fewest} max={most}"


def _is_rolled(statement: Statement) -> bool:
    return isinstance(statement, Forever) or (isinstance(statement, For) and statement.unroll != 0)


def _calls_loops_or_tasks(body: Body) -> bool:
    inside = (statement for function in built_callees(body) for statement in walk(function.body))
    return any(_is_rolled(statement) or isinstance(statement, Dataflow) for statement in inside)


def _uses_a_stream(loop: Loop) -> bool:
    return any(isinstance(statement, Get | Put | Poll) for statement in built_statements(loop.body))
