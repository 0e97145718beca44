"""One module's cells. Before it is printed it is swept of dead logic, and checked for drivers and loops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from hlsflow.backends.rtl.control.fsm import State
from hlsflow.backends.rtl.emit.cells import Cell, Displays, Memory, Register, Wire
from hlsflow.backends.rtl.emit.signals import (
    HIGH,
    LOW,
    Net,
    NetlistError,
    Signal,
    any_of,
    bit_runs,
    chosen,
    combined,
    part,
    repeated,
)
from hlsflow.support.names import Namespace, comment_text
from hlsflow.support.records import mutable_record

CellT = TypeVar("CellT", bound=Cell)

_TERMS_ON_A_LINE = 4


@mutable_record
class Section:
    """Cells that are printed together under a comment. A heading stands above the sections that follow it."""

    title: str
    notes: list[str]
    is_heading: bool
    # Whether its comment is printed even if it has no cells.
    keep: bool
    cells: list[Cell] = field(default_factory=list)


class Netlist:
    def __init__(self, name: str, description: Sequence[str], names: Namespace) -> None:
        self.name, self.names = name, names
        self.description = [comment_text(line) for line in description]
        self.inputs: list[Net] = []
        self.outputs: list[Net] = []
        self.ports: list[Net] = []
        # Ports that are not listed come first.
        self._port_order: dict[str, int] = {}
        self.sections: list[Section] = []
        # The cells that matter although no output depends on them.
        self.kept: list[Cell] = []
        # The storage that a cell holds, or the calls that an instance serves. It leads from the Verilog to the Python.
        self.implements: dict[Cell, list[object]] = defaultdict(list)
        # Likewise, the FSM state that a go, a valid bit or an enable controls.
        self.controls: dict[Cell, State] = {}
        self._current = self.section("")
        # The bits that nothing reads, and the net that takes them so that a linter does not ask.
        self.unread: list[Signal] = []
        self.sink = ""
        self.clock, self.reset = self.input("ap_clk", 1), self.input("ap_rst", 1)
        # While this is low, no register or memory of the module changes but by a reset.
        self.runs = HIGH

    def section(self, title: str, notes: Iterable[str] = (), is_heading: bool = False, keep: bool = False) -> Section:
        """Begin a section, to which new cells then go."""
        self._current = Section(comment_text(title), list(map(comment_text, notes)), is_heading, keep)
        self.sections.append(self._current)
        return self._current

    def heading(self, title: str, notes: Iterable[str] = (), keep: bool = False) -> None:
        self.section(title, notes, is_heading=True, keep=keep)

    @contextmanager
    def within(self, section: Section) -> Iterator[None]:
        outside, self._current = self._current, section
        yield
        self._current = outside

    def add(self, cell: CellT, *implements: object) -> CellT:
        self._current.cells.append(cell)
        if implements:
            self.implements[cell] += implements
        return cell

    def net(self, name: str, bits: int) -> Net:
        return Net(self.names.claim(name), bits)

    def claim_ports(self, name: str, suffixes: Sequence[str] = ()) -> str:
        """A stem for ports, which will be listed in the order claimed."""
        stem = self.names.claim(name, suffixes)
        for suffix in ("", *suffixes):
            self._port_order[stem + suffix] = len(self._port_order)
        return stem

    def input(self, claimed_name: str, bits: int) -> Signal:
        self.inputs.append(net := Net(claimed_name, bits))
        return net.signal

    def claimed(self, name: str, value: Signal, is_output: bool = False) -> Signal:
        """A wire whose name has been claimed already."""
        wire = self.add(Wire(Net(name, value.bits), value, is_early=is_output))
        if is_output:
            self.outputs.append(wire.net)
            self.kept.append(wire)
        return wire.net.signal

    def wire(self, name: str, value: Signal, comment: str = "") -> Signal:
        """A name for `value`, unless it is as good as one."""
        return value if value.is_plain else self.named(name, value, comment)

    def named(self, name: str, value: Signal, comment: str = "") -> Signal:
        net = Net(self.names.claim(name), value.bits, value if value.low is not None else None)
        return self.add(Wire(net, value, comment_text(comment))).net.signal

    def register(self, name: str, bits: int, comment: str = "") -> Register:
        return self.add(Register(self.net(name, bits), comment=comment_text(comment)))

    def flag(self, name: str) -> Register:
        """One bit of control, which a reset clears."""
        flag = self.register(name, 1)
        flag.write(self.reset, LOW)
        return flag

    def probe(self, name: str, value: Signal) -> Signal:
        """A net that a test bench may read."""
        self.kept.append(wire := self.add(Wire(self.net(name, value.bits), value)))
        return wire.net.signal

    def either(self, name: str, conditions: Iterable[Signal]) -> Signal:
        return any_of(*self._grouped(name, list(dict.fromkeys(conditions)), 2 * _TERMS_ON_A_LINE))

    def one_of(self, name: str, offers: Iterable[tuple[Signal, Signal]]) -> Signal:
        """The value whose condition holds. At most one does, and if none does the result is of no use."""
        by_value: dict[Signal, list[Signal]] = defaultdict(list)
        for condition, value in offers:
            by_value[value].append(condition)
        values = list(by_value)
        if len(values) <= 2:
            return values[0] if len(values) == 1 else chosen(self.either(name, by_value[values[0]]), *values)
        conditions = [self.wire(f"{name}_when", self.either(name, by_value[value])) for value in values]
        terms = [
            combined("&", repeated(when, value.bits), value) for when, value in zip(conditions, values, strict=True)
        ]
        return combined("|", *self._grouped(name, terms, _TERMS_ON_A_LINE))

    def _grouped(self, name: str, terms: list[Signal], size: int) -> list[Signal]:
        while len(terms) > size:
            groups = (terms[start : start + size] for start in range(0, len(terms), size))
            terms = [self.wire(f"{name}_some", combined("|", *group)) for group in groups]
        return terms

    def finish(self, fixed_inputs: Iterable[str] = ()) -> None:
        """Drop what nothing depends on, the inputs too unless they are `fixed_inputs`."""
        drivers: dict[Net, Cell] = {}
        for cell in self.cells():
            if self.runs != HIGH:
                cell.hold_unless(self.runs, self.reset)
            for net in cell.outputs():
                if drivers.setdefault(net, cell) is not cell:
                    raise NetlistError(f"{net.name} has two drivers")
        read: dict[Net, int] = defaultdict(int)
        live, pending = set[Cell](), list(self.kept)
        while pending:
            if (cell := pending.pop()) not in live:
                live.add(cell)
                clock = [self.clock] if isinstance(cell, Register | Memory | Displays) else []
                for net, mask in (pair for signal in (*cell.inputs(), *clock) for pair in signal.reads):
                    read[net] |= mask
                    pending += [drivers[net]] if net in drivers else []
        if undriven := read.keys() - drivers.keys() - set(self.inputs):
            raise NetlistError(f"nothing drives {sorted(net.name for net in undriven)}")
        for section in self.sections:
            section.cells = [cell for cell in section.cells if cell in live]
        fixed = set(fixed_inputs)
        self.inputs = [net for net in self.inputs if net in read or net.name in fixed]
        self.ports = sorted((*self.inputs, *self.outputs), key=lambda net: self._port_order.get(net.name, -1))
        self._refuse_combinational_loops()
        outputs = set(self.outputs)
        nets = [*self.inputs, *(net for cell in self.cells() for net in cell.outputs() if net not in outputs)]
        runs = ((net, run) for net in nets for run in bit_runs(read.get(net, 0), net.bits))
        self.unread = [part(net.signal, low, bits) for net, (low, bits, is_read) in runs if not is_read]
        self.sink = self.names.claim("unused")

    def _refuse_combinational_loops(self) -> None:
        wires = (cell for cell in self.cells() if isinstance(cell, Wire))
        try:
            TopologicalSorter({w.net: [net for s in w.inputs() for net, _ in s.reads] for w in wires}).prepare()
        except CycleError as cycle:
            raise NetlistError(f"a combinational loop: {[net.name for net in cycle.args[1]]}") from None

    def cells(self) -> Iterator[Cell]:
        return (cell for section in self.sections for cell in section.cells)
