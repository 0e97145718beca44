"""Compiles a core with its harness, and says how to start the result under cocotb.

cocotb's own runner is not used: it goes through make, which refuses folders with spaces, rebuilds Verilator's
runtime for every design, and starts children that we could not end.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cocotb_tools import config

from hlsflow.backends.rtl.interface import Core
from hlsflow.errors import APIError, ToolError
from hlsflow.sim import verilator
from hlsflow.sim.harness import HARNESS_FILE, HARNESS_MODULE, Harness
from hlsflow.support.choices import is_one_of
from hlsflow.support.templating import render
from hlsflow.toolchain import process
from hlsflow.toolchain.cache import write_tree
from hlsflow.toolchain.tools import find_tool, shared_libpython

SIMULATORS = ("verilator", "icarus")
CORE_FILE = "hlsflow_core.v"
_RECORDER_FILE = "hlsflow_recorder.v"
_TIMESCALE = b"`timescale 1ns / 1ps\n"
_WAVES_LINK = "waves.vcd"
_VCD_KEYWORDS = (b"$date", b"$version", b"$timescale", b"$comment", b"$scope")
_RUN_SETTINGS = ("COCOTB_TEST_FILTER", "COCOTB_TESTCASE", "COCOTB_RESULTS_FILE", "PYGPI_USERS")


@dataclass(frozen=True)
class SimulatorCommand:
    """How to start a compiled simulation, in the folder that it was prepared in."""

    top: str
    command: tuple[str | Path, ...]
    environment: dict[str, str]

    def under_cocotb(self, module: str, python_path: Sequence[str | Path]) -> dict[str, str]:
        """The environment in which the simulator runs the cocotb tests of `module`."""
        # Those of the user's own cocotb runs, which would pick other tests or put the results elsewhere.
        inherited = {name: value for name, value in self.environment.items() if name not in _RUN_SETTINGS}
        return inherited | {
            "COCOTB_TOPLEVEL": self.top,
            "COCOTB_TEST_MODULES": module,
            "TOPLEVEL_LANG": "verilog",
            "GPI_USERS": f"{shared_libpython()};{config.pygpi_entry_point()}",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, (*python_path, *sys.path))),
        }


def prepare(core: Core, harness: Harness | None, simulator: str, folder: Path, waves: Path | None) -> SimulatorCommand:
    """Compile the design, and put in `folder` all that it reads as it runs. With no harness, the core is the top."""
    if not is_one_of(simulator, SIMULATORS):
        raise APIError(f"there is no simulator {simulator!r}", 'Choose "verilator" or "icarus".')
    top = HARNESS_MODULE if harness else core.name
    sources = {HARNESS_FILE: harness.verilog.encode() if harness else _TIMESCALE, CORE_FILE: core.verilog.encode()}
    sources |= {name: dict(core.files)[name] for name in core.sources}
    write_files(folder, (harness.files if harness else dict(core.files)) | sources)
    if waves:
        _link_waves(folder, waves)
    if simulator == "icarus":
        roots = [top]
        if waves:
            recorder = render("sim/waves.v.j2", file=_WAVES_LINK, scope=f"{top}.dut" if harness else top)
            write_files(folder, {_RECORDER_FILE: recorder.encode()})
            roots.append(Path(_RECORDER_FILE).stem)
        compiled = compile_with_icarus(
            folder, roots, [*sources, *[_RECORDER_FILE] * bool(waves)], core.is_systemverilog
        )
        tool = find_tool("icarus")
        vvp = (tool.path.with_name("vvp"), "-n", "-m", config.lib_entry("vpi", "icarus"), compiled.name)
        return SimulatorCommand(top, (*vvp, "+waves" if waves else "-none"), tool.environment)
    options = ["--default-language", "1800-2017" if core.is_systemverilog else "1364-2005"]
    options += ["--top-module", top, *([] if harness else ["--public-flat-rw"])]
    program = verilator.build(sources, dict(core.files), options, trace=bool(waves))
    tracing = ("--trace", "--trace-flush", "--trace-file", _WAVES_LINK) if waves else ()
    # Verilator has no X. Random contents at power-up show a missing reset in its place.
    command = (program, *tracing, "+verilator+rand+reset+2", "+verilator+seed+1")
    return SimulatorCommand(top, command, dict(os.environ, COCOTB_TRUST_INERTIAL_WRITES="1"))


def compile_with_icarus(folder: Path, roots: Sequence[str], sources: Sequence[str], is_systemverilog: bool) -> Path:
    """Compile sources that lie in `folder`. It takes milliseconds, so nothing is cached."""
    tool = find_tool("icarus")
    command: list[str | Path] = [tool.path, "-g2012" if is_systemverilog else "-g2005", "-o", "simulation.vvp"]
    command += ["-grelative-include", *(f"-s{root}" for root in roots)]
    passes = tool.path.resolve().parents[1] / "lib" / "ivl"
    if passes.is_dir():  # iverilog hands this path to a shell unquoted, so it gets one that has no spaces.
        (folder / "ivl").symlink_to(passes)
        command += ["-B", "ivl"]
    environment = tool.environment | {"TMPDIR": "."}
    process.run([*command, *sources], doing="compiling the Verilog", cwd=folder, environment=environment)
    return folder / "simulation.vvp"


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    try:
        write_tree(folder, files)
    except OSError as error:
        raise ToolError(
            f"cannot write to {folder}: {error.strerror}", "Free some space there, or set TMPDIR to another folder."
        ) from None


def _link_waves(folder: Path, waves: Path) -> None:
    """The simulator writes through a link, since Icarus refuses many characters in a file's name."""
    try:
        waves.parent.mkdir(parents=True, exist_ok=True)
        with waves.open("a+b") as file:
            file.seek(0)
            start = file.read(256).lstrip()
    except OSError as error:
        raise APIError(f"cannot write waves to {waves}: {error.strerror}", "Give `waves` another path.") from None
    if start and not start.startswith(_VCD_KEYWORDS):
        raise APIError(f"{waves} holds something other than waveforms", "Move it, or give `waves` another path.")
    (folder / _WAVES_LINK).symlink_to(waves)
