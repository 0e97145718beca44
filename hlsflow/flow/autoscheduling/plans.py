"""The analytic model of one nest: the cycles and resources of each way to unroll, order and feed it.

A plan splits each loop by its factor, moves the inner parts innermost, and pipelines the last of the outer parts.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from hlsflow.flow.autoscheduling.goal import Goal, Usage
from hlsflow.flow.autoscheduling.memories import Banks, MemoryRules, UnrolledAccesses, box, given_banks, ram_cost
from hlsflow.flow.autoscheduling.nests import Freedom, LoopNest
from hlsflow.flow.autoscheduling.profiles import NestProfile, ReferenceGroup
from hlsflow.flow.autoscheduling.recurrences import NestDependences
from hlsflow.flow.autoscheduling.units import UnitCost
from hlsflow.flow.autoscheduling.unrollings import Factors, Order, directed_factors, keeps_order, orders, unrollings
from hlsflow.ir.storage import Buffer, Lifetime
from hlsflow.support.records import record

# The compiler's time grows with the operations in a pipeline, and with the inputs of its banks' multiplexers.
_MAX_OPERATIONS = 8000
MAX_SELECTIONS = 3000
# An interval must be reached, and is worth a longer wait.
_ALLOWANCE_FOR_AN_INTERVAL = 2
# Past this II, more unrolling only adds multiplexers.
_MAX_SHARING = 8
# How many unrollings get the whole model: the best by a quick bound, and the best of each size.
_BEST, _BEST_OF_A_SIZE = 90, 5
_LUTS_OF_CONTROL, _LUTS_OF_A_DELAY = 40, 3
_RESTART_CYCLES = 3
# A factor that does not divide its loop puts guards on the lanes.
_TAIL_OVERHEAD = 1.25
# In external memory: what an access outside a burst takes, and the wait for a transfer's first word.
_CYCLES_OF_A_SINGLE_ACCESS, _CYCLES_OF_A_REQUEST = 2, 40
# The sketches that are tried in every order, where the order decides the traffic to external memory.
_BEST_IN_EVERY_ORDER = 30
# The most cycles by which one estimate may lengthen a recurrence.
_MAX_SLACK = 4


class LocalCopy(NamedTuple):
    """Part of a tensor, kept on chip in each iteration of the outer loop at `level`, or with -1 for the whole nest."""

    buffer: Buffer
    level: int
    banks: Banks
    # The words that its transfers move in a cycle.
    width: int
    cycles: float
    usage: Usage


class PlanLimit(NamedTuple):
    """What keeps a plan's II from being lower, or nothing."""

    cause: str = ""
    # Whether the II is chosen to need fewer operators. The generator would not choose it, so the script must ask.
    saves_operators: bool = False


@record(eq=False)
class NestPlan:
    nest: LoopNest
    factors: Factors
    # The loops that are not unrolled fully, outermost first.
    order: Order
    ii: int
    limit: PlanLimit
    cycles: float
    units: Mapping[UnitCost, int]
    # Everything but the units and the tensors.
    usage: Usage
    # The banks that it needs of each tensor that it accesses directly.
    banks: Mapping[Buffer, tuple[Banks, UnrolledAccesses]]
    copies: tuple[LocalCopy, ...]

    @property
    def is_as_written(self) -> bool:
        return max(self.factors) == 1 and self.order == tuple(sorted(self.order)) and not self.copies

    @property
    def kind(self) -> tuple[object, ...]:
        """Plans of one kind take the same primitives, with other numbers."""
        return self.order, tuple(factor > 1 for factor in self.factors), tuple(copy[:2] for copy in self.copies)

    def alone(self, rules: MemoryRules) -> Usage:
        """All that it takes if it shares nothing with other nests."""
        usage = self.usage.plus(unit_usage(self.units))
        for banks, footprint in self.banks.values():
            usage = usage.plus(rules.cost(banks, [footprint]))
        return usage


def unit_usage(units: Mapping[UnitCost, int]) -> Usage:
    usage = Usage()
    for unit, instances in units.items():
        usage = usage.plus(unit.usage, instances)
    return usage


