"""`autoschedule`."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Unpack

from hlsflow.devices.part import RESOURCE_TITLES
from hlsflow.errors import APIError, PerformanceWarning, ScheduleError, diverting_warnings, warn
from hlsflow.flow.autoscheduling.bounds import CycleBound, cycle_bound
from hlsflow.flow.autoscheduling.goal import TITLES, Goal, amount
from hlsflow.flow.autoscheduling.measuring import MeasuredDesign
from hlsflow.flow.autoscheduling.plans import unit_usage
from hlsflow.flow.autoscheduling.script import apply_script
from hlsflow.flow.autoscheduling.search import ScheduleSearch
from hlsflow.flow.estimation import Estimate
from hlsflow.flow.exploring.progress import status_line
from hlsflow.flow.options import EstimateOptions, applying
from hlsflow.schedule import Schedule
from hlsflow.schedule.schedule import require_unsealed
from hlsflow.support.choices import checked_switch
from hlsflow.support.names import comment_text
from hlsflow.support.recursion import deep_recursion

# A cause of fewer than this share of the cycles is not worth a line.
_LEAST_SHARE = 0.01


class BudgetError(ScheduleError):
    """No design that the search knows is within the budget, or reaches the interval."""


@dataclass(frozen=True)
class AutoSchedule:
    """What `autoschedule` did. `script` is Python that does the same to a new schedule `s` of the kernel."""

    script: str
    estimate: Estimate
    # Of the design as it was given; None if that could not be built.
    before: Estimate | None
    # The fewest cycles that the operators and the ports allow, what sets them, and where the other cycles go.
    bound: int
    bound_reason: str
    limits: tuple[str, ...]
    # Whether Ctrl-C ended the search early.
    interrupted: bool = False

    def __str__(self) -> str:
        return self.script


@deep_recursion()
def autoschedule(
    schedule: Schedule,
    *,
    multipliers: int | None = None,
    dsps: int | None = None,
    luts: int | None = None,
    brams: int | None = None,
    interval: int | None = None,
    bank_arguments: bool = False,
    progress: bool | None = None,
    **options: Unpack[EstimateOptions],
) -> AutoSchedule:
    """Apply to `schedule` the primitives that give the fewest cycles within a budget, by default 70% of the part.

    With `interval`, seek the least area that starts a run every so many cycles. `multipliers` bounds the float adders
    too. Only with `bank_arguments` do ports change. `options`, such as `device` and `clock_mhz`, are as for `estimate`.
    """
    if not isinstance(schedule, Schedule):
        cause = f"a value of type {type(schedule).__name__} is not a schedule"
        raise APIError(cause, "Pass what hcl.create_schedule(inputs, kernel) returns.")
    checked_switch(bank_arguments, "bank_arguments")
    require_unsealed(schedule)
    with applying(options, EstimateOptions) as chosen:
        goal = Goal.of(chosen.part, {"multipliers": multipliers, "dsps": dsps, "luts": luts, "brams": brams}, interval)
        if chosen.sizes is None and schedule.program.sizes:
            chosen = replace(chosen, sizes={size.name: size.most for size in schedule.program.sizes})
        interrupted = False
        with status_line("Scheduling", progress) as report, diverting_warnings(lambda _: None):
            search = ScheduleSearch(schedule, goal, chosen, bank_arguments, report)
            try:
                search.run()
            except KeyboardInterrupt:
                if not (search.best and _reaches(search.best, goal)):
                    raise
                interrupted = True
        best = search.best
        if not best or not _reaches(best, goal):
            raise _refusal(search, goal)
        bound = _bound(search, best, goal)
        limits = tuple(_limits(search, best, bound, goal))
        script = _heading(best, bound, limits, interrupted) + (best.script and f"\n{best.script}")
        with diverting_warnings(lambda _: None):
            apply_script(schedule, script)
    for resource, title in RESOURCE_TITLES.items():
        if (share := best.estimate.utilization.get(resource, 0)) > 1:
            cause = f"the schedule takes {share:.0%} of the {title} of the {goal.part.die}"
            warn(PerformanceWarning, f"{cause}. Give a budget for those too, or choose a larger part.")
    if interrupted:
        warn(PerformanceWarning, "the search was interrupted. The schedule is the best that it had found.")
    before = search.start.estimate if search.start else None
    return AutoSchedule(script, best.estimate, before, *bound, limits, interrupted)


def _reaches(design: MeasuredDesign, goal: Goal) -> bool:
    return goal.interval is None or (design.time is not None and design.time <= goal.interval)


def _refusal(search: ScheduleSearch, goal: Goal) -> BudgetError:
    if best := search.best:
        if best.time is None:
            cause = f"no interval of {goal.interval:,} can be promised: data decide this design's cycles"
            return BudgetError(cause, "Give a budget without an interval.")
        cause = f"no schedule that was found reaches an interval of {goal.interval:,} within the budget"
        return BudgetError(cause, f"The least that would do is interval={math.ceil(best.time)}.{search.advice}")

    def excess(design: MeasuredDesign) -> float:
        return sum(max(used - most, 0) / (most + 1) for used, most in zip(design.usage, goal.budget, strict=True))

    usage = min(search.designs, key=excess).usage
    over = usage.excess(goal.budget)
    needs = " and ".join(
        f"{amount(getattr(usage, name), name)} (the budget is {getattr(goal.budget, name):,})" for name in over
    )
    least = usage._replace(multipliers=max(usage.multipliers, usage.adders))
    keywords = dict.fromkeys("multipliers" if name == "adders" else name for name in over)
    remedy = f"The least that would do is {', '.join(f'{name}={getattr(least, name)}' for name in keywords)}."
    return BudgetError(f"the budget cannot be met: the smallest design that was found has {needs}", remedy)


def _bound(search: ScheduleSearch, best: MeasuredDesign, goal: Goal) -> CycleBound:
    """For the budget's operators, or else for those that the design has."""
    written = next(iter(search.structures), None)
    if not written:
        return CycleBound(1, "one cycle")
    available = best.usage if goal.budget.multipliers == math.inf else goal.budget
    multiplied = {profile.nest.key for profile in written.profiles}
    if made := search.designs[best]:
        multiplied = {plan.nest.key for plan in made.allocation.plans if unit_usage(plan.units).multipliers}
    bound = cycle_bound(written.profiles, written.allocator.rules, available, multiplied)
    # The generator may find that some entries of a table need no multiplier.
    is_beaten = best.time is None or best.time < bound.cycles
    return cycle_bound(written.profiles, written.allocator.rules, available) if is_beaten else bound


