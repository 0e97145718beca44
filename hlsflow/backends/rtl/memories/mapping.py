"""Technology mapping of memories: which primitive one becomes, and how many it takes.

The Verilog asks synthesis for the same choice by an attribute.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from hlsflow.devices.device import Device
from hlsflow.devices.part import Part, Ram, RamKind
from hlsflow.ir.storage import StorageResource
from hlsflow.support.records import record

ReadDuringWrite = Literal["old", "new", "no_change"]

# A deeper FIFO is read a cycle ahead, so that it can be a block RAM.
_DEEPEST_ASYNCHRONOUS_FIFO = 32
# Reading ahead takes two words of registers, so a block RAM saves a shallower FIFO nothing.
_SHALLOWEST_FIFO_IN_BLOCK_RAM = 5

# Costs are in flip-flops, and follow Yosys's own choice for an ECP5.
_BLOCK_COST = 128
LUT_RAM_BITS_PER_COST = 16
_MULTIPLEXER_COST = 0.5
_READ_REGISTER_COST = 6


@record
class MemoryDemand:
    """A memory's size, and how many of its `ports` read and write. A port may do both, and a ROM has no writer."""

    words: int
    width: int
    ports: int = 2
    readers: int = 1
    writers: int = 1


@record
class MemoryMapping:
    style: StorageResource
    # The value of the attribute `ram_style` or `rom_style` that asks for it.
    attribute: str
    # What it takes of the part: LUTs for a LUT RAM, flip-flops for registers, and else blocks.
    count: int
    # How many primitives deep it is. A read ends in a multiplexer of so many ways.
    rows: int
    # Where the primitive has too few ports, each reader has a copy, and a write goes to all.
    copies: int = 1
    # What a port reads while it writes. No schedule uses that word, so it is whatever the primitive gives.
    read_during_write: ReadDuringWrite = "old"

    @property
    def brams(self) -> int:
        return self.count if self.style == "bram" else 0

    @property
    def urams(self) -> int:
        return self.count if self.style == "uram" else 0

    @property
    def luts(self) -> int:
        return self.count if self.style == "lutram" else 0

    @property
    def is_in_blocks(self) -> bool:
        return self.style in ("bram", "uram")


def map_memory(
    part: Part,
    demand: MemoryDemand,
    style: StorageResource | None = None,
    lutram_bits_per_cost: int = LUT_RAM_BITS_PER_COST,
) -> MemoryMapping:
    """The cheapest mapping, of `style` if there is one. An UltraRAM is used only on request."""
    styles: tuple[StorageResource, ...] = (style,) if style else ("registers", "lutram", "bram")
    options = [option for each in styles for option in _options(part, demand, each, lutram_bits_per_cost)]
    assert options, f"the schedule uses ports that no {style} has: {demand}"
    return min(options, key=lambda option: option[0])[1]


def map_fifo(part: Part, depth: int, width: int) -> MemoryMapping:
    demand = MemoryDemand(depth, width)
    if depth > _DEEPEST_ASYNCHRONOUS_FIFO or (depth >= _SHALLOWEST_FIFO_IN_BLOCK_RAM and not part.lutram):
        return map_memory(part, demand)
    options = (*_options(part, demand, "registers"), *_options(part, demand, "lutram"))
    return min(options, key=lambda option: option[0])[1]


def words_ahead(device: Device, depth: int, mapping: MemoryMapping) -> int:
    """How many of a FIFO's oldest words wait in registers. With two, its block RAM has an output register."""
    if not mapping.is_in_blocks:
        return int(depth > _DEEPEST_ASYNCHRONOUS_FIFO)
    bypass = 2 * device.level
    return 1 if device.ram_read + device.multiplexer(mapping.rows) + bypass <= device.budget else 2


def most_ports(ram: Ram) -> int:
    return 2 if ram.simple_dual_port or ram.true_dual_port else 1


def most_writers(ram: Ram) -> int:
    return 2 if ram.true_dual_port else 1


def _options(
    part: Part, demand: MemoryDemand, style: StorageResource, lutram_bits_per_cost: int = LUT_RAM_BITS_PER_COST
) -> Iterator[tuple[float, MemoryMapping]]:
    if style == "registers":
        bits = demand.words * demand.width
        yield bits, MemoryMapping(style, "registers", bits, demand.words)
    elif ram := part.ram(style):
        yield from _tilings(ram, style, demand, lutram_bits_per_cost)


def _tilings(
    ram: Ram, kind: RamKind, demand: MemoryDemand, lutram_bits_per_cost: int
) -> Iterator[tuple[float, MemoryMapping]]:
    """Each shape of each mode that has the ports, with its cost."""
    preferred: tuple[ReadDuringWrite, ...] = ("no_change", "old", "new")
    own: ReadDuringWrite = next((behaviour for behaviour in preferred if behaviour in ram.read_during_write), "old")
    modes: list[tuple[tuple[tuple[int, int], ...], int, ReadDuringWrite]] = []
    if demand.writers <= 1:
        modes.append((ram.simple_dual_port, max(demand.readers, 1), "old"))
    if demand.ports == 1 or not demand.writers:
        modes.append((ram.single_port, demand.ports, own))
    modes.append((ram.true_dual_port, 1, own))
    for shapes, copies, behaviour in modes:
        for depth, width in shapes:
            rows = -(-demand.words // depth)
            cells = copies * -(-rows * _row_bits(ram, kind, demand, width) // width)
            each = depth * width / lutram_bits_per_cost if kind == "lutram" else _BLOCK_COST
            selection = (rows - 1) * demand.width * demand.readers + (rows if rows > 1 else 0) * demand.writers
            registers = _READ_REGISTER_COST * demand.readers if kind == "lutram" else 0
            cost = cells * each + selection * _MULTIPLEXER_COST + registers
            yield cost, MemoryMapping(kind, ram.style, cells * ram.cost, rows, copies, behaviour)


def _row_bits(ram: Ram, kind: RamKind, demand: MemoryDemand, cell_width: int) -> int:
    """Rows lie side by side in a block's word, each padded to the bits that one write enable covers."""
    if not demand.writers or cell_width == ram.bit_enabled_width:
        return demand.width
    lane = 9 if kind != "lutram" and cell_width % 9 == 0 else cell_width
    return -(-demand.width // lane) * lane
