"""`estimate`: reads the figures off a wired design, and off the models of its timing and its area."""

from __future__ import annotations

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields, replace
from functools import cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, Unpack

from hlsflow.data.sizes import sizes_stated
from hlsflow.devices.part import RESOURCE_TITLES, Part
from hlsflow.errors import APIError, PerformanceWarning, warn
from hlsflow.flow.estimation.results import (
    AreaEstimate,
    Estimate,
    ExternEstimate,
    FunctionEstimate,
    LoopEstimate,
    MemoryEstimate,
)
from hlsflow.flow.options import EstimateOptions, applying
from hlsflow.flow.targets import lower, wired_of
from hlsflow.ir.values import Constant
from hlsflow.schedule import Schedule
from hlsflow.support.recursion import deep_recursion

if TYPE_CHECKING:
    from hlsflow.backends.rtl.area.attribution import Amounts, DesignArea
    from hlsflow.backends.rtl.control.fsm import LoopPlan, ScheduledFunction
    from hlsflow.backends.rtl.control.latency import Known
    from hlsflow.backends.rtl.emit.callees import Wired
    from hlsflow.backends.rtl.emit.core import WiredDesign
    from hlsflow.backends.rtl.prepare import Prepared

_INNER_LOOPS = "the loops inside it, so its iterations do not overlap. If their bounds are fixed, pipeline it."


@deep_recursion()
def estimate(schedule: Schedule, **options: Unpack[EstimateOptions]) -> Estimate:
    """The cycles, loops, area and memories of the Verilog that `schedule` gives. More primitives may follow.

    Cycles that depend on a dim or on an integer scalar are counted if `sizes` gives it, by name.
    """
    with applying(options, EstimateOptions) as chosen:
        design = wired_of(lower(copy.copy(schedule)), chosen)
        return estimate_of(design, chosen.sizes, chosen.memory_latency)


@deep_recursion()
def estimate_of(
    design: WiredDesign,
    sizes: Mapping[str, int] | None = None,
    memory_latency: int | None = None,
    modelled: DesignArea | None = None,
) -> Estimate:
    """The area model is slow, so a caller that has run it gives the result as `modelled`."""
    from hlsflow.backends.rtl.area.ceiling import plainly_fits
    from hlsflow.backends.rtl.control.interval import run_interval, wired_run_cycles
    from hlsflow.backends.rtl.control.memory_timing import expected_cycles
    from hlsflow.sim.memory_model import check_latency

    @cache
    def area() -> DesignArea:
        from hlsflow.backends.rtl.area.attribution import DesignArea

        return modelled or DesignArea(design)

    instances, part = list(design.instances()), design.scheduled.device.part
    check_latency(memory_latency)
    known = stated_values(design.scheduled.prepared, sizes)
    counts = dict.fromkeys(instances, 0)
    for wired in instances:
        counts[wired] += 1
    functions = tuple(_function(wired, count, area, part, known) for wired, count in counts.items())
    plans = (plan for wired in counts for plan in wired.module.loops if not plan.is_implicit)
    loops = (loop for function in functions for loop in function.loops)
    # The shells around an AXI master and a register file take cycles that their buses decide.
    is_on_a_bus = design.scheduled.prepared.has_axi_arguments
    interval = run_interval(design.scheduled, known)
    is_one_run = (
        design.scheduled.control in ("ap_ctrl_hs", "ap_ctrl_chain") and not design.scheduled.prepared.overlap.loops
    )
    cycles = functions[0].cycles if is_one_run and not is_on_a_bus else None
    if design.scheduled.prepared.overlap.is_on_wires:
        cycles = wired_run_cycles(design.scheduled, known)
    result = Estimate(
        cycles,
        tuple(loop for loop, plan in zip(loops, plans, strict=True) if plan.is_innermost),
        functions,
        sum(wired.module.function in design.scheduled.library.multipliers for wired in instances),
        tuple(memory for wired in instances for memory in _memories(wired)),
        tuple(design.rewrites),
        interval.cycles,
        interval.limit,
        expected_cycles(design.scheduled, known, memory_latency) if cycles is None else cycles,
        tuple(design.scheduled.prepared.external.accesses),
        externs=tuple(_externs(instances)),
        **_deferred(lambda: area().total, part),
    )
    if not plainly_fits(design):
        _warn_unless_it_fits(result, area(), part)
    return result


def stated_values(prepared: Prepared, sizes: Mapping[str, int] | None) -> Known:
    """The values of the dims and the scalar arguments that `sizes` names."""
    scalars = prepared.scalars
    numbers = {name: sizes[name] for name in scalars if name in sizes} if isinstance(sizes, Mapping) else {}
    for name, number in numbers.items():
        if not isinstance(number, Integral) or not scalars[name].range.holds(int(number)):
            raise APIError(
                f"the scalar {name} cannot be {number!r}", f"Give a whole number that fits {scalars[name].type}."
            )
    dims = {name: number for name, number in sizes.items() if name not in numbers} if numbers and sizes else sizes
    known = prepared.values_at(sizes_stated(prepared.sizes, dims))
    return known | {scalars[name]: Constant(number) for name, number in numbers.items()}


