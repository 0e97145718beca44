"""All that a schedule knows at one time, and how it finds what the user's handles stand for."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import field, replace

from hlsflow.errors import APIError, Location, ScheduleError
from hlsflow.ir.call_graph import rewrite_functions
from hlsflow.ir.statements import Body, Call, Function, LoopKey, Program, Stage, StageKey, walk
from hlsflow.ir.storage import Buffer, Lifetime, Protocol, Stream
from hlsflow.schedule.storage_rewrites import all_storage_used
from hlsflow.schedule.streaming.tasks import StreamDirective
from hlsflow.schedule.trees import declared_storage
from hlsflow.support.records import record


class SingleStageKey(StageKey):
    """Of a stage that `s.stage` has put around a nest, which stands for no like in other specialisations."""


@record
class RecordedChoice:
    value: str
    location: Location
    # The tensor or the stream that it is about, if any.
    storage: Buffer | Stream | None = None


@record
class AppliedPrimitive:
    """A call of a primitive that has changed a stage, and the loops that it named."""

    location: Location
    stage: StageKey
    loops: tuple[LoopKey, ...]


@record
class ScheduleState:
    """A primitive makes a new one, so a refusal leaves the old one whole."""

    program: Program
    # The buffer that has taken each one's place.
    successors: Mapping[Buffer, Buffer] = field(default_factory=dict)
    # For each loop that is no more, what consumed it.
    consumed: Mapping[LoopKey, str] = field(default_factory=dict)
    # What takes effect at sealing: FIFOs, the call of `dataflow`, and by position those of `interface`.
    channels: tuple[StreamDirective, ...] = ()
    dataflow: Location | None = None
    interfaces: Mapping[int, Location] = field(default_factory=dict)
    # The protocol that `interface` gave each stream port, by position.
    port_protocols: Mapping[int, Protocol] = field(default_factory=dict)
    # The options that `interface` gave each "m_axi" argument, by position.
    master_options: Mapping[int, Mapping[str, object]] = field(default_factory=dict)
    # The call of `bind` for each tensor, by its first buffer.
    bindings: Mapping[Buffer, Location] = field(default_factory=dict)
    # What the user last chose for each setting, such as a loop's II, and where.
    choices: Mapping[Hashable, RecordedChoice] = field(default_factory=dict)
    # For the report, which leads from their lines to the hardware.
    applied: tuple[AppliedPrimitive, ...] = ()

    def rewritten(self, change: Callable[[Function], Function]) -> ScheduleState:
        """The design with `change` applied to each function, callees first."""
        return replace(self, program=rewrite_functions(self.program, change))

    def with_stage_changed(self, key: StageKey, change: Callable[[Function, Stage], Body]) -> ScheduleState:
        """The design with a new body for the function of that stage, and for its other specialisations."""
        keys = self._in_all_specialisations(key)

        def changed(function: Function) -> Function:
            stage = next((stage for stage in stages_of(function) if stage.key in keys), None)
            return replace(function, body=change(function, stage)) if stage else function

        return self.rewritten(changed)

    def succeeded(self, buffers: Mapping[Buffer, Buffer]) -> ScheduleState:
        return replace(self, successors={**self.successors, **buffers})

    def current(self, buffer: Buffer) -> Buffer:
        while buffer in self.successors:
            buffer = self.successors[buffer]
        return buffer

    def first(self, buffer: Buffer) -> Buffer:
        """The buffer whose place `buffer` has taken, through any number of primitives."""
        predecessors = {new: old for old, new in self.successors.items()}
        while buffer in predecessors:
            buffer = predecessors[buffer]
        return buffer

    def buffer_in(self, function: Function, buffer: Buffer) -> Buffer | None:
        """What stands for `buffer` in `function`: itself or its successor, or else one of its name."""
        return _best_match(self.current(buffer), buffers_of(function))

    def alias_in(self, function: Function, buffer: Buffer) -> Buffer | None:
        """As `buffer_in`, but a namesake counts only if it is the same storage, as a parameter that gets it is."""
        found = self.buffer_in(function, buffer)
        if found is None or found is self.current(buffer):
            return found
        return None if set(self.owned_buffers(found)).isdisjoint(self.owned_buffers(buffer)) else found

    def owned_buffers(self, buffer: Buffer) -> list[Buffer]:
        """The storage behind `buffer`: its like in each specialisation, and for a parameter, what is passed."""
        functions = self.program.functions
        known = {each: function for function in functions for each in buffers_of(function)}
        model = _best_match(self.current(buffer), known)
        if model is None:
            raise APIError(f"the kernel has no tensor {buffer.name!r}", "Pass an argument of it, or kernel.NAME.")
        twins = (self.buffer_in(f, model) for f in functions if specialise_one_def(f, known[model]))
        found = dict.fromkeys(twin for twin in twins if twin)
        for call in self.program.statements():
            if isinstance(call, Call):
                found |= {passed: None for own, passed in call.buffer_bindings.items() if own in found}
        arguments = self.program.arguments
        return [each for each in found if each.lifetime is not Lifetime.PARAMETER or each in arguments]

    def _in_all_specialisations(self, key: StageKey) -> set[StageKey]:
        """`key`, and those of the same stage in the other specialisations of its function."""
        functions = self.program.functions
        home = next((f for f in functions if any(stage.key is key for stage in stages_of(f))), None)
        if home is None:
            raise ScheduleError(
                f"the stage {key.name!r} is no longer in the design",
                "If outline has unified it with another, schedule that one.",
            )

        if isinstance(key, SingleStageKey):
            return {key}

        def namesakes(function: Function) -> list[StageKey]:
            keys = (stage.key for stage in stages_of(function) if not isinstance(stage.key, SingleStageKey))
            return [each for each in keys if each.name == key.name]

        position = namesakes(home).index(key)
        return {
            twin for f in functions if specialise_one_def(f, home) for twin in namesakes(f)[position : position + 1]
        }


def stages_of(function: Function) -> list[Stage]:
    return [statement for statement in walk(function.body) if isinstance(statement, Stage)]


def buffers_of(function: Function) -> list[Buffer]:
    everything = (*function.parameters, *declared_storage(function.body), *all_storage_used(function.body))
    return [thing for thing in dict.fromkeys(everything) if isinstance(thing, Buffer)]


def specialise_one_def(a: Function, b: Function) -> bool:
    return a.name == b.name and a.location == b.location


def _best_match(buffer: Buffer, candidates: Iterable[Buffer]) -> Buffer | None:
    namesakes = [candidate for candidate in candidates if candidate.name == buffer.name]
    return max(reversed(namesakes), key=lambda each: (each is buffer, each.location == buffer.location), default=None)
