"""The registry of back ends, and the way from a schedule to the MLIR that they read.

It is not in `hlsflow.backends`, because an entry pairs a generator from there with a simulator from `hlsflow.sim`,
which is a higher layer. Each is imported when it is first asked for, which keeps `import hlsflow` fast.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hlsflow.backends.runner import Runner
from hlsflow.errors import APIError
from hlsflow.flow.options import Options
from hlsflow.ir.statements import Program
from hlsflow.schedule import Schedule
from hlsflow.support.dumping import dump
from hlsflow.support.recursion import deep_recursion

if TYPE_CHECKING:
    from mlir import ir

    from hlsflow.backends.rtl.emit.core import WiredDesign
    from hlsflow.backends.rtl.interface import Core
    from hlsflow.backends.rtl.memories.planning import PortPins
    from hlsflow.sim.cosim import CoSimulation


class Module:
    """A design in MLIR. `str()` gives its text, and `.mlir` is the `mlir.ir.Module`."""

    def __init__(self, program: Program) -> None:
        from hlsflow.lowering import lower_program

        self.program = program
        self.mlir: ir.Module = lower_program(program)

    @deep_recursion()
    def __str__(self) -> str:
        from hlsflow.lowering import module_text

        return module_text(self.mlir)


@deep_recursion()
def lower(schedule: Schedule) -> Module:
    """The design in MLIR. The schedule takes no more primitives after this."""
    if not isinstance(schedule, Schedule):
        raise APIError(
            f"a value of type {type(schedule).__name__} is not a schedule",
            "Pass what hcl.create_schedule(inputs, kernel) returns.",
        )
    schedule.seal()
    module = Module(schedule.program)
    dump("lower", lambda: str(module), ".mlir")
    return module


@dataclass(frozen=True)
class Backend:
    """`name` is the target for which `build` gives a callable, and `title` is what messages call it."""

    name: str
    title: str
    runner: Callable[[Module, Options], Runner]
    # The targets for which `build` gives source text.
    sources: Mapping[str, Callable[[Module, Options], str]] = field(default_factory=dict)
    counts_cycles: bool = False


# By name, in the order in which `verify` runs them.
BACKENDS: dict[str, Backend] = {}


def register_backend(backend: Backend) -> Backend:
    """Offer `backend` to `build`, `verify`, `explore`, the command line and the tests."""
    for name in {backend.name, *backend.sources} & set(target_names()):
        raise APIError(f"there is a target {name!r} already", "Give the new one another name.")
    BACKENDS[backend.name] = backend
    return backend


def source_targets() -> dict[str, Callable[[Module, Options], str]]:
    return {name: generate for backend in BACKENDS.values() for name, generate in backend.sources.items()}


def target_names() -> tuple[str, ...]:
    return (*BACKENDS, *source_targets())


def runner_for(module: Module, backend: str, options: Options) -> Runner:
    return BACKENDS[backend].runner(module, options)


def _cpu_runner(module: Module, options: Options) -> Runner:
    from hlsflow.backends.cpu import compile_module
    from hlsflow.flow.cycle_limit import limited

    return limited(compile_module(module.mlir), module.program, options.max_cycles)


def _cpp_source(module: Module, options: Options) -> str:
    from hlsflow.backends.hls import generate_cpp

    kernel = generate_cpp(module.mlir, options.name)
    kernel.warn()
    return kernel.source


def _cpp_runner(module: Module, options: Options) -> Runner:
    from hlsflow.backends.hls import generate_cpp
    from hlsflow.flow.cycle_limit import limited, rehearsed
    from hlsflow.sim.csim import CSimulation

    # An `hls::stream` is unbounded, so C++ that sends words for ever would fill the memory.
    guarded = rehearsed if module.program.stream_ports else limited
    return guarded(CSimulation(generate_cpp(module.mlir, options.name)), module.program, options.max_cycles)


def wired_of(module: Module, options: Options) -> WiredDesign:
    from hlsflow.backends.rtl import wired_design

    return wired_design(module.mlir, options.name, options.clock_mhz, options.device, options.rewrite_loops)


def core_of(module: Module, options: Options, ram_ports: Mapping[str, Mapping[int, PortPins]] | None = None) -> Core:
    from hlsflow.backends.rtl import generate_core

    return generate_core(module.mlir, options.name, options.clock_mhz, options.device, options.rewrite_loops, ram_ports)


def cosimulation(core: Core, options: Options) -> CoSimulation:
    from hlsflow.sim.cosim import CoSimulation

    return CoSimulation(
        core,
        options.simulator,
        options.waves,
        options.max_cycles,
        options.stalls,
        options.seed,
        options.memory_latency,
        options.bus_error,
    )


CPU = register_backend(Backend("llvm", "CPU", _cpu_runner))
HLS = register_backend(Backend("csim", "HLS C++", _cpp_runner, {"vhls": _cpp_source}))
RTL = register_backend(
    Backend(
        "cosim",
        "Verilog",
        lambda module, options: cosimulation(core_of(module, options), options),
        {"verilog": lambda module, options: core_of(module, options).verilog},
        counts_cycles=True,
    )
)
