"""Reads the hardware generator's internals. Only `homes`, `task_groups` and `control_origins` know them too."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from hlsflow.backends.rtl.area.attribution import DesignArea
from hlsflow.backends.rtl.area.hierarchy import loop_states
from hlsflow.backends.rtl.control import fsm
from hlsflow.backends.rtl.control.cycle_breakdown import CycleBreakdown, CycleSpan, cycle_breakdown
from hlsflow.backends.rtl.control.fsm_printer import FsmPrinter
from hlsflow.backends.rtl.emit.callees import Wired
from hlsflow.backends.rtl.emit.cells import LogicTable
from hlsflow.backends.rtl.emit.origins import StorageOrigins, origins_by_name, storage_in
from hlsflow.backends.rtl.graph import actions
from hlsflow.backends.rtl.interface import Core
from hlsflow.backends.rtl.scheduling.operators import Node
from hlsflow.backends.rtl.scheduling.schedule import ModuloSchedule
from hlsflow.backends.rtl.shell import wrap
from hlsflow.errors import Location
from hlsflow.flow.estimation import Estimate, MemoryEstimate, estimate_of, stated_values
from hlsflow.flow.options import Options
from hlsflow.flow.reporting.control_origins import ControlOrigins
from hlsflow.flow.reporting.homes import Homes
from hlsflow.flow.reporting.records import (
    Anchor,
    AreaRecord,
    CodeRegion,
    Event,
    Kind,
    Multiplier,
    PipelineRecord,
    TaskGroupRecord,
    TimeRecord,
)
from hlsflow.flow.reporting.task_groups import task_group
from hlsflow.flow.reporting.verilog_origins import MODULE_HEADER, verilog_origins
from hlsflow.flow.targets import Module, wired_of
from hlsflow.ir.statements import Function
from hlsflow.ir.storage import Buffer
from hlsflow.ir.values import Operation
from hlsflow.schedule.schedule import Schedule, state_of, storage_directives

# Any other action only steers the pipeline, and is not shown.
_KINDS: dict[type[actions.Action], Kind] = {
    actions.Read: "read",
    actions.Write: "write",
    actions.Pop: "get",
    actions.Push: "put",
    actions.ReadFlag: "poll",
    actions.Invoke: "call",
    actions.Display: "print",
    actions.Fetch: "fetch",
    actions.Update: "update",
    actions.Restore: "update",
    actions.InputArgument: "argument",
    actions.Result: "result",
    actions.Exit: "decision",
}


class Hardware:
    def __init__(self, schedule: Schedule, module: Module, options: Options) -> None:
        self._schedule, self._made_by = schedule, StorageOrigins(storage_directives(schedule))
        self._wired = wired_of(module, options)
        self._library, self._sizes = self._wired.scheduled.library, options.sizes
        self._instances = Counter(self._wired.instances())
        self._own_modules: dict[fsm.ScheduledFunction, Wired] = {}
        for wired in self._instances:
            if wired.module.function not in self._library.units:
                self._own_modules.setdefault(wired.module, wired)
        self._area = DesignArea(self._wired)
        self.estimate = estimate_of(self._wired, options.sizes, options.memory_latency, self._area)
        self.size_names = [size.name for size in self._wired.scheduled.prepared.sizes]
        self.is_free_running = self._wired.scheduled.is_free_running
        self._bare = self._wired.core()
        self.core: Core = wrap(self._bare, self._wired.scheduled.control, self._wired.scheduled.has_continue_bit)
        # The top function's module is the last of the bare core's, and a shell renames it.
        self._inner_name = MODULE_HEADER.findall(self.core.verilog)[len(MODULE_HEADER.findall(self._bare.verilog)) - 1]

    def multipliers(self) -> Iterator[Multiplier]:
        for wired, instances in self._instances.items():
            function, unit = wired.module.function, wired.module.unit
            if unit and function in self._library.multipliers:
                bits = tuple(parameter.type.bits for parameter in actions.value_parameters(function))
                result_bits = function.result_types[0].bits
                yield Multiplier(wired.netlist.name, function.location, bits, result_bits, instances, unit.span)

    def logic_tables(self) -> Counter[MemoryEstimate]:
        """The tables that are functions in the Verilog and no memories, with the copies of each."""
        tables: Counter[MemoryEstimate] = Counter()
        for wired, instances in self._instances.items():
            for cell in wired.netlist.cells():
                if isinstance(cell, LogicTable) and isinstance(table := storage_in(wired, cell)[0], Buffer):
                    tables[MemoryEstimate(cell.function.name, "logic", table.size, table.dtype.bits, 0)] += instances
        return tables

    def area(self) -> Iterator[AreaRecord]:
        for consumer, (copies, amounts) in self._area.consumers().items():
            yield AreaRecord(consumer.kind, consumer.name, consumer.location, copies, dict(amounts))

    def origins(self, known: Collection[Location]) -> list[list[Location]]:
        """For each line of the Verilog, the lines of Python behind it. Those that are `known` tell files apart."""
        control = ControlOrigins(self._schedule.original, state_of(self._schedule), self._own_modules)
        return control.completed(verilog_origins(self.core.verilog, self._origins_by_name(control), known))

    def _origins_by_name(self, control: ControlOrigins) -> dict[str, dict[str, list[Location]]]:
        """For each module."""
        origins = {
            self._module_name(wired): control.of_control(wired) | origins_by_name(wired, self._made_by)
            for wired in self._instances
        }
        for core, module in (self._bare, self._module_name(self._wired.top)), (self.core, self.core.name):
            names = origins.setdefault(module, {})
            for argument in core.arguments:
                for pin in argument.pins():
                    names[pin.name] = list(
                        dict.fromkeys([*self._made_by.of(argument.buffer), *names.get(pin.name, ())])
                    )
        return origins

    def _module_name(self, wired: Wired) -> str:
        return self._inner_name if wired is self._wired.top else wired.netlist.name

    @cached_property
    def _loop_anchors(self) -> dict[fsm.ScheduledFunction, list[Anchor]]:
        """For the loops of each module, in their order."""
        namesakes: dict[tuple[str, Location], dict[tuple[Function, int], None]] = defaultdict(dict)
        order = {function: n for n, function in enumerate(self._wired.scheduled.prepared.program.functions)}
        for module in sorted(self._own_modules, key=lambda module: order.get(module.function, -1)):
            for position, plan in enumerate(module.loops):
                namesakes[plan.name, plan.location][module.function, position] = None
        anchors: dict[fsm.ScheduledFunction, list[Anchor]] = defaultdict(list)
        for module in self._own_modules:
            for position, (plan, states) in enumerate(zip(module.loops, loop_states(module), strict=True)):
                alike = list(namesakes[plan.name, plan.location])
                rank = alike.index((module.function, position)), len(alike)
                region = replace(self._region(module, states), loop=plan.name, rank=rank)
                anchors[module].append(_anchor(plan.location, region))
        return anchors

    @cached_property
    def _state_names(self) -> dict[fsm.State, str]:
        """A function of fixed latency has no FSM."""
        modules = (module for module in self._own_modules if not module.unit)
        return {state: name for module in modules for state, name in FsmPrinter(module).names.items()}

    def _region(self, module: fsm.ScheduledFunction, states: Sequence[fsm.State]) -> CodeRegion:
        names = tuple(self._state_names[state] for state in states if state in self._state_names)
        return CodeRegion(self._module_name(self._own_modules[module]), names)

    def anchored_estimate(self) -> Estimate:
        """In which each loop's location says which of that line's loops it is."""
        functions = []
        for function, wired in zip(self.estimate.functions, self._instances, strict=True):
            plans = zip(wired.module.loops, self._loop_anchors[wired.module], strict=False)
            anchors = (anchor for plan, anchor in plans if not plan.is_implicit)
            loops = (replace(loop, location=next(anchors, loop.location)) for loop in function.loops)
            functions.append(replace(function, loops=tuple(loops)))
        anchors_by_name = {
            (loop.function, loop.name): loop.location for function in functions for loop in function.loops
        }
        rewrites = []
        for rewrite in self.estimate.rewrites:
            at = anchors_by_name.get((rewrite.function, rewrite.loop), rewrite.location)
            rewrites.append(replace(rewrite, location=at) if str(at) == str(rewrite.location) else rewrite)
        return replace(self.estimate, functions=tuple(functions), rewrites=tuple(rewrites))

    @cached_property
    def _breakdown(self) -> CycleBreakdown:
        design = self._wired.scheduled
        return cycle_breakdown(design, stated_values(design.prepared, self._sizes), self.estimate.functions[0].cycles)

    @cached_property
    def time(self) -> TimeRecord:
        """A whole run, with what its buses add."""
        (run,), expected = self._time(self._breakdown.run), self.estimate.expected_cycles
        if expected is None or run.cycles is None or expected <= run.cycles:
            return run
        buses = TimeRecord("buses", "", cycles=expected - run.cycles)
        return replace(run, each=expected, cycles=expected, parts=(*run.parts, buses))

    def _time(self, span: CycleSpan) -> Iterator[TimeRecord]:
        parts = tuple(record for part in span.parts for record in self._time(part))
        figures = span.calls, span.each, span.cycles
        record = TimeRecord(span.kind, span.name, span.location, *figures, parts, span.overlap)
        record = replace(record, is_slowest=span.is_slowest, copies=span.copies)
        if span.schedule and span.kind != "function":
            record = replace(record, ii=span.schedule.interval if span.loop else None, depth=span.schedule.depth)
        if span.module in self._own_modules and span.loop:
            position = next(n for n, plan in enumerate(span.module.loops) if plan is span.loop)
            record = replace(record, location=self._loop_anchors[span.module][position], limit=span.loop.limit)
        # The loop that only repeats the runs is none of the user's.
        if span.loop and span.loop.is_implicit and not span.schedule:
            yield from parts
        else:
            yield replace(record, kind="straight", name="") if span.loop and span.loop.is_implicit else record

    def pipelines(self) -> Iterator[PipelineRecord]:
        """Those of the user's functions: the loops of each in their order, and then its straight-line code."""
        homes = Homes(self._wired, self.estimate)
        for module in self._own_modules:
            plans = zip(module.loops, self._loop_anchors[module], strict=True)
            loops = {plan.pipeline: (plan, anchor) for plan, anchor in plans if plan.pipeline}
            pipelines = (
                state for state in module.states if isinstance(state, fsm.PipelineState) and state not in loops
            )
            for pipeline in (*loops, *sorted(pipelines, key=lambda pipeline: pipeline.location.line)):
                schedule = pipeline.schedule
                plan, at = loops.get(pipeline) or (None, _anchor(pipeline.location, self._region(module, [pipeline])))
                ii = module.unit.interval if module.unit else schedule.interval
                events = (event for node in schedule.problem.nodes if (event := self._event(node, schedule)))
                name, limit = (plan.name, plan.limit) if plan else (None, None)
                built = tuple(homes.placed(module, events))
                yield PipelineRecord(module.function.name, name, at, ii, schedule.depth, limit, built)

    def regions(self) -> Iterator[TaskGroupRecord]:
        for module, wired in self._own_modules.items():
            launches = (s for s in module.states if isinstance(s, fsm.CallState) and s in self._breakdown.tasks)
            for launch in sorted(launches, key=lambda launch: launch.tasks[0].location.line):
                yield task_group(wired, launch, self._breakdown.tasks[launch])

    def _event(self, node: Node, schedule: ModuloSchedule) -> Event | None:
        first, operator = schedule.starts[node], schedule.problem.operators[node]
        last = first + max([operator.span, *(output.latency for output in operator.outputs)])
        at = node.location, first, min(last, schedule.depth - 1)
        if isinstance(node, Operation):
            return Event("wires" if schedule.problem.wiring.is_wires(node) else "logic", *at, node.operands, (node,))
        if (kind := _KINDS.get(type(node))) is None:
            return None
        match node:
            case actions.MemoryAccess():
                return Event(kind, *at, node.operands[1:], node.results, node.buffer)
            case actions.StreamAccess():
                return Event(kind, *at, node.operands, node.results, node.stream)
            case actions.Invoke():
                kind = "unit" if node.function in self._library.units else kind
                return Event(kind, *at, node.operands, node.results, node.function.name)
            case actions.Fetch() | actions.Update() | actions.Restore():
                return Event(kind, *at, node.operands, node.results, node.register, node.has_effect)
            case actions.Exit():
                return Event(kind, *at, (node.enable,), ())
        return Event(kind, *at, node.operands, node.results)


def _anchor(location: Location, region: CodeRegion) -> Anchor:
    return Anchor(location.file, location.line, region)
