"""The report's figures, as tables for people and as plain data for machines."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from hlsflow.data.arguments import parameters_of, sizes_of_arrays
from hlsflow.data.arrays import Array
from hlsflow.data.sizes import sizes_stated
from hlsflow.devices.part import RESOURCE_TITLES
from hlsflow.flow.estimation.tables import access_table, area_table, memory_table, rewrite_table, timing_table
from hlsflow.flow.options import Options
from hlsflow.flow.profiling import Profile, profile
from hlsflow.flow.reporting.hardware import Hardware
from hlsflow.flow.reporting.ports import ports_of
from hlsflow.flow.reporting.time_profile import Latency, latency_of, time_data
from hlsflow.flow.targets import Module, lower
from hlsflow.flow.verification.inputs import given_values
from hlsflow.schedule import Schedule
from hlsflow.support.notebook import Table
from hlsflow.support.recursion import deep_recursion


@dataclass(frozen=True)
class Report:
    module: Module
    options: Options
    hardware: Hardware
    # If it was given inputs.
    ranges: Profile | None = None

    @property
    def title(self) -> str:
        """The kernel's name."""
        return self.hardware.estimate.functions[0].name

    @property
    def latency(self) -> Latency:
        return latency_of(self.hardware, self.options)

    def timing(self) -> Table:
        return timing_table(self.hardware.anchored_estimate())

    def transformations(self) -> tuple[Table, ...]:
        """What the compiler has done unasked, if anything."""
        estimate = self.hardware.anchored_estimate()
        return tuple(table for table in (rewrite_table(estimate), access_table(estimate)) if table.rows)

    def resources(self) -> tuple[Table, ...]:
        estimate = self.hardware.estimate
        return area_table(estimate), self._memories(), self._multipliers(), self._ports()

    def data(self) -> dict[str, Any]:
        estimate = self.hardware.estimate
        return {
            "clock_mhz": self.options.clock_mhz,
            "device": self.options.part.name,
            "cycles": estimate.cycles,
            "expected_cycles": estimate.expected_cycles,
            "interval": estimate.interval,
            "interval_limit": estimate.interval_limit,
            **{name: getattr(estimate, name) for name in (*RESOURCE_TITLES, "utilization", "operators")},
            "time": time_data(self.hardware.time),
            "functions": [asdict(function) for function in estimate.functions],
            "memories": [{**asdict(memory), "bits": memory.bits} for memory in estimate.memories],
            "accesses": [asdict(access) for access in estimate.accesses],
            "rewrites": [asdict(rewrite) for rewrite in estimate.rewrites],
            "externs": [asdict(extern) for extern in estimate.externs],
            "multipliers": [asdict(multiplier) for multiplier in self.hardware.multipliers()],
            "ranges": None if self.ranges is None else self.ranges.data(),
            "ports": [asdict(port) for port in ports_of(self.hardware.core)],
        }

    def _memories(self) -> Table:
        table, in_logic = memory_table(self.hardware.estimate), self.hardware.logic_tables().items()
        rows = [(each.name, each.kind, n, each.words, each.width, None, n * each.bits) for each, n in in_logic]
        return Table(table.title, table.headings, [*table.rows, *rows])

    def _multipliers(self) -> Table:
        rows = [
            (m.module, m.location, m.instances, " by ".join(map(str, m.operand_bits)), m.result_bits, m.latency)
            for m in self.hardware.multipliers()
        ]
        return Table("Multipliers", ("Module", "Line", "Copies", "Bits in", "Bits out", "Latency"), rows)

    def _ports(self) -> Table:
        rows = []
        for port in ports_of(self.hardware.core):
            bits = [sum(pin.bits for pin in port.pins if pin.direction == way) for way in ("input", "output")]
            name = "(control)" if port.argument is None else port.argument
            rows.append((name, port.type, port.protocol, port.banks, port.ram_ports, *bits))
        return Table("Ports", ("Argument", "Type", "Protocol", "Banks", "Ports", "Pins in", "Pins out"), rows)


@deep_recursion()
def report_of(schedule: Schedule, options: Options, inputs: Mapping[str, Array] | None = None) -> Report:
    """`inputs` are profiled, and their shapes tell the dims."""
    module, ranges = lower(schedule), None
    if inputs is not None:
        parameters, stated = parameters_of(schedule.original, module.program), options.sizes or {}
        # The others that are stated are scalars.
        dims = {size.name: stated[size.name] for size in module.program.sizes if size.name in stated}
        ranges = profile(schedule, inputs, sizes=dims, max_cycles=options.max_cycles)
        arrays = {parameters[position]: array for position, array in given_values(parameters, inputs).items()}
        told = sizes_of_arrays(arrays, sizes_stated(module.program.sizes, dims))
        options = replace(options, sizes={**stated, **{size.name: number for size, number in told.items()}})
    return Report(module, options, Hardware(schedule, module, options), ranges)
