"""Adds the area of a design's nets up by function and by loop, and finds what takes most of a resource."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal

from hlsflow.backends.rtl.area.calibration import calibration_of
from hlsflow.backends.rtl.area.features import COUNTED, features_by_net
from hlsflow.backends.rtl.area.hierarchy import called_from, loop_states, nets_by_state, operator_kind
from hlsflow.backends.rtl.emit.callees import Wired
from hlsflow.backends.rtl.emit.cells import Memory, Submodule
from hlsflow.backends.rtl.emit.core import WiredDesign
from hlsflow.backends.rtl.emit.origins import storage_in
from hlsflow.backends.rtl.shell import wrap
from hlsflow.errors import Location
from hlsflow.support.records import record

# Amounts of a part's resources, and of each kind of operator. They are not rounded, so that they add up.
Amounts = dict[str, float]
_Path = tuple[str, ...]


@record
class Consumer:
    kind: Literal["operator", "memory", "FIFO", "logic", "adapters"]
    name: str = ""
    location: Location | None = None

    @property
    def title(self) -> str:
        titles = {"adapters": "the bus adapters", "logic": f"the logic of {self.name}"}
        return titles.get(self.kind, f"the {self.kind} {self.name}")


def _sum(amounts: Iterable[Amounts], divisor: int = 1) -> Amounts:
    total: Amounts = defaultdict(float)
    for each in amounts:
        for resource, amount in each.items():
            total[resource] += amount / divisor
    return total


class DesignArea:
    """Constants reach into an instance, so two of one module may differ. A module's figures are their mean."""

    def __init__(self, design: WiredDesign) -> None:
        self._design, bare = design, design.core()
        core = wrap(bare, design.scheduled.control, design.scheduled.has_continue_bit)
        part = design.scheduled.device.part
        weights = calibration_of(part).weights
        self._nets: dict[_Path, dict[str, Amounts]] = defaultdict(dict)
        for (path, name), features in features_by_net(core.verilog, core.name, part).items():
            luts = sum(weights[feature] * count for feature, count in features.items() if feature not in COUNTED)
            self._nets[path][name] = {"luts": luts} | {each: features[each] for each in COUNTED if each in features}
        # In a shell, the core is the one instance that calls its clock so.
        shelled = (path for path, nets in self._nets.items() if len(path) == 1 and "ap_clk" in nets)
        self._root = next(shelled) if core is not bare else ()
        self._paths: dict[Wired, list[_Path]] = defaultdict(list)
        self._place(design.top, self._root)
        self._functions: dict[Wired, Amounts] = {}
        self._shell = _sum(self._own(path) for path in self._nets if path[: len(self._root)] != self._root)
        self.total = _sum([self.of_function(design.top), self._shell])

    def _place(self, wired: Wired, path: _Path) -> None:
        self._paths[wired].append(path)
        for cell, callee in wired.callees.items():
            self._place(callee, (*path, cell.name))

    def _own(self, path: _Path) -> Amounts:
        return _sum(self._nets.get(path, {}).values())

    def _of_nets(self, wired: Wired, names: Iterable[str]) -> Amounts:
        paths = self._paths[wired]
        return _sum((self._nets[path].get(name, {}) for name in names for path in paths), len(paths))

    def _fifos(self, wired: Wired) -> Iterator[tuple[Submodule, Amounts]]:
        paths = self._paths[wired]
        for cell in wired.netlist.cells():
            if isinstance(cell, Submodule) and cell not in wired.callees:
                yield cell, _sum((self._own((*path, cell.name)) for path in paths), len(paths))

    def of_function(self, wired: Wired) -> Amounts:
        """With its memories and all that it calls. The multiplier inside a float unit is no operator of its own."""
        if wired not in self._functions:
            own = _sum(map(self._own, paths := self._paths[wired]), len(paths))
            inner = [*map(self.of_function, wired.callees.values()), *(area for _, area in self._fifos(wired))]
            total = _sum([own, *inner])
            if kind := operator_kind(wired, self._design):
                total = {resource: total[resource] for resource in ("luts", *COUNTED)} | {kind: 1}
            self._functions[wired] = total
        return self._functions[wired]

    def of_loops(self, wired: Wired) -> Iterator[Amounts]:
        """Of each: its logic, the registers that it updates, and all that it calls. Memories are the function's."""
        nets = nets_by_state(wired) if wired.module.loops else {}
        for states in loop_states(wired.module):
            own = self._of_nets(wired, dict.fromkeys(name for state in states for name in nets.get(state, ())))
            yield _sum([own, *map(self.of_function, called_from(states, wired))])

    def consumers(self) -> dict[Consumer, tuple[int, Amounts]]:
        """Each with its number of copies, and what they take together. No area is in two of them."""
        copies: dict[Consumer, list[Amounts]] = defaultdict(list, {Consumer("adapters"): [self._shell]})
        pending = [self._design.top]
        while pending:
            wired = pending.pop()
            for consumer, area in self._consumers(wired):
                copies[consumer].append(area)
            pending += () if operator_kind(wired, self._design) else wired.callees.values()
        return {consumer: (len(areas), _sum(areas)) for consumer, areas in copies.items()}

    def largest_consumer(self, resource: str) -> tuple[Consumer, int, float]:
        consumer, (copies, amounts) = max(self.consumers().items(), key=lambda each: each[1][1][resource])
        return consumer, copies, amounts[resource]

    def _consumers(self, wired: Wired) -> Iterator[tuple[Consumer, Amounts]]:
        """An operator as a whole. Or else a function's memories, and its logic without them and its callees."""
        function = wired.module.function
        if operator_kind(wired, self._design):
            yield Consumer("operator", function.name, function.location), self.of_function(wired)
            return
        memories = {cell.array.name: cell for cell in wired.netlist.cells() if isinstance(cell, Memory)}
        for name, memory in memories.items():
            # A block RAM's output registers are its own.
            nets = [name, *(word.name for word in memory.outputs())]
            yield _holder("memory", wired, memory), self._of_nets(wired, nets)
        for cell, area in self._fifos(wired):
            yield _holder("FIFO", wired, cell), area
        logic = self._nets[self._paths[wired][0]].keys() - memories.keys()
        logic -= {word.name for memory in memories.values() for word in memory.outputs()}
        yield Consumer("logic", function.name, function.location), self._of_nets(wired, logic)


def _holder(kind: Literal["memory", "FIFO"], wired: Wired, cell: Memory | Submodule) -> Consumer:
    """The banks and the copies of a tensor are one consumer."""
    storage = storage_in(wired, cell)[0]
    return Consumer(kind, re.sub(r"(_\d+)+$", "", storage.name), storage.location)
