"""Checks a candidate by the hardware generator's own estimate."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping

from hlsflow.backends.rtl.loop_rewrites.cost import CycleCost
from hlsflow.backends.rtl.loop_rewrites.search import cycle_cost
from hlsflow.flow.autoscheduling.goal import Usage
from hlsflow.flow.autoscheduling.pins import ArgumentPins, pins_of
from hlsflow.flow.estimation import Estimate, estimate_of
from hlsflow.flow.options import Options
from hlsflow.flow.targets import lower, wired_of
from hlsflow.ir.statements import Dataflow
from hlsflow.schedule import Schedule
from hlsflow.support.records import record


@record(eq=False)
class MeasuredDesign:
    script: str
    estimate: Estimate
    # The cycles of a run, or between runs where that is what counts. None if data decide them.
    time: float | None
    # What it takes on assumed trip counts. None for tasks, whose waits for each other that does not see.
    cost: CycleCost | None
    pins: Mapping[str, ArgumentPins]
    usage: Usage

    @property
    def cycles(self) -> float:
        return self.time if self.time is not None else self.cost.long if self.cost else math.inf

    def is_no_slower_than(self, other: MeasuredDesign) -> bool:
        if self.time is not None and other.time is not None:
            return self.time <= other.time
        if self.cost and other.cost:
            return self.cost.short <= other.cost.short and self.cost.long <= other.cost.long
        # Tasks whose cycles have become known no longer take turns at a RAM.
        return self is other or (self.time is not None and other.cost is None)


def measured(schedule: Schedule, script: str, options: Options, by_interval: bool) -> MeasuredDesign:
    module = lower(copy.copy(schedule))
    design = wired_of(module, options)
    found = estimate_of(design, options.sizes, options.memory_latency)
    times = [found.expected_cycles, found.interval]
    if by_interval or schedule.program.control == "ap_ctrl_none":
        times.reverse()
    time = next((each for each in times if each is not None), None)
    usage = Usage(found.multipliers, found.operators["fadd"], found.dsps, found.luts, found.brams)
    has_tasks = any(isinstance(each, Dataflow) for each in module.program.statements())
    return MeasuredDesign(
        script, found, time, None if has_tasks else cycle_cost(design.scheduled), pins_of(design), usage
    )
