"""From a schedule to its area and its clock."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

from hlsflow.backends.rtl.interface import Core
from hlsflow.devices.catalog import DeviceChoice, find_part
from hlsflow.devices.part import RESOURCE_TITLES, Nextpnr, Part
from hlsflow.errors import APIError, PerformanceWarning, warn
from hlsflow.flow.options import CompileOptions, Options, applying
from hlsflow.flow.synthesis.nextpnr import OutOfRoomError, Timing, nextpnr_version, place_and_route, untimed_resources
from hlsflow.flow.synthesis.paths import critical_path
from hlsflow.flow.synthesis.results import Synthesis
from hlsflow.flow.synthesis.wrapper import surroundings_of
from hlsflow.flow.synthesis.yosys import Mapped, map_to_cells
from hlsflow.flow.targets import core_of, lower
from hlsflow.schedule import Schedule
from hlsflow.support.choices import checked_switch, truth_of_switch
from hlsflow.support.recursion import deep_recursion

if TYPE_CHECKING:
    from mlir import ir

_VITIS_DEVICE = "xc7z020clg400-1"


@deep_recursion()
def synthesize(
    schedule: Schedule,
    *,
    name: str = Options.name,
    route: bool = True,
    seeds: int = 1,
    vitis: bool = False,
    **options: Unpack[CompileOptions],
) -> Synthesis:
    """The LUTs, flip-flops, DSPs and block RAMs of the design's Verilog, and its clock after routing.

    AMD parts are not routed. The clock varies with the placer's seed, so `seeds` tries several and reports the
    median. `route=False` gives the counts alone, and sooner. Results are cached by the Verilog's content.

    With `vitis`, an installed Vitis HLS also synthesizes the C++, for the same AMD part. Its report is `.vitis`.
    """
    if isinstance(seeds, bool) or not isinstance(seeds, int) or seeds < 1:
        raise APIError(f"`seeds` cannot be {seeds!r}", "Give the number of placements to try, such as 3.")
    route = truth_of_switch(route, "route")
    if checked_switch(vitis, "vitis"):
        options.setdefault("device", _VITIS_DEVICE)
    with applying(options, CompileOptions) as chosen:
        chosen = replace(chosen, name=name)
        compared = _with_vitis(schedule, chosen) if vitis else {}
        module = lower(schedule)
        core = core_of(module, chosen)
    result = synthesize_core(core, chosen.clock_mhz, chosen.device, seeds if route else 0, _files(module.mlir))
    return replace(result, **compared)


def _with_vitis(schedule: Schedule, options: Options) -> dict[str, Any]:
    """The fields of `Synthesis` that compare the two."""
    from hlsflow.flow.estimation import estimate
    from hlsflow.flow.synthesis.vitis import find_vitis, synthesize_with_vitis

    if not options.part.vitis_part:
        raise APIError(f"Vitis HLS does not know the {options.part.name}", 'Choose an AMD device, such as "xc7".')
    report = synthesize_with_vitis(find_vitis(), schedule, options)
    ours = estimate(schedule, clock_mhz=options.clock_mhz, device=options.device, rewrite_loops=options.rewrite_loops)
    return {"vitis": report, "cycles": ours.expected_cycles, "interval": ours.interval}


def synthesize_core(
    core: Core, clock_mhz: float, device: DeviceChoice = Options.device, seeds: int = 1, files: Iterable[str] = ()
) -> Synthesis:
    """With no seeds nothing is routed. `files` are the Python files that the Verilog's comments may name."""
    part = find_part(device)
    target = part.nextpnr
    router = {"nextpnr": nextpnr_version(target)} if target and seeds else {}
    surroundings = surroundings_of(core, target.architecture) if target else None
    mapped = map_to_cells(core.verilog, core.name, part, surroundings, core)
    timing = _median_timing(mapped, part, target, clock_mhz, seeds) if target and seeds else None
    untimed = untimed_resources(target) if target and timing else ()
    cells = mapped.core_cells
    return Synthesis(
        part.name,
        clock_mhz,
        cells["luts"],
        cells["ffs"],
        cells["dsps"],
        cells["brams"],
        fmax_mhz=round(timing.fmax_mhz, 2) if timing else None,
        critical_path=critical_path(timing, mapped, files) if timing else (),
        tools={"yosys": mapped.yosys_version, **(router if timing else {})},
        urams=cells["urams"],
        untimed=tuple(resource for resource in untimed if cells[resource]),
    )


def _median_timing(mapped: Mapped, part: Part, target: Nextpnr, clock_mhz: float, seeds: int) -> Timing | None:
    """The slower of the middle two, if their number is even. A core of wires alone has no path to time."""
    cells = mapped.all_cells
    lacking = [
        f"{cells[resource]:,} {title} of {part.capacity.of(resource):,}"
        for resource, title in RESOURCE_TITLES.items()
        if cells[resource] > part.capacity.of(resource)
    ]
    if not lacking:
        try:
            runs = [place_and_route(mapped, target, clock_mhz, seed) for seed in range(1, seeds + 1)]
        except OutOfRoomError:
            lacking = ["more logic cells than nextpnr can place"]
        else:
            timings = sorted((timing for run in runs for timing in run.values()), key=lambda timing: timing.fmax_mhz)
            return timings[(len(timings) - 1) // 2] if timings else None
    needs = f"with the RAMs behind its ports, the design needs {' and '.join(lacking)}"
    warn(PerformanceWarning, f"{needs}. It does not fit the {part.die}, so it has no clock.")
    return None


def _files(module: ir.Module) -> set[str]:
    from mlir import ir

    from hlsflow.lowering.attributes import location_of

    files = set()

    def note(operation: ir.Operation) -> ir.WalkResult:
        files.add(location_of(operation.location).file)
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    return files
