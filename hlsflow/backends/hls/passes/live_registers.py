"""Live registers in the C++. Vitis makes registers only of arguments, so live state becomes arguments too."""

from __future__ import annotations

from dataclasses import replace

from hlsflow.ir.call_graph import with_their_parameters
from hlsflow.ir.rewrite import Rewriter
from hlsflow.ir.statements import Declare, Program
from hlsflow.ir.storage import Buffer, Lifetime


def live_state(program: Program) -> tuple[Buffer, ...]:
    declared = (statement.storage for statement in program.top.body if isinstance(statement, Declare))
    return tuple(storage for storage in declared if isinstance(storage, Buffer) and storage.is_live)


def with_live_state_as_arguments(program: Program) -> Program:
    """They follow the design's own arguments."""
    top = program.top
    passed = {state: replace(state, lifetime=Lifetime.PARAMETER, contents=None) for state in live_state(program)}
    if not passed:
        return program
    body = tuple(s for s in top.body if not (isinstance(s, Declare) and s.storage in passed))
    body = Rewriter(storage=dict(passed.items())).body(body)
    return replace(program, top=replace(top, parameters=(*top.parameters, *passed.values()), body=body))


def live_parameters(program: Program) -> set[Buffer]:
    """The live parameters, and those of callees that stand for them. A scalar among them passes by reference."""
    return with_their_parameters(program, (parameter for parameter in program.tensor_arguments if parameter.is_live))
