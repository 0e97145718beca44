"""The rows for other devices and clocks: the II of small recurrences, and designs routed on each open family."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import hlsflow as hcl
from hlsflow.devices.part import RESOURCE_TITLES
from hlsflow.testing import check_design
from scripts.benchmarks import designs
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


class Recurrence(NamedTuple):
    """The design has one loop, whose II must be at most `target`."""

    title: str
    case: Callable[[], Case]
    device: str
    clock_mhz: int
    target: int
    reference: str = ""
    is_routed: bool = False


class RoutedDesign(NamedTuple):
    case: Callable[[], Case]
    device: str
    clock_mhz: int


def phase_accumulator(samples: int = 1024) -> Case:
    def oscillator(step, phases):
        phase = hcl.scalar(0, "phase", hcl.UInt(32))
        with hcl.for_(0, samples) as n:
            phase.v += step.v
            phases[n] = phase.v

    arguments = [hcl.placeholder(shape, name, hcl.UInt(32)) for shape, name in (((), "step"), ((samples,), "phases"))]
    step = 0x9E3779B9
    phases = np.arange(1, samples + 1, dtype=np.uint32) * np.uint32(step)
    return Case(hcl.create_schedule(arguments, oscillator), [step, np.zeros_like(phases)], [phases])


def image_copy() -> Case:
    def copy(image):
        return hcl.compute(image.shape, lambda y, x: image[y, x], "copied", hcl.UInt(8))

    image = np.random.default_rng(0).integers(0, 256, (480, 640))
    return Case(hcl.create_schedule([hcl.placeholder(image.shape, "image", hcl.UInt(8))], copy), [image], [image])


def float_sum(size: int = 256) -> Case:
    def total(terms):
        k = hcl.reduce_axis(0, size, "k")
        return hcl.compute((1,), lambda _: hcl.sum(terms[k], axis=k, dtype=hcl.Float(32)), "total", hcl.Float(32))

    terms = np.random.default_rng(0).normal(size=size).astype(np.float32)
    schedule = hcl.create_schedule([hcl.placeholder((size,), "terms", hcl.Float(32))], total)
    return Case(schedule, [terms], [np.cumsum(terms)[-1:]])


_ZYNQ, _ULTRASCALE = "xc7z020clg400-1", "xczu7ev-ffvc1156-2-e"
_PHASE = "A 32-bit phase accumulator", phase_accumulator
_COPY = "Copy a 480x640 image", image_copy
_SUM = "A float32 sum, in order", float_sum

_RECURRENCES = {
    "phase_xc7": Recurrence(*_PHASE, _ZYNQ, 200, target=1),
    "phase_xcup": Recurrence(*_PHASE, _ULTRASCALE, 400, target=1),
    "copy_xc7": Recurrence(*_COPY, _ZYNQ, 300, target=1),
    "copy_ecp5": Recurrence(*_COPY, "ecp5", 250, target=1),
    "float_sum_xcup": Recurrence(*_SUM, _ULTRASCALE, 300, target=8, reference="Vitis HLS 2023.2, no subnormals: 8"),
    "float_sum_xc7": Recurrence(*_SUM, _ZYNQ, 100, target=5),
    "float_sum_ecp5": Recurrence(*_SUM, "ecp5", 100, target=6, is_routed=True),
}

_ROUTED = {
    f"{name}_{device}": RoutedDesign(case, device, clock_mhz)
    for device, clock_mhz in (("ice40", 40), ("gowin", 50))
    for name, case in (("gemm_int16", designs.gemm_int16), ("crc32", designs.checksum), ("sobel", designs.sobel_bytes))
}


def _interval_row(name: str) -> Iterator[Row]:
    row = _RECURRENCES[name]
    case, options = row.case(), {"device": row.device, "clock_mhz": row.clock_mhz}
    cycles = check_design(*case, backends=["cosim"], **options).cycles
    estimate = hcl.estimate(case.schedule, **options)
    ii = max(loop.ii for loop in estimate.loops)
    misses = ["II"] * (ii > row.target) + ["estimate"] * (estimate.cycles != cycles)
    figures, routed = options | {"target": row.target, "ii": ii, "cycles": cycles}, ""
    if row.is_routed:
        result = hcl.synthesize(case.schedule, seeds=3, **options)
        figures, routed, misses = figures | synthesis_figures(result), megahertz(result), misses + clock_misses(result)
    numbers = map(number, (row.target, ii, cycles))
    cells = [f"`{name}`", row.title, f"`{row.device}`", number(row.clock_mhz), row.reference, *numbers, routed]
    yield Row(cells, figures, misses)


def _family_row(name: str) -> Iterator[Row]:
    row = _ROUTED[name]
    case, options = row.case(), {"device": row.device, "clock_mhz": row.clock_mhz}
    cycles = check_design(*case, backends=["cosim"], **options).cycles
    result = hcl.synthesize(case.schedule, seeds=3, **options)
    numbers = number(cycles), *resource_cells(result), number(row.clock_mhz)
    untimed = ", ".join(RESOURCE_TITLES[resource] for resource in result.untimed)
    cells = [f"`{name}`", *numbers, megahertz(result), untimed]
    yield Row(cells, synthesis_figures(result) | {"cycles": cycles}, clock_misses(result))


INTERVALS = Section(
    ("Row", "Design", "Device", "MHz", "Reference", "Target II", "II", "Cycles", "Routed MHz"),
    {name: partial(_interval_row, name) for name in _RECURRENCES},
)

FAMILIES = Section(
    ("Row", "Cycles", *RESOURCE_COLUMNS, "Built for MHz", "Routed MHz", "Not timed"),
    {name: partial(_family_row, name) for name in _ROUTED},
)
