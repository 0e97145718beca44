"""Finds stages and tensors by the names that `print(s)` shows, for what the kernel gave no handle."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from hlsflow.errors import APIError
from hlsflow.ir.statements import Body, Function, Loop, Program, Stage, StageKey, walk
from hlsflow.ir.storage import Buffer
from hlsflow.schedule.signatures import checked_count
from hlsflow.schedule.state import ScheduleState, SingleStageKey, buffers_of, specialise_one_def
from hlsflow.schedule.trees import replaced

T = TypeVar("T", bound=Stage | Loop | Buffer)


def name_of(thing: Stage | Loop | Buffer) -> str:
    return thing.key.name if isinstance(thing, Stage) else thing.name if isinstance(thing, Buffer) else thing.label


def stages_and_nests(program: Program) -> list[Stage | Loop]:
    """Every stage, and the outermost loop of every nest that is in none. The kernel's own come first."""

    def visit(body: Body, is_inside: bool) -> Iterator[Stage | Loop]:
        for statement in body:
            if isinstance(statement, Stage) or (isinstance(statement, Loop) and not is_inside):
                yield statement
            for inner in statement.bodies:
                within = visit(inner, is_inside or isinstance(statement, Stage | Loop))
                is_wrapper = isinstance(statement, Stage) and isinstance(statement.key, SingleStageKey)
                yield from (each for each in within if not (is_wrapper and each in inner))

    return [found for function in reversed(program.functions) for found in visit(function.body, False)]


def tensors(program: Program) -> list[Buffer]:
    """The arguments, the kernel's locals in order, and then those of the functions that it calls."""
    return list(dict.fromkeys(buffer for function in reversed(program.functions) for buffer in buffers_of(function)))


def named(things: Sequence[T], kind: str, name: object, number: object) -> T:
    namesakes = [thing for thing in things if isinstance(name, str) and name_of(thing) == name]
    if not namesakes:
        known = ", ".join(dict.fromkeys(map(name_of, things))) or "none"
        raise APIError(f"the design has no {kind} {name!r}", f"Its {kind}s are: {known}.")
    position = checked_count(number, f"the number of a {kind}", 0)
    if position >= len(namesakes):
        raise APIError(f"there is no {kind} {name!r} with the number {position}", f"Give 0 to {len(namesakes) - 1}.")
    return namesakes[position]


def address_of(things: Sequence[T], thing: T) -> tuple[str, int]:
    """What to give `named` to find `thing`."""
    return name_of(thing), [each for each in things if name_of(each) == name_of(thing)].index(thing)


def stands_alone(program: Program, found: Stage | Loop) -> bool:
    """Whether it is a stage whose primitives go to no other specialisation of its function."""
    home = next(function for function in program.functions if found in walk(function.body))
    is_only = sum(specialise_one_def(home, function) for function in program.functions) == 1
    return isinstance(found, Stage) and (is_only or isinstance(found.key, SingleStageKey))


def with_stage_around(design: ScheduleState, found: Stage | Loop, key: StageKey) -> ScheduleState:
    # Callees are rewritten first, and their callers relinked, so the statement is known by its key.
    def staged(function: Function) -> Function:
        own = [each for each in walk(function.body) if isinstance(each, Stage | Loop) and each.key is found.key]
        body = replaced(function.body, {each: (Stage((each,), key, location=each.location),) for each in own})
        return replace(function, body=body) if own else function

    return design.rewritten(staged)