def _limits(search: ScheduleSearch, best: MeasuredDesign, bound: CycleBound, goal: Goal) -> Iterator[str]:
    usage, loops = best.usage, best.estimate.loops
    if 0 < usage.multipliers < goal.budget.multipliers < math.inf:
        yield f"It uses {usage.multipliers:,} of the {goal.budget.multipliers:,} multipliers."
    for name in ("dsps", "luts", "brams"):
        if (used := getattr(usage, name)) > 0.75 * (most := getattr(goal.budget, name)):
            yield f"It takes {used:,} of the {most:,} {TITLES[name]}."
    faster = (each for each in search.rewired if each.cycles < best.cycles and each.usage.fits(goal.budget))
    if goal.interval is None and (other := min(faster, key=lambda each: each.cycles, default=None)):
        names = ", ".join(sorted(search.rewired[other]))
        yield f"A faster design changes the pins of {names}, which only bank_arguments allows."
    made = search.designs[best]
    planned = made.loops(best.estimate).items() if made else ()
    for loop in sorted(loops, key=lambda loop: -(loop.cycles or math.inf))[:8]:
        if loop.cycles is None or loop.cycles >= _LEAST_SHARE * best.cycles:
            trips = "iterations that data decide" if loop.trips is None else f"{loop.trips:,} iterations"
            causes = (plan.limit.cause for plan, own in planned if own is loop)
            limit = loop.limit or next((f"{cause}." for cause in causes if cause), "")
            because = f", because of {limit}" if limit and loop.ii != 1 else "."
            yield f"The loop {loop.name} has {trips} at II {loop.ii}, and a depth of {loop.depth}{because}"


def _heading(best: MeasuredDesign, bound: CycleBound, limits: tuple[str, ...], interrupted: bool) -> str:
    cycles = "Data decide its cycles." if best.time is None else f"It takes {round(best.time):,} cycles."
    if best.time is not None and best.time < (latency := best.estimate.cycles or 0):
        cycles = f"A run takes {latency:,} cycles, and the interval is {best.time:,g}."
    made = "Written by hcl.autoschedule." if best.script else "hcl.autoschedule found nothing to improve."
    if interrupted:
        made = "Written by hcl.autoschedule, whose search was interrupted."
    lines = [f"{made} {cycles} The bound is {bound.cycles:,}: {bound.reason}.", *limits]
    wrapped = (textwrap.fill(comment_text(line), 118, initial_indent="# ", subsequent_indent="#   ") for line in lines)
    return "".join(f"{line}\n" for line in wrapped)
