"""Kernels whose arrays are in a memory with the latency of a DRAM, started through their AXI4-Lite registers."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import hlsflow as hcl
from examples import tiled_gemm
from hlsflow.testing import check_hardware
from scripts.benchmarks.designs import Case
from scripts.benchmarks.tables import Row, Section, number

LATENCY = 64
# How far `expected_cycles` may be from the simulation.
TOLERANCE = 0.05
_MAX_ELEMENTS = 1 << 24


class MemoryWorkload(NamedTuple):
    title: str
    case: Callable[[], Case]
    sizes: dict[str, int]
    bound: int
    target: int
    most_bits: float = math.inf


def _on_masters(s: hcl.Schedule, *arrays: object, **options: int) -> hcl.Schedule:
    for array in arrays:
        s.interface(array, "m_axi", **options)
    s.control("s_axilite")
    return s


def _words(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(-(1 << 30), 1 << 30, shape)


def increment(count: int = 16) -> Case:
    def kernel(a):
        return hcl.compute(a.shape, lambda i: a[i] + 1, "c")

    a = hcl.placeholder((hcl.dim(_MAX_ELEMENTS, "n"),), "a")
    return Case(_on_masters(hcl.create_schedule(a, kernel), a, kernel.c), [_words(count)], [_words(count) + 1])


def wide_sum(count: int = 65_536) -> Case:
    def kernel(a, b):
        return hcl.compute(a.shape, lambda i: a[i] + b[i], "c")

    n = hcl.dim(_MAX_ELEMENTS, "n")
    a, b = (hcl.placeholder((n,), name) for name in "ab")
    s, (x, y) = hcl.create_schedule([a, b], kernel), _words(2, count)
    s[kernel.c].unroll(0, 16)
    return Case(_on_masters(s, a, b, kernel.c, width=512), [x, y], [x + y])


def gather(count: int = 4096, entries: int = 1 << 20) -> Case:
    def kernel(table, index):
        return hcl.compute(index.shape, lambda i: table[index[i]], "c")

    table, index = hcl.placeholder((hcl.dim(_MAX_ELEMENTS, "entries"),), "table"), hcl.placeholder((count,), "index")
    s = _on_masters(hcl.create_schedule([table, index], kernel), table, index, kernel.c, outstanding=64)
    words, places = _words(entries), _words(count) % entries
    return Case(s, [words, places], [words[places]])


def tiled_product(size: int = 128) -> Case:
    a, b = _words(2, size, size) >> 19
    return Case(tiled_gemm.design(), [a, b], [a @ b])


WORKLOADS = {
    "increment": MemoryWorkload("`c[i] = a[i] + 1`, 16 elements of at most 2^24", increment, {"n": 16}, 144, 250),
    "wide_sum": MemoryWorkload("`c = a + b`, 65,536 words, 512 bits wide", wide_sum, {"n": 65_536}, 4096, 4600),
    "gather": MemoryWorkload(
        "`c[i] = table[index[i]]`, 4,096 words of at most 2^24", gather, {"entries": 1 << 20}, 4096, 6200
    ),
    "tiled_gemm": MemoryWorkload(
        "int16 matrix product, 128x128x128 of at most 4,096 each",
        tiled_product,
        dict.fromkeys("mnp", 128),
        32_768,
        38_500,
        512 << 10,
    ),
}


def _row(name: str) -> Iterator[Row]:
    row = WORKLOADS[name]
    case = row.case()
    cycles = check_hardware(*case, stalls=0, memory_latency=LATENCY).cycles
    estimate = hcl.estimate(case.schedule, memory_latency=LATENCY, sizes=row.sizes)
    expected, bits = estimate.expected_cycles, sum(memory.bits for memory in estimate.memories)
    is_near = expected is not None and abs(expected - cycles) <= TOLERANCE * cycles
    misses = ["cycles"] * (cycles > row.target) + ["estimate"] * (not is_near) + ["memory"] * (bits > row.most_bits)
    figures = {"bound": row.bound, "target": row.target, "cycles": cycles, "expected": expected, "bits": bits}
    yield Row([f"`{name}`", row.title, *map(number, figures.values())], figures, misses)


EXTERNAL = Section(
    ("Row", "Design", "Bound", "Target", "Cycles", "Expected", "Bits on chip"),
    {name: partial(_row, name) for name in WORKLOADS},
)
