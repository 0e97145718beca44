"""Tells Vitis which dependences a pipelined loop is proved not to carry, and how far apart the others are.

A false claim gives wrong hardware, and Vitis may flatten the loops around a pipeline into it. So each claim is proved
for all the iterations of the nest that it could make.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from hlsflow.analysis.accesses import Access, Region
from hlsflow.analysis.dependences import Reference
from hlsflow.analysis.distances import Nest
from hlsflow.analysis.effects import effects_of
from hlsflow.ir.statements import Body, For, Forever, Loop, exits, walk
from hlsflow.ir.storage import Buffer
from hlsflow.ir.values import Value
from hlsflow.schedule.trees import declared_storage, defined_variables

# Pairs of accesses to one array. With more, no claim is worth the time that its proof takes.
_MAX_PAIRS = 64


class DependenceClaim(NamedTuple):
    buffer: Buffer
    options: str


def dependence_claims(body: Body, pipelines: Mapping[Loop, bool]) -> dict[Loop, list[DependenceClaim]]:
    """`pipelines` has the pipelined loops, each with whether it rewinds into the next call, which no proof covers."""
    claims: dict[Loop, list[DependenceClaim]] = {}

    def visit(statements: Body, around: tuple[Loop, ...]) -> None:
        loops = [statement for statement in statements if _holds_a_loop((statement,))]
        for statement in loops:
            nest = around if len(loops) == 1 else ()
            if not isinstance(statement, Loop):
                for inner in statement.bodies:
                    visit(inner, ())
            elif statement not in pipelines:
                visit(statement.body, (*nest, statement))
            elif not pipelines[statement]:
                claims[statement] = list(_claims((*nest, statement)))

    visit(body, ())
    return claims


def _holds_a_loop(body: Body) -> bool:
    """One that stays a loop."""
    return any(isinstance(s, Forever) or (isinstance(s, For) and not s.is_unrolled_fully) for s in walk(body))


def _claims(loops: Sequence[Loop]) -> Iterator[DependenceClaim]:
    pipeline = loops[-1]
    effects, own = effects_of(pipeline.body), declared_storage(pipeline.body)
    rams = [b for b in effects.writes if b in effects.reads and b.shape and not b.is_scattered and b not in own]
    counted = [loop for loop in loops if isinstance(loop, For) and loop.unroll == 1 and not exits(loop.body)]
    if not rams or len(counted) < len(loops):
        return
    region, defined = Region((loops[0],)), defined_variables(loops[0].body)
    nest = Nest([loop.counter for loop in counted], lambda variable: variable in defined or region.varies(variable))
    for buffer in rams:
        accesses = region.of(buffer)
        # Flattening moves the code between the loops into the pipeline.
        if all(pipeline in access.loops for access in accesses):
            yield from (DependenceClaim(buffer, options) for options in _options(nest, accesses))


def _options(nest: Nest, accesses: list[Access]) -> Iterator[str]:
    reads, writes = ([Reference(each) for each in _subscripts(accesses, kind)] for kind in (False, True))
    if len(writes) * (2 * len(reads) + len(writes)) > _MAX_PAIRS:
        return

    def least(sources: list[Reference], sinks: list[Reference]) -> int | None:
        distances = (nest.distance(source, sink) for source, sink in product(sources, sinks))
        return min((distance for distance in distances if distance is not None), default=None)

    flow = least(writes, reads)
    if flow is None:
        is_independent = least(reads, writes) is None and least(writes, writes) is None
        yield "dependent=false" if is_independent else "direction=raw dependent=false"
    elif flow > 1:
        yield f"direction=raw dependent=true distance={flow}"


def _subscripts(accesses: list[Access], writes: bool) -> list[tuple[Value, ...]]:
    return list(dict.fromkeys(access.indices for access in accesses if access.writes == writes))
