"""A quick and generous count of a design's area, which spares `estimate` the model where the design plainly fits."""

from __future__ import annotations

from collections import Counter

from hlsflow.backends.rtl.area.calibration import calibration_of
from hlsflow.backends.rtl.emit.cells import Cell, LogicTable, Memory, Register, Submodule
from hlsflow.backends.rtl.emit.core import WiredDesign
from hlsflow.backends.rtl.emit.signals import Net, Signal
from hlsflow.backends.rtl.memories.mapping import MemoryDemand, MemoryMapping, map_memory
from hlsflow.devices.part import RESOURCE_TITLES, Part

# The pointers and flags of a FIFO, in LUTs and in flip-flops.
_FIFO_CONTROL = 100


def plainly_fits(design: WiredDesign) -> bool:
    """Bus adapters are written from templates, so only the model can count them."""
    scheduled = design.scheduled
    if scheduled.control != "ap_ctrl_hs" or scheduled.prepared.has_axi_arguments:
        return False
    most, capacity = area_ceiling(design), scheduled.device.part.capacity
    return all(most[resource] <= capacity.of(resource) for resource in RESOURCE_TITLES)


def area_ceiling(design: WiredDesign) -> Counter[str]:
    """Of the core, if no logic were shared, folded or packed."""
    total, part = Counter[str](), design.scheduled.device.part
    for wired, copies in Counter(design.instances()).items():
        own, cells = Counter[str](), list(wired.netlist.cells())
        signals = [signal for cell in cells for signal in cell.inputs()]
        readers = Counter(net for signal in signals for net, _ in signal.reads)
        for signal in signals:
            _count_logic(own, signal, part)
        for cell in cells:
            _count_storage(own, cell, part, readers)
        total.update({resource: copies * amount for resource, amount in own.items()})
    return total


def _count_logic(total: Counter[str], signal: Signal, part: Part) -> None:
    """A LUT for each bit that is read or made. A product is already cut to one DSP, if the part has any."""
    total["luts"] += signal.bits + sum(mask.bit_count() for _, mask in signal.reads)
    total["luts"] += (signal.text.count("<<") + signal.text.count(">>")) * signal.bits * signal.bits.bit_length()
    products = signal.text.count(" * ")
    total["dsps"] += products * part.has_dsps
    total["luts"] += products * 2 * signal.bits * (part.dsp.least_product_bits if part.has_dsps else signal.bits)


def _count_storage(total: Counter[str], cell: Cell, part: Part, readers: Counter[Net]) -> None:
    match cell:
        case Register():
            total["ffs"] += cell.net.bits
        case Memory():
            _count_memory(total, cell.mapping, cell.array.bits, len(cell.ports))
        case Submodule(mapping=MemoryMapping() as mapping):
            _count_memory(total, mapping, cell.parameters["WIDTH"], ports=3)
            total.update(luts=_FIFO_CONTROL, ffs=_FIFO_CONTROL)
        case LogicTable():
            # Each call is a copy. Synthesis may make a large one a ROM.
            words, width, calls = 1 << cell.index.bits, cell.function.bits, readers[cell.function]
            total["luts"] += calls * min(words // 4, len(cell.entries) * cell.index.bits) * width
            if words * width > calibration_of(part).rom_bits and part.ram("bram"):
                total["brams"] += calls * map_memory(part, MemoryDemand(words, width, 1, 1, 0), "bram").brams


def _count_memory(total: Counter[str], mapping: MemoryMapping, width: int, ports: int) -> None:
    total["luts"] += mapping.luts + 2 * mapping.rows * (width + 1) * ports
    total["ffs"] += mapping.count * (mapping.style == "registers") + 2 * (width + mapping.rows.bit_length()) * ports
    total.update(brams=mapping.brams, urams=mapping.urams)
