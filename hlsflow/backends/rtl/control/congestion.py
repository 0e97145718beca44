"""Timing margins for long wires: the more of the chip a design or a unit covers, the longer its worst wires are."""

from __future__ import annotations

import math
from functools import cache, lru_cache

from msgspec.structs import replace

from hlsflow.analysis.operator_usage import operations_by_kind
from hlsflow.backends.rtl.control.fsm import ScheduledFunction
from hlsflow.backends.rtl.control.instances import instances_in
from hlsflow.backends.rtl.scheduling.problem import Problem
from hlsflow.devices.device import Device
from hlsflow.ir.opcodes import COMPARISONS, Opcode
from hlsflow.ir.operator_policy import OperatorKind
from hlsflow.ir.statements import Function, Program
from hlsflow.ir.values import Operation

# Up to this many bits of logic, routed designs keep to the delays that single operators have.
_SMALL_DESIGN_BITS = 8000
# Of the usable period, the share that a design loses just past that size, the share for each doubling, and the most.
_FIRST_LOSS, _LOSS_PER_DOUBLING, _MOST_LOSS = 0.12, 0.18, 0.3
# What a float64 unit loses in a design of any size. The multiplier's logic is stretched along a row of DSPs.
_WIDE_FLOAT_BITS = 64
_WIDE_UNIT_LOSSES: dict[OperatorKind | None, float] = {"fadd": 0.12, "fmul": 0.2}


def derated(device: Device, top: ScheduledFunction) -> Device | None:
    """`device` with less of its period left for logic, if `top` is large enough to need that."""
    bits = logic_bits(top)
    if bits <= _SMALL_DESIGN_BITS:
        return None
    return _less(device, min(_FIRST_LOSS + _LOSS_PER_DOUBLING * math.log2(bits / _SMALL_DESIGN_BITS), _MOST_LOSS))


def has_wide_units(program: Program) -> bool:
    return any(
        kind in _WIDE_UNIT_LOSSES and operation.type.bits == _WIDE_FLOAT_BITS
        for operation, kind in operations_by_kind(program.statements())
    )


def derated_for_unit(device: Device, unit: Function, kind: OperatorKind | None) -> Device:
    """`device` with the margin that `unit` needs for its own wires."""
    is_wide = kind in _WIDE_UNIT_LOSSES and unit.result_types[0].bits == _WIDE_FLOAT_BITS
    return _less(device, _WIDE_UNIT_LOSSES[kind]) if is_wide else device


# A unit is scheduled once for each device, and devices compare by identity.
@lru_cache(maxsize=64)
def _less(device: Device, loss: float) -> Device:
    return Device(replace(device.part, usable_period=device.part.usable_period * (1 - loss)), device.clock_mhz)


def logic_bits(top: ScheduledFunction) -> int:
    """The widths of all adders, comparators and multiplexers in the hierarchy. Each bit is about one LUT."""

    @cache
    def inside(module: ScheduledFunction) -> int:
        own = sum(_logic_bits(schedule.problem) for schedule in module.schedules)
        return own + sum(map(inside, instances_in(module.states, module.units)))

    return inside(top)


def _logic_bits(problem: Problem) -> int:
    """Gates are left out, as several share a LUT, and so are products, which are in DSPs."""
    return sum(
        node.operands[0].type.bits if node.opcode in COMPARISONS else problem.demand[node]
        for node in problem.nodes
        if isinstance(node, Operation) and not problem.wiring.is_wires(node)
        if node.opcode not in (Opcode.AND, Opcode.OR, Opcode.XOR, Opcode.MUL)
    )
