"""Drops the pipeline directive of a loop that runs tasks. No pipeline can hold those, in Vitis or in our hardware."""

from __future__ import annotations

from dataclasses import replace

from hlsflow.backends.hls.caveats import Caveat
from hlsflow.ir.call_graph import built_statements, rewrite_functions
from hlsflow.ir.statements import Body, Dataflow, Loop, Program


def without_pipelines_around_tasks(program: Program, caveats: list[Caveat]) -> Program:
    def rewritten(body: Body) -> Body:
        result = []
        for statement in body:
            if isinstance(statement, Loop) and _pipelines_tasks(statement):
                message = (
                    f"the C++ does not pipeline loop {statement.label!r}, because a pipeline cannot hold its tasks. "
                    "Pipeline a loop further in."
                )
                caveats.append(Caveat(message, statement.location))
                statement = replace(statement, pipeline=None)
            result.append(statement.with_bodies(*map(rewritten, statement.bodies)))
        return tuple(result)

    if not any(isinstance(each, Loop) and _pipelines_tasks(each) for each in program.statements()):
        return program
    return rewrite_functions(program, lambda function: replace(function, body=rewritten(function.body)))


def _pipelines_tasks(loop: Loop) -> bool:
    return loop.pipeline is not None and any(isinstance(each, Dataflow) for each in built_statements(loop.body))
