"""What each hardware workload may use, what others have published for it, and the cycles that it may take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from scripts.benchmarks import designs
from scripts.benchmarks.designs import Case


@dataclass(frozen=True)
class Limits:
    """An argument has one bank of two ports, unless `banks` allows it more or `ports` fewer. None is no limit."""

    multipliers: int | None = None
    float_adders: int | None = None
    banks: Mapping[str, int] = field(default_factory=dict)
    ports: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Workload:
    """`bound` is the fewest cycles that the limits and the recurrences allow.

    The figure of a row is the cycles of `case`, less those of `shorter` if there is one, for each of `blocks`.
    """

    title: str
    case: Callable[[], Case]
    limits: Limits
    reference: str
    bound: int
    target: int
    clock_mhz: int = 100
    blocks: int = 1
    shorter: Callable[[], Case] | None = None
    depends_on_data: bool = False
    must_fit: bool = True


WORKLOADS = {
    "gemm": Workload(
        "GEMM 16x16x16, int32, no directives",
        designs.gemm_int32,
        Limits(multipliers=1),
        "Polyphony 0.4.2, pipelined: 5,666",
        bound=4096,
        target=4120,
    ),
    "gemm_banked": Workload(
        "GEMM 16x16x16, int32, inputs banked",
        partial(designs.gemm_int32, banked=True),
        Limits(multipliers=16, banks={"A": 16, "B": 16}),
        "Polyphony: 370",
        bound=256,
        target=275,
    ),
    "fir": Workload(
        "FIR, 16 taps, 256 outputs, int32, no directives",
        designs.fir,
        Limits(multipliers=1),
        "Polyphony, pipelined: 5,890",
        bound=4096,
        target=4120,
    ),
    "fir_banked": Workload(
        "FIR, taps banked, samples on one port",
        partial(designs.fir, banked=True),
        Limits(multipliers=16, banks={"taps": 16}, ports={"samples": 1}),
        "Polyphony, unlimited ports: 513",
        bound=271,
        target=290,
    ),
    "gemm_3x3": Workload(
        "Matrix product 3x3, int8 to int16",
        designs.gemm_int8,
        Limits(multipliers=3),
        "Vitis HLS 2021.2: 24",
        bound=9,
        target=23,
    ),
    "dct": Workload(
        "DCT 8x8, int16",
        designs.dct,
        Limits(multipliers=16),
        "Vitis HLS 2021.2: 423",
        bound=64,
        target=220,
    ),
    "neighbours": Workload(
        "3 nearest neighbours in each of 10 banks of 1,800",
        designs.nearest_neighbours,
        Limits(banks={"banks": 10}),
        "Vitis through HeteroCL, its loop alone: 1,803",
        bound=1800,
        target=1850,
    ),
    "gemm_float": Workload(
        "GEMM 32x32x32, float32, in IEEE order",
        designs.gemm_float,
        Limits(multipliers=1, float_adders=1),
        "Vitis through Allo, without its copies: 35,616",
        bound=32_768,
        target=34_000,
    ),
    "sobel_float": Workload(
        "Sobel 400x400x3, float32",
        designs.sobel_float,
        Limits(),
        "Vitis through HeteroCL: 798,693",
        bound=240_000,
        target=325_000,
    ),
    "early_exit": Workload(
        "Products until one reaches 1,000, no directives",
        designs.early_exit,
        Limits(),
        "Dynamatic: 3,013; speculating: 516",
        bound=501,
        target=515,
        depends_on_data=True,
    ),
    "systolic": Workload(
        "Matrix product 8x8, int32, systolic",
        designs.systolic_array,
        Limits(multipliers=64, banks=dict.fromkeys("ABC", 8)),
        "Calyx: 205",
        bound=22,
        target=100,
        must_fit=False,
    ),
    "sha256": Workload(
        "SHA-256, each of 16 blocks",
        partial(designs.hash_blocks, 16),
        Limits(),
        "",
        bound=64,
        target=100,
        clock_mhz=50,
        blocks=16,
        depends_on_data=True,
    ),
    "aes128": Workload(
        "AES-128, unrolled, each further block",
        partial(designs.encrypt_blocks, 16),
        Limits(),
        "",
        bound=1,
        target=1,
        blocks=12,
        shorter=partial(designs.encrypt_blocks, 4),
    ),
}

# Each of these has Verilog written directly for the same ports, in baselines/NAME.v.
BASELINED = {
    "gemm_int16": ("GEMM 32x32x32, int16", designs.gemm_int16),
    "fir": ("FIR, 16 taps, int32", designs.fir),
    "crc32": ("CRC-32 of 1,024 bytes", designs.checksum),
    "sobel": ("Sobel 427x640, 8 bits", designs.sobel_bytes),
}
# How many times the baseline's count the generated Verilog may take.
AREA_RATIOS = {"luts": 1.5, "ffs": 2, "dsps": 1, "brams": 1}
BASELINE_CLOCK_MHZ = 100
