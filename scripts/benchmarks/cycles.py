"""Simulates a workload with its results checked, and holds what it uses against its limits."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import hlsflow as hcl
from hlsflow.backends.rtl.interface import MemoryBank
from hlsflow.flow.estimation import Estimate
from hlsflow.flow.targets import Options, core_of
from hlsflow.testing import check_design
from scripts.benchmarks.designs import Case
from scripts.benchmarks.tables import Row, Section, number
from scripts.benchmarks.targets import WORKLOADS, Limits, Workload


class Count(NamedTuple):
    """The cycles of a row's figure. `estimated` is None where the estimate does not give them."""

    simulated: float
    estimated: float | None
    multipliers: int
    broken_limits: list[str]


def count_cycles(workload: Workload, check: Callable = check_design, **options) -> Count:
    """`check` is one of `hlsflow.testing`'s, and takes the `options`."""
    cases = [build() for build in (workload.case, workload.shorter) if build]
    simulated = [check(*case, clock_mhz=workload.clock_mhz, **options).cycles for case in cases]
    estimates = [hcl.estimate(case.schedule, clock_mhz=workload.clock_mhz) for case in cases]

    def figure(whole, shorter=0):
        return None if whole is None else (whole - shorter) / workload.blocks

    limits = workload.limits
    broken = [*_excess_units(limits, estimates[0]), *_excess_ports(limits, cases[0], workload.clock_mhz)]
    return Count(figure(*simulated), figure(*(each.cycles for each in estimates)), estimates[0].multipliers, broken)


def _excess_units(limits: Limits, estimate: Estimate) -> Iterator[str]:
    adders = sum(function.instances for function in estimate.functions if function.name.startswith("fadd"))
    for unit, count, most in (
        ("multipliers", estimate.multipliers, limits.multipliers),
        ("float adders", adders, limits.float_adders),
    ):
        if most is not None and count > most:
            yield f"{count} {unit}"


def _excess_ports(limits: Limits, case: Case, clock_mhz: float) -> Iterator[str]:
    for argument in core_of(hcl.lower(case.schedule), Options(clock_mhz=clock_mhz)).arguments:
        name = argument.buffer.name
        if len(argument.banks) > limits.banks.get(name, 1):
            yield f"{len(argument.banks)} banks of {name}"
        ports = max((len(bank.ports) for bank in argument.banks if isinstance(bank, MemoryBank)), default=0)
        if ports > limits.ports.get(name, 2):
            yield f"{ports} ports of {name}"


def _row(name: str) -> Iterator[Row]:
    workload = WORKLOADS[name]
    count = count_cycles(workload, backends=["cosim"])
    misses = ["cycles"] * (count.simulated > workload.target) + count.broken_limits
    if count.estimated != count.simulated and not (count.estimated is None and workload.depends_on_data):
        misses.append("estimate")
    figures = count._asdict() | {key: getattr(workload, key) for key in ("reference", "bound", "target", "clock_mhz")}
    numbers = map(number, (workload.bound, workload.target, count.simulated, count.estimated))
    cells = [f"`{name}`", workload.title, _limits_cell(workload.limits), workload.reference, *numbers]
    yield Row(cells, figures, misses)


def _limits_cell(limits: Limits) -> str:
    units = {"multiplier": limits.multipliers, "adder": limits.float_adders}
    return ", ".join(f"{count} {unit}{'s' * (count > 1)}" for unit, count in units.items() if count)


CYCLES = Section(
    ("Row", "Workload", "Limits", "Reference", "Bound", "Target", "Cycles", "Estimate"),
    {name: partial(_row, name) for name in WORKLOADS},
)
