"""Simulates FIFO occupancy, cycle by cycle and with no data, to count the cycles of tasks that stream to each other.

A stretch that must repeat is simulated once, and so is a sequence of such stretches. A video frame of any size then
costs about as much as the ends of a few of its rows.
"""

from __future__ import annotations

import heapq
import itertools
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from hlsflow.analysis.iteration_values import DataDependentError
from hlsflow.backends.rtl.control.backpressure_model import FifoModel, PipelineModel, start_models
from hlsflow.backends.rtl.control.latency import (
    BranchLatency,
    CallLatency,
    ConcurrentTasks,
    Duration,
    Iterations,
    Known,
    Series,
    StallablePipeline,
    StreamReset,
    UncountableError,
    certain,
    number_of,
)
from hlsflow.errors import HCLNotImplementedError
from hlsflow.ir.storage import Stream
from hlsflow.ir.values import Constant
from hlsflow.support.records import record

# Past this many cycles of single pipelines, this would be no quicker than simulating the Verilog.
_MAX_TICKS = 1 << 20
# What it costs to begin a run of a pipeline, in ticks.
_TICKS_TO_BEGIN = 30
# A skip of fewer cycles would save no time.
_SHORTEST_SKIP = 16


@record
class _Fork:
    tasks: list[_Process]
    waits: tuple[tuple[int, ...], ...]


# It gives in turn what it waits for: so many cycles, a pipeline, or tasks.
_Process = Iterator[int | PipelineModel | _Fork]


def cycles_with_stalls(duration: Duration, known: Known, may_launch: Mapping[Stream, bool] | None = None) -> int | None:
    """None if they depend on data, or if the tasks deadlock.

    `may_launch` has the start streams of tasks of which only some may launch a run, and says which.
    """
    if (cycles := duration.cycles(known)) is not None or not duration.has_streams:
        return cycles
    try:
        return _Simulator().run(_process(duration, known, start_models(may_launch or {})))
    except (UncountableError, DataDependentError, HCLNotImplementedError):
        return None


def _process(duration: Duration, known: Known, fifos: dict[Stream, FifoModel]) -> _Process:
    match duration if duration.has_streams else None:
        case None:
            yield certain(duration.cycles(known))
        case StreamReset(_, stream):
            fifos[stream] = FifoModel(stream.depth)
        case StallablePipeline() as pipeline:
            yield PipelineModel(pipeline, known, fifos)
        case Series(parts):
            for part in parts:
                yield from _process(part, known, fifos)
        case BranchLatency(condition, then, otherwise):
            yield from _process(then if certain(number_of(condition, known)) else otherwise, known, fifos)
        case Iterations(counter, each):
            begin, end = (certain(number_of(bound, known)) for bound in (counter.begin, counter.end))
            for value in range(begin, end, counter.step):
                yield from _process(each, {**known, counter: Constant(value)}, fifos)
        case CallLatency(body, _, streams) as call:
            ends = {parameter: fifos[stream] for parameter, stream in streams.items() if stream in fifos}
            yield from _process(body, call.inside(known), ends)
        case ConcurrentTasks(tasks, waits):
            yield _Fork([_process(task, known, fifos) for task in tasks], waits)
        case _:
            raise AssertionError(f"{duration} has streams, and no model")


@dataclass(slots=True)
class _Snapshot:
    time: int
    states: list[tuple[int, ...]]
    issued: list[int]
    fills: list[int]
    # Each FIFO's extremes since then.
    lowest: list[int]
    highest: list[int]


