"""What the model knows of each family's synthesis beyond its `Part`: a few rules, and the fitted weights."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from dataclasses import field, replace
from functools import cache
from importlib.resources import files

from hlsflow.backends.rtl.memories.mapping import LUT_RAM_BITS_PER_COST
from hlsflow.devices.part import Part
from hlsflow.support.records import record


@record(eq=False)
class Calibration:
    # A narrower sum or comparison is built from LUTs.
    shortest_chain: int = 3
    # Whether a chain takes each place's XOR from a LUT, which can also hold the logic before it.
    chains_take_xors: bool = False
    # Whether a choice between two sums with a common operand becomes one sum.
    shares_adders: bool = False
    # How many flip-flops in a row one LUT can be, or 0.
    shift_register_depth: int = 0
    # How many registers in front of each operand a DSP absorbs. With none, it absorbs nothing behind it either.
    dsp_input_registers: int = 0
    # Operands of at most this width take half a DSP.
    half_dsp_bits: int = 0
    # A table that is written as logic becomes a ROM if it fills each block RAM with more bits than this.
    rom_bits: int = 2048
    # How cheap synthesis takes LUT RAM to be, where an array has no attribute to choose its primitive.
    lutram_bits_per_cost: int = LUT_RAM_BITS_PER_COST
    # The LUTs that each feature stands for.
    weights: Mapping[str, float] = field(default_factory=dict)


_AMD = Calibration(chains_take_xors=True, shares_adders=True, shift_register_depth=32, rom_bits=8256)
_RULES = {
    "ecp5": Calibration(shortest_chain=5),
    "ice40": Calibration(dsp_input_registers=1, rom_bits=1024),
    "gowin": Calibration(half_dsp_bits=9),
    "xc7": replace(_AMD, dsp_input_registers=2, lutram_bits_per_cost=24),
    "xcup": replace(_AMD, lutram_bits_per_cost=28),
}


def calibration_of(part: Part) -> Calibration:
    """A family of the user's own is taken to be like the known one with such LUTs."""
    return _calibration(part.family if part.family in _RULES else "xc7" if part.lut_inputs > 4 else "ecp5")


@cache
def _calibration(family: str) -> Calibration:
    weights = tomllib.loads(files(__package__).joinpath("weights.toml").read_text(encoding="utf-8"))
    return replace(_RULES[family], weights=weights.get(family, {}))
