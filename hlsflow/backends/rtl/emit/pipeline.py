"""Wires one pipeline: its datapath, and each of its actions to the resource that it uses."""

from __future__ import annotations

from typing import assert_never

from hlsflow.backends.rtl.control.fsm import PipelineState
from hlsflow.backends.rtl.emit.datapath import FOR_EVER, Datapath
from hlsflow.backends.rtl.emit.interlocks import interlock
from hlsflow.backends.rtl.emit.probes import Polling, Waiting
from hlsflow.backends.rtl.emit.rams import PortRequest
from hlsflow.backends.rtl.emit.resources import Resources, holds_signed
from hlsflow.backends.rtl.emit.signals import HIGH, LOW, Signal, all_of, any_of, inverted
from hlsflow.backends.rtl.emit.skid_buffers import SkidBuffer
from hlsflow.backends.rtl.emit.stage_sections import StageSections
from hlsflow.backends.rtl.emit.stages import Stages
from hlsflow.backends.rtl.emit.value_names import ValueNames
from hlsflow.backends.rtl.graph.actions import (
    Action,
    Branch,
    Display,
    Exit,
    Fetch,
    InputArgument,
    Invoke,
    Pop,
    Push,
    Read,
    ReadFlag,
    Restore,
    Result,
    StallBoundary,
    Stop,
    Update,
    Write,
)
from hlsflow.backends.rtl.interface import PRINT_MARK
from hlsflow.backends.rtl.prepare.shell_streams import has_role, never_blocks
from hlsflow.ir.statements import Label
from hlsflow.ir.storage import Lifetime, Stream
from hlsflow.ir.values import TRUE, Constant, Operation

# An update yields to what an exit restores, and both to what the next state begins with.
RESTORING, PRESETTING = 1, 2


