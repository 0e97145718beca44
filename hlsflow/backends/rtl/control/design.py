"""Schedules every function of a program, callees on demand."""

from __future__ import annotations

import collections
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from hlsflow.analysis.effects import effects_of
from hlsflow.backends.rtl.control.congestion import derated, derated_for_unit, has_wide_units
from hlsflow.backends.rtl.control.externs import scheduled_extern
from hlsflow.backends.rtl.control.fsm import PipelineState, ScheduledFunction
from hlsflow.backends.rtl.control.fsm_construction import Sequencer
from hlsflow.backends.rtl.control.latency import FixedLatency
from hlsflow.backends.rtl.control.operator_limits import exceeded, rationed, refusal
from hlsflow.backends.rtl.control.sharing import Sharing, learnt_from
from hlsflow.backends.rtl.control.slow_paths import warn_of_slow_operations
from hlsflow.backends.rtl.graph.access_merging import with_exclusive_accesses_merged
from hlsflow.backends.rtl.graph.actions import Branch, Graph, Invoke, Result, value_parameters
from hlsflow.backends.rtl.graph.if_conversion import FunctionContext, convert
from hlsflow.backends.rtl.graph.legalising import GraphForm, legalised
from hlsflow.backends.rtl.graph.library import UnitLibrary
from hlsflow.backends.rtl.graph.multipliers import Tiling, registered_dsp
from hlsflow.backends.rtl.memories.planning import MemoryPlan, PortPins
from hlsflow.backends.rtl.prepare import Prepared, prepare
from hlsflow.backends.rtl.scheduling.operators import Unit
from hlsflow.backends.rtl.scheduling.planning import Planner
from hlsflow.backends.rtl.scheduling.problem import SchedulingContext
from hlsflow.devices.device import Device
from hlsflow.errors import PerformanceWarning, warn
from hlsflow.ir.operator_policy import OperatorKind
from hlsflow.ir.statements import (
    Call,
    Dataflow,
    Declare,
    For,
    Forever,
    Function,
    Get,
    Load,
    Loop,
    Poll,
    Program,
    Put,
    Statement,
    Store,
    walk,
)
from hlsflow.ir.storage import Buffer, Stream
from hlsflow.support.dumping import is_dumping
from hlsflow.support.records import record

# One finds the products that can share a multiplier, and the next the multiplexers in front of it.
_MAX_SCHEDULINGS = 3
# Under a quota a loop may take another form, with units that have none yet.
_MAX_RATIONINGS = 6


@record
class _Setting:
    """What a function's schedule depends on in its caller."""

    device: Device
    # Whether its float64 units get their own margin.
    derates_units: bool
    single_ported: frozenset[Buffer] = frozenset()
    # Its shares of the user's limits.
    allowances: tuple[tuple[OperatorKind, int], ...] = ()

    def of_callee(self, callee: Function, single_ported: frozenset[Buffer], sharing: Sharing) -> _Setting:
        return replace(self, single_ported=single_ported, allowances=tuple(sharing.allowances.get(callee, {}).items()))

    def with_only(self, device: Device) -> _Setting:
        """With no margin but that which `device` has."""
        return replace(self, device=device, derates_units=False)


