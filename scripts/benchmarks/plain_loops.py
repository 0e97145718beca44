"""Measures loops with no directive against their bounds: those of `plain_kernels`, and those of `data_loops`."""

from collections.abc import Iterator
from functools import cache, partial
from statistics import geometric_mean
from typing import NamedTuple

import hlsflow as hcl
from hlsflow.testing import check_design
from scripts.benchmarks.area import routed
from scripts.benchmarks.data_loops import DATA_LOOPS
from scripts.benchmarks.plain_kernels import KERNELS, Bounded
from scripts.benchmarks.tables import (
    RESOURCE_COLUMNS,
    Row,
    Section,
    clock_misses,
    megahertz,
    number,
    resource_cells,
    synthesis_figures,
)

CLOCK_MHZ = 100
MEAN_TARGET = 1.3
ROWS = KERNELS | DATA_LOOPS


class LoopCount(NamedTuple):
    """`cycles` are simulated. `as_written` is with no automatic rewrite, and is estimated where it can be."""

    bound: int
    cycles: int
    estimated: int | None
    as_written: int
    multipliers: int
    luts: int
    added_bits: int

    @property
    def ratio(self) -> float:
        return self.cycles / self.bound


def _built(name: str) -> Bounded:
    return KERNELS[name].build() if name in KERNELS else Bounded(DATA_LOOPS[name].case(), DATA_LOOPS[name].bound)


@cache
def _measured(name: str) -> LoopCount:
    case, bound = _built(name)

    def simulated(**options) -> int:
        return check_design(*case, backends=["cosim"], clock_mhz=CLOCK_MHZ, **options).cycles

    estimate = hcl.estimate(case.schedule, clock_mhz=CLOCK_MHZ)
    as_written = hcl.estimate(case.schedule, clock_mhz=CLOCK_MHZ, rewrite_loops=False).cycles
    area = estimate.multipliers, estimate.luts, sum(rewrite.bits for rewrite in estimate.rewrites)
    return LoopCount(bound, simulated(), estimate.cycles, as_written or simulated(rewrite_loops=False), *area)


def _row(name: str) -> Iterator[Row]:
    row, target = _measured(name), ROWS[name].target
    numbers = map(number, (row.bound, target, row.as_written, row.cycles))
    area = map(number, (row.multipliers, row.luts, row.added_bits))
    cells = [f"`{name}`", ROWS[name].title, *numbers, f"{row.ratio:.2f}", *area]
    is_slow, is_misjudged = target is not None and row.cycles > target, row.estimated not in (None, row.cycles)
    yield Row(cells, row._asdict(), ["cycles"] * is_slow + ["estimate"] * is_misjudged)


def _mean_row() -> Iterator[Row]:
    """A kernel that beats its bound, with more than one multiplier, counts as 1."""
    mean = geometric_mean(max(_measured(name).ratio, 1) for name in KERNELS)
    cells = ["`plain_mean`", "the geometric mean", "", str(MEAN_TARGET), "", "", f"{mean:.2f}", "", "", ""]
    yield Row(cells, {"ratio": mean}, ["ratio"] * (mean > MEAN_TARGET))


def _clock_row(name: str) -> Iterator[Row]:
    result = routed(_built(name).case.schedule, CLOCK_MHZ)
    cells = [f"`{name}`", *resource_cells(result), megahertz(result)]
    yield Row(cells, synthesis_figures(result), clock_misses(result))


_COLUMNS = ("Row", "Size", "Bound", "Target", "As written", "Cycles", "Ratio", "Multipliers", "LUTs", "Bits added")

PLAIN = Section(_COLUMNS, {name: partial(_row, name) for name in KERNELS} | {"plain_mean": _mean_row})

DATA_DEPENDENT = Section(_COLUMNS, {name: partial(_row, name) for name in DATA_LOOPS})

CLOCK = Section(
    ("Row", *RESOURCE_COLUMNS, "Routed MHz"),
    {name: partial(_clock_row, name) for name, row in ROWS.items() if row.target},
)
