"""Runs the generator's stages in order."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from hlsflow.support.recursion import deep_recursion

if TYPE_CHECKING:
    from mlir import ir

    from hlsflow.backends.rtl.emit.core import WiredDesign
    from hlsflow.backends.rtl.interface import Core
    from hlsflow.backends.rtl.memories.planning import PortPins
    from hlsflow.backends.rtl.outcomes import RewriteEstimate
    from hlsflow.devices.catalog import DeviceChoice


@deep_recursion()
def wired_design(
    module: ir.Module,
    name: str = "top",
    clock_mhz: float = 100,
    device: DeviceChoice = "ecp5",
    rewrite_loops: bool = True,
    ram_ports: Mapping[str, Mapping[int, PortPins]] | None = None,
) -> WiredDesign:
    """`ram_ports` settles the ports of the arguments' banks, by the stem of their pins."""
    # A test bench imports `rtl.interface` in the simulator's own Python, where these would only cost time.
    from hlsflow.backends.extern_adapters import require_free_module_name
    from hlsflow.backends.rtl.control.design import ScheduledDesign
    from hlsflow.backends.rtl.emit.core import WiredDesign
    from hlsflow.backends.rtl.prepare.black_boxes import without_model
    from hlsflow.devices.device import Device
    from hlsflow.ir.passes import function_pass, run_passes
    from hlsflow.lowering import read_program

    program = read_program(module)
    if program.externs:
        require_free_module_name(program, name)
        program = run_passes(program, {"rtl.black-boxes": function_pass(without_model)})
    design = ScheduledDesign(program, Device(device, clock_mhz))
    if ram_ports:
        design = ScheduledDesign(program, design.device, design, WiredDesign(design, name).ram_pins(ram_ports))
    rewrites: list[RewriteEstimate] = []
    if rewrite_loops and design.has_slow_loop:
        from hlsflow.backends.rtl.loop_rewrites.search import with_loops_rewritten

        design, rewrites = with_loops_rewritten(program, design)
    design.announce()
    return WiredDesign(design, name, rewrites)


@deep_recursion()
def generate_core(
    module: ir.Module,
    name: str = "top",
    clock_mhz: float = 100,
    device: DeviceChoice = "ecp5",
    rewrite_loops: bool = True,
    ram_ports: Mapping[str, Mapping[int, PortPins]] | None = None,
) -> Core:
    from hlsflow.backends.rtl.shell import wrap

    wired = wired_design(module, name, clock_mhz, device, rewrite_loops, ram_ports)
    return wrap(wired.core(), wired.scheduled.control, wired.scheduled.has_continue_bit)
