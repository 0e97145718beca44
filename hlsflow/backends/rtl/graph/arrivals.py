"""Arrival times before scheduling: roughly how long after the start of an iteration each value is ready."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

from hlsflow.backends.rtl.graph.actions import Action, Fetch, Graph, Update
from hlsflow.backends.rtl.graph.wide_operations import operation_delay
from hlsflow.backends.rtl.graph.wiring import Wiring
from hlsflow.devices.device import Device
from hlsflow.ir.values import Constant, Counter, Operation, Value, postorder

# A loop-carried value counts as arriving this late, so that it passes through as little as can be.
_CARRIED = 1e6


def loop_carried(graph: Graph) -> set[Value]:
    """The fetched values but those of counters and delay lines, which never wait for a long computation."""
    updates = {action.register: action for action in graph.actions if isinstance(action, Update)}
    fetches = [action for action in graph.actions if isinstance(action, Fetch)]
    return {
        fetch.results[0]
        for fetch in fetches
        if not isinstance(fetch.results[0], Counter) and updates[fetch.register].operands[0].operands
    }


class Arrivals:
    """Each action must be recorded before its results are asked for."""

    def __init__(self, device: Device, carried: Collection[Value] = ()) -> None:
        self._device, self._carried, self._wiring = device, carried, Wiring()
        # Those of the actions' results and of what has been revised; and those that follow from them.
        self._given: dict[Value, float] = {}
        self._derived: dict[Value, float] = {}
        self._derived_from: dict[Value, list[Value]] = defaultdict(list)

    def record(self, action: Action, cycles: int = 1) -> None:
        ready = max(map(self.of, action.inputs)) + cycles * self._device.budget
        for result in action.results:
            fetched = _CARRIED if result in self._carried else 0
            self._given[result] = fetched if isinstance(action, Fetch) else ready

    def revise(self, times: Mapping[Value, float]) -> None:
        """For values that will be computed in another way. To forget every time would make a long graph quadratic."""
        self._given.update(times)
        stale = list(times)
        while stale:
            self._derived.pop(value := stale.pop(), None)
            stale += (user for user in self._derived_from.pop(value, ()) if user in self._derived)

    def of(self, root: Value) -> float:
        given, derived = self._given, self._derived
        for value in postorder([root], lambda each: each in given or each in derived):
            arrival = max((given[x] if x in given else derived[x] for x in value.operands), default=0.0)
            if isinstance(value, Constant):
                arrival = -1
            elif isinstance(value, Operation) and not self._wiring.is_wires(value):
                arrival += operation_delay(value, min(value.type.bits, 64), self._device)
            # Times that are equal must not be told apart by the rounding of their sums.
            derived[value] = round(arrival, 6)
            for operand in value.operands:
                self._derived_from[operand].append(value)
        return given[root] if root in given else derived[root]
