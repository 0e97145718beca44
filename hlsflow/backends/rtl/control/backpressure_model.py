"""Models backpressure as `emit.stages` wires it: pipelines' valid bits and FIFO occupancy, cycle by cycle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hlsflow.analysis.iteration_classes import LoopClasses, number_in, values_of
from hlsflow.backends.rtl.control.latency import Known, StallablePipeline
from hlsflow.backends.rtl.graph.actions import Pop, Transfer
from hlsflow.errors import HCLNotImplementedError, Location
from hlsflow.ir.rewrite import Substitution
from hlsflow.ir.statements import Store
from hlsflow.ir.storage import Stream
from hlsflow.ir.values import TRUE, Constant, Counter, Value
from hlsflow.support.run_lengths import PeriodicSpan, Repetition

# Past this many classes of iterations in a nest, finding them would be no quicker than simulating the Verilog.
_MAX_CLASSES = 1 << 15
_UNBOUNDED = 1 << 62


@dataclass(eq=False, slots=True)
class FifoModel:
    """Each end sees what the other does only in the next cycle."""

    depth: int
    fill: int = 0
    pushed_at: int = -1
    popped_at: int = -1

    def is_empty(self, now: int) -> bool:
        return self.fill == (self.pushed_at == now)

    def is_full(self, now: int) -> bool:
        return self.fill + (self.popped_at == now) == self.depth

    def push(self, now: int) -> bool:
        """Whether it had room."""
        if self.is_full(now):
            return False
        self.fill, self.pushed_at = self.fill + 1, now
        return True

    def pop(self, now: int) -> None:
        self.fill, self.popped_at = self.fill - 1, now

    @property
    def coupled(self) -> Sequence[FifoModel]:
        """Those whose fill a transfer on this one can change."""
        return (self,)


class LaunchModel(FifoModel):
    """The runs that a task has yet to begin, where it may also launch one: the other tasks then owe that too."""

    def __init__(self, owed_by_all: Sequence[FifoModel]) -> None:
        super().__init__(_UNBOUNDED)
        self._owed_by_all = owed_by_all

    def is_empty(self, now: int) -> bool:
        return False

    def pop(self, now: int) -> None:
        if not self.fill:
            for owed in self._owed_by_all:
                owed.push(now)
        super().pop(now)

    @property
    def coupled(self) -> Sequence[FifoModel]:
        return self._owed_by_all


def start_models(may_launch: Mapping[Stream, bool]) -> dict[Stream, FifoModel]:
    """Of the tasks' start streams, as the shell's run counters drive them."""
    owed: list[FifoModel] = []
    owed += [LaunchModel(owed) if launches else FifoModel(_UNBOUNDED) for launches in may_launch.values()]
    return dict(zip(may_launch, owed, strict=True))


@dataclass(frozen=True, slots=True)
class _End:
    stage: int
    fifo: FifoModel
    is_pop: bool
    # Its bit in what `_Enables` gives; 0 if every iteration makes the transfer.
    flag: int


class _Enables:
    """Which of `conditions` hold in each iteration of a nest, a bit for each."""

    def __init__(
        self, counters: Sequence[Counter], conditions: list[Value], steady: Substitution, at: Location
    ) -> None:
        bounds = [steady.all((counter.begin, counter.end)) for counter in counters]
        classes = [
            LoopClasses(counter, [*conditions, *(bound for inner in bounds[depth:] for bound in inner)])
            for depth, counter in enumerate(counters, 1)
        ]
        budget = iter(range(_MAX_CLASSES))

        def inside(depth: int, known: Known) -> Repetition[int] | int:
            if next(budget, None) is None:
                raise HCLNotImplementedError("the transfers are too irregular to count", "Simulate the design.", at)
            if depth == len(counters):
                return sum(number_in(condition, known, at) << n for n, condition in enumerate(conditions))
            counter = counters[depth]
            values = values_of(counter, bounds[depth], known, at)
            return Repetition(
                classes[depth].stretches(values, known, lambda n: inside(depth + 1, {**known, counter: Constant(n)}))
            )

        self._flags: Repetition[int] = Repetition([inside(0, {})])
        self.iterations, self.agreement = self._flags.length, self._flags.agreement
        self._recent = 0, PeriodicSpan(0, 0, 1)

    def __getitem__(self, iteration: int) -> int:
        if not self._recent[1].start <= iteration < self._recent[1].end:
            flags, spans = self._flags.locate(iteration)
            self._recent = flags, spans[-1]
        return self._recent[0]


def steady_values(pipeline: StallablePipeline, known: Known) -> Substitution:
    """What is `known`, and what the pipeline's setup computes from that."""
    graph, steady = pipeline.schedule.problem.graph, Substitution(known)
    hoisted = {store.buffer: store.value for store in graph.setup if isinstance(store, Store)}
    for variable, register in graph.invariants.items():
        if register in hoisted:
            steady.values[variable] = steady.value(hoisted[register])
    return steady


