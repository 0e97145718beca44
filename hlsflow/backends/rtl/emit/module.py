"""Wires one function as one module."""

from __future__ import annotations

from dataclasses import replace
from typing import assert_never

from hlsflow.backends.rtl.control.fsm import CallState, FinalState, PipelineState, ScheduledFunction, SetupState, State
from hlsflow.backends.rtl.control.fsm_printer import FsmPrinter
from hlsflow.backends.rtl.emit.callees import Wired
from hlsflow.backends.rtl.emit.cells import Wire
from hlsflow.backends.rtl.emit.fifos import Fifo
from hlsflow.backends.rtl.emit.netlist import Netlist
from hlsflow.backends.rtl.emit.pipeline import PRESETTING, PipelineEmitter
from hlsflow.backends.rtl.emit.rams import merged_side_by_side
from hlsflow.backends.rtl.emit.resources import Commons, Resources
from hlsflow.backends.rtl.emit.signals import HIGH, LOW, Signal, all_of, any_of, constant, inverted
from hlsflow.backends.rtl.emit.tasks import Tasks
from hlsflow.backends.rtl.graph.actions import value_parameters
from hlsflow.backends.rtl.interface import InternalFifo
from hlsflow.backends.rtl.prepare.bursts.channels import ChannelEnd
from hlsflow.backends.rtl.prepare.shell_streams import ShellStream
from hlsflow.ir.storage import Buffer, Lifetime, Stream
from hlsflow.ir.values import Variable
from hlsflow.support.records import record

_TOP_INPUTS = ("ap_clk", "ap_rst", "ap_start")


@record
class TopNames:
    """The top module's port names, which follow Vitis. Each of its results has a valid signal."""

    stems: dict[Buffer | Stream, str]
    arguments: list[str]
    results: list[str]


def wire_module(netlist: Netlist, module: ScheduledFunction, commons: Commons, top: TopNames | None = None) -> Wired:
    function, resources = module.function, Resources(netlist, module, commons)
    resources.stems.update(top.stems if top else {})
    arguments = top.arguments if top else []
    for parameter in () if top else function.parameters:
        if isinstance(parameter, Variable):
            arguments.append(netlist.claim_ports(parameter.name))
        else:
            resources.stem(parameter)
    results = top.results if top else [netlist.claim_ports("ap_return") for _ in function.result_types]
    pairs = zip(arguments, value_parameters(function), strict=True)
    inputs = [netlist.input(name, parameter.type.bits) for name, parameter in pairs]

    start = netlist.input("ap_start", 1)
    if module.unit and isinstance(module.entry, PipelineState):
        enable = netlist.input("ap_ce", 1) if commons.can_stall else HIGH
        outputs = PipelineEmitter(resources, module.entry, module.entry.name, start, enable, inputs).results
    else:
        resources.bound.update(zip(module.inputs.values(), inputs, strict=True))
        done = _FsmEmitter(resources).wire(start, is_top=top is not None)
        outputs = [resources.content(r, t.bits) for r, t in zip(module.results, function.result_types, strict=True)]
        for name in results if top else ():
            netlist.claimed(f"{name}_ap_vld", done, is_output=True)
    netlist.heading("Results")
    for name, output in zip(results, outputs, strict=True):
        netlist.claimed(name, output, is_output=True)
    return _finished(resources, arguments, results, top is not None)


