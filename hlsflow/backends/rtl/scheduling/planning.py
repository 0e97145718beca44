"""Takes a graph to a checked schedule, and tries the forms of a loop that may reach a smaller II."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from hlsflow.analysis.distances import Nest
from hlsflow.backends.rtl.graph.actions import Graph, Invoke, Read, Write
from hlsflow.backends.rtl.graph.bypass import can_bypass, with_bypass
from hlsflow.backends.rtl.graph.carry_splitting import may_split_carries
from hlsflow.backends.rtl.graph.comparisons import may_isolate_carried_terms
from hlsflow.backends.rtl.graph.constant_products import on_multipliers
from hlsflow.backends.rtl.graph.legalising import GraphForm
from hlsflow.backends.rtl.scheduling.checker import check
from hlsflow.backends.rtl.scheduling.formulation import build_problem
from hlsflow.backends.rtl.scheduling.interlocks import interlocked
from hlsflow.backends.rtl.scheduling.modulo import critical_rams, solve
from hlsflow.backends.rtl.scheduling.operators import Unit
from hlsflow.backends.rtl.scheduling.packing import gates_in_luts
from hlsflow.backends.rtl.scheduling.problem import Policy, SchedulingContext
from hlsflow.backends.rtl.scheduling.schedule import ModuloSchedule
from hlsflow.backends.rtl.scheduling.sinking import sink
from hlsflow.backends.rtl.scheduling.stalls import with_registered_stall
from hlsflow.backends.rtl.scheduling.units import as_unit
from hlsflow.ir.operator_policy import NO_POLICY, OperatorPolicy
from hlsflow.ir.statements import Function
from hlsflow.ir.storage import Buffer
from hlsflow.support.records import record

_MAX_BYPASS_DEPTH = 4
_LARGEST_LOGIC_TABLE = 1024
# Float adders are large, so each sum of a loop gets its own only if that takes more than this share off the II.
_LEAST_GAIN_OF_MORE_ADDERS = 0.25


@record
class Planner:
    context: SchedulingContext
    legalise: Callable[[Graph, GraphForm], Graph]
    # Where there is a margin, the planner that allows nothing for long wires.
    without_margin: Planner | None = None
    # What the user asks of the operators in the code at hand.
    operators: OperatorPolicy = NO_POLICY

    def under(self, operators: OperatorPolicy) -> Planner:
        """Units that are scheduled with and without a margin share no instance, which a limit may need."""
        other = self.without_margin.under(operators) if self.without_margin and not operators.limits else None
        return replace(self, without_margin=other, operators=operators)

    def _solved(self, legal: Graph, nest: Nest, policy: Policy) -> ModuloSchedule:
        return solve(build_problem(legal, nest, self.context, replace(policy, limits=self.operators.limits)))

    def _once(self, graph: Graph, policy: Policy) -> ModuloSchedule:
        return self._solved(self.legalise(graph, GraphForm(self.operators)), Nest([], lambda _: True), policy)

    def straight(self, graph: Graph) -> ModuloSchedule:
        return _finished(self._once(graph, Policy()))

    def unit(self, graph: Graph, calls_overlap: bool, arrival: float | None) -> tuple[ModuloSchedule, Unit]:
        """Where calls overlap, operators are shared only if ports keep the calls apart, and it costs no cycle."""

        def planned(shares: bool) -> tuple[ModuloSchedule, Unit]:
            schedule = self._once(graph, Policy(shares=shares, arrival=arrival))
            unit = as_unit(schedule, sink(schedule))
            check(schedule)
            return schedule, unit

        schedule, unit = planned(shares=not calls_overlap)
        if calls_overlap and unit.interval > 1 and len(schedule.problem.units) > 1:
            shared, thrifty = planned(shares=True)
            if thrifty.interval <= unit.interval and thrifty.span <= unit.span:
                return shared, thrifty
        return schedule, unit

    def loop(
        self, graph: Graph, nest: Nest, wanted: int, packs_gates: bool = False, interlocks: bool = False
    ) -> ModuloSchedule:
        """A margin may cost latency but no II: a recurrence is a small circuit, which the placer keeps together."""
        policy = Policy(wanted, packs_gates=packs_gates)
        best = self._fastest(graph, nest, policy)
        if self.without_margin and is_limited_by_delay(best):
            best = min(best, self.without_margin._fastest(graph, nest, policy), key=_interval)
        if interlocks and is_limited_by_delay(best):
            legal, policy = (
                self.legalise(graph, GraphForm(self.operators)),
                replace(policy, limits=self.operators.limits),
            )
            problems = (build_problem(legal, nest, self.context, replace(policy, shares=s)) for s in (True, False))
            best = min(best, next(filter(None, map(interlocked, problems)), best), key=_interval)
        return _finished(best)

    def _fastest(self, graph: Graph, nest: Nest, policy: Policy) -> ModuloSchedule:
        """Hardware is spent only on a form that is faster, and saved only by one that is no slower."""
        device, form = self.context.device, GraphForm(self.operators)
        best = self._with_unsharing(graph, form, nest, policy)
        if is_limited_by_delay(best) and not policy.packs_gates and _has_packable_recurrence(best):
            packed = self._with_unsharing(graph, form, nest, packing := replace(policy, packs_gates=True))
            best, policy = (packed, packing) if _interval(packed) < _interval(best) else (best, policy)
        if is_limited_by_delay(best) and may_split_carries(graph, device):
            split = self._with_unsharing(graph, splitting := replace(form, splits_carries=True), nest, policy)
            best, form = (split, splitting) if _interval(split) < _interval(best) else (best, form)
        if is_limited_by_delay(best) and may_isolate_carried_terms(graph):
            moved = self._with_unsharing(graph, isolating := replace(form, isolates_carried_terms=True), nest, policy)
            best, form = (moved, isolating) if _interval(moved) < _interval(best) else (best, form)
        interval, chosen = _interval(best), partial(on_multipliers, graph, device, self.operators)
        if interval > 1 and chosen(interval) != chosen():
            shared = self._with_unsharing(graph, replace(form, constants_interval=interval), nest, policy)
            best = min(shared, best, key=_interval)
        return best

    def _with_unsharing(self, graph: Graph, form: GraphForm, nest: Nest, policy: Policy) -> ModuloSchedule:
        """An instance of its own, with no multiplexer, shortens a recurrence. The units beside it stay shared."""
        solved = partial(self._with_bypasses, graph, self.legalise(graph, form), form, nest)
        shared = solved(policy)
        if not is_limited_by_delay(shared) or not _unsharing_may_lower_ii(shared):
            return shared
        policy = replace(policy, shares=False, logic_table=_LARGEST_LOGIC_TABLE)
        unshared = solved(policy)
        gain = 1 - _interval(unshared) / _interval(shared)
        if gain <= (_LEAST_GAIN_OF_MORE_ADDERS if _has_several_float_adders(unshared) else 0):
            return shared
        if _interval(unshared) > 1 and (beside := _called_off_recurrences(unshared)):
            return min(solved(replace(policy, always_shared=beside)), unshared, key=_interval)
        return unshared

    def _with_bypasses(self, graph: Graph, legal: Graph, form: GraphForm, nest: Nest, policy: Policy) -> ModuloSchedule:
        tried = [self._solved(legal, nest, policy)]
        depths: dict[Buffer, int] = {}
        while rams := critical_rams(tried[-1]):
            rams = [ram for ram in rams if _may_still_limit(ram, depths.get(ram, 0), tried[0], tried[-1])]
            if depths and (arrays := {ram.bank_of for ram in rams if ram.bank_of and ram not in depths}):
                # Banks that share units fail a few at a time, which would take a round for each few.
                written = (action.buffer for action in graph.actions if isinstance(action, Write))
                rams += (bank for bank in written if bank.bank_of in arrays and bank not in depths)
            deeper = {ram: depths.get(ram, 0) + 1 for ram in rams if can_bypass(graph, ram)}
            if not deeper or max(deeper.values()) > _MAX_BYPASS_DEPTH:
                break
            depths |= deeper
            tried.append(self._solved(self.legalise(with_bypass(graph, nest, depths), form), nest, policy))
        return min(tried, key=_interval)


def is_limited_by_delay(schedule: ModuloSchedule) -> bool:
    return schedule.bottleneck is not None and schedule.bottleneck.kind in ("recurrence", "bounds")


def _may_still_limit(ram: Buffer, depth: int, plain: ModuloSchedule, bypassed: ModuloSchedule) -> bool:
    """Whether the recurrence through `ram`, which fitted the II of `plain`, could fail below that of `bypassed`."""
    edges = (edge for edge in plain.problem.edges if edge.cause is ram and isinstance(edge.second, Read))
    distance = max((edge.distance for edge in edges if 0 < edge.distance <= depth + 1), default=1)
    return not depth or (_interval(bypassed) - 1) * (depth + 1) <= _interval(plain) * distance


def _has_packable_recurrence(schedule: ModuloSchedule) -> bool:
    """Whether it has gates on words, as a CRC or a scrambler has, of which several fit one LUT."""
    problem = schedule.problem
    packed = gates_in_luts(problem.graph, problem.wiring, problem.context.device.part.lut_inputs)
    return any(inner and gate.type.bits > 1 and gate in schedule.recurrent for gate, inner in packed.items())


def _has_several_float_adders(schedule: ModuloSchedule) -> bool:
    calls = (action for action in schedule.problem.graph.actions if isinstance(action, Invoke))
    return sum(schedule.problem.context.kinds.get(call.function) == "fadd" for call in calls) > 1


def _called_off_recurrences(schedule: ModuloSchedule) -> frozenset[Function]:
    """The functions that have several calls, none of them on a recurrence."""
    calls = [action for action in schedule.problem.graph.actions if isinstance(action, Invoke)]
    counts = Counter(call.function for call in calls)
    recurrent = {call.function for call in calls if call in schedule.recurrent}
    return frozenset(function for function, count in counts.items() if count > 1 and function not in recurrent)


def _unsharing_may_lower_ii(schedule: ModuloSchedule) -> bool:
    """Whether anything is shared or is a ROM. Nothing else gains from more instances, ports or logic."""
    operators = schedule.problem.operators.values()
    return any(operator.claims or any(output.latency for output in operator.outputs) for operator in operators)


def _interval(schedule: ModuloSchedule) -> int:
    return schedule.interval or 0


def _finished(schedule: ModuloSchedule) -> ModuloSchedule:
    sink(schedule)
    schedule = with_registered_stall(schedule)
    check(schedule)
    return schedule
