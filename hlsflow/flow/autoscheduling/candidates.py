"""A design that the model proposes: its script, and the loops of its hardware that each plan became."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from hlsflow.backends.rtl.outcomes import LoopLimit
from hlsflow.flow.autoscheduling.allocation import PlanAssignment
from hlsflow.flow.autoscheduling.pins import ArgumentPins
from hlsflow.flow.autoscheduling.plans import NestPlan, PlanLimit
from hlsflow.flow.autoscheduling.realising import (
    realised,
    with_planned_limits,
    with_ports_kept,
    with_products_in_logic,
    with_tasks,
)
from hlsflow.flow.autoscheduling.script import ScriptWriter
from hlsflow.flow.autoscheduling.structures import DesignStructure
from hlsflow.flow.estimation import Estimate, LoopEstimate
from hlsflow.support.records import record


@record(eq=False)
class Candidate:
    structure: DesignStructure
    allocation: PlanAssignment
    # Whether a loop that copies tiles moves one while it works on another.
    overlaps_copies: bool = False
    # Whether each stage is held to the operators of its plans.
    has_limits: bool = False

    def script(self, kept_pins: Mapping[str, ArgumentPins], in_logic: bool) -> ScriptWriter:
        script = with_ports_kept(realised(self.structure.script, self.allocation, self.overlaps_copies), kept_pins)
        if in_logic:
            script = with_products_in_logic(script)
        if self.structure.adds_dataflow:
            script = with_tasks(script)
        return with_planned_limits(script, self.structure.script, self.allocation) if self.has_limits else script

    def loops(self, estimate: Estimate) -> dict[NestPlan, LoopEstimate]:
        """A loop keeps only its place and its label through MLIR. Those that share both are told apart by order."""
        namesakes = defaultdict(list)
        for plan in self.allocation.plans:
            if plan.order:
                pipelined = plan.nest.loops[plan.order[-1]]
                namesakes[pipelined.location, pipelined.label].append(plan)
        found: dict[NestPlan, LoopEstimate] = {}
        for (location, label), plans in namesakes.items():
            loops = [loop for loop in estimate.loops if loop.location == location and label in loop.name]
            if len(loops) == len(plans):
                found.update(zip(plans, loops, strict=True))
            elif loops:
                found.update(dict.fromkeys(plans, max(loops, key=lambda loop: loop.cycles or 0)))
        return found

    def as_reached(self, estimate: Estimate) -> Candidate:
        """The same, but each pipeline asks for the II that it has in `estimate`, and so builds without a warning."""
        loops = self.loops(estimate)

        def reached(plan: NestPlan) -> NestPlan:
            if (loop := loops.get(plan)) and isinstance(loop.limit, LoopLimit) and loop.ii and loop.ii > plan.ii:
                return replace(plan, ii=loop.ii, limit=PlanLimit(loop.limit.cause))
            return plan

        return replace(self, allocation=self.allocation._replace(plans=tuple(map(reached, self.allocation.plans))))
