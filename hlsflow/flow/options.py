"""The keyword options that `build`, `verify` and their kin share.

A new option is a field of `Options`, with its default and its check, and a key of the first `TypedDict` that it
concerns. Every function then takes it, and type checkers know it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from hlsflow.errors import APIError
from hlsflow.support.choices import checked_switch
from hlsflow.support.integers import warn_if_bool
from hlsflow.support.self_check import self_checking

if TYPE_CHECKING:
    from hlsflow.devices.catalog import DeviceChoice
    from hlsflow.devices.part import Part

DEFAULT_DEVICE = "ecp5"


class CompileOptions(TypedDict, total=False):
    """What decides the hardware."""

    clock_mhz: float
    device: DeviceChoice
    rewrite_loops: bool
    self_check: bool


class MemoryOptions(CompileOptions, total=False):
    memory_latency: int | None


class EstimateOptions(MemoryOptions, total=False):
    sizes: Mapping[str, int] | None


class SimulationOptions(MemoryOptions, total=False):
    simulator: Literal["verilator", "icarus"]
    waves: str | PathLike[str] | None
    max_cycles: int | None
    stalls: float
    bus_error: tuple[str, int] | tuple[str, int, str] | None


# `build` takes `name` by position too, and `verify` takes `seed`. A key may not repeat a parameter.
class BuildOptions(SimulationOptions, total=False):
    seed: int


class VerifyOptions(SimulationOptions, EstimateOptions, total=False):
    name: str


class AllOptions(BuildOptions, VerifyOptions, total=False):
    pass


@dataclass(frozen=True)
class Options:
    """The value of every option."""

    name: str = "top"
    clock_mhz: float = 100
    device: DeviceChoice = DEFAULT_DEVICE
    simulator: str = "verilator"
    waves: str | PathLike[str] | None = None
    max_cycles: int | None = None
    # The chance that a stream or a bus pauses in a cycle, and what seeds those pauses.
    stalls: float = 0.0
    seed: int = 0
    # Whether the hardware generator may reorder the loops that no primitive has scheduled.
    rewrite_loops: bool = True
    # The cycles that the memory behind an AXI4 master takes to answer.
    memory_latency: int | None = None
    # An argument and its element, each access to which that memory refuses.
    bus_error: tuple[str, int] | tuple[str, int, str] | None = None
    # Whether the compiler verifies its IR after each pass, and checks each rewrite against what it replaced.
    self_check: bool = False
    # The run-time sizes to count cycles for, or to draw inputs at, by name.
    sizes: Mapping[str, int] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise APIError(f"`name` cannot be {self.name!r}", "Give the top function's name as a string.")
        if not (isinstance(self.clock_mhz, Real) and 0 < float(self.clock_mhz) < math.inf):
            raise APIError(f"`clock_mhz` cannot be {self.clock_mhz!r}", "Give a positive number of megahertz.")
        if self.max_cycles is not None and not (isinstance(self.max_cycles, Integral) and self.max_cycles > 0):
            raise APIError(f"`max_cycles` cannot be {self.max_cycles!r}", "Give a positive integer.")
        for switch in ("rewrite_loops", "self_check"):
            checked_switch(getattr(self, switch), switch)
        for number in ("clock_mhz", "max_cycles"):
            warn_if_bool(getattr(self, number), number)

    @property
    def part(self) -> Part:
        from hlsflow.devices.catalog import find_part  # The CPU reference needs no part.

        return find_part(self.device)


def checked_options(**options: Any) -> Options:
    _require_known(options, AllOptions)
    return Options(**options)


@contextmanager
def applying(options: Mapping[str, Any], accepted: type[CompileOptions] = AllOptions) -> Iterator[Options]:
    """Checks the options of an entry point, and keeps in force those that act on the compiler as a whole."""
    _require_known(options, accepted)
    chosen = Options(**options)
    with self_checking(chosen.self_check):
        yield chosen


def _require_known(options: Mapping[str, object], accepted: type[CompileOptions]) -> None:
    known = [name for name in Options.__dataclass_fields__ if name in accepted.__annotations__]
    for option in options.keys() - known:
        raise APIError(f"there is no option {option!r}", f"The options are {', '.join(known)}.")
