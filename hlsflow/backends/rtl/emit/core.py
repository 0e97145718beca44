"""Wires a whole design, and describes its ports for a test bench."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from hlsflow.backends.rtl.control.design import ScheduledDesign
from hlsflow.backends.rtl.control.fsm import ScheduledFunction
from hlsflow.backends.rtl.control.fsm_printer import listed, print_fsm
from hlsflow.backends.rtl.emit.callees import Wired
from hlsflow.backends.rtl.emit.cells import Submodule
from hlsflow.backends.rtl.emit.externs import wire_extern
from hlsflow.backends.rtl.emit.fifos import FIFO_SUFFIXES
from hlsflow.backends.rtl.emit.keywords import RESERVED
from hlsflow.backends.rtl.emit.module import TopNames, wire_module
from hlsflow.backends.rtl.emit.netlist import Netlist
from hlsflow.backends.rtl.emit.netlist_printer import print_netlist, print_verilog
from hlsflow.backends.rtl.emit.probes import probes_of
from hlsflow.backends.rtl.emit.rams import RAM_SUFFIXES
from hlsflow.backends.rtl.emit.resources import Commons
from hlsflow.backends.rtl.emit.shell_links import live_tensors, shell_links
from hlsflow.backends.rtl.emit.signals import HIGH
from hlsflow.backends.rtl.graph.actions import address_bits, value_parameters
from hlsflow.backends.rtl.interface import (
    Argument,
    BankGrid,
    Core,
    MemoryBank,
    ReadChannel,
    ScalarBank,
    WriteChannel,
)
from hlsflow.backends.rtl.memories.mapping import MemoryMapping, map_fifo, words_ahead
from hlsflow.backends.rtl.memories.planning import PortPins
from hlsflow.backends.rtl.outcomes import RewriteEstimate
from hlsflow.backends.rtl.prepare import ArgumentBank
from hlsflow.backends.rtl.prepare.bursts.channels import MemoryChannel, is_external
from hlsflow.backends.rtl.prepare.shell_streams import ShellStream
from hlsflow.errors import APIError
from hlsflow.ir.statements import Declare
from hlsflow.ir.storage import Buffer, Stream, TopArgument
from hlsflow.support.dumping import dump
from hlsflow.support.names import Namespace, comment_text
from hlsflow.support.templating import render


class WiredDesign:
    def __init__(self, design: ScheduledDesign, name: str, rewrites: Sequence[RewriteEstimate] = ()) -> None:
        self.scheduled, self.rewrites = design, rewrites
        self._user_verilog = design.prepared.program.user_verilog
        self._module_names = Namespace(RESERVED)
        self._module_names.avoid(self._user_verilog.modules)
        self.name = self._module_names.claim(name)
        if self.name != name:
            raise APIError(f"{name!r} cannot name a Verilog module", f"Choose another name, such as {self.name!r}.")
        self._wired: dict[tuple[ScheduledFunction, bool], Wired] = {}
        statements = design.prepared.program.statements()
        has_fifos = design.has_stream_ports or any(
            isinstance(s, Declare) and isinstance(s.storage, Stream) for s in statements
        )
        # By the attribute of its RAM, and by how far it reads ahead.
        self._fifo_modules: dict[tuple[str, int], str] = {}
        self._commons = Commons(
            self._callee, self._fifo_module, design.device.part, design.memories, design.can_stall, has_fifos
        )
        self._master_stems: dict[Buffer | Stream, str] = {}
        self._scalar_inputs: dict[Buffer, str] = {}
        self._scalar_outputs: dict[Buffer, str] = {}
        netlist = self._netlist(self.name, design.top)
        self.top = wire_module(netlist, design.top, self._commons, self._top_names(netlist))
        for wired in self._modules():
            if not wired.module.unit:
                dump(f"rtl.fsm.{wired.netlist.name}", partial(print_fsm, wired.module))
        for wired in self._modules():
            dump(f"rtl.netlist.{wired.netlist.name}", partial(print_netlist, wired.netlist))

    def _modules(self) -> list[Wired]:
        """Those that have an instance, callees first."""
        used = set(self.instances())
        return [wired for wired in (*self._wired.values(), self.top) if wired in used]

    def _netlist(self, name: str, module: ScheduledFunction) -> Netlist:
        function, unit = module.function, module.unit
        lines = [f"Function {function.name}, from {function.location.brief}."]
        if unit:
            stages: dict[int, list[str]] = defaultdict(list)
            for parameter, given in zip(value_parameters(function), unit.inputs, strict=True):
                stages[given.offset].append(parameter.name)
            taken = [f"takes {listed(names)} in stage {stage}" for stage, names in sorted(stages.items())]
            ready = [f"gives its result in stage {listed(str(output.latency) for output in unit.outputs)}"]
            summary = "; ".join(taken + ready * bool(unit.outputs))
            lines.append(f"A pipeline of fixed latency, at II {unit.interval}{summary and ': '}{summary}.")
        return Netlist(name, lines, Namespace({*RESERVED, name, self.name}))

    def _callee(self, module: ScheduledFunction, can_be_held: bool) -> Wired:
        if (module, can_be_held) not in self._wired:
            name = self._module_names.claim(f"{self.name}_{module.function.name}")
            netlist = self._netlist(name, module)
            if module.function.extern:
                self._wired[module, can_be_held] = wire_extern(netlist, module, can_be_held)
            else:
                netlist.runs = netlist.input("ap_run", 1) if can_be_held else HIGH
                self._wired[module, can_be_held] = wire_module(netlist, module, self._commons)
        return self._wired[module, can_be_held]

    def _fifo_module(self, stream: Stream) -> tuple[str, MemoryMapping]:
        mapping = map_fifo(self.scheduled.device.part, stream.depth, stream.dtype.bits)
        ahead = words_ahead(self.scheduled.device, stream.depth, mapping)
        if (key := (mapping.attribute, ahead)) not in self._fifo_modules:
            name = f"{self.name}_{'deep_' * bool(ahead)}fifo_in_{mapping.style}"
            self._fifo_modules[key] = self._module_names.claim(name)
        return self._fifo_modules[key], mapping

    def _top_names(self, netlist: Netlist) -> TopNames:
        prepared = self.scheduled.prepared
        stems: dict[Buffer | Stream, str] = {}
        outputs = {*prepared.outputs, *(each for loop in prepared.overlap.loops for each in loop.given)}
        for parts in prepared.parts.values():
            if is_external(array := parts[0].storage):
                self._master_stems[array] = netlist.claim_ports(array.name, FIFO_SUFFIXES)
                continue
            if isinstance(parts[0].storage, Stream):
                stem = netlist.claim_ports(parts[0].storage.name, FIFO_SUFFIXES)
                stems.update((part.storage, stem) for part in parts)
            for buffer in (part.storage for part in parts if isinstance(part.storage, Buffer)):
                if buffer.shape:
                    stems[buffer] = netlist.claim_ports(buffer.name, RAM_SUFFIXES)
                    continue
                is_both = buffer in prepared.inputs and buffer in outputs
                stem = netlist.claim_ports(buffer.name, ("_i", "_o", "_o_ap_vld") if is_both else ("_ap_vld",))
                self._scalar_inputs[buffer] = f"{stem}_i" if is_both else stem
                if buffer in outputs:
                    self._scalar_outputs[buffer] = f"{stem}_o" if is_both else stem
        for state in (register for registers in prepared.live.values() for register in registers):
            if state not in self._scalar_inputs:
                self._scalar_inputs[state] = netlist.claim_ports(state.name)
        ends = (end for channel in prepared.external.channels for end in channel.ends)
        stems.update((end, netlist.claim_ports(end.name, FIFO_SUFFIXES)) for end in ends)
        names = {variable: self._scalar_inputs[register] for register, variable in prepared.inputs.items()}
        arguments = [names[parameter] for parameter in value_parameters(self.scheduled.top.function)]
        return TopNames(stems, arguments, [self._scalar_outputs[register] for register in prepared.outputs])

    def instances(self) -> Iterator[Wired]:
        """The module of every instance in the hierarchy, the top's too."""
        pending = [self.top]
        while pending:
            yield (wired := pending.pop())
            pending.extend(reversed(wired.callees.values()))

    def ram_pins(self, instead: Mapping[str, Mapping[int, PortPins]]) -> dict[Buffer, list[Mapping[int, PortPins]]]:
        """For each bank of each argument, the ports that it has, or those `instead` under the stem of its pins."""
        ports: dict[object, dict[int, PortPins]] = defaultdict(dict)
        for (bank, number), port in self.top.rams.items():
            own = {number: PortPins(port.read_data is not None, port.write_data is not None)}
            ports[bank] |= instead.get(port.enable.removesuffix(f"_ce{number}"), own)
        parts = self.scheduled.prepared.parts.items()
        return {ram: [ports[bank.storage] for bank in banks] for ram, banks in parts if isinstance(ram, Buffer)}

    def core(self) -> Core:
        device = self.scheduled.device
        used = {cell.module for w in self._modules() for cell in w.netlist.cells() if isinstance(cell, Submodule)}
        modules = [
            render("rtl/fifo.v.j2", name=name, attribute=attribute, words_ahead=ahead)
            for (attribute, ahead), name in self._fifo_modules.items()
            if name in used
        ]
        modules += (wired.verilog or print_verilog(wired.netlist) for wired in self._modules())
        source = comment_text(self.scheduled.top.function.location.brief)
        user = self._user_verilog
        verilog = render("rtl/design.v.j2", name=self.name, source=source, device=device, modules=modules, user=user)
        dump("rtl.emit", lambda: verilog, ".v")
        arguments = tuple(self._argument(buffer, parts) for buffer, parts in self.scheduled.prepared.parts.items())
        prints, probes = tuple(self._commons.prints), probes_of(self.top.watch, arguments)
        core = Core(self.name, verilog, arguments, prints, probes, is_free_running=self.scheduled.is_free_running)
        adapters = tuple(wired.netlist.name for wired in self._modules() if wired.module.function.extern)
        core = replace(core.with_user_verilog(user), extern_adapters=adapters)
        prepared, names = self.scheduled.prepared, self._scalar_inputs
        links = shell_links(self.top, self.instances(), prepared, names)
        return replace(core, live=live_tensors(prepared, names), links=links, may_idle=prepared.overlap.may_idle)

    def _argument(self, buffer: TopArgument, parts: tuple[ArgumentBank, ...]) -> Argument:
        top, inputs = self.top, {net.name for net in self.top.netlist.inputs}
        if is_external(array := parts[0].storage):
            own = (channel for channel in self.scheduled.prepared.external.channels if channel.array is array)
            return Argument(buffer, channels=tuple(map(self._channel, own)), stem=self._master_stems[array])
        if ends := [top.fifos.get(part.storage, (None, None)) for part in parts if isinstance(part.storage, Stream)]:
            return Argument(buffer, stream_in=ends[0][0], stream_out=ends[-1][1])
        for stream, (sample, _) in top.fifos.items():
            if isinstance(stream, ShellStream) and stream.register and sample and sample.data in inputs:
                inputs.update([] if stream.register.is_live else [self._scalar_inputs[stream.register]])
        inputs.update(
            self._scalar_inputs[each] for loop in self.scheduled.prepared.overlap.loops for each in loop.taken
        )
        banks: list[MemoryBank | ScalarBank] = []
        for part in parts:
            bank = part.storage
            assert isinstance(bank, Buffer)
            if ports := tuple(top.rams[bank, number] for number in range(2) if (bank, number) in top.rams):
                banks.append(MemoryBank(part.elements, address_bits(bank), ports))
            value, output = self._scalar_inputs.get(bank), self._scalar_outputs.get(bank)
            if value in inputs or output:
                assert not isinstance(part.elements, BankGrid)
                valid = output and f"{output}_ap_vld"
                banks.append(ScalarBank(part.elements[0], value if value in inputs else None, output, valid))
        return Argument(buffer, tuple(banks))

    def _channel(self, channel: MemoryChannel) -> ReadChannel | WriteChannel:
        request, data, *answers = (next(filter(None, self.top.fifos[end])) for end in channel.ends)
        layout = request, data, channel.offset_bits, channel.count_bits, channel.longest, channel.lanes
        if not channel.writes:
            return ReadChannel(*layout, channel.most_requests)
        answer, depth = next(iter(answers), None), max(channel.acknowledgements, 1)
        return WriteChannel(*layout, channel.is_masked, answer, depth, channel.most_requests)