class _Sketch(NamedTuple):
    """An unrolling, with its best order and the II that everything but the memories allows."""

    rank: tuple[float, float]
    factors: Factors
    order: Order
    ii: int
    limit: PlanLimit


class NestPlanner:
    def __init__(self, profile: NestProfile, rules: MemoryRules, goal: Goal) -> None:
        self.nest, self._profile, self._rules, self._goal = profile.nest, profile, rules, goal
        self._dependences = NestDependences(profile)
        self._groups: dict[Buffer, list[ReferenceGroup]] = defaultdict(list)
        for group in profile.groups:
            self._groups[group.buffer].append(group)
        self._loops = {buffer: frozenset().union(*(g.loops for g in own)) for buffer, own in self._groups.items()}
        self._footprints: dict[object, UnrolledAccesses] = {}
        self._orders = cache(self._legal_orders)
        # What estimates have shown: cycles to add to each recurrence, and how much slower a kind of plan is.
        self._slack = 0.0
        self._slowdowns: dict[tuple[object, ...], float] = {}
        # The arguments whose pins have changed when it wrote them in another order, or through a copy.
        self._written_in_order: set[Buffer] = set()

    @property
    def work(self) -> float:
        """Its share of the design, roughly."""
        return self.nest.runs * math.prod(self.nest.mean_trips) * (1 + sum(self._profile.work.values()))

    def plans(self, share: float) -> list[NestPlan]:
        """The promising ones. The nest may take that `share` of the goal's interval."""
        nest, plain = self.nest, (1,) * len(self.nest.loops)
        if nest.freedom is Freedom.NONE:
            return list(self._completed(self._sketch(directed_factors(nest), share, as_written=True)))[:1]
        most_operations = _MAX_OPERATIONS * (1 if self._goal.interval is None else _ALLOWANCE_FOR_AN_INTERVAL)
        most_lanes = most_operations // max(self._profile.operations_of_a_lane(), 1)
        if needed := unit_usage(self._operations(plain)).multipliers:
            most_lanes = int(min(most_lanes, max(_MAX_SHARING * self._goal.budget.multipliers / needed, 64)))
        for port in filter(self._rules.is_stream, self._groups):  # Its word a cycle soon sets the pace.
            most_lanes = min(most_lanes, _MAX_SHARING * math.ceil(math.prod(nest.trips) / port.size))
        in_order = not self._may_reorder
        found = (f for f in unrollings(nest.trips, max(most_lanes, 1), in_order) if self._orders(self._pattern(f)))
        small = (factors for factors in found if self._profile.size(factors) <= most_operations or factors == plain)
        sketches = sorted(self._sketch(factors, share) for factors in small)
        sizes: Counter[int] = Counter()
        chosen = [self._sketch(plain, share, as_written=True)]
        for place, sketch in enumerate(sketches):
            sizes[size := round(2 * math.log2(math.prod(sketch.factors)))] += 1
            if place < _BEST or sizes[size] <= _BEST_OF_A_SIZE or keeps_order(sketch.factors, nest.trips):
                chosen.append(sketch)
        for sketch in sketches[:_BEST_IN_EVERY_ORDER] if self._is_external else ():
            for order in self._orders(self._pattern(sketch.factors)):
                if (
                    order != sketch.order
                    and self._dependences.least_ii(order, sketch.factors, self._slack)[0] <= sketch.ii
                ):
                    chosen.append(sketch._replace(order=order))
        return [plan for sketch in chosen for plan in self._completed(sketch) if plan.cycles < math.inf]

    def learn(self, plan: NestPlan, slowdown: float, is_recurrence: bool) -> None:
        """An estimate has shown `plan` to be so many times slower than its model."""
        if not (is_recurrence and self.lengthen_recurrences(plan)):
            self._slowdowns[plan.kind] = self._slowdowns.get(plan.kind, 1) * slowdown

    def lengthen_recurrences(self, plan: NestPlan) -> bool:
        """Whether a few more cycles in its recurrences rule out `plan`. If so, they have them from now on."""
        for slack in (self._slack + more for more in range(1, _MAX_SLACK + 1)):
            if self._dependences.least_ii(plan.order, plan.factors, slack)[0] > plan.ii:
                self._slack = slack
                return True
        return False

    def keep_writes(self, arguments: Container[str]) -> bool:
        """From now on it writes these arguments directly, and in their order. Gives whether that is news."""
        own = (group.buffer for group in self._profile.groups if group.writes)
        new = {buffer for buffer in own if buffer.lifetime is Lifetime.PARAMETER and buffer.name in arguments}
        new -= self._written_in_order
        self._written_in_order |= new
        self._orders.cache_clear()
        return bool(new)

    @property
    def _may_reorder(self) -> bool:
        return self.nest.freedom is Freedom.ANY and self._dependences.are_known and not self._written_in_order

    def _pattern(self, factors: Factors) -> Factors:
        """Legality depends only on whether each loop is unrolled fully, partly or not at all."""
        return tuple(trips if f >= trips else min(f, 2) for f, trips in zip(factors, self.nest.trips, strict=True))

    def _legal_orders(self, factors: Factors) -> list[Order]:
        kept = self._as_written(factors)
        if not self._may_reorder:
            return [kept]
        candidates = orders(kept) if self._dependences.recurrences or self._is_external else [kept]
        return [order for order in candidates if self._dependences.allows(order, factors)]

    @property
    def _is_external(self) -> bool:
        return any(buffer.protocol == "m_axi" for buffer in self._groups)

    def _as_written(self, factors: Factors) -> Order:
        return tuple(n for n, trips in enumerate(self.nest.trips) if factors[n] < trips or trips == 1)

    def _iterations(self, factors: Factors, order: Order) -> float:
        nest = self.nest
        # `reorder` widens to a rectangle the loops that it moves, and those between them.
        first = next((n for n, trips in enumerate(nest.trips) if trips != nest.mean_trips[n]), None)
        stays = (
            first is not None
            and all(n >= first for n in order[first:])
            and sorted(order[first:]) == list(order[first:])
        )
        if not stays or not keeps_order(factors, nest.trips):
            return math.prod(-(-trips // factor) for trips, factor in zip(nest.trips, factors, strict=True))
        means = zip(nest.mean_trips, nest.trips, factors, strict=True)
        return math.prod(1 if f >= trips else (mean + (f - 1) / 2) / f for mean, trips, f in means)

    def _operations(self, factors: Factors) -> dict[UnitCost, int]:
        counts: dict[UnitCost, int] = {}
        for work, count in self._profile.work.items():
            if not self._profile.is_constant(work, factors):
                counts[work.unit] = counts.get(work.unit, 0) + count * self._profile.copies(work.loops, factors)
        return counts

    def _resource_ii(self, operations: Mapping[UnitCost, int]) -> tuple[int, PlanLimit]:
        """The least II at which the shared units are within the budget and the user's limits (ResMII)."""
        budget, total, most = self._goal.budget, unit_usage(operations), max(operations.values(), default=1)
        ii, limit = 1, PlanLimit()
        for name, used, allowed in zip(Usage._fields, total, budget, strict=True):
            if used > allowed * ii:
                ii = min(math.ceil(used / max(allowed, 0.5)), most)
                limit = PlanLimit(f"the budget of {name}", saves_operators=True)
        for unit, count in operations.items():
            if count > ii * max(self.nest.limits.get(unit.kind, count), 1):
                ii, limit = -(-count // max(self.nest.limits[unit.kind], 1)), PlanLimit(f"the limit on {unit.kind}")
        while len(operations) > 1 and ii < most and not unit_usage(_shared(operations, ii)).fits(budget):
            ii += 1 + ii // 16
        return ii, limit

    def _sketch(self, factors: Factors, share: float, as_written: bool = False) -> _Sketch:
        nest, profile = self.nest, self._profile
        operations = self._operations(factors)
        floor, limit = self._resource_ii(operations)
        if asked := nest.loops[-1].pipeline:
            floor, limit = max((floor, limit), (asked, PlanLimit("the II that was asked for")))
        for (stream, loops), count in profile.transfers.items():
            words = count * profile.copies(loops, factors)
            floor, limit = max((floor, limit), (words, PlanLimit(f"the stream {stream.name}")))
        # An operation on a shared float unit waits for its turn, which lengthens a recurrence through it.
        waiting = (floor - 1) / 2 if any(unit.kind == "fadd" and count > 1 for unit, count in operations.items()) else 0
        best: tuple[float, Order, int, PlanLimit] | None = None
        for order in [self._as_written(factors)] if as_written else self._orders(self._pattern(factors)):
            ii, name = self._dependences.least_ii(order, factors, self._slack + waiting)
            cycles = self._iterations(factors, order) * max(ii, floor)
            if not best or cycles < best[0]:
                best = cycles, order, max(ii, floor), PlanLimit(f"the recurrence of {name}") if ii > floor else limit
            if ii <= floor:
                break
        assert best
        cycles, order, ii, limit = best
        accesses, iterations, slowest = 0, cycles / ii, cycles
        for buffer, loops in self._loops.items():
            accesses += (count := profile.copies(loops, factors) * len(self._groups[buffer]))
            if not self._rules.may_bank(buffer):
                ports = self._rules.ports(buffer) * math.prod(given_banks(buffer))
                slowest = max(slowest, min(iterations * count / ports, cycles + buffer.size))
        usage = (
            unit_usage(_shared(operations, ii)).plus(self._logic(factors, operations, ii)).plus(Usage(luts=accesses))
        )
        rank = self._goal.rank(nest.runs * (slowest + self._depth(factors)), usage, share)
        return _Sketch(rank if usage.fits(self._goal.budget) else (math.inf, rank[1]), factors, order, ii, limit)

    def _depth(self, factors: Factors) -> float:
        """The cycles to drain, and to start what follows. A nest in no loop hands over in its last cycle."""
        return self._profile.depth + self._skew(factors) + _RESTART_CYCLES * (self.nest.runs > 1)

    def _skew(self, factors: Factors) -> float:
        """The cycles from the first unrolled iteration of a recurrence to the last."""
        return max(((each.chain(factors) - 1) * each.latency for each in self._dependences.recurrences), default=0)

    def _logic(self, factors: Factors, operations: Mapping[UnitCost, int], ii: int) -> Usage:
        profile = self._profile
        luts = _LUTS_OF_CONTROL + sum(luts * profile.copies(loops, factors) for loops, luts in profile.logic.items())
        for work, count in profile.work.items():
            if profile.is_constant(work, factors):
                luts += work.constant_luts * count * profile.copies(work.loops, factors)
        # Each link of a chain runs later than the one before, and what it needs waits in shift registers.
        luts += _LUTS_OF_A_DELAY * self._skew(factors) * math.prod(factors)
        if ii > 1:  # The multiplexers in front of shared units.
            luts += sum(count * (unit.bits or 24) for unit, count in operations.items() if count > 1)
        has_tail = any(trips % factor for trips, factor in zip(self.nest.trips, factors, strict=True))
        return Usage(luts=luts * (_TAIL_OVERHEAD if has_tail else 1))

    def _footprint(self, buffer: Buffer, factors: Factors) -> UnrolledAccesses:
        own = tuple(factor if n in self._loops[buffer] else 1 for n, factor in enumerate(factors))
        if (key := (buffer, own)) not in self._footprints:
            self._footprints[key] = UnrolledAccesses(self._groups[buffer], own, self.nest.trips)
        return self._footprints[key]

    def _completed(self, sketch: _Sketch) -> Iterator[NestPlan]:
        """The sketch with its memories: as they are, and with copies of those that hold it back."""
        _, factors, order, ii, limit = sketch
        footprints = [self._footprint(buffer, factors) for buffer in self._groups]
        needs = {footprint: self._port_ii(footprint, order, ii) for footprint in footprints}
        unordered = [each for each in footprints if self._breaks_stream(each.buffer, factors, order)]
        slow = [each for each in footprints if needs[each] > ii and each.buffer.lifetime is Lifetime.PARAMETER]
        slow = [each for each in slow if each.buffer not in self._written_in_order]
        external = [each for each in footprints if each.buffer.protocol == "m_axi"]
        read_again = [e for e in external if self._iterations(factors, order) * e.count > 2 * e.buffer.size]
        is_free = self.nest.freedom is Freedom.ANY
        variants = [unordered, slow + unordered, slow + read_again + unordered] if is_free else [[]]
        if is_free and len(slow) > 1:
            variants.append([each for each in slow if needs[each] > min(map(needs.__getitem__, slow))] + unordered)
        for copied in dict.fromkeys(tuple(dict.fromkeys(variant)) for variant in variants):
            direct = [each for each in footprints if each not in copied]
            worst = max(direct, key=needs.__getitem__, default=None)
            least, why = ii, limit
            if worst and needs[worst] > ii:
                ports = "port" if self._rules.ports(worst.buffer) == 1 else "ports"
                least, why = needs[worst], PlanLimit(f"the {ports} of {worst.buffer.name}")
            can_relax = self.nest.freedom is not Freedom.NONE and keeps_order(factors, self.nest.trips)
            shares = can_relax and max(self._operations(factors).values(), default=0) > least
            for times in (1, 2, 3, 4) if shares else (1,):
                reason = why if times == 1 else PlanLimit("sharing its operators", saves_operators=True)
                if plan := self._plan(factors, order, least * times, reason, direct, copied):
                    yield plan

    def _port_ii(self, footprint: UnrolledAccesses, order: Order, ii: int) -> int:
        """The least II, from `ii` up, that its tensor can feed."""
        buffer, ports = footprint.buffer, self._rules.ports(footprint.buffer)
        if ports == math.inf or footprint.is_hoisted:
            return ii
        if not self._rules.may_bank(buffer):
            if buffer.protocol == "m_axi" and not self._is_burst(footprint, order):
                ports = 1 / _CYCLES_OF_A_SINGLE_ACCESS
            return max(ii, math.ceil(footprint.load(given_banks(buffer)) / ports))
        while not footprint.banks_for(int(ports * ii)):
            ii += 1 + ii // 4
        return ii

    def _is_burst(self, footprint: UnrolledAccesses, order: Order) -> bool:
        """Whether the innermost loop walks along one row of an external tensor, or leaves it alone."""
        groups = self._groups[footprint.buffer]
        moving = [n for n in order if n in self._loops[footprint.buffer]]
        if not moving or footprint.rows > len(groups):
            return not moving
        steps = ([row[moving[-1]] for row in group.coefficients] for group in groups)
        is_regular = not any(moving[-1] in loops for group in groups for loops in group.irregular)
        return is_regular and all(step[-1] == 1 and not any(step[:-1]) for step in steps)

    def _breaks_stream(self, buffer: Buffer, factors: Factors, order: Order) -> bool:
        """Whether the nest would not take the words of a stream once each, in order."""
        if not self._rules.is_stream(buffer):
            return False
        deepest = max(self._loops[buffer], default=-1)
        repeats = math.prod(self.nest.trips[: deepest + 1]) > 2 * buffer.size
        if repeats or order != self._as_written(factors) or not keeps_order(factors, self.nest.trips):
            return True
        # Tasks may agree on any order, but that of a port is row-major.
        return buffer.protocol != "memory" and any(self._transposes(group) for group in self._groups[buffer])

    def _transposes(self, group: ReferenceGroup) -> bool:
        """Whether some dimension moves with a loop that is outside all those of an earlier one."""
        movers = ([n for n, step in enumerate(row) if step and self.nest.trips[n] > 1] for row in group.coefficients)
        outermost = [loops[0] for loops in movers if loops]
        return outermost != sorted(outermost)

    def _plan(
        self,
        factors: Factors,
        order: Order,
        ii: int,
        limit: PlanLimit,
        direct: Sequence[UnrolledAccesses],
        copied: Sequence[UnrolledAccesses],
    ) -> NestPlan | None:
        nest, rules, operations = self.nest, self._rules, self._operations(factors)
        copies = tuple(filter(None, (self._copy(each, factors, order, ii) for each in copied)))
        if len(copies) < len(copied):
            return None
        banks: dict[Buffer, tuple[Banks, UnrolledAccesses]] = {}
        cycles = self._iterations(factors, order) * ii + self._depth(factors) + sum(each.cycles for each in copies)
        for footprint in direct:
            buffer, ports = footprint.buffer, rules.ports(footprint.buffer)
            chosen = given_banks(buffer)
            if rules.may_bank(buffer):
                chosen = footprint.banks_for(int(ports * ii)) or chosen
            if footprint.selections(chosen) > MAX_SELECTIONS and nest.freedom is not Freedom.NONE:
                return None
            if buffer.protocol == "m_axi":  # The generator's own copy of what is read again takes a word a cycle.
                is_read_again = self._iterations(factors, order) * footprint.count > 2 * buffer.size
                cycles += buffer.size * is_read_again
            cycles += footprint.is_hoisted * footprint.load(chosen) / ports
            banks[buffer] = chosen, footprint
        usage = self._logic(factors, operations, ii).plus(self._accumulators(factors, order))
        usage = usage.plus(
            Usage(luts=_LUTS_OF_CONTROL * sum(factors[n] > 1 for n in order))
        )  # Fewer splits read better.
        for copy in copies:
            usage = usage.plus(copy.usage)
        figures = _shared(operations, ii), usage, banks, copies
        plan = NestPlan(nest, factors, order, ii, limit if ii > 1 else PlanLimit(), nest.runs * cycles, *figures)
        slowdown = self._slowdowns.get(plan.kind, 1)
        return (
            plan if slowdown == 1 else NestPlan(nest, factors, order, ii, plan.limit, plan.cycles * slowdown, *figures)
        )

    def _accumulators(self, factors: Factors, order: Order) -> Usage:
        """A scalar becomes an array if the loops around it move inside those that it lives across."""
        usage = Usage()
        for scalar, depth in self._profile.scalars:
            crossed = [place for place, n in enumerate(order) if n >= depth]
            if crossed:
                lanes = math.prod(factors[:depth])
                words = math.prod(-(-self.nest.trips[n] // factors[n]) for n in order[crossed[0] :] if n < depth)
                usage = usage.plus(ram_cost(lanes, lanes * words, scalar.dtype.bits))
        return usage

    def _copy(self, footprint: UnrolledAccesses, factors: Factors, order: Order, ii: int) -> LocalCopy | None:
        """The copy at the level where it costs least."""
        buffer, groups, trips = footprint.buffer, self._groups[footprint.buffer], self.nest.trips
        banks, directions = footprint.banks_for(2 * ii), len({group.writes for group in groups})
        if not banks or not order or footprint.selections(banks) > MAX_SELECTIONS:
            return None
        found, draining = [], self._profile.depth + self._skew(factors) + _RESTART_CYCLES
        for level in range(-1, len(order) - 1):
            outside = order[: level + 1]
            shape = box(groups, [factors[n] if n in outside else count for n, count in enumerate(trips)])
            times, words = math.prod(-(-trips[n] // factors[n]) for n in outside), math.prod(shape)
            is_in_order = level < 0 or (times * words <= buffer.size and shape[1:] == buffer.shape[1:])
            if self._rules.is_stream(buffer) and not is_in_order:
                continue
            own = tuple(map(min, banks, shape))
            width = int(min(self._rules.ports(buffer), 2 * (own[-1] & -own[-1]), shape[-1]))
            wait = _CYCLES_OF_A_REQUEST if buffer.protocol == "m_axi" else 2 * _RESTART_CYCLES
            cycles = times * directions * (words / width + wait) + (times - 1) * draining
            usage = ram_cost(math.prod(own), words, buffer.dtype.bits, footprint.load(banks, True))
            transferring = _LUTS_OF_CONTROL + math.prod(own) * buffer.dtype.bits / 3
            usage = usage.plus(Usage(luts=transferring + footprint.selection_luts(banks)))
            if usage.brams <= min(self._goal.budget.brams, self._goal.room.brams) / 2:
                found.append(LocalCopy(buffer, level, own, width, cycles, usage))
        issuing = self._iterations(factors, order) * ii
        return min(found, key=lambda copy: (issuing + copy.cycles) * (1 + self._goal.area(copy.usage)), default=None)


def _shared(operations: Mapping[UnitCost, int], ii: int) -> dict[UnitCost, int]:
    return {unit: -(-count // ii) for unit, count in operations.items()}
