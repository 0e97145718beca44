"""The search: it builds the model's best design, estimates it, and corrects the model by what that shows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from hlsflow.analysis.operator_usage import possible_kinds
from hlsflow.backends.rtl.outcomes import LoopLimit
from hlsflow.devices.device import Device
from hlsflow.errors import HCLError, HCLNotImplementedError, ScheduleError
from hlsflow.flow.autoscheduling.allocation import PlanAssignment
from hlsflow.flow.autoscheduling.bounds import sure_work
from hlsflow.flow.autoscheduling.candidates import Candidate
from hlsflow.flow.autoscheduling.goal import Goal, Usage
from hlsflow.flow.autoscheduling.measuring import MeasuredDesign, measured
from hlsflow.flow.autoscheduling.pins import ArgumentPins, changed_arguments
from hlsflow.flow.autoscheduling.plans import NestPlan, NestPlanner
from hlsflow.flow.autoscheduling.realising import (
    RefusedPlanError,
    with_fewest_operators,
    with_ports_kept,
    with_products_in_logic,
)
from hlsflow.flow.autoscheduling.script import ScriptWriter
from hlsflow.flow.autoscheduling.structures import DesignStructure, Modeller
from hlsflow.flow.autoscheduling.units import OperationCosts
from hlsflow.flow.autoscheduling.whole_pipeline import has_chosen_control, whole_pipeline, with_operators_shared
from hlsflow.flow.options import Options
from hlsflow.schedule import Schedule

MAX_ESTIMATES = 8
_MAX_PROPOSALS = 24
# The model must promise this share more than the best design has, and may be wrong by the other.
_LEAST_PROMISE, _TOLERANCE = 0.02, 0.05
# How much slower a structure is taken to be, once a design of it has failed for no nest that can be named.
_PENALTY = 2
# How far the model may overrate the LUTs of logic that constants simplify.
_MOST_OVERESTIMATE = 4


class _Proposal(NamedTuple):
    rank: tuple[float, float]
    structure: DesignStructure
    allocation: PlanAssignment


class _Calibration:
    """How one structure's estimates have differed from its model."""

    def __init__(self) -> None:
        self.usage, self.cycles = Usage(1, 1, 1, 1, 1), 1.0
        self.allocations: list[PlanAssignment] | None = None


