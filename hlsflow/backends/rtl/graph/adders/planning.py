"""Multiplies a vector by a constant matrix with adders alone: tries a few ways, and keeps the smallest.

Each factor is written in signed digits, which makes each sum one of shifted inputs. A sum that is nearly a multiple of
another may start from that one. Then common pairs of terms are shared, and a tree adds what is left of each sum.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from hlsflow.backends.rtl.graph.adders.adder_graph import (
    AdderCosts,
    AdderGraph,
    GraphNode,
    Summand,
    level_of,
    trailing_zeros,
)
from hlsflow.backends.rtl.graph.adders.common_subexpressions import MOST_TERMS, with_pairs_shared
from hlsflow.backends.rtl.graph.constant_products import digit_count, signed_digits

# Further ways are tried while all have looked at fewer pairs of terms than this, which takes about a second.
_MOST_PAIRS = 250_000
# The factors that the search for differences may compare, and the most by which one sum is shifted in another.
_MOST_COMPARED, _MOST_SHIFT = 70_000, 3
# Differences share fewer pairs, so a sum starts from another only if that leaves less than this share of its digits.
_WORTHWHILE_SHARE = 0.85
# A plan that is deeper than it must be counts as this much larger.
_PRICE_OF_DEPTH = 1.06


class WantedSum(NamedTuple):
    """The low `bits` of `constant` plus some inputs, each with its factor."""

    factors: tuple[tuple[int, int], ...]
    constant: int
    bits: int
    # The level at which the graph has it now.
    level: int
    # How many of the inputs, from the first, it may depend on.
    known_inputs: int


class AdderPlan(NamedTuple):
    graph: AdderGraph
    sums: list[Summand]
    luts: float


class _Recipe(NamedTuple):
    """A sum as its own terms, plus a multiple of the sum with the number `base.node`."""

    factors: Mapping[int, int]
    load: int
    base: Summand | None = None


@lru_cache(maxsize=256)
def planned(inputs: tuple[GraphNode, ...], sums: tuple[WantedSum, ...], costs: AdderCosts) -> AdderPlan:
    """A design is scheduled many times, so plans are remembered."""
    digits = (sum(digit_count(factor) for _, factor in each.factors) for each in sums)
    tries = _MOST_PAIRS // (1 + sum(count * min(count, MOST_TERMS) // 2 for count in digits))
    fast, thrifty = (_MatrixPlanner(inputs, sums, costs, hurries) for hurries in (True, False))
    planners = [(fast, 1.0), (thrifty, _PRICE_OF_DEPTH)] if thrifty.deadlines != fast.deadlines else [(fast, 1.0)]
    plans = ((plan.luts * price, plan) for planner, price in planners for plan in planner.plans())
    return min(itertools.islice(plans, max(tries, 1)), key=lambda priced: priced[0])[1]


class _MatrixPlanner:
    """If it `hurries`, no sum takes longer than the slowest one must; else, than the slowest one does now."""

    def __init__(
        self, inputs: Sequence[GraphNode], sums: Sequence[WantedSum], costs: AdderCosts, hurries: bool
    ) -> None:
        self._inputs, self._sums, self._costs = inputs, sums, costs
        self._direct = {row: self._recipe(row, dict(each.factors)) for row, each in enumerate(sums)}
        least = [level_of(recipe.load) for recipe in self._direct.values()]
        latest, slack = (max(least), 0) if hurries else (max(each.level for each in sums), 1)
        self.deadlines = [max(own, min(each.level + slack, latest)) for own, each in zip(least, sums, strict=True)]

    def _recipe(self, row: int, factors: Mapping[int, int], base: Summand | None = None, base_load: int = 0) -> _Recipe:
        load = sum(digit_count(factor) << self._inputs[number].level for number, factor in factors.items())
        return _Recipe(factors, load + bool(self._sums[row].constant) + base_load, base)

    def plans(self) -> Iterator[AdderPlan]:
        yield from (self._plan(self._direct, subtracts_less) for subtracts_less in (False, True))
        if len(self._sums) * sum(len(each.factors) for each in self._sums) <= _MOST_COMPARED:
            differences = self._differences()
            if any(recipe.base for recipe in differences.values()):
                yield from (self._plan(differences, subtracts_less) for subtracts_less in (False, True))

    def _differences(self) -> dict[int, _Recipe]:
        """Prim's spanning tree over the sums, in which an edge costs the digits of a difference. Bases come first."""
        waiting, done = dict(self._direct), dict[int, _Recipe]()
        prices: dict[int, float] = {row: _digits_in(recipe.factors) for row, recipe in waiting.items()}
        # The last input that each sum is built from. Those of its base count, even where their terms cancel.
        last_inputs: dict[int, int] = {}
        while waiting:
            base = min(waiting, key=prices.__getitem__)
            done[base] = waiting.pop(base)
            inherited = last_inputs[start.node] if (start := done[base].base) else 0
            last_inputs[base] = max([inherited, *self._direct[base].factors])
            base_load = 1 << level_of(done[base].load)
            for row in [row for row in waiting if last_inputs[base] < self._sums[row].known_inputs]:
                for term, rest in self._remainders(row, base) if base_load < 1 << self.deadlines[row] else ():
                    if (price := (_digits_in(rest) + 1) / _WORTHWHILE_SHARE) < prices[row]:
                        recipe = self._recipe(row, rest, term, base_load)
                        if level_of(recipe.load) <= self.deadlines[row]:
                            waiting[row], prices[row] = recipe, price
        return done

    def _remainders(self, row: int, base: int) -> Iterator[tuple[Summand, dict[int, int]]]:
        """Each multiple of one sum that is worth a try, with what it leaves of the other."""
        own, other = self._direct[row].factors, self._direct[base].factors
        if self._sums[base].constant or own.keys().isdisjoint(other):
            return
        own_zeros, other_zeros = (min(map(trailing_zeros, factors.values())) for factors in (own, other))
        for shift, sign in itertools.product(range(own_zeros, own_zeros + _MOST_SHIFT + 1), (1, -1)):
            rest = {n: own.get(n, 0) - sign * (other.get(n, 0) >> other_zeros << shift) for n in {**own, **other}}
            yield Summand(base, shift - other_zeros, sign), rest

    def _plan(self, recipes: Mapping[int, _Recipe], subtracts_less: bool) -> AdderPlan:
        graph, deadlines = AdderGraph(self._inputs, self._costs), list(self.deadlines)
        for base in (recipe.base.node for recipe in recipes.values() if recipe.base):
            deadlines[base] = level_of(recipes[base].load)
        rows = []
        for row, recipe in recipes.items():
            terms = [
                Summand(number, place, sign)
                for number, factor in recipe.factors.items()
                for place, sign in signed_digits(factor, subtracts_less)
            ]
            terms += [graph.constant(constant)] if (constant := self._sums[row].constant) else []
            rows.append(terms if recipe.base else graph.with_a_positive(terms))
        rooms = [(1 << deadlines[row]) - recipe.load for row, recipe in recipes.items()]
        totals: dict[int, Summand] = {}
        for (row, recipe), terms in zip(recipes.items(), with_pairs_shared(graph, rows, rooms), strict=True):
            if recipe.base:
                node, shift, _ = totals[recipe.base.node]
                terms.append(Summand(node, shift + recipe.base.shift, recipe.base.sign))
            totals[row] = graph.total(terms, deadlines[row])
        sums = [totals[row] for row in range(len(self._sums))]
        return AdderPlan(graph, sums, graph.luts(zip(sums, (each.bits for each in self._sums), strict=True)))


def _digits_in(factors: Mapping[int, int]) -> int:
    return sum(map(digit_count, factors.values()))