class _Skipper:
    """Finds periods in the run of some pipelines, as Brent's search for a cycle does, and skips their repeats.

    The first level looks at every cycle, and each further one at the points where the one below has skipped to.
    """

    def __init__(self, pipelines: list[PipelineModel], alarm: int | None) -> None:
        self._pipelines, self._alarm = pipelines, alarm
        self._fifos = list(dict.fromkeys(fifo for pipeline in pipelines for fifo in pipeline.fifos))
        self._snapshots: dict[int, _Snapshot] = {}
        self._looks: dict[int, int] = {}

    def skip(self, now: int, level: int = 0) -> int:
        """The time to which it has moved the pipelines and their FIFOs."""
        states, fills = [pipeline.state for pipeline in self._pipelines], [fifo.fill for fifo in self._fifos]
        self._note(fills)
        snapshot = self._snapshots.get(level)
        if snapshot and snapshot.states == states and (times := self._repeats(snapshot, now)):
            drifts = [times * (fill - earlier) for fill, earlier in zip(fills, snapshot.fills, strict=True)]
            for extremes in snapshot.lowest, snapshot.highest:
                self._note(list(map(operator.add, extremes, drifts)))
            for fifo, drift in zip(self._fifos, drifts, strict=True):
                fifo.fill += drift
            for pipeline, earlier in zip(self._pipelines, snapshot.issued, strict=True):
                pipeline.issued += times * (pipeline.issued - earlier)
            del self._snapshots[level], self._looks[level]
            return self.skip(now + times * (now - snapshot.time), level + 1)
        self._looks[level] = self._looks.get(level, 0) + 1
        if self._looks[level].bit_count() == 1:
            issued = [pipeline.issued for pipeline in self._pipelines]
            self._snapshots[level] = _Snapshot(now, states, issued, fills, fills, fills)
        return now

    def _note(self, fills: list[int]) -> None:
        for each in self._snapshots.values():
            each.lowest, each.highest = list(map(min, each.lowest, fills)), list(map(max, each.highest, fills))

    def _repeats(self, snapshot: _Snapshot, now: int) -> int:
        """How often what happened since `snapshot` is sure to happen again; 0 unless that is worth a skip."""
        period, most = now - snapshot.time, None
        for limit in self._limits(snapshot, now):
            if limit * period < _SHORTEST_SKIP:
                return 0
            most = min(limit, most or limit)
        if most is None:
            raise UncountableError  # Nothing moves, and nothing will.
        return most

    def _limits(self, snapshot: _Snapshot, now: int) -> Iterator[int]:
        if self._alarm is not None:
            yield (self._alarm - now) // (now - snapshot.time)
        # A FIFO may fill or drain from one period to the next, as long as it is never empty or full.
        for fifo, fill, low, high in zip(self._fifos, snapshot.fills, snapshot.lowest, snapshot.highest, strict=True):
            if drift := fifo.fill - fill:
                room = fifo.depth - 1 - high if drift > 0 else low - 1
                yield room // abs(drift) if low > 0 and high < fifo.depth else 0
        for pipeline, earlier in zip(self._pipelines, snapshot.issued, strict=True):
            if pipeline.issued > earlier:
                yield pipeline.repeats(earlier)


class _Simulator:
    def __init__(self) -> None:
        self._now = self._ticks = 0
        self._running: dict[PipelineModel, Callable[[], None]] = {}
        self._sleeping: list[tuple[int, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def run(self, process: _Process) -> int:
        self._resume(process, lambda: None)
        while self._running or self._sleeping:
            self._run_until(self._sleeping[0][0] if self._sleeping else None)
            for pipeline in [pipeline for pipeline in self._running if not pipeline.valid]:
                self._running.pop(pipeline)()
            while self._sleeping and self._sleeping[0][0] == self._now:
                heapq.heappop(self._sleeping)[-1]()
        return self._now

    def _resume(self, process: _Process, finish: Callable[[], None]) -> None:
        again: Callable[[], None] = partial(self._resume, process, finish)
        self._spend(_TICKS_TO_BEGIN)
        match next(process, None):
            case None:
                finish()
            case int(cycles):
                heapq.heappush(self._sleeping, (self._now + cycles, next(self._order), again))
            case PipelineModel() as pipeline:
                self._running[pipeline] = again
            case _Fork() as fork:
                self._fork(fork, again)

    def _fork(self, fork: _Fork, finish: Callable[[], None]) -> None:
        waiting, unfinished = dict(enumerate(fork.waits)), set(range(len(fork.tasks)))

        def advance(ended: int) -> None:
            unfinished.discard(ended)
            if not unfinished:
                finish()
            for task in [task for task, waits in waiting.items() if unfinished.isdisjoint(waits)]:
                del waiting[task]
                self._resume(fork.tasks[task], partial(advance, task))

        advance(-1)

    def _spend(self, ticks: int) -> None:
        self._ticks += ticks
        if self._ticks > _MAX_TICKS:
            raise UncountableError

    def _run_until(self, alarm: int | None) -> None:
        """Or until a pipeline ends."""
        pipelines = list(self._running)
        if not pipelines and alarm is not None:
            self._now = alarm
        skipper = _Skipper(pipelines, alarm)
        while self._now != alarm and all(pipeline.valid for pipeline in pipelines):
            for pipeline in pipelines:
                pipeline.tick(self._now)
            self._spend(len(pipelines))
            self._now = skipper.skip(self._now + 1)
