"""Runs the C++ generator: the passes, the printer, and the check of what it printed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hlsflow.analysis.effects import function_effects
from hlsflow.analysis.work import GUESSED_TRIPS, statements_executed
from hlsflow.backends.hls.black_boxes import BlackBox
from hlsflow.backends.hls.caveats import Caveat, live_state_caveats, require_conformance, width_caveats
from hlsflow.backends.hls.emit.context import FileContext
from hlsflow.backends.hls.emit.files import FilePrinter
from hlsflow.backends.hls.kernel import Kernel, KernelArgument
from hlsflow.backends.hls.passes import prepared
from hlsflow.backends.hls.passes.live_registers import live_state
from hlsflow.ir.statements import Program
from hlsflow.ir.storage import StreamPort
from hlsflow.lowering import read_program
from hlsflow.support.dumping import dump
from hlsflow.support.self_check import is_self_checking

if TYPE_CHECKING:
    from mlir.ir import Module


def generate_cpp(module: Module, name: str = "top") -> Kernel:
    """The C++ of a lowered design, whose top function is called `name`."""
    return kernel_of(read_program(module), name)


def kernel_of(design: Program, name: str = "top") -> Kernel:
    """The C++ of a program tree that has no stages."""
    caveats: list[Caveat] = []
    program = prepared(design, caveats)
    printer = FilePrinter(design, program, name)
    source, origins = printer.source()
    dump("hls.emit", lambda: source, ".cpp")
    caveats += width_caveats(printer.widest, source, origins, design.top.location)
    caveats += live_state_caveats(live_state(design))
    if is_self_checking():
        require_conformance(source, origins, caveats)
    arguments = _arguments(design, printer.context, printer.functions[program.top].parameter_names)
    black_boxes = tuple(
        BlackBox(function, printer.context.names[function], (*each.parameter_names, *each.result_names))
        for function, each in printer.functions.items()
        if function.extern
    )
    repeats = design.is_free_running and design.control == "ap_ctrl_none"
    return Kernel(
        name=name,
        source=source,
        header=printer.header(),
        files=printer.project_sources(),
        arguments=arguments[: len(design.arguments)],
        places=tuple(printer.context.places.items()),
        max_width=printer.max_width,
        work=statements_executed(program) * (GUESSED_TRIPS if repeats else 1),
        origins=origins,
        is_free_running=design.is_free_running,
        repeats=repeats,
        receives="receive" in printer.support.templates,
        has_polls=design.has_polls,
        live_state=arguments[len(design.arguments) :],
        black_boxes=black_boxes,
        has_handshake=design.control != "ap_ctrl_none",
        caveats=tuple(caveats),
    )


def _arguments(design: Program, file: FileContext, names: list[str]) -> tuple[KernelArgument, ...]:
    written = function_effects(design.top).writes
    arguments = []
    for name, buffer, parameter in zip(names, file.arguments, file.program.top.parameters, strict=True):
        word = file.storage.element(parameter) if isinstance(parameter, StreamPort) else None
        is_written = buffer.is_output if isinstance(buffer, StreamPort) else buffer in written
        arguments.append(KernelArgument(name, buffer, is_written, word))
    return tuple(arguments)
