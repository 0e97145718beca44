"""The table of the tools' own speed.

The modules that measure it do not import the tables, since some of them time a new process that imports them.
"""

from collections.abc import Callable, Iterator
from functools import partial

from scripts.benchmarks import compiling, cpu, simulation
from scripts.benchmarks.ratios import Ratio
from scripts.benchmarks.tables import Row, Section


def _rows(measure: Callable[[], Iterator[Ratio]]) -> Iterator[Row]:
    for ratio in measure():
        ours, theirs = (
            f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}" for value in (ratio.ours, ratio.theirs)
        )
        target = f"{'at least' if ratio.more_is_better else 'at most'} {ratio.target}"
        cells = [
            ratio.title,
            f"{ours} {ratio.unit}",
            ratio.beside,
            f"{theirs} {ratio.unit}",
            f"{ratio.ratio:.2f}",
            target,
        ]
        yield Row(cells, ratio.figures, ratio.misses)


_SPEEDS = {
    "cpu_running": cpu.running_times,
    "cpu_first_result": cpu.first_result_times,
    "to_verilog": compiling.whole_process,
    "cosimulation": simulation.cycles_per_second,
    "cosimulation_masters": simulation.with_masters,
    "verifying_again": simulation.verifying_again,
    "operations": partial(compiling.growth, compiling.many_operations, 1000, "operations"),
    "stages": partial(compiling.growth, compiling.many_stages, 30, "stages"),
}

SPEED = Section(
    ("What", "hlsflow", "Beside", "Its figure", "Ratio", "Target"),
    {name: partial(_rows, measure) for name, measure in _SPEEDS.items()},
)