class _FsmEmitter:
    """Each state has a wire on which control reaches it, and a valid bit or a flag while it has it."""

    def __init__(self, resources: Resources) -> None:
        self._resources, self._netlist = resources, resources.netlist
        self._printer = FsmPrinter(resources.module)
        self._arrivals: dict[State, list[Signal]] = {state: [] for state in resources.module.states}

    def wire(self, start: Signal, is_top: bool) -> Signal:
        """Gives the signal that the function is done."""
        netlist, module = self._netlist, self._resources.module
        gos = {state: Wire(netlist.net(f"{name}_go", 1), is_early=True) for state, name in self._printer.names.items()}
        netlist.heading("The FSM, with start and done", self._printer.lines())
        done = netlist.flag("done")
        done.write(HIGH, gos[module.states[-1]].net.signal)
        netlist.claimed("ap_done", done.net.signal, is_output=True)
        self._arrivals[module.entry].append(self._held_start(start, done.net.signal) if is_top else start)
        tasks = Tasks(self._resources)
        for state in module.states:
            self._state(state, gos[state].net.signal, tasks)
        netlist.heading("FSM transitions: a state is entered when its go is high")
        for state, go in gos.items():
            go.drive(netlist.either(go.net.name, self._arrivals[state]))
            netlist.controls[netlist.add(go)] = state
        return done.net.signal

    def _held_start(self, start: Signal, done: Signal) -> Signal:
        """The top's start stays high until it is ready, and begins a run only when none is under way."""
        netlist = self._netlist
        running = netlist.flag("running")
        running.write(done, LOW)
        running.write(start, HIGH)
        netlist.claimed("ap_idle", inverted(any_of(start, running.net.signal)), is_output=True)
        netlist.claimed("ap_ready", done, is_output=True)
        return all_of(start, inverted(running.net.signal))

    def _state(self, state: State, go: Signal, tasks: Tasks) -> None:
        resources, name = self._resources, self._printer.names[state]
        if isinstance(state, PipelineState | CallState):
            self._netlist.heading(f"State {name}: {self._printer.purpose(state)}", keep=True)
        match state:
            case PipelineState(targets=targets):
                for label, taken in PipelineEmitter(resources, state, name, go).branches.items():
                    self._arrivals[targets[label]].append(taken)
            case CallState(_, following):
                self._arrivals[following].append(tasks.launch(state, go))
            case SetupState(following, sets, empties):
                assert following
                for register, source in sets.items():
                    bits = register.dtype.bits
                    value = (
                        resources.content(source, bits) if isinstance(source, Buffer) else constant(source.value, bits)
                    )
                    resources.write(register, go, value, PRESETTING + resources.module.states.index(state))
                if empties:
                    resources.fifo(empties).empties.append(go)
                self._arrivals[following].append(go)
            case FinalState():
                pass
            case _:
                assert_never(state)


def _finished(resources: Resources, arguments: list[str], results: list[str], is_top: bool) -> Wired:
    netlist, watch = resources.netlist, resources.watch
    netlist.heading("Scalars and loop counters")
    resources.finish_registers()
    netlist.heading("Instances")
    for callee in resources.callees.values():
        callee.finish()
    netlist.heading("Memories")
    for parameter in resources.stems if is_top else ():
        if isinstance(parameter, Buffer) and parameter.ports and parameter.lifetime is Lifetime.PARAMETER:
            resources.ram(parameter).tie_off_to(parameter.ports)
        if isinstance(parameter, Buffer) and (settled := resources.commons.memories.traits(parameter).pins):
            resources.ram(parameter).tie_off(settled)
    part = resources.commons.part
    merged = merged_side_by_side(netlist, resources.rams.values(), part)
    rams = {(ram.buffer, number): port for ram in merged for number, port in ram.finish(part).items()}
    for ram in resources.rams.values():
        ram.finish_output_registers()
    for table in resources.tables.values():
        table.finish(part)
    netlist.heading("Streams")
    # The shell serves a whole channel, even if the code that used some of it has proved dead.
    for end in (stream for stream in resources.stems if is_top and isinstance(stream, ChannelEnd)):
        fifo = resources.fifos.setdefault(end, Fifo(netlist, end, resources.stem(end), None))
        fifo.pin("full_n" if end.is_sent else "empty_n")
    fifos = {stream: fifo.finish() for stream, fifo in resources.fifos.items()}
    own = {
        s: InternalFifo(s.name, s.depth, f"{fifo.cell.name}.fill") for s, fifo in resources.fifos.items() if fifo.cell
    }
    watch.fifos += own.values()
    watch.waits = [replace(w, fifo=own.get(w.fifo, w.fifo)) if isinstance(w.fifo, Stream) else w for w in watch.waits]
    watch.polls = [replace(p, fifo=own.get(p.fifo, p.fifo)) if isinstance(p.fifo, Stream) else p for p in watch.polls]
    netlist.heading("For simulation")
    if resources.activity:
        watch.progress.append(netlist.probe("progress", netlist.either("progress", resources.activity)).text)
    if resources.displays.lines:
        netlist.kept.append(netlist.add(resources.displays))

    # A port has its word, and a FIFO its pins, even where nothing comes to depend on them.
    ports = (end for stream, ends in fifos.items() for end in ends if end and not isinstance(stream, ShellStream))
    pins = [pin for end in ports for pin in (end.data, end.available)]
    pins += (pin for ram in merged for pin in ram.fixed_inputs)
    netlist.finish([*pins, *(_TOP_INPUTS if is_top else ())])
    inputs = {net.name for net in netlist.inputs}
    rams = {key: port if port.read_data in inputs else replace(port, read_data=None) for key, port in rams.items()}
    live = set(netlist.cells())
    callees = {callee.cell: callee.wired for callee in resources.callees.values() if callee.cell in live}
    is_observed = bool(resources.displays.lines or watch.progress) or any(w.is_observed for w in callees.values())
    return Wired(resources.module, netlist, arguments, results, rams, fifos, watch, is_observed, callees)
