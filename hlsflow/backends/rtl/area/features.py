"""Maps Verilog to a part as synthesis would, and counts what each net takes.

"ffs", "dsps", "brams" and "urams" are counted as they are. Every other feature stands for LUTs, by a fitted weight.
"""

from __future__ import annotations

import operator
from collections import Counter, defaultdict

from hlsflow.backends.rtl.area.arithmetic import Adder, ArithmeticMapper
from hlsflow.backends.rtl.area.bit_blasting import BitBlaster, VerilogArray
from hlsflow.backends.rtl.area.calibration import calibration_of
from hlsflow.backends.rtl.area.drivers import Drivers, NetPath
from hlsflow.backends.rtl.area.gates import LAST_GATE, Bit, Bits, GateGraph, Kind
from hlsflow.backends.rtl.area.lut_mapping import cover
from hlsflow.backends.rtl.area.packing import BlockPacker, infer_enables_and_resets, pack_shift_registers
from hlsflow.backends.rtl.memories.mapping import MemoryDemand, map_memory
from hlsflow.devices.part import Part, RamKind
from hlsflow.ir.storage import StorageResource

Features = dict[str, float]

COUNTED = ("ffs", "dsps", "brams", "urams")
WIDEST_LUT = 6
_RAM_KINDS: tuple[RamKind, ...] = ("bram", "lutram", "uram")


def features_by_net(verilog: str, top: str, part: Part) -> dict[NetPath, Features]:
    drivers = Drivers(verilog, top)
    features = _Mapper(drivers, part).features
    return {path: features.get(net, {}) for net, path in enumerate(drivers.paths)}


class _Mapper:
    def __init__(self, drivers: Drivers, part: Part) -> None:
        self._part, self._calibration = part, calibration_of(part)
        self._graph = graph = GateGraph()
        self.features: dict[int, Features] = defaultdict(lambda: defaultdict(float))
        self._arithmetic = ArithmeticMapper(graph, part, self._calibration)
        design = BitBlaster(drivers, graph, self._arithmetic)
        self._outputs = design.outputs
        fanouts = self._packed()
        for array in design.arrays.values():
            self._count_array(array, fanouts)
        for product in self._arithmetic.products.values():
            if fanouts[product.block >> 1]:
                self._count(product.block >> 1, "dsps", product.dsps)
        for node, inputs in cover(graph, self._count_primitives(fanouts), min(part.lut_inputs, WIDEST_LUT)):
            self._count(node, f"lut{inputs}")

    def _count(self, node: int, feature: str, amount: float = 1) -> None:
        self.features[self._graph.owners[node]][feature] += amount

    def _packed(self) -> list[int]:
        """Gives the fanouts that are left."""
        graph, outputs, calibration = self._graph, self._outputs, self._calibration
        infer_enables_and_resets(graph, graph.fanouts(outputs))
        fanouts = graph.fanouts(outputs)
        packs_dsps = calibration.dsp_input_registers and self._arithmetic.products
        if packs_dsps or self._arithmetic.large_tables:
            packer = BlockPacker(graph, self._arithmetic, outputs, fanouts)
            for table in self._arithmetic.large_tables:
                if rom := packer.pack_table(table):
                    self._count(rom >> 1, "brams", table.brams)
            if packs_dsps:
                packer.pack_dsps(calibration.dsp_input_registers, self._part.dsp.adder_bits)
            fanouts = graph.fanouts(outputs)
        if depth := calibration.shift_register_depth:
            for node, length in pack_shift_registers(graph, fanouts):
                self._count(node, "primitive_luts", -(-length // depth))
        return fanouts

    def _count_array(self, array: VerilogArray, fanouts: list[int]) -> None:
        reads = [read for read in array.reads if fanouts[read.block >> 1]]
        lanes = {lane for read in reads for lane, bit in enumerate(read.word) if fanouts[bit >> 1]}
        if not (width := len(lanes - array.constant_lanes.keys())):
            return
        variable, writers = array.variable, [address for enable, address, _ in array.writes if enable]
        ports = (Counter(map(tuple, writers)) | Counter(tuple(read.address) for read in reads)).total()
        demand = MemoryDemand(variable.words, width, ports, len(reads), len(writers))
        mapping = map_memory(self._part, demand, self._style(variable.style), self._calibration.lutram_bits_per_cost)
        features = self.features[variable.number]
        features["brams"] += mapping.brams
        features["urams"] += mapping.urams
        features["primitive_luts"] += mapping.luts
        features["read_multiplexers"] += (mapping.rows - 1) * width * len(reads)
        features["write_decoders"] += mapping.rows * len(writers) * (mapping.rows > 1)
        registered = sum(read.enable is not None for read in reads)
        # Synthesis moves a read's address register into the RAM, and out again as a copy if the RAM has none.
        addresses = (bit >> 1 for read in reads if read.enable is None for bit in read.address)
        features["ffs"] += sum(self._graph.kinds[node] is Kind.FLOP for node in addresses)
        if mapping.is_in_blocks:
            features["ffs"] += registered * (mapping.rows - 1).bit_length()
        else:
            features["ffs"] += registered * width
        if mapping.style == "registers" and writers:
            features["ffs"] += mapping.count
            features["read_multiplexers"] += mapping.count * (len(writers) - 1)

    def _style(self, attribute: str | None) -> StorageResource | None:
        if attribute is None:
            return None
        kinds = (kind for kind in _RAM_KINDS if (ram := self._part.ram(kind)) and ram.style == attribute)
        return next(kinds, "registers")

    def _count_primitives(self, fanouts: list[int]) -> Bits:
        """Counts flip-flops and carry chains. Gives the bits that LUTs must make for all that is not a gate."""
        graph, roots = self._graph, list(self._outputs)
        kinds, adders = graph.kinds, self._arithmetic.adders
        for node, count in enumerate(fanouts):
            if not count or (kind := kinds[node]) <= LAST_GATE:
                continue
            fanins = graph.fanins[node]
            if kind is Kind.FLOP:
                self._count(node, "ffs")
            elif kind is Kind.LESS:
                has_constant = min(max(fanins[: len(fanins) // 2]), max(fanins[len(fanins) // 2 :])) < 2
                self._count(node, "bits_compared_with_constants" if has_constant else "bits_compared", len(fanins) // 2)
            elif kind is Kind.SUM:
                a, b, below = fanins
                self._count(node, "chain_bits")
                if below < 2:
                    self._count(node, "chains")
                    self._count_merged_sums(adders[node], fanouts)
                if self._calibration.chains_take_xors:
                    graph.owner = graph.owners[node]
                    # The chain takes one operand too. Of a sum, either will do.
                    fanins = (graph.xor(a, b), a if adders[node].subtracts else min(a, b, key=self._cost_to_make))
                else:
                    fanins = (a, b ^ adders[node].subtracts)
            roots += fanins
        return roots

    def _cost_to_make(self, bit: Bit) -> int:
        return 0 if bit < 2 else 2 if self._graph.kinds[bit >> 1] <= LAST_GATE else bit & 1

    def _count_merged_sums(self, adder: Adder, fanouts: list[int]) -> None:
        """Synthesis turns a sum that only another sum reads, and unshifted, into a row of full adders."""
        for operand in adder.operands:
            inner = next((found for bit in operand if (found := self._arithmetic.adders.get(bit >> 1))), None)
            if inner and all(map(operator.eq, operand, inner.result)):
                live = [count for bit in inner.sums if (count := fanouts[bit >> 1])]
                # The place above is one reader.
                if max(live[:-1], default=0) <= 2:
                    self._count(inner.sums[0] >> 1, "merged_sum_bits", len(live))