class ScheduleSearch:
    """`designs` grows with each estimate, so the best so far is there if `run` is interrupted."""

    def __init__(
        self, schedule: Schedule, goal: Goal, options: Options, bank_arguments: bool, report: Callable[[str], None]
    ) -> None:
        self._schedule, self._goal, self._options, self._report = schedule, goal, options, report
        self._bank_arguments = bank_arguments
        self.start: MeasuredDesign | None = None
        self.designs: dict[MeasuredDesign, Candidate | None] = {}
        self.structures: dict[DesignStructure, _Calibration] = {}
        # Those that are left out of `designs`, since they change the pins of these arguments.
        self.rewired: dict[MeasuredDesign, set[str]] = {}
        # What the user could allow, so that a shorter interval is reached.
        self.advice = ""
        self._tried: set[str] = set()
        self._refusal: HCLError | None = None
        self._is_optimistic = False

    def run(self) -> None:
        self._report("estimating the design as it is")
        self.start = self._measured(ScriptWriter(self._schedule))
        self._report("modelling its loops")
        self.structures = {structure: _Calibration() for structure in self._modeller().structures()}
        self._try_proposals()
        self._overlap_copies()
        self._pipeline_the_whole()
        for script in self._last_resorts():
            if not any(design.usage.fits(self._goal.budget) for design in self.designs):
                self._measured(script)
        self._ask_for_reached_intervals()
        if not self.designs:
            assert self._refusal
            raise self._refusal

    @property
    def best(self) -> MeasuredDesign | None:
        """The start is passed over for a slower design only if it is over the budget, or an interval is sought."""
        goal, start = self._goal, self.start
        fitting = [design for design in self.designs if design.usage.fits(goal.budget)]
        if start in fitting and goal.interval is None:
            fitting = [design for design in fitting if design.is_no_slower_than(start)]
        return min(fitting, key=self._rank, default=None)

    def _try_proposals(self) -> None:
        for _ in range(_MAX_PROPOSALS):
            proposal = min(self._proposals(), key=lambda each: each.rank, default=None)
            if proposal and self._goal.interval is not None and proposal.rank[0] > 1 and not self._is_optimistic:
                self._doubt_the_area()
            elif len(self._tried) > MAX_ESTIMATES or not proposal or not self._is_promising(proposal):
                break
            else:
                self._try(proposal.structure, proposal.allocation)

    def _doubt_the_area(self) -> None:
        """Before an interval is given up, designs that the model holds too large get their estimate."""
        self._is_optimistic = True
        for known in self.structures.values():
            known.usage, known.allocations = known.usage._replace(luts=known.usage.luts / _MOST_OVERESTIMATE), None

    def _rank(self, design: MeasuredDesign) -> tuple[float, float]:
        return self._goal.rank(design.cycles, design.usage)

    def _modeller(self) -> Modeller:
        options = self._options
        probing = replace(options, sizes=None, memory_latency=None)
        device = Device(options.device, options.clock_mhz)
        costs = OperationCosts(device, lambda probe: measured(probe, "", probing, False).estimate, self._in_logic)
        ports = {name: pins.count for name, pins in self._kept_pins.items()}
        return Modeller(self._schedule, self._goal, costs, options.sizes or {}, self._bank_arguments, ports)

    @property
    def _in_logic(self) -> bool:
        """Whether the budget has too few DSPs for even one of the design's multipliers."""
        used = self.start.usage if self.start else Usage(1, dsps=1)
        return self._goal.budget.dsps < used.dsps / max(used.multipliers, 1)

    @property
    def _kept_pins(self) -> Mapping[str, ArgumentPins]:
        return {} if self._bank_arguments or not self.start else self.start.pins

    def _proposals(self) -> Iterator[_Proposal]:
        goal = self._goal
        for structure, known in self.structures.items():
            budget = Usage(*(most / scale for most, scale in zip(goal.budget, known.usage, strict=True)))
            if known.allocations is None:
                known.allocations = structure.allocator.allocations(budget)
            fitting = [allocation for allocation in known.allocations if allocation.usage.fits(budget)]
            for allocation in fitting or known.allocations:
                usage = Usage(*(used * scale for used, scale in zip(allocation.usage, known.usage, strict=True)))
                rank = goal.rank(allocation.cycles * known.cycles, usage)
                yield _Proposal(rank if fitting else (math.inf, rank[1]), structure, allocation)

    def _is_promising(self, proposal: _Proposal) -> bool:
        if not (best := self.best) or (best.time is None and len(self._tried) == 1):
            return True
        speed, area = self._rank(best)
        if self._goal.interval is not None and speed == proposal.rank[0] == 1:
            return proposal.rank[1] < area * (1 - _TOLERANCE)
        return proposal.rank[0] < speed * (1 - _LEAST_PROMISE * (self._goal.interval is None))

    def _overlap_copies(self) -> None:
        """The model has no ping-pong buffers, so they are tried on the best design that copies tiles."""
        if (best := self.best) and (made := self.designs[best]) and self._goal.interval is None:
            plans = made.allocation.plans
            copying = sum(plan.nest.runs * copy.cycles for plan in plans for copy in plan.copies if copy.level >= 0)
            if copying > _TOLERANCE * made.allocation.cycles:
                with suppress(RefusedPlanError):
                    self._built(replace(made, overlaps_copies=True))

    def _pipeline_the_whole(self) -> None:
        """The model's nests take turns, so it knows no interval that is shorter than a run."""
        interval = self._goal.interval
        if interval is None or (self.best and self.best.cycles <= interval):
            return
        work = sure_work(next(iter(self.structures)).profiles) if self.structures else Usage()
        if not Usage().plus(work, 1 / interval).fits(self._goal.budget) or not (
            script := whole_pipeline(self._schedule)
        ):
            return
        if not (self._bank_arguments or self._schedule.program.is_on_wires):
            self.advice = " With bank_arguments=True, the arguments may become wires and runs may overlap."
        elif self._schedule.program.control != script.program.control and has_chosen_control(self._schedule):
            self.advice = ' Runs can overlap under s.control("ap_ctrl_chain").'
        elif design := self._measured(script):
            self._measured(with_operators_shared(script, design.estimate.operators, interval))

    def _ask_for_reached_intervals(self) -> None:
        """The best design gives way to its like whose pipelines ask for no II that they miss."""
        while (best := self.best) and (made := self.designs[best]):
            like = self._built(made.as_reached(best.estimate))
            if not like or like not in self.designs:
                return
            if not (like.usage.fits(self._goal.budget) and like.is_no_slower_than(best)):
                return
            del self.designs[best]

    def _try(self, structure: DesignStructure, allocation: PlanAssignment) -> None:
        known, candidate = self.structures[structure], Candidate(structure, allocation)
        assert known.allocations is not None
        known.allocations.remove(allocation)
        try:
            script = candidate.script(self._kept_pins, self._in_logic)
        except RefusedPlanError as refused:
            self._slow_down(structure, refused.plan, math.inf)
            return
        if script.text in self._tried:
            return
        design = self._measured(script, candidate)
        if design and design in self.rewired:
            self._spare_pins(structure, self.rewired[design])
            return
        if design and self._has_spare_operators(design, allocation):
            # The generator gives a tight recurrence operators of its own, as sharing would lengthen it.
            pairs = zip(structure.allocator.planners, allocation.plans, strict=True)
            if tight := [
                planner for planner, plan in pairs if design.usage.adders and planner.lengthen_recurrences(plan)
            ]:
                self._replan(structure, *tight)
                return
            limited = self._built(replace(candidate, has_limits=True))
            if limited and limited.cycles <= design.cycles * (1 + _TOLERANCE):
                design = limited
        if design:
            self._learn(candidate, design)
        else:  # Sealing refused it, and does not say for which nest.
            known.cycles *= _PENALTY

    def _spare_pins(self, structure: DesignStructure, arguments: set[str]) -> None:
        """The nests that write these arguments are held to their order. If they were, the structure is at fault."""
        held = [(each, p) for each in self.structures for p in each.allocator.planners if p.keep_writes(arguments)]
        for each, planner in held:
            self._replan(each, planner)
        if not held:
            self.structures[structure].cycles *= _PENALTY

    def _has_spare_operators(self, design: MeasuredDesign, allocation: PlanAssignment) -> bool:
        """Whether it is over the budget only for operators that were not planned."""
        over = set(design.usage.excess(self._goal.budget)).difference(allocation.usage.excess(self._goal.budget))
        return not over.isdisjoint(("multipliers", "adders", "dsps")) and design.usage[:2] != allocation.usage[:2]

    def _learn(self, candidate: Candidate, design: MeasuredDesign) -> None:
        structure, allocation = candidate.structure, candidate.allocation
        known, budget = self.structures[structure], self._goal.budget
        scales = known.usage._asdict()
        for name, actual, planned in zip(Usage._fields, design.usage, allocation.usage, strict=True):
            if actual > getattr(budget, name):
                scales[name] = max(actual / max(planned, 1), scales[name]) * 1.02
                known.allocations = None
            elif name == "luts" and (len(self._tried) <= 2 or self._is_optimistic):
                scales[name] = actual / max(planned, 1)
        known.usage = Usage(**scales)
        for other in self.structures.values() if self._is_optimistic else ():  # The doubt is settled for all.
            other.usage = other.usage._replace(luts=max(other.usage.luts, scales["luts"]))
        explained = 0.0
        for plan, loop in candidate.loops(design.estimate).items():
            if loop.ii and loop.ii > plan.ii:
                explained += plan.cycles * (loop.ii / plan.ii - 1)
                is_recurrence = isinstance(loop.limit, LoopLimit) and loop.limit.is_recurrence
                self._slow_down(structure, plan, loop.ii / plan.ii, is_recurrence)
        ratio = design.cycles / (allocation.cycles + explained)
        misses_interval = self._goal.interval is not None and design.cycles > self._goal.interval
        if not explained or (ratio > 1 + _TOLERANCE) or misses_interval:
            known.cycles = max(ratio, known.cycles if misses_interval else 0)
        if misses_interval and ratio < 1 + 2 * _TOLERANCE:  # A near miss is the model's own, in every structure.
            for other in self.structures.values():
                other.cycles = max(other.cycles, ratio)

    def _slow_down(self, structure: DesignStructure, plan: NestPlan, times: float, is_recurrence: bool = False) -> None:
        planner = next(each for each in structure.allocator.planners if each.nest is plan.nest)
        planner.learn(plan, times, is_recurrence)
        self._replan(structure, planner)

    def _replan(self, structure: DesignStructure, *planners: NestPlanner) -> None:
        for planner in planners:
            structure.allocator.replan(planner)
        self.structures[structure].allocations = None

    def _last_resorts(self) -> Iterator[ScriptWriter]:
        """The smallest designs that are known, which no budget changes."""
        for in_logic in (False, True):
            with suppress(ScheduleError):
                if possible_kinds(self._schedule.program.top.body):
                    script = with_ports_kept(with_fewest_operators(ScriptWriter(self._schedule)), self._kept_pins)
                    yield with_products_in_logic(script) if in_logic else script

    def _built(self, candidate: Candidate) -> MeasuredDesign | None:
        return self._measured(candidate.script(self._kept_pins, self._in_logic), candidate)

    def _measured(self, script: ScriptWriter, origin: Candidate | None = None) -> MeasuredDesign | None:
        """None if it has been tried, or is refused."""
        if script.text in self._tried:
            return None
        self._tried.add(script.text)
        if script.text:
            best = f"; the best has {self.best.time:,.0f} cycles" if self.best and self.best.time else ""
            self._report(f"estimating candidate {len(self._tried) - 1}{best}")
        try:
            design = measured(script.schedule, script.text, self._options, self._goal.interval is not None)
        except (ScheduleError, HCLNotImplementedError) as error:
            self._refusal = self._refusal or error
            return None
        if self.start and not self._bank_arguments and (changed := changed_arguments(self.start.pins, design.pins)):
            self.rewired[design] = changed
        else:
            self.designs[design] = origin
        return design