class ScheduledDesign:
    """Another form of the same program lends its functional units as `like`.

    `pins` has the ports that each bank of an argument must keep to, where those are settled.
    """

    def __init__(
        self,
        program: Program,
        device: Device,
        like: ScheduledDesign | None = None,
        pins: Mapping[Buffer, Sequence[Mapping[int, PortPins]]] | None = None,
    ) -> None:
        self.prepared: Prepared = prepare(program)
        self.device = device
        self.library: UnitLibrary = like.library if like else UnitLibrary(device)
        settled = {
            bank.storage: ports
            for argument, banks in (pins or {}).items()
            for bank, ports in zip(self.prepared.parts[argument], banks, strict=True)
            if isinstance(bank.storage, Buffer)
        }
        self.memories = MemoryPlan(self.prepared.program, device, settled)
        self.control, self.has_continue_bit = program.control, program.has_continue_bit
        self.is_free_running = program.is_free_running
        self.has_stream_ports = bool(program.stream_ports)
        self._is_straight: dict[Statement, bool] = {}
        self._is_fixed: dict[Function, bool] = {}
        self._handshaken: dict[tuple[Function, _Setting], ScheduledFunction] = {}
        self._fixed: dict[tuple[Function, _Setting, float | None], ScheduledFunction] = {}
        if like:
            self._fixed.update((key, unit) for key, unit in like._fixed.items() if key[0] in self.library.units)
        functions = self.prepared.program.functions
        self._overlapped = self._called_in_pipelines(functions)
        # What is outside a port may wait for a word before it sends the next.
        self._has_feedback = self.has_stream_ports or any(map(_has_feedback, functions))
        self.can_stall = any(
            isinstance(s, Get | Put | Poll) or (isinstance(s, Loop) and s.interlocks)
            for s in self.prepared.program.statements()
        )
        setting = _Setting(device, has_wide_units(self.prepared.program))
        self.top = self._with_handshake(self.prepared.program.top, setting)
        if crowded := derated(device, self.top):
            self._handshaken.clear()
            self.top = self._with_handshake(self.prepared.program.top, replace(setting, device=crowded))

    def announce(self) -> None:
        """Warn of what falls short, and dump the pipelines: for the one form of a program that is built."""
        for module in self._handshaken.values():
            for shortfall, location in module.shortfalls:
                warn(PerformanceWarning, shortfall, location)
        warn_of_slow_operations([*self._fixed.values(), *self._handshaken.values()], self.device)
        if is_dumping():
            from hlsflow.backends.rtl.control.dumping import dump_pipelines

            dump_pipelines(self.top)

    @property
    def has_slow_loop(self) -> bool:
        """Whether some nest is not one pipeline, or misses the II that it aims for."""
        pipelines = (plan.pipeline for module in self._handshaken.values() for plan in module.loops)
        return any(pipeline is None or pipeline.schedule.bottleneck for pipeline in pipelines)

    def is_straight(self, statement: Statement) -> bool:
        """Whether it can be part of a pipeline."""
        if statement not in self._is_straight:
            match statement:
                case For() | Forever() | Dataflow() | Declare(Stream()):
                    verdict = False
                case Call(function):
                    verdict = self._has_fixed_latency(function)
                case _:
                    verdict = all(self.is_straight(inner) for body in statement.bodies for inner in body)
            self._is_straight[statement] = verdict
        return self._is_straight[statement]

    def _has_fixed_latency(self, function: Function) -> bool:
        if function not in self._is_fixed:
            has_streams = any(isinstance(parameter, Stream) for parameter in function.parameters)
            self._is_fixed[function] = not has_streams and all(map(self.is_straight, function.body))
        return self._is_fixed[function]

    def _called_in_pipelines(self, functions: tuple[Function, ...]) -> set[Function]:
        found: set[Function] = set()
        for function in reversed(functions):
            if function in found:
                found.update(function.callees)
            for loop in walk(function.body):
                if isinstance(loop, Loop) and all(map(self.is_straight, loop.body)):
                    found.update(call.function for call in walk(loop.body) if isinstance(call, Call))
        return found

    def _with_handshake(self, function: Function, setting: _Setting) -> ScheduledFunction:
        def sequenced(planner: Planner, sharing: Sharing) -> ScheduledFunction:
            def compiled(callee: Function, single_ported: frozenset[Buffer]) -> ScheduledFunction:
                return self._with_handshake(callee, setting.of_callee(callee, single_ported, sharing))

            return Sequencer(function, planner, self.is_straight, compiled).module()

        if (key := (function, setting)) not in self._handshaken:
            self._handshaken[key] = self._to_fixed_point(function, setting, sequenced)
        return self._handshaken[key]

    def _with_fixed_latency(self, function: Function, setting: _Setting, arrival: float | None) -> ScheduledFunction:
        def pipelined(planner: Planner, _: Sharing) -> ScheduledFunction:
            at = function.location
            graph = convert(function.body, FunctionContext(at), at, parameters=value_parameters(function))
            actions = tuple(action for action in graph.actions if not isinstance(action, Branch))
            results = (action for action in actions if isinstance(action, Result))
            for result, dtype in zip(results, function.result_types, strict=True):
                result.bits = dtype.bits
            graph = with_exclusive_accesses_merged(replace(graph, actions=actions))
            overlap = function in self._overlapped or function in self.library.units
            schedule, unit = planner.under(function.operators).unit(graph, overlap, arrival)
            pipeline = PipelineState("stage", at, schedule, {}, function.operators)
            return ScheduledFunction(
                function, setting.single_ported, [pipeline], pipeline, FixedLatency(unit.span), unit
            )

        if (key := (function, setting, arrival)) not in self._fixed:
            self._fixed[key] = self._to_fixed_point(function, setting, pipelined)
        return self._fixed[key]

    def _behind(self, multiplexer: float, function: Function, setting: _Setting) -> ScheduledFunction:
        """A callee whose first stage has no time left for `multiplexer` takes its arguments into registers."""
        device = setting.device
        if function.extern:
            if (key := (function, setting, multiplexer)) not in self._fixed:
                self._fixed[key] = scheduled_extern(function, device, multiplexer)
            return self._fixed[key]
        allowed: float | None = min(device.multiplexer(2), device.budget)
        if product := self.library.multipliers.get(function):
            mode = None if Tiling(product, device).is_in_logic else registered_dsp(device)
            allowed = None if mode and "input" in mode.registers else 0
        module = self._with_fixed_latency(function, setting, allowed)
        assert module.unit
        if multiplexer and any(
            given.delay + multiplexer + device.routing_margin > device.budget for given in module.unit.inputs
        ):
            return self._with_fixed_latency(function, setting, None)
        return module

    def _to_fixed_point(
        self, function: Function, setting: _Setting, build: Callable[[Planner, Sharing], ScheduledFunction]
    ) -> ScheduledFunction:
        """Which calls share an instance decides their timing, and is known only once they are scheduled."""
        sharing, left, rationings = Sharing(), _MAX_SCHEDULINGS, 0
        while left:
            units: dict[Unit, ScheduledFunction] = {}
            planner = self._planner(function, setting, sharing, units)
            if setting != (plain := setting.with_only(self.device)):
                local = self._planner(function, plain, sharing, units)
                planner = replace(planner, without_margin=local)
            module = build(planner, sharing)
            module.units = units
            is_settled = sharing == (sharing := learnt_from(module, sharing, self.library, self.device))
            left = 0 if is_settled else left - 1
            if regions := list(exceeded(module, dict(setting.allowances), self.library)):
                left, rationings = _MAX_SCHEDULINGS - 1, rationings + 1
                if rationings > _MAX_RATIONINGS:
                    raise refusal(regions[0], "its operations cannot all share so few instances")
                for region in sorted(regions, key=lambda region: region.allowed):
                    sharing = rationed(sharing, region, module, self.library)
        return module

    def _planner(
        self, function: Function, setting: _Setting, sharing: Sharing, units: dict[Unit, ScheduledFunction]
    ) -> Planner:
        """The modules of the units that it calls are added to `units`."""
        single_ported = setting.single_ported | self.memories.single_ported

        def unit(call: Invoke) -> Unit:
            narrow = frozenset(parameter for parameter, buffer in call.buffers.items() if buffer in single_ported)
            own = setting.of_callee(call.function, narrow, sharing)
            if call.function in sharing.without_margin:
                own = own.with_only(self.device)
            elif own.derates_units and call.function in self.library.units:
                alone = derated_for_unit(self.device, call.function, self.library.kinds.get(call.function))
                own = own.with_only(min(own.device, alone, key=lambda device: device.budget))
            module = self._behind(sharing.multiplexers.get(call.function, 0), call.function, own)
            assert module.unit
            units[module.unit] = module
            return module.unit

        mentions: collections.Counter[Buffer | Function] = collections.Counter()
        for statement in walk(function.body):
            if isinstance(statement, Load | Store):
                mentions[statement.buffer] += 1
            elif isinstance(statement, Call):
                mentions.update([statement.function, *(a for a in statement.arguments if isinstance(a, Buffer))])
        library, device = self.library, setting.device
        context = SchedulingContext(
            device,
            self.memories,
            unit,
            lambda callee: callee not in library.units,
            mentions,
            single_ported,
            self._has_feedback,
            sharing.multiplexers,
            quotas=sharing.quotas,
            kinds=library.kinds,
            is_free_running=self.is_free_running or bool(self.prepared.overlap.loops),
        )

        def legalise(graph: Graph, form: GraphForm) -> Graph:
            return legalised(graph, library, device, function in library.multipliers, sharing.widened, form)

        return Planner(context, legalise)


def _has_feedback(function: Function) -> bool:
    """Whether the stream graph has feedback: a get no later than its put, or both outside any set of tasks."""
    regions = [statement for statement in walk(function.body) if isinstance(statement, Dataflow)]
    for region in regions:
        got: set[Stream] = set()
        for task in region.body:
            effects = effects_of((task,))
            got.update(effects.gets)
            if not got.isdisjoint(effects.puts):
                return True
    tasks = {task for region in regions for task in region.body}
    outside = effects_of(tuple(s for s in walk(function.body) if not s.bodies and s not in tasks))
    return not outside.gets.keys().isdisjoint(outside.puts)
