"""The estimated area beside Yosys's, on every workload and example. The model is fitted on none of them."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import import_module
from statistics import median
from typing import NamedTuple

import hlsflow as hcl
from hlsflow.devices.part import RESOURCE_TITLES
from scripts.benchmarks.ratios import ROOT
from scripts.benchmarks.tables import Row, Section
from scripts.benchmarks.targets import BASELINE_CLOCK_MHZ, BASELINED, WORKLOADS

FAMILIES = ("ecp5", "xc7")
# The relative error that each resource may have in any design, and at the median.
WORST = {"luts": 0.35, "ffs": 0.35, "dsps": 0, "brams": 0}
MEDIAN = {"luts": 0.15, "ffs": 0.15}


class Comparison(NamedTuple):
    estimated: int
    synthesized: int

    @property
    def error(self) -> float:
        return (self.estimated - self.synthesized) / max(self.synthesized, 1)


def _schedule_of(case: Callable) -> hcl.Schedule:
    return case().schedule


def _example(name: str) -> hcl.Schedule:
    return import_module(f"examples.{name}").design()


# How to make each design, and its clock in MHz.
DESIGNS: dict[str, tuple[Callable[[], hcl.Schedule], float]] = {
    **{name: (partial(_schedule_of, case), BASELINE_CLOCK_MHZ) for name, (_, case) in BASELINED.items()},
    **{name: (partial(_schedule_of, each.case), each.clock_mhz) for name, each in WORKLOADS.items()},
    **{f"examples/{path.stem}": (partial(_example, path.stem), 100) for path in sorted(ROOT.glob("examples/*.py"))},
}


@cache
def compare(name: str, family: str) -> dict[str, Comparison]:
    make, clock_mhz = DESIGNS[name]
    with warnings.catch_warnings(action="ignore", category=hcl.PerformanceWarning):
        estimated = hcl.estimate(schedule := make(), device=family, clock_mhz=clock_mhz)
        synthesized = hcl.synthesize(schedule, device=family, clock_mhz=clock_mhz, route=False)
    return {resource: Comparison(getattr(estimated, resource), getattr(synthesized, resource)) for resource in WORST}


def _median_errors(family: str) -> dict[str, float]:
    return {resource: median(abs(compare(name, family)[resource].error) for name in DESIGNS) for resource in MEDIAN}


def _row(name: str) -> Iterator[Row]:
    cells, figures, misses = [f"`{name}`"], {}, []
    for family in FAMILIES:
        compared = compare(name, family)
        figures[family] = {resource: each._asdict() for resource, each in compared.items()}
        for resource, each in compared.items():
            error = f" ({each.error:+.0%})" * (resource in MEDIAN)
            cells.append(f"{each.estimated:,} / {each.synthesized:,}{error}")
            misses += [f"{family} {RESOURCE_TITLES[resource]}"] * (abs(each.error) > WORST[resource])
    yield Row(cells, figures, misses)


def _median_row() -> Iterator[Row]:
    errors = {family: _median_errors(family) for family in FAMILIES}
    cells, misses = ["Median error"], []
    for family, medians in errors.items():
        cells += (f"{medians[resource]:.1%}" if resource in medians else "" for resource in WORST)
        too_far = (resource for resource, most in MEDIAN.items() if medians[resource] > most)
        misses += (f"{family} {RESOURCE_TITLES[resource]}" for resource in too_far)
    yield Row(cells, errors, misses)


AREA = Section(
    ("Row", *(f"{family} {RESOURCE_TITLES[each]}" for family in FAMILIES for each in WORST)),
    {name: partial(_row, name) for name in DESIGNS} | {"median": _median_row},
)
