"""The rows and the tables that the benchmark gives, and the cells that several tables have."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from hlsflow.flow.synthesis import Synthesis

# The heading of each, by its name in a `Synthesis`.
_RESOURCES = {"luts": "LUTs", "ffs": "Flip-flops", "dsps": "DSPs", "brams": "Block RAMs"}
RESOURCE_COLUMNS = tuple(_RESOURCES.values())


class Row(NamedTuple):
    """`cells` are for the table, and `figures` for JSON. The first cell is unique in its section."""

    cells: list[str]
    figures: dict[str, Any]
    misses: list[str]

    @property
    def verdict(self) -> str:
        return f"**missed**: {', '.join(self.misses)}" if self.misses else "met"


class Section(NamedTuple):
    columns: tuple[str, ...]
    measurements: Mapping[str, Callable[..., Iterator[Row]]]
    # The file of each row that needs someone else's model. Its measurement is given the path.
    models: Mapping[str, str] = {}


def number(value: float | None) -> str:
    return "none" if value is None else f"{value:,.1f}".removesuffix(".0")


def resource_cells(result: Synthesis) -> list[str]:
    return [number(getattr(result, resource)) for resource in _RESOURCES]


def megahertz(result: Synthesis) -> str:
    return "too large" if result.fmax_mhz is None else f"{result.fmax_mhz:.1f}"


def clock_misses(result: Synthesis, must_fit: bool = True) -> list[str]:
    if result.fmax_mhz is None:
        return ["does not fit"] * must_fit
    return [] if result.meets_clock else ["clock"]


def synthesis_figures(result: Synthesis) -> dict[str, Any]:
    steps = [asdict(step) | {"location": step.location and step.location.brief} for step in result.critical_path]
    return asdict(result) | {"critical_path": steps}
