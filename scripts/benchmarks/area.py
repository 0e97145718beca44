"""Area and routed clock, of generated Verilog and of the baselines that were written directly for the same ports."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import hlsflow as hcl
from hlsflow.backends.rtl.interface import Core
from hlsflow.devices.part import RESOURCE_TITLES
from hlsflow.flow.synthesis import Synthesis, synthesize_core
from hlsflow.flow.targets import Options, core_of, cosimulation
from hlsflow.flow.verification.trial import Trial
from hlsflow.sim.foreign import core_from_rtl
from hlsflow.testing import check_design
from scripts.benchmarks.designs import Case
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
from scripts.benchmarks.targets import AREA_RATIOS, BASELINE_CLOCK_MHZ, BASELINED, WORKLOADS

BASELINES = Path(__file__).with_name("baselines")
_MOST_LUTS_FOR_THREE_SEEDS = 5000


def routed(schedule: hcl.Schedule, clock_mhz: float) -> Synthesis:
    counted = hcl.synthesize(schedule, clock_mhz=clock_mhz, route=False)
    return hcl.synthesize(schedule, clock_mhz=clock_mhz, seeds=_seeds_for(counted))


def _routed_baseline(core: Core, clock_mhz: float) -> Synthesis:
    return synthesize_core(core, clock_mhz, seeds=_seeds_for(synthesize_core(core, clock_mhz, seeds=0)))


def _seeds_for(counted: Synthesis) -> int:
    return 3 if counted.luts <= _MOST_LUTS_FOR_THREE_SEEDS else 1


def baseline(name: str, case: Case) -> Core:
    """The baseline as an implementation of the design, whose own Verilog must have the same pins."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(BASELINES / f"{name}.v", folder)
        core = core_from_rtl(Path(folder), case.schedule.program)
    if differing := set(core.pins()) ^ set(core_of(hcl.lower(case.schedule), Options()).pins()):
        raise AssertionError(f"{name}.v and the generated Verilog differ in these pins: {differing}")
    return core


def verified_cycles(core: Core, case: Case, simulator: str = "verilator") -> int:
    """It must equal the CPU reference on the case's inputs, on drawn ones without a reset, and after one in mid-run."""
    given, drawn = Trial(case.schedule, case.inputs), Trial(case.schedule)
    with cosimulation(core, Options(simulator=simulator)) as hardware:
        verdicts = [trial.judge_runner("cosim", hardware) for trial in (given, drawn)]
        hardware.reset_during(drawn.inputs, 100)
        verdicts.append(given.judge_runner("cosim", hardware))
    for verdict in verdicts:
        if verdict.fault:
            raise verdict.error()
    return verdicts[0].cycles


def _clock_row(name: str) -> Iterator[Row]:
    workload = WORKLOADS[name]
    result = routed(workload.case().schedule, workload.clock_mhz)
    cells = [f"`{name}`", *resource_cells(result), number(workload.clock_mhz), megahertz(result)]
    yield Row(cells, synthesis_figures(result), clock_misses(result, workload.must_fit))


def _baseline_row(name: str) -> Iterator[Row]:
    title, build = BASELINED[name]
    case = build()
    cycles = check_design(*case, backends=["cosim"], clock_mhz=BASELINE_CLOCK_MHZ).cycles
    direct_core = baseline(name, case)
    direct_cycles = verified_cycles(direct_core, case)
    ours, direct = routed(case.schedule, BASELINE_CLOCK_MHZ), _routed_baseline(direct_core, BASELINE_CLOCK_MHZ)
    cells, misses = [f"`{name}`", title, f"{cycles:,} / {direct_cycles:,}"], clock_misses(ours)
    for resource, most in AREA_RATIOS.items():
        generated, written = getattr(ours, resource), getattr(direct, resource)
        cells.append(f"{generated} / {written}" + (f" = {generated / written:.2f}" if most > 1 else ""))
        misses += [RESOURCE_TITLES[resource]] * (generated > most * written)
    figures = {
        "generated": synthesis_figures(ours) | {"cycles": cycles},
        "direct": synthesis_figures(direct) | {"cycles": direct_cycles},
    }
    yield Row([*cells, f"{megahertz(ours)} / {megahertz(direct)}"], figures | {"targets": AREA_RATIOS}, misses)


CLOCK = Section(
    ("Row", *RESOURCE_COLUMNS, "Built for MHz", "Routed MHz"),
    {name: partial(_clock_row, name) for name in WORKLOADS},
)

BESIDE_BASELINES = Section(
    ("Row", "Design", "Cycles", *RESOURCE_COLUMNS, "Routed MHz"),
    {name: partial(_baseline_row, name) for name in BASELINED},
)
