"""What one scheduling of a function shows about the instances that its calls share, for the next to build on."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from dataclasses import field, replace

from hlsflow.backends.rtl.control.fsm import ScheduledFunction
from hlsflow.backends.rtl.graph.library import Shape, UnitLibrary
from hlsflow.devices.device import Device
from hlsflow.ir.operator_policy import OperatorKind
from hlsflow.ir.statements import Function
from hlsflow.support.records import record


@record
class Sharing:
    # The delay of the widest multiplexer in front of an instance of each callee.
    multiplexers: Mapping[Function, float] = field(default_factory=dict)
    # The operations that are made on a wider unit, which others need anyway.
    widened: Mapping[Shape, Shape] = field(default_factory=dict)
    # Under the user's limits: the most instances of a function, and the most operators in each instance of a callee.
    quotas: Mapping[tuple[str, OperatorKind, Function], int] = field(default_factory=dict)
    allowances: Mapping[Function, Mapping[OperatorKind, int]] = field(default_factory=dict)
    # The units that a recurrence needs without a margin for long wires. Other loops then share those.
    without_margin: frozenset[Function] = frozenset()


def learnt_from(module: ScheduledFunction, known: Sharing, library: UnitLibrary, device: Device) -> Sharing:
    schedules = module.schedules
    sites = collections.Counter(
        (claim.resource, number)
        for schedule in schedules
        for node, binding in schedule.bindings.items()
        for claim, number in zip(schedule.problem.operators[node].claims, binding, strict=True)
        if isinstance(claim.resource, Function)
    )
    multiplexers = dict(known.multiplexers)
    for (function, _), ways in sites.items():
        if ways > 1:
            multiplexers[function] = max(multiplexers.get(function, 0), device.multiplexer(ways))
    products = [library.multipliers[function] for function, _ in sites if function in library.multipliers]
    users = [schedule for schedule in schedules if schedule.problem.units]
    can_share = len(users) > 1 or any(schedule.interval != 1 for schedule in users)
    widened = known.widened or (library.widened(products) if can_share else {})
    forms = collections.Counter(
        module.units[unit].function for unit in {u for s in schedules for u in s.problem.units.values()}
    )
    both = {function for function, count in forms.items() if count > 1 and function in library.units}
    return replace(known, multiplexers=multiplexers, widened=widened, without_margin=known.without_margin | both)