class PipelineEmitter:
    """`go` starts it. For a function of fixed latency that is in the same cycle, and it takes `arguments`."""

    def __init__(
        self,
        resources: Resources,
        pipeline: PipelineState,
        name: str,
        go: Signal,
        enable: Signal = HIGH,
        arguments: list[Signal] | None = None,
    ) -> None:
        self._resources, self._netlist, self._name = resources, resources.netlist, name
        self._schedule, self._problem = pipeline.schedule, pipeline.schedule.problem
        unit = resources.module.unit
        hold = unit.interval if unit else self._schedule.interval or FOR_EVER
        names = ValueNames(resources.module.function, self._schedule, resources.register_name, resources.storage_names)
        sections = StageSections(self._netlist, self._schedule, names, resources)
        self._netlist.section("Control: a stage's valid bit is high while it holds work")
        self._stages = stages = Stages(self._netlist, name, self._schedule, sections, go if unit else None, enable)
        loads = stages.carries if hold == 1 else stages.fires
        self._values = Datapath(self._netlist, self._schedule, names, sections, hold, loads)
        self._arguments = iter(arguments or ())
        actions = self._problem.graph.actions
        self._updates = {action.register: action for action in actions if isinstance(action, Update)}
        pushed = dict.fromkeys(action.stream for action in actions if isinstance(action, Push))
        pushed = {stream: None for stream in pushed if not never_blocks(stream)}
        control = self._netlist.sections[-1]
        self._skids: dict[Stream, SkidBuffer] = {}
        with self._netlist.within(control):
            if self._schedule.has_skid_buffers:
                self._skids = {stream: SkidBuffer(self._netlist, resources.fifo(stream)) for stream in pushed}
        self.branches: dict[Label | None, Signal] = {}
        self.results: list[Signal] = []

        for variable, register in self._problem.graph.invariants.items():
            self._values.define(variable, resources.register(register), FOR_EVER, holds_signed(register))
        for register, update in self._updates.items():
            if update.enable == TRUE:
                self._values.offer_carrier(
                    update.operands[0], self._schedule.starts[update], resources.register(register)
                )
        for node in self._problem.nodes:
            if isinstance(node, Operation):
                self._values.compute(node, self._schedule.starts[node])
            else:
                self._act(node, self._schedule.starts[node])
        for skid in self._skids.values():
            stages.block(self._schedule.depth - 1, skid.finish())
        self._issue(go)
        self._netlist.controls |= dict.fromkeys(control.cells, pipeline)
        if resources.commons.has_fifos and not unit:
            resources.activity += [all_of(valid, stages.enable(s)) for s, valid in enumerate(stages.valid)]

    def _enable(self, action: Action, stage: int) -> Signal:
        return self._values.sized(action.enable, stage, 1)

    def _happens(self, action: Action, stage: int) -> Signal:
        return all_of(self._stages.fires(stage), self._enable(action, stage))

    def _operands(self, action: Action, stage: int) -> list[Signal]:
        inputs = self._problem.operators[action].inputs
        triples = zip(action.operands, inputs, action.widths, strict=False)
        return [self._values.sized(value, stage + given.offset, bits) for value, given, bits in triples]

    def _act(self, action: Action, stage: int) -> None:
        resources, values = self._resources, self._values
        match action:
            case Read(table) if table.lifetime is Lifetime.TABLE:
                address, latency = self._operands(action, stage)[0], self._problem.operators[action].outputs[0].latency
                rom, enables = resources.table(table), [self._stages.enable(stage + n) for n in range(latency)]
                word = rom.read(address, enables) if latency else rom.look_up(address)
                values.receive(action.results[0], word, stage + latency, action.location, holds_signed(table))
            case Read() | Write():
                self._access(action, stage)
            case Pop() | Push():
                self._transfer(action, stage)
            case ReadFlag():
                self._read_flag(action, stage)
            case Invoke():
                self._invoke(action, stage)
            case Display(statement):
                number = resources.commons.prints.setdefault(statement, len(resources.commons.prints))
                condition = all_of(inverted(self._netlist.reset), self._netlist.runs, self._happens(action, stage))
                text = f"{PRINT_MARK} {number}" + " %h" * len(action.operands)
                resources.displays.lines.append((condition, text, self._operands(action, stage)))
            case Fetch(register):
                until = self._schedule.starts[self._updates[register]]
                values.define(action.results[0], resources.register(register), until, holds_signed(register))
            case Update():
                self._update(action, stage)
            case Restore(register) if not self._is_left_right(action):
                last = self._schedule.depth - 1
                resources.write(register, self._happens(action, last), self._operands(action, last)[0], RESTORING)
            case Branch(label):
                self.branches[label] = self._happens(action, self._schedule.depth - 1)
            case InputArgument():
                values.define(action.results[0], next(self._arguments), stage)
            case Result():
                self.results += self._operands(action, stage)
            case StallBoundary(hazards) if hazards:
                self._stages.block(stage, interlock(self._netlist, self._schedule, self._stages, values))
            case Restore() | Stop() | Exit() | StallBoundary():
                pass  # The register is right already, or `_issue` and `Stages` wire it.
            case _:
                assert_never(action)

    def _update(self, update: Update, stage: int) -> None:
        register, happens, value = update.register, self._happens(update, stage), update.operands[0]
        if value in self._problem.resets:
            condition, start, value = value.operands
            resets = self._values.sized(condition, stage, 1)
            if isinstance(value, Constant):
                resets, start, value = inverted(resets), value, start
            self._resources.write(register, all_of(happens, resets), self._values.sized(start, stage, update.widths[0]))
        self._resources.write(register, happens, self._values.sized(value, stage, update.widths[0]))

    def _is_left_right(self, restore: Restore) -> bool:
        """Whether the iteration that exits gives the register this value anyway, and no later one changes it."""
        starts, update = self._schedule.starts, self._updates.get(restore.register)
        if not update or update.enable != TRUE or update.operands != restore.operands:
            return False
        exits = (starts[action] for action in self._problem.graph.actions if isinstance(action, Exit))
        return starts[update] + (self._schedule.interval or 0) > max(exits, default=0)

    def _access(self, access: Read | Write, stage: int) -> None:
        ram, (port,) = self._resources.ram(access.buffer), self._schedule.bindings[access]
        address, *word = self._operands(access, stage)
        selected, happens = self._stages.occupies(stage), self._happens(access, stage)
        ram.requests[port].append(PortRequest(selected, happens, address, *([happens, *word] if word else [])))
        for result, output in zip(access.results, self._problem.operators[access].outputs, strict=True):
            read = ram.registered_word(port, [self._stages.fires(stage + n) for n in range(1, output.latency)])
            self._values.receive(result, read, stage + output.latency, access.location, holds_signed(access.buffer))

    def _transfer(self, transfer: Pop | Push, stage: int) -> None:
        resources, fifo = self._resources, self._resources.fifo(transfer.stream)
        if has_role(transfer.stream, "end") and (self._problem.cut or not self._problem.repeats):
            stage = self._schedule.depth - 1  # Behind the run's prints, and the words in its skid buffers.
        is_pop, happens = isinstance(transfer, Pop), self._happens(transfer, stage)
        skid = None if is_pop else self._skids.get(transfer.stream)
        if is_pop:
            fifo.pops.append(happens)
            self._values.receive(transfer.results[0], fifo.pin("dout"), stage, transfer.location)
        else:
            (skid or fifo).pushes.append((self._stages.occupies(stage), happens, self._operands(transfer, stage)[0]))
        is_possible = fifo.pin("empty_n" if is_pop else "full_n")
        if not transfer.can_wait or never_blocks(transfer.stream):
            return
        is_due = skid.is_held if skid else all_of(self._stages.valid[stage], self._enable(transfer, stage))
        blocked = all_of(is_due, inverted(is_possible))
        blocked = self._netlist.probe(f"{transfer.stream.name}_{'starves' if is_pop else 'is_full'}", blocked)
        if not skid:
            self._stages.block(stage, blocked)
        task = resources.module.function.name
        resources.watch.waits.append(
            Waiting(task, transfer.location, "get" if is_pop else "put", transfer.stream, blocked.text)
        )

    def _read_flag(self, poll: ReadFlag, stage: int) -> None:
        """A skid buffer is empty whenever the pipeline moves, so the FIFO's own flag is the answer."""
        netlist, stream = self._netlist, poll.stream
        flag = self._resources.fifo(stream).pin("empty_n" if poll.side == "get" else "full_n")
        self._values.receive(poll.results[0], flag, stage, poll.location)
        asks = netlist.probe(f"{stream.name}_is_polled", all_of(netlist.runs, self._happens(poll, stage)))
        answer = netlist.probe(f"{stream.name}_answer", flag)
        self._resources.watch.polls.append(Polling(poll.location, poll.side, stream, asks.text, answer.text))

    def _invoke(self, call: Invoke, stage: int) -> None:
        resources, stages, unit = self._resources, self._stages, self._problem.units[call]
        binding = self._schedule.bindings.get(call, ())
        is_shared = len(binding) > len(unit.ports)
        callee = resources.callee((unit, binding[-1]) if is_shared else call, resources.module.units[unit])
        self._netlist.implements[callee.cell].append(call)
        callee.starts.append(self._happens(call, stage))
        callee.enables.append(stages.enable(stage + unit.span) if self._problem.hazards else stages.back)
        for pin, given, operand in zip(callee.wired.arguments, unit.inputs, self._operands(call, stage), strict=True):
            callee.offer(pin, stages.occupies(stage + given.offset), operand)
        for use, number in zip(unit.ports, binding, strict=False):
            selected = any_of(*(stages.occupies(stage + offset) for offset in use.offsets))
            answered = any_of(*(stages.valid[stage + offset + 1] for offset in use.offsets if offset < unit.span))
            own = callee.wired.rams[use.buffer, use.number]
            callee.lend_port(own, ram := resources.ram(call.buffers[use.buffer]), number, selected)
            if own.read_data:
                callee.offer(own.read_data, answered, ram.word(number))
        for result, output, pin, dtype in zip(
            call.results, unit.outputs, callee.wired.results, call.function.result_types, strict=True
        ):
            signed = dtype.signed and not result.is_float
            self._values.receive(result, callee.pin(pin), stage + output.latency, call.location, signed, rename=True)

    def _issue(self, go: Signal) -> None:
        """An iteration starts the next unless it is known to be the last. If it proves to be, it cancels the others."""
        interval, starts = self._schedule.interval, self._schedule.starts
        again, cancel, cancelled = [self._stages.valid[interval - 1] if interval else LOW], LOW, -1
        for action in self._problem.graph.actions:
            if interval and isinstance(action, Stop | Exit):
                if starts[action] < interval:
                    again.append(inverted(self._enable(action, interval - 1)))
                else:
                    cancelled = starts[action]
                    cancel = self._netlist.wire(f"{self._name}_exits", self._happens(action, cancelled))
        self._stages.finish(go, all_of(*again), cancel, cancelled)