def _externs(instances: Iterable[Wired]) -> Iterator[ExternEstimate]:
    for function, count in Counter(wired.module.function for wired in instances).items():
        if block := function.extern:
            yield ExternEstimate(function.name, block.module, function.location, count, block.latency, block.ii)


def _warn_unless_it_fits(result: Estimate, area: DesignArea, part: Part) -> None:
    for resource, title in RESOURCE_TITLES.items():
        needed, available = getattr(result, resource), part.capacity.of(resource)
        if needed > available:
            consumer, copies, amount = area.largest_consumer(resource)
            about = "about " * (resource in ("luts", "ffs"))
            taker = f"{copies} copies of {consumer.title}" if copies > 1 else consumer.title
            taker += f", from {consumer.location.brief}" if consumer.location else ""
            warn(
                PerformanceWarning,
                f"the design does not fit the {part.die}: it needs {about}{needed:,} {title}, and the part has "
                f"{available:,}. The largest share, {round(amount):,}, goes to {taker}.",
            )


def _deferred(amounts: Callable[[], Amounts], part: Part) -> dict[str, Any]:
    """The fields of `AreaEstimate`, for which `amounts` is called when one is first read."""
    resources = cache(deep_recursion()(lambda: _resources(amounts(), part)))
    return {each.name: resources for each in fields(AreaEstimate)}


def _resources(amounts: Amounts, part: Part) -> dict[str, Any]:
    from hlsflow.backends.rtl.area.hierarchy import OPERATOR_KINDS

    counts = {resource: round(amounts.get(resource, 0)) for resource in RESOURCE_TITLES}
    # Half a DSP takes a whole one.
    counts["dsps"] = math.ceil(round(amounts.get("dsps", 0), 6))
    shares = {resource: count / max(part.capacity.of(resource), 1) for resource, count in counts.items()}
    if not part.capacity.urams:
        del shares["urams"]
    return counts | {"utilization": shares, "operators": {kind: round(amounts.get(kind, 0)) for kind in OPERATOR_KINDS}}


def _function(
    wired: Wired, instances: int, area: Callable[[], DesignArea], part: Part, known: Known
) -> FunctionEstimate:
    from hlsflow.backends.rtl.control.fifo_model import cycles_with_stalls

    module, function = wired.module, wired.module.function
    cycles = cycles_with_stalls(module.duration, known)
    if cycles is not None and not module.unit:
        cycles += 1  # The one in which it is done.
    ii = module.unit.interval if module.unit else None
    of_loops = cache(lambda: list(area().of_loops(wired)))

    def loop(position: int, plan: LoopPlan) -> LoopEstimate:
        return replace(_loop(module, plan, known), **_deferred(lambda: of_loops()[position], part))

    loops = tuple(loop(position, plan) for position, plan in enumerate(module.loops) if not plan.is_implicit)
    resources = _deferred(lambda: area().of_function(wired), part)
    place = function.name, wired.netlist.name, function.location
    return FunctionEstimate(*place, instances, cycles, ii, loops, **resources)


def _loop(module: ScheduledFunction, plan: LoopPlan, known: Known) -> LoopEstimate:
    ii = depth = plan.iteration.cycles(known) if plan.iteration else None
    if plan.pipeline:
        ii, depth = plan.pipeline.schedule.interval, plan.pipeline.schedule.depth
    in_run_loop = plan.nesting > 0 and any(other.is_implicit for other in module.loops)
    place = plan.name, module.function.name, plan.location, plan.nesting - in_run_loop
    trips, cycles = plan.trips.cycles(known), plan.duration.cycles(known)
    limit = plan.limit or (None if plan.pipeline else _INNER_LOOPS)
    return LoopEstimate(*place, plan.pipeline is not None, trips, ii, depth, cycles, limit)


def _memories(wired: Wired) -> Iterator[MemoryEstimate]:
    from hlsflow.backends.rtl.emit.cells import Memory, Submodule

    for cell in wired.netlist.cells():
        if isinstance(cell, Memory):
            ports = len({address for _, address, _ in (*cell.reads, *cell.writes)})
            yield MemoryEstimate(cell.array.name, "rom" if cell.contents else "ram", cell.size, cell.array.bits, ports)
        elif isinstance(cell, Submodule) and (sizes := cell.parameters):
            yield MemoryEstimate(cell.stream, "fifo", sizes["DEPTH"], sizes["WIDTH"], 2)