class PipelineModel:
    """One run of a pipeline. A stream that is not among `fifos` is a port, and never holds it up."""

    def __init__(self, pipeline: StallablePipeline, known: Known, fifos: Mapping[Stream, FifoModel]) -> None:
        schedule, graph = pipeline.schedule, pipeline.schedule.problem.graph
        transfers = [action for action in graph.actions if isinstance(action, Transfer)]
        steady = steady_values(pipeline, known)
        bounded = [transfer for transfer in transfers if transfer.stream in fifos]
        conditions = list(dict.fromkeys(transfer.enable for transfer in bounded if transfer.enable != TRUE))
        flags = {condition: 1 << n for n, condition in enumerate(conditions)}
        self._enables = _Enables(pipeline.counters, list(steady.all(conditions)), steady, transfers[0].location)
        self._ends = [
            _End(schedule.starts[each], fifos[each.stream], isinstance(each, Pop), flags.get(each.enable, 0))
            for each in bounded
        ]
        self.fifos = list(dict.fromkeys(fifo for end in self._ends for fifo in end.fifo.coupled))
        self._interval, self._depth = schedule.interval or 1, schedule.depth
        self._cut = schedule.starts[schedule.problem.cut] if schedule.problem.cut else -1
        self.iterations, self.issued = self._enables.iterations, 1
        self.valid, self._lag = 1, 0
        self._has_skid_buffers = schedule.has_skid_buffers
        # The FIFOs for which a skid buffer holds a word.
        self._held: list[FifoModel] = []

    @property
    def state(self) -> tuple[int, ...]:
        """With its FIFOs' fills, and the enables from the oldest iteration on, this decides all that follows."""
        return self.valid, self._lag, *(self.fifos.index(fifo) for fifo in self._held)

    def repeats(self, earlier: int) -> int:
        """How many times the iterations since it had issued `earlier`, of which there are some, follow again."""
        step, in_flight = self.issued - earlier, self.valid.bit_count()
        return (self._enables.agreement(earlier - in_flight, self.issued - in_flight) - in_flight) // step

    def tick(self, now: int) -> None:
        if self._held:
            self._held = [fifo for fifo in self._held if not fifo.push(now)]
            return
        valid, cut = self.valid, self._cut
        due = [
            end
            for end in self._ends
            if valid >> end.stage & 1
            and (not end.flag or end.flag & self._enables[self.issued - (valid & (2 << end.stage) - 1).bit_count()])
        ]
        front_moves = self._lag == 0
        for end in due:
            if end.fifo.is_empty(now) if end.is_pop else end.fifo.is_full(now) and not self._has_skid_buffers:
                if end.stage > cut:
                    return
                front_moves = False
        for end in due:
            if not end.is_pop:
                if not end.fifo.push(now):
                    self._held.append(end.fifo)
            elif front_moves:
                end.fifo.pop(now)

        front = valid & (1 << cut + 1) - 1
        back = valid - front
        if front_moves:
            again = valid >> self._interval - 1 & (self.issued < self.iterations)
            valid, self.issued = valid << 1 | again, self.issued + again
        else:
            valid = back << 1 | front
            self._lag = (self._lag + 1) % self._interval if back and self._interval < self._depth else 0
        self.valid = valid & (1 << self._depth) - 1
