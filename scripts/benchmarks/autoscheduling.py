"""Measures the auto-scheduler: against published flows, against the benchmark's own schedules, and by its time."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import hlsflow as hcl
from hlsflow.testing import check_design
from scripts.benchmarks import auto_kernels
from scripts.benchmarks.designs import Case
from scripts.benchmarks.tables import Row, Section, number
from scripts.benchmarks.targets import WORKLOADS

TARGET = {"device": "xcup", "clock_mhz": 300}
# The most that a search may take, in estimates of its result; and its cycles, in those of a written schedule.
MOST_ESTIMATES, MOST_OVER_WRITTEN = 30, 1.1


class AutoWorkload(NamedTuple):
    """Without `smaller` the row itself is simulated. Otherwise that size is, and must take its estimated cycles."""

    case: Callable[..., Case]
    multipliers: int | None
    reference: str
    target: int
    smaller: tuple[int, ...] | None = None


ROWS = {
    "auto_gemm_44": AutoWorkload(auto_kernels.gemm, 44, "330,053", 270_000, (20, 44, 24)),
    "auto_gemm_512": AutoWorkload(auto_kernels.gemm, 512, "24,051", 24_000, (20, 44, 24)),
    "auto_3mm": AutoWorkload(auto_kernels.three_products, 44, "601,511", 570_000, (18, 19, 20, 21, 22)),
    "auto_atax": AutoWorkload(auto_kernels.atax, 44, "15,855", 12_000),
    "auto_gesummv": AutoWorkload(auto_kernels.gesummv, 44, "3,177", 3170),
    "auto_harris": AutoWorkload(auto_kernels.harris, None, "", 1080 * 1920 * 101 // 100, (20, 32)),
}
# The multipliers of the smaller sizes, which keep their simulations short.
_SMALLER_MULTIPLIERS = 16


class Searched(NamedTuple):
    bound: int
    cycles: int
    multipliers: int
    luts: int
    # The processor time of the search, in estimates of its result.
    estimates: float
    # Whether a simulation took the cycles that were estimated for it.
    is_exact: bool


def _searched(case: Case, simulate: bool, target: dict, **budget) -> Searched:
    start = time.process_time()
    result = hcl.autoschedule(case.schedule, bank_arguments=True, **budget, **target)
    searched = time.process_time()
    estimate = hcl.estimate(case.schedule, **target)
    luts, done = estimate.luts, time.process_time()
    # Between stream ports, what is exact is the interval of runs that follow each other.
    is_streamed = any(argument.protocol == "axis" for argument in case.schedule.program.arguments)
    cycles = estimated = estimate.interval if is_streamed else estimate.cycles
    if simulate:
        cycles = check_design(*case, backends=["cosim"], **target).cycles
    if simulate and is_streamed:
        cycles = hcl.verify(case.schedule, case.inputs, backends=["cosim"], runs=3, **target).interval
    ratio = (searched - start) / (done - searched)
    return Searched(result.bound, cycles, estimate.multipliers, luts, ratio, estimated in (None, cycles))


def _search_cells(row: Searched, budget: int | None, target: float) -> tuple[list[str], list[str]]:
    failed = {
        "cycles": row.cycles > target,
        "multipliers": budget is not None and row.multipliers > budget,
        "estimate": not row.is_exact,
        "search time": row.estimates > MOST_ESTIMATES,
    }
    numbers = (row.bound, int(target), row.cycles, row.multipliers, row.luts, row.estimates)
    return list(map(number, numbers)), [name for name, has_failed in failed.items() if has_failed]


def _row_beside_published(name: str) -> Iterator[Row]:
    case, multipliers, reference, target, smaller = ROWS[name]
    row = _searched(case(), not smaller, TARGET, multipliers=multipliers)
    if smaller:
        small = _searched(case(*smaller), True, TARGET, multipliers=multipliers and _SMALLER_MULTIPLIERS)
        row = row._replace(is_exact=small.is_exact)
    cells, misses = _search_cells(row, multipliers, target)
    reference = reference and f"Stream-HLS: {reference}"
    yield Row([f"`{name}`", number(multipliers), reference, *cells], row._asdict(), misses)


def _row_beside_written(name: str) -> Iterator[Row]:
    """What the search makes of a workload's plain kernel, with the operators that its own schedule takes."""
    workload = WORKLOADS[name]
    case, target = workload.case(), {"clock_mhz": workload.clock_mhz}
    estimate = hcl.estimate(case.schedule, **target)
    written = estimate.cycles or check_design(*case, backends=["cosim"], **target).cycles
    budget = max(estimate.multipliers, estimate.operators["fadd"])
    row = _searched(case._replace(schedule=hcl.Schedule(case.schedule.original)), True, target, multipliers=budget)
    cells, misses = _search_cells(row, budget, MOST_OVER_WRITTEN * written)
    yield Row([f"`plain_{name}`", number(budget), f"its own schedule: {written:,}", *cells], row._asdict(), misses)


AUTOSCHEDULE = Section(
    ("Row", "Budget", "Reference", "Bound", "Target", "Cycles", "Multipliers", "LUTs", "Search"),
    {name: partial(_row_beside_published, name) for name in ROWS}
    | {f"plain_{name}": partial(_row_beside_written, name) for name in WORKLOADS},
)
