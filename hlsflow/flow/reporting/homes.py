"""Finds the memory or the port that each access reaches, through the parameters of the functions in between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hlsflow.backends.rtl.control.fsm import ScheduledFunction, Task
from hlsflow.backends.rtl.emit.callees import Wired
from hlsflow.backends.rtl.emit.cells import LogicTable, Memory, Submodule
from hlsflow.backends.rtl.emit.core import WiredDesign
from hlsflow.backends.rtl.emit.origins import calls_of, storage_in
from hlsflow.backends.rtl.prepare.bursts.channels import ChannelEnd
from hlsflow.backends.rtl.prepare.shell_streams import ShellStream
from hlsflow.flow.estimation import Estimate
from hlsflow.flow.estimation.tables import memory_families
from hlsflow.flow.reporting.records import Event
from hlsflow.ir.storage import Buffer, Stream

_Storage = Buffer | Stream


class Homes:
    """A home is named as the report's tables name it. A register has none."""

    def __init__(self, design: WiredDesign, estimate: Estimate) -> None:
        self._rows = {name: family.name for family, names in memory_families(estimate) for name in names}
        self._homes: dict[ScheduledFunction, dict[_Storage, dict[str, None]]] = defaultdict(dict)
        parts = design.scheduled.prepared.parts
        self._place(design.top, {part.storage: (argument.name,) for argument in parts for part in parts[argument]})

    def _place(self, wired: Wired, given: dict[_Storage, tuple[str, ...]]) -> None:
        homes = dict(given)
        for cell in wired.netlist.cells():
            for storage in storage_in(wired, cell):
                match cell:
                    case Memory():
                        homes[storage] = (*homes.get(storage, ()), self._rows[cell.array.name])
                    case Submodule():
                        homes[storage] = (self._rows[cell.stream],)
                    case LogicTable():
                        homes[storage] = (*homes.get(storage, ()), cell.function.name)
                    case _:
                        homes[storage] = ()
        for storage, names in homes.items():
            self._homes[wired.module].setdefault(storage, {}).update(dict.fromkeys(names))
        for cell, callee in wired.callees.items():
            passed: dict[_Storage, tuple[str, ...]] = {}
            for call in calls_of(wired, cell):
                for parameter, argument in (call.storage if isinstance(call, Task) else call.buffers).items():
                    if argument in homes:
                        passed[parameter] = (*passed.get(parameter, ()), *homes[argument])
            self._place(callee, passed)

    def placed(self, module: ScheduledFunction, events: Iterable[Event]) -> Iterator[Event]:
        """Without the accesses for which no hardware was built, as nothing needs them, nor a run's start and end."""
        homes = self._homes[module]
        for event in events:
            match event.subject:
                case ChannelEnd(channel=channel):
                    yield replace(event, homes=(channel.array.name,))
                case ShellStream(register=register):
                    yield from [replace(event, homes=(register.bank_of or register.name,))] if register else []
                case Buffer() | Stream() as storage if storage in homes:
                    yield replace(event, homes=tuple(homes[storage]))
                case _ if event.kind not in ("read", "write", "update"):
                    yield event
