"""An export that is updated keeps its RAM ports, which a system may be wired to, and tells of a bus that is renamed.

The schedule decides RAM ports, so another version, clock or device may choose others for the very same design.
"""

from __future__ import annotations

import re
from pathlib import Path

from hlsflow.backends.rtl.interface import Core
from hlsflow.backends.rtl.memories.planning import PortPins
from hlsflow.errors import Location, PerformanceWarning, VitisWarning, warn
from hlsflow.flow.exporting.folder import MANIFEST
from hlsflow.flow.options import Options
from hlsflow.flow.targets import Module, core_of
from hlsflow.ir.externs import VerilogFile

# Source locations, and the mark of a scheduled loop, which the first version of the MLIR text lacks.
_NOT_THE_DESIGN = re.compile(r"^#loc.*\n| loc\((?:#loc\d*|unknown|\".*?\":\d+:\d+)\)|, hls\.scheduled\b", re.MULTILINE)
_BUNDLE = re.compile(r"mode=m_axi port=(\w+) bundle=(\w+)")


def with_ports_kept(core: Core, module: Module, options: Options, folder: Path) -> Core:
    """`core`; or if `folder` has an export of the same design with other RAM ports, a core that has those."""
    try:
        _, mlir, verilog = (
            (folder / name).read_text(encoding="utf-8", errors="replace")
            for name in (MANIFEST, f"{options.name}.mlir", f"verilog/{core.name}.v")
        )
    except OSError:
        return core
    earlier, own = _ram_ports(verilog, core.name), _ram_ports(core.verilog, core.name)
    if earlier == own or earlier.keys() != own.keys():
        return core
    if _NOT_THE_DESIGN.sub("", mlir) != _NOT_THE_DESIGN.sub("", str(module)):
        return core
    kept = core_of(module, options, earlier)
    rams, location = ", ".join(name for name in own if own[name] != earlier[name]), module.program.top.location
    if _ram_ports(kept.verilog, kept.name) != earlier:
        warn(PerformanceWarning, f"the RAM ports of {rams} in {folder} cannot be kept, so rewire them.", location)
        return core
    message = (
        f"the export keeps the RAM ports that {rams} has in {folder}, and may take other cycles than estimate gives. "
        "For the ports that the schedule would choose, export to an empty folder."
    )
    warn(PerformanceWarning, message, location)
    return kept


def warn_of_renamed_bundles(kernel: str, earlier: Path, at: Location) -> None:
    """`kernel` is to replace the C++ in the file `earlier`. The first release named a bundle after its argument."""
    try:
        before = dict(_BUNDLE.findall(earlier.read_text(encoding="utf-8", errors="replace")))
    except OSError:
        return
    changes = (f"m_axi_{port} to m_axi_{new}" for port, new in _BUNDLE.findall(kernel) if before.get(port) == port)
    if renamed := ", ".join(changes):
        message = f"Vitis will rename {renamed}. Rewire a system that has its core; hlsflow's Verilog is not affected."
        warn(VitisWarning, message, at)


def _ram_ports(verilog: str, top: str) -> dict[str, dict[int, PortPins]]:
    """Of the module `top`: by the stem of each RAM's pins, its ports."""
    from hlsflow.lowering.externs.elaboration import elaborated  # Unlike a simulator's parser, it needs no tool.

    modules = elaborated((VerilogFile(f"{top}.v", "source", verilog.encode()),), ((top, ()),)).ports
    pins = {pin.name for _, own, _ in modules for pin in own}
    ports: dict[str, dict[int, PortPins]] = {}
    for found in filter(None, (re.fullmatch(r"(\w+)_ce(\d)", pin) for pin in sorted(pins))):
        stem, number = found.groups()
        ports.setdefault(stem, {})[int(number)] = PortPins(f"{stem}_q{number}" in pins, f"{stem}_d{number}" in pins)
    return ports
