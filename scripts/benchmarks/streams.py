"""The table of cores on streams: packets, radio and windows."""

from collections.abc import Iterator
from functools import partial

from hlsflow.testing import check_design
from scripts.benchmarks import windows
from scripts.benchmarks.packets import PACKET_ROWS, beats_a_cycle
from scripts.benchmarks.radio import RADIO_ROWS, samples_a_cycle
from scripts.benchmarks.tables import Row, Section, number


def _packet_row(name: str) -> Iterator[Row]:
    row = PACKET_ROWS[name]
    yield _rate_row(name, row.title, row.target, beats_a_cycle(row))


def _radio_row(name: str) -> Iterator[Row]:
    row = RADIO_ROWS[name]
    yield _rate_row(name, row.title, row.target, samples_a_cycle(row))


def _rate_row(name: str, title: str, target: float, rate: float) -> Row:
    cells = [f"`{name}`", title, f"{target:.2f} beats a cycle", f"{rate:.2f}"]
    return Row(cells, {"target": target, "beats_a_cycle": rate}, ["rate"] * (rate < target))


def _window_row(name: str) -> Iterator[Row]:
    title, build, target = windows.CYCLE_ROWS[name]
    cycles = check_design(*build(), backends=["cosim"], simulator="icarus").cycles
    cells = [f"`{name}`", title, f"{target:,} cycles", number(cycles)]
    yield Row(cells, {"target": target, "cycles": cycles}, ["cycles"] * (cycles > target))


def _growth_row() -> Iterator[Row]:
    for ratio in windows.picture_growth():
        cells = [
            "`picture_growth`",
            ratio.title,
            f"{ratio.target} times the time for {ratio.beside}",
            f"{ratio.ratio:.2f}",
        ]
        yield Row(cells, ratio.figures, ratio.misses)


STREAMS = Section(
    ("Row", "Design", "Target", "Measured"),
    {name: partial(_packet_row, name) for name in PACKET_ROWS}
    | {name: partial(_radio_row, name) for name in RADIO_ROWS}
    | {name: partial(_window_row, name) for name in windows.CYCLE_ROWS}
    | {"picture_growth": _growth_row},
)
