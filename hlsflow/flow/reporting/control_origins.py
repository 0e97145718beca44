"""Leads from control statements, and from the primitives that schedule them, to Verilog that has no comment."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from hlsflow.backends.rtl.area.hierarchy import loop_states
from hlsflow.backends.rtl.control.fsm import CallState, PipelineState, ScheduledFunction, State
from hlsflow.backends.rtl.emit.callees import Wired
from hlsflow.errors import Location
from hlsflow.ir.statements import Body, Break, Continue, If, Loop, Program, Return, Stage, Statement, walk
from hlsflow.schedule.state import ScheduleState

# Through MLIR, only its line and its label tell which of the schedule's a loop is.
_LoopName = tuple[Location, str]


class ControlOrigins:
    def __init__(self, original: Program, design: ScheduleState, modules: Iterable[ScheduledFunction]) -> None:
        self._original = original
        built = {_name(loop) for module in modules for loop in _loops(module.function.body)}
        stages = {each.key: each for each in _statements(design.program) if isinstance(each, Stage)}
        self._primitives: dict[_LoopName, list[Location]] = defaultdict(list)
        # Those whose stages have no loop left in the hardware.
        self._unrolled: list[tuple[Location, Stage]] = []
        for applied in design.applied:
            if stage := stages.get(applied.stage):
                loops = [loop for loop in _loops(stage.body) if _name(loop) in built]
                # A loop that is split or unrolled lives on in the others of its stage.
                for loop in [loop for loop in loops if loop.key in applied.loops] or loops:
                    self._primitives[_name(loop)].append(applied.location)
                self._unrolled += [] if loops else [(applied.location, stage)]

    def of_control(self, wired: Wired) -> dict[str, list[Location]]:
        """For each go, valid bit and enable: the lines of its state, of the loops around, and of their primitives."""
        module = wired.module
        by_key = {loop.key: loop for loop in _loops(module.function.body)}
        around: dict[State, list[Loop]] = defaultdict(list)
        for plan, states in zip(module.loops, loop_states(module), strict=True):
            for state in states:
                around[state] += (by_key[key] for key in plan.keys if key in by_key and not plan.is_implicit)
        origins: dict[str, list[Location]] = {}
        for cell, state in wired.netlist.controls.items():
            loops = around[state][::-1]
            primitives = (at for loop in loops for at in self._primitives.get(_name(loop), ()))
            places = list(dict.fromkeys([*_own_lines(state), *(loop.location for loop in loops), *primitives]))
            origins |= {net.name: places for net in cell.outputs() if places}
        return origins

    def completed(self, origins: Sequence[Sequence[Location]]) -> list[list[Location]]:
        """The `origins` of each line of the Verilog, and the control statements that have no line of their own."""
        followers: dict[Location, list[Location]] = defaultdict(list)
        for follower, leaders in self._stand_ins({place for line in origins for place in line}):
            for leader in leaders:
                followers[leader].append(follower)
        return [list(dict.fromkeys([*line, *(f for at in line for f in followers.get(at, ()))])) for line in origins]

    def _stand_ins(self, traced: Collection[Location]) -> Iterator[tuple[Location, set[Location]]]:
        """An unrolled loop is the copies of its body, and a jump is the logic of the condition above it."""
        for statement in _statements(self._original):
            if isinstance(statement, Loop | If):
                inner = [each for body in statement.bodies for each in body]
                own = {statement.location}
                if statement.location not in traced:
                    own = {each.location for each in walk(tuple(inner))}
                    yield statement.location, own
                for each in inner:
                    if each.location not in traced and isinstance(each, Break | Continue | Return):
                        yield each.location, own
        for location, stage in self._unrolled:
            yield location, {each.location for each in walk(stage.body)}


def _own_lines(state: State) -> list[Location]:
    if isinstance(state, CallState):
        return [task.location for task in state.tasks]
    return [state.location] if isinstance(state, PipelineState) else []


def _statements(program: Program) -> Iterator[Statement]:
    return (statement for function in program.functions for statement in walk(function.body))


def _loops(body: Body) -> Iterator[Loop]:
    return (statement for statement in walk(body) if isinstance(statement, Loop))


def _name(loop: Loop) -> _LoopName:
    return loop.location, loop.label
