"""The cycles between successive runs of a design, and what limits them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from hlsflow.backends.rtl.control.fifo_model import cycles_with_stalls
from hlsflow.backends.rtl.control.fsm import (
    CallState,
    FinalState,
    LoopPlan,
    PipelineState,
    ScheduledFunction,
    SetupState,
    State,
    successors,
)
from hlsflow.backends.rtl.control.latency import CallLatency, ConcurrentTasks, Duration, Known, Series
from hlsflow.backends.rtl.control.run_latency import OneRun
from hlsflow.backends.rtl.graph.actions import Push
from hlsflow.backends.rtl.prepare.shell_streams import has_role
from hlsflow.backends.runner import mean_interval
from hlsflow.ir.storage import Stream
from hlsflow.support.records import record

if TYPE_CHECKING:
    from hlsflow.backends.rtl.control.design import ScheduledDesign

# The FIFO model plays about so many cycles to reach the steady state, in a number of runs that short periods divide.
_CYCLES_TO_SETTLE = 2000
_RUNS_STEP = 12


@record
class RunInterval:
    """`cycles` is a mean, and None if it depends on data or on a bus. There is no `limit` on an interval of 1."""

    cycles: float | None
    limit: str | None


def run_interval(design: ScheduledDesign, known: Known) -> RunInterval:
    top, overlap = design.top, design.prepared.overlap
    if not overlap.loops:
        return RunInterval(_without_overlap(design, known), overlap.obstacle)
    if own := _run_plan(top):
        return _of_loop(top, own)
    modules = [task.instance.module for state in top.states if isinstance(state, CallState) for task in state.tasks]
    tasks = [(module.function.name, _of_loop(module, plan)) for module in modules if (plan := _run_plan(module))]
    name, slowest = max(reversed(tasks), key=lambda task: task[1].cycles or float("inf"))
    alone = RunInterval(slowest.cycles, slowest.limit and f"the task {name!r}, and in it {slowest.limit}")
    if slowest.cycles is None:
        return alone
    together = _steady(top.duration, slowest.cycles, _launchers(design))
    if together is not None and together <= slowest.cycles:
        return alone
    return RunInterval(
        together,
        f"the FIFOs between the tasks, which make them wait for each other. Alone, the slowest, {name!r}, has an "
        f"interval of {slowest.cycles}. Deepen them, most of all where one path overtakes another.",
    )


def task_interval(module: ScheduledFunction) -> float | None:
    """Of a task whose runs overlap, if no other holds it up."""
    plan = _run_plan(module)
    return _of_loop(module, plan).cycles if plan else None


def wired_run_cycles(design: ScheduledDesign, known: Known) -> int | None:
    """From the start of a run to its `ap_done`, where the arguments are wires and runs overlap."""
    plan = _run_plan(design.top)
    if not plan or (cycles := cycles_with_stalls(plan.duration, known)) is None:
        return None
    if any(each is not plan and each.nesting == plan.nesting for each in design.top.loops):
        return None  # The first run waits while the RAMs of its state are refilled.
    # The stages behind the result, such as that of its skid buffer, are no part of the wait for it.
    return cycles - min(
        schedule.depth - 1 - start
        for schedule in design.top.schedules
        for node, start in schedule.starts.items()
        if isinstance(node, Push) and has_role(node.stream, "result")
    )


def _run_plan(module: ScheduledFunction) -> LoopPlan | None:
    return next((plan for plan in module.loops if isinstance(plan.duration, OneRun)), None)


def _of_loop(module: ScheduledFunction, plan: LoopPlan) -> RunInterval:
    cycles, where = _steady(plan.duration, _CYCLES_TO_SETTLE), f"the loop {plan.name!r} ({plan.location.brief})"
    if not plan.pipeline:
        inner = [each for each in module.loops if each.nesting == plan.nesting + 1 and each is not plan]
        names = ", ".join(f"{each.name!r} ({each.location.brief})" for each in inner)
        if len(inner) > 1:
            return RunInterval(cycles, f"the loops {names}, which run one after another. Make tasks of them.")
        if inner:
            return RunInterval(cycles, f"the loop {names}, which drains before the code around it runs.")
        return RunInterval(cycles, plan.limit)
    if (count := plan.trips.cycles({})) == 1:
        return RunInterval(cycles, plan.limit)
    ii = plan.pipeline.schedule.interval
    trips = f"the iterations of {where}, whose number depends on data"
    if count:
        trips = f"the {count:,} iterations of {where}"
    return RunInterval(cycles, f"{trips}, at II {ii}" + (f" because of {plan.limit}" if plan.limit else "."))


def _launchers(design: ScheduledDesign) -> dict[Stream, bool] | None:
    """Where a frame's first word starts a run, only the tasks that read one launch it. The others follow them."""
    loops = design.prepared.overlap.loops
    if design.control != "ap_ctrl_none" or design.has_stream_ports or not any(loop.inputs for loop in loops):
        return None
    return {loop.start: bool(loop.inputs) for loop in loops}


def _steady(duration: Duration, least: float, may_launch: Mapping[Stream, bool] | None = None) -> float | None:
    """What one more run adds, once so many have gone before that the FIFOs have filled."""
    runs = _RUNS_STEP * int(_CYCLES_TO_SETTLE / least / _RUNS_STEP) or 2
    fewer, more = (cycles_with_stalls(_repeated(duration, count), {}, may_launch) for count in (runs, 2 * runs))
    return None if fewer is None or more is None else mean_interval(more - fewer, runs)


def _repeated(duration: Duration, runs: int) -> Duration:
    match duration:
        case OneRun():
            return duration.times(runs)
        case Series(parts):
            # What comes before the first run, such as the refilling of state, is no part of an interval.
            return Series(tuple(_repeated(part, runs) for part in parts if _has_runs(part) or part.has_streams))
        case CallLatency(body):
            return replace(duration, body=_repeated(body, runs))
        case ConcurrentTasks(tasks):
            return replace(duration, tasks=tuple(_repeated(task, runs) for task in tasks))
    return duration


def _has_runs(duration: Duration) -> bool:
    return isinstance(duration, OneRun) or any(map(_has_runs, duration.members))


def _without_overlap(design: ScheduledDesign, known: Known) -> int | None:
    """A run, its cycle of `ap_done`, and the one in which the next starts."""
    parts = design.prepared.parts
    cycles = cycles_with_stalls(design.top.duration, known)
    if cycles is None or any(argument.protocol == "m_axi" for argument in parts):
        return None
    on_axis = {part.storage for argument, each in parts.items() if argument.protocol == "axis" for part in each}
    last = (s.schedule for s in design.top.states if isinstance(s, PipelineState) and any(map(_ends, successors(s))))
    waits_for_a_beat = any(
        isinstance(node, Push) and node.stream in on_axis and start == schedule.depth - 1
        for schedule in last
        for node, start in schedule.starts.items()
    )
    return cycles + 2 + waits_for_a_beat


def _ends(state: State | None) -> bool:
    while isinstance(state, SetupState) and not state.head_of:
        state = state.following
    return isinstance(state, FinalState)
