"""`verify`, and the trial behind it: one set of inputs, its golden results, and a verdict on each back end."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Unpack

import numpy as np

from hlsflow.backends.cpu import compile_module
from hlsflow.backends.polling import PollRecord
from hlsflow.backends.runner import ReplayingRunner, Runner, RunStatistics, Sink, discard, to_stdout
from hlsflow.backends.stream_ends import InputLengthError
from hlsflow.data.arguments import parameters_of, size_words, words_for
from hlsflow.data.arrays import Array
from hlsflow.data.sizes import sizes_stated
from hlsflow.errors import (
    APIError,
    AssertError,
    BusError,
    DeadlockError,
    HCLError,
    MismatchError,
    TensorError,
)
from hlsflow.flow.cycle_limit import cycle_limit, live_part
from hlsflow.flow.options import Options, VerifyOptions, applying
from hlsflow.flow.targets import BACKENDS, CPU, Module, lower, runner_for
from hlsflow.flow.verification.bisection import first_faulty_stage
from hlsflow.flow.verification.comparison import difference, prints_in_order, text_difference
from hlsflow.flow.verification.inputs import Inputs, chosen_sizes, given_values
from hlsflow.flow.verification.packets import warn_of_open_packets
from hlsflow.flow.verification.repetition import checked_runs, run_repeatedly
from hlsflow.flow.verification.results import Verdict, Verification
from hlsflow.flow.verification.stimulus import draw, draw_stream, has_floats
from hlsflow.ir.statements import Program
from hlsflow.ir.storage import Buffer, StreamPort
from hlsflow.schedule import Schedule
from hlsflow.schedule.live_registers import with_live_arguments_of
from hlsflow.support.choices import is_one_of
from hlsflow.support.recursion import deep_recursion
from hlsflow.support.words import Words

# The words that are drawn for an input port at first, and at most if a run wants more.
_DRAWN_WORDS, _MAX_DRAWN_WORDS = 256, 1 << 24


@deep_recursion()
def verify(
    schedule: Schedule,
    inputs: Inputs = None,
    seed: int = 0,
    *,
    backends: Sequence[str] | None = None,
    runs: int = 1,
    **options: Unpack[VerifyOptions],
) -> Verification:
    """Run the design on the CPU, in compiled C++ and in Verilog, and raise `MismatchError` unless each agrees
    with the unscheduled design on every bit of every argument, and on what it prints.

    `inputs` lists arrays in the order of a call, where outputs may be left out, or maps names to arrays. They are
    not changed. Inputs that are not given are drawn from `seed`. `options` are those of `build`.
    `backends` names those to run; by default, all. `sizes` gives dims by name; one that neither it nor an input
    tells is drawn, and is small.

    With several `runs` the inputs are given again and again, with no pause, and `.interval` is measured. A core
    that runs for ever gets them only as often as it takes to make so many.
    """
    names = checked_backends(backends)
    with applying({"seed": seed, **options}) as chosen:
        trial = Trial(schedule, inputs, seed, golden_max_cycles(chosen, names), sizes=chosen.sizes)
        trial.repeat(runs, names, chosen)
        return trial.verify_aloud(names, chosen)


def checked_backends(backends: Sequence[str] | None) -> tuple[str, ...]:
    """In the registry's order. That starts on the CPU, where a schedule's fault can be told from a generator's."""
    if backends is None:
        return tuple(BACKENDS)
    names = list(backends) if isinstance(backends, Iterable) and not isinstance(backends, str) else [backends]
    if not names or not all(is_one_of(name, BACKENDS) for name in names):
        raise APIError(f"cannot verify on {backends!r}", f"Choose among {', '.join(BACKENDS)}.")
    return tuple(name for name in BACKENDS if name in names)


def golden_max_cycles(options: Options, backends: Sequence[str] | None = None) -> int | None:
    """The limit of a golden run that `backends` follow. The CPU alone has none unless it is given one."""
    if options.max_cycles is not None or checked_backends(backends) == (CPU.name,):
        return options.max_cycles
    from hlsflow.sim.cosim import default_max_cycles

    return default_max_cycles(options.simulator)


@dataclass(frozen=True)
class _GoldenRun:
    inputs: list[Words]
    results: list[Words]
    printed: str
    polls: PollRecord | None
    earlier_frames: dict[int, Words]


class Trial:
    """Inputs for a design, and what the golden reference makes of them.

    A golden run that the hardware cannot finish in `max_cycles` is a `DeadlockError`. One that fails a check gives
    what it printed to `sink`.

    Where a design polls, timing decides the results. Each back end that has no timing replays the answers of the
    golden run. After hardware has run, the golden run is the replay of its answers.
    """

    def __init__(
        self,
        schedule: Schedule,
        inputs: Inputs = None,
        seed: int = 0,
        max_cycles: int | None = None,
        sink: Sink = to_stdout,
        sizes: Mapping[str, int] | None = None,
    ) -> None:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise APIError(f"{seed!r} is not a seed", "Give an integer that is not negative.")
        self.module = lower(schedule)
        self._scheduled = self.module.program
        self._original = driven_alike(schedule.original, self._scheduled)
        parameters = parameters_of(self._original, self._scheduled)
        values = given_values(parameters, inputs)
        self.sizes = chosen_sizes(parameters, values, sizes_stated(self._scheduled.sizes, sizes), seed)
        self.parameters = tuple(parameter.at(self.sizes) for parameter in parameters)
        self._given = {position: words_for(self.parameters[position], value) for position, value in values.items()}
        missing = [p for n, p in enumerate(self.parameters) if n not in self._given]
        # What a list leaves out are outputs, which start as zeros even if the design adds to them.
        self.drawn = [p for p in missing if not p.is_output and (inputs is None or isinstance(inputs, Mapping))]
        self._seed, self._sink, self._repeats = seed, sink, 1
        self._unscheduled = Module(self._original)
        self.is_scheduled = str(self._unscheduled) != str(self.module)
        self.has_polls = self._original.has_polls
        self._limit = cycle_limit(self._scheduled, max_cycles)
        draws_floats = any(has_floats(parameter.buffer.dtype) for parameter in self.drawn)
        stimuli = [
            [self._start(n, extreme_floats) for n in range(len(parameters))] + size_words(parameters, self.sizes)
            for extreme_floats in ((False, True) if draws_floats else (False,))
        ]
        try:
            self._runs = self._golden_runs(stimuli)
        except DeadlockError:
            # The hardware may do less: it has no dead code, and `compute_at` skips the elements that nothing reads.
            if not (self._limit and self._hardware_may_finish(stimuli)):
                raise
            self._limit = None
            self._runs = self._golden_runs(stimuli)
        warn_of_open_packets(self._original, self._runs[0].results)

    @property
    def printed(self) -> str:
        return self._runs[0].printed

    @property
    def polls(self) -> PollRecord | None:
        return self._runs[0].polls

    @property
    def inputs(self) -> list[Words]:
        return self._runs[0].inputs

    @property
    def expected(self) -> list[Words]:
        """`inputs` after the run. Unlike `results`, they end in the sizes."""
        return self._runs[0].results

    @property
    def results(self) -> list[Array]:
        pairs = zip(self.parameters, self._runs[0].results, strict=False)  # The sizes come last.
        return [parameter.array(words) for parameter, words in pairs]

    def repeat(self, runs: int, backends: Sequence[str], options: Options) -> None:
        """Give the inputs so often that the kernel makes `runs` runs."""
        if (runs := checked_runs(runs)) == 1:
            return
        inputs = self.inputs
        if self._scheduled.is_free_running:
            times = -(-runs // (self._runs_made(backends, options) or runs))
            pairs = zip(self._scheduled.arguments, inputs, strict=True)
            inputs = [np.tile(words, (times, 1)) if isinstance(a, StreamPort) else words for a, words in pairs]
        elif self.has_polls:
            raise APIError(
                "the answers of polls are replayed one call at a time, so this design cannot have several `runs`",
                'Leave `runs` out. With s.control("ap_ctrl_none") and a stream port, one call makes many runs.',
            )
        else:
            self._repeats = runs
        with closing(self.reference()) as golden:
            self._runs = [self._golden_run(golden, inputs)]

    def _runs_made(self, backends: Sequence[str], options: Options) -> int:
        """How many runs a free-running core makes of the inputs. Only hardware counts them."""
        for backend in (name for name in backends if BACKENDS[name].counts_cycles):
            with closing(runner_for(self.module, backend, options)) as runner, suppress(HCLError):
                return runner.run([words.copy() for words in self.inputs], discard).runs
        return 0

    def reference(self) -> ReplayingRunner:
        """The golden reference, in its initial state."""
        return compile_module(self._unscheduled.mlir, self._limit)

    def in_running_order(self, backends: Sequence[str]) -> list[str]:
        """Where the design polls, hardware goes first, so that the others replay what it found."""
        return sorted(backends, key=lambda name: self.has_polls and not BACKENDS[name].counts_cycles)

    def verify(self, backends: Sequence[str], options: Options) -> Verification:
        """Raise for the first of `backends` that disagrees."""
        measured = RunStatistics()
        for backend in self.in_running_order(backends):
            verdict = self.judge(backend, options)
            if verdict.fault:
                raise verdict.error()
            if verdict.cycles is not None:
                measured = RunStatistics(verdict.cycles, verdict.fifo_peaks, interval=verdict.interval)
        return self.verification(backends, measured)

    def verify_aloud(self, backends: Sequence[str], options: Options) -> Verification:
        """`verify`, and show what the design prints, as soon as that is known."""
        if not self.has_polls:
            to_stdout(self.printed)
        verification = self.verify(backends, options)
        if self.has_polls:
            to_stdout(self.printed)
        return verification

    def verification(self, backends: Sequence[str], measured: RunStatistics) -> Verification:
        arrays, names = [array.asnumpy() for array in self.results], tuple(p.buffer.name for p in self.parameters)
        sizes = {size.name: self.sizes[size] for size in self._scheduled.sizes}
        return Verification(
            arrays, measured.cycles, measured.fifo_peaks, tuple(backends), names, measured.interval, sizes
        )

    def judge(self, backend: str, options: Options) -> Verdict:
        if backend == CPU.name and not self.is_scheduled:
            return Verdict(backend)  # This very module was the golden reference.
        with closing(runner_for(self.module, backend, options)) as runner:
            try:
                verdict = self.judge_runner(backend, runner)
            except (DeadlockError, BusError):  # A wrong result may keep a loop from ending, or be an address.
                if blamed := self._blaming_an_extern(Verdict(backend), options, has_failed=True):
                    return blamed
                raise
        return self._blaming_an_extern(verdict, options, has_failed=bool(verdict.fault)) or verdict

    def _blaming_an_extern(self, verdict: Verdict, options: Options, *, has_failed: bool) -> Verdict | None:
        """An extern that differs from its model is at fault even if no result of the design shows it."""
        if not (BACKENDS[verdict.backend].counts_cycles and self._scheduled.externs):
            return None
        from hlsflow.flow.verification.externs import faulty_extern

        stimuli = [run.inputs for run in self._runs]
        found = faulty_extern(self.module, stimuli, self._limit, options.simulator, is_thorough=has_failed)
        return replace(verdict, fault=found.cause, remedy=found.remedy, location=found.location) if found else None

    def judge_runner(self, backend: str, runner: Runner, *, prints: bool = True) -> Verdict:
        """The verdict on a runner that has not run before. Its cycles are those of the first run.

        Without `prints` it must print nothing: other tools leave a design's prints out of their Verilog.
        """
        verdicts, replayer = [], cache(self.reference)
        for number, golden in enumerate(self._runs):
            verdict, self._runs[number] = self._compare(backend, runner, golden, replayer, prints)
            verdicts.append(verdict)
            if verdict.fault:
                return self._with_faulty_stage(verdict, golden) if backend == CPU.name else verdict
        return verdicts[0]

    def _golden_runs(self, stimuli: list[list[Words]]) -> list[_GoldenRun]:
        with closing(self.reference()) as golden:
            if any(isinstance(parameter.buffer, StreamPort) for parameter in self.drawn):
                self._fit_drawn_streams(golden, stimuli)
            return [self._golden_run(golden, inputs) for inputs in stimuli]

    def _fit_drawn_streams(self, golden: Runner, stimuli: list[list[Words]]) -> None:
        """Give each drawn input port just the words that the run takes, and leave `golden` in its initial state."""
        with suppress(AssertError, DeadlockError, TensorError):  # The golden run itself reports these.
            while not all(self._fits(golden, inputs, bool(number)) for number, inputs in enumerate(stimuli)):
                pass
        golden.reset()

    def _fits(self, golden: Runner, inputs: list[Words], extreme_floats: bool) -> bool:
        """Whether `inputs` suit a run. If not, one of them is made longer or shorter."""
        try:
            golden.run([words.copy() for words in inputs], discard)
        except InputLengthError as error:
            words, port = inputs[error.position], self.parameters[error.position].buffer
            if error.position in self._given or (not error.unread and len(words) >= _MAX_DRAWN_WORDS):
                raise
            if error.unread:
                inputs[error.position] = words[: -error.unread]
            else:
                random = np.random.default_rng([self._seed, error.position, len(words)])
                more = draw_stream(port.dtype, 3 * len(words) or 1, random, extreme_floats=extreme_floats)
                inputs[error.position] = np.concatenate([words, more])
            return False
        return True

    def _hardware_may_finish(self, stimuli: list[list[Words]]) -> bool:
        runner = compile_module(Module(live_part(self._scheduled)).mlir, self._limit)
        try:
            with suppress(AssertError, TensorError):
                for inputs in stimuli:
                    runner.run([words.copy() for words in inputs], discard)
        except DeadlockError:
            return False
        return True

    def _golden_run(self, golden: Runner, inputs: list[Words]) -> _GoldenRun:
        results, printed = [words.copy() for words in inputs], io.StringIO()
        try:
            measured = run_repeatedly(golden, self._scheduled, results, printed.write, self._repeats)
        except (AssertError, DeadlockError, TensorError) as error:
            if not isinstance(error, DeadlockError):  # An endless loop may have printed millions of lines.
                self._sink(printed.getvalue())
            if not self.drawn:
                raise
            names = ", ".join(parameter.buffer.name for parameter in self.drawn)
            advice = f"The values of {names} were drawn at random. If the design takes only some values, give inputs."
            raise type(error)(error.cause, f"{error.remedy}\n{advice}".strip(), error.location) from None
        return _GoldenRun(inputs, results, printed.getvalue(), measured.polls, measured.earlier_frames)

    def _start(self, position: int, extreme_floats: bool) -> Words:
        parameter = self.parameters[position]
        buffer = parameter.buffer
        if position in self._given:
            return self._given[position]
        random = np.random.default_rng([self._seed, position, extreme_floats])
        if isinstance(buffer, StreamPort):
            if parameter in self.drawn:
                return draw_stream(buffer.dtype, _DRAWN_WORDS, random, extreme_floats=extreme_floats)
        # Noise in a tensor that is to be filled exposes a back end that leaves a zero unwritten.
        elif parameter.filled or parameter in self.drawn:
            return draw(buffer.dtype, buffer.size, random, extreme_floats=extreme_floats)
        return parameter.zeros()

    def _compare(
        self, backend: str, runner: Runner, golden: _GoldenRun, replayer: Callable[[], ReplayingRunner], prints: bool
    ) -> tuple[Verdict, _GoldenRun]:
        """The verdict on one run, and the golden run that it was compared with."""
        results = [words.copy() for words in golden.inputs]
        printed = io.StringIO()
        try:
            if golden.polls and isinstance(runner, ReplayingRunner):
                runner.replay(golden.polls)
            measured = run_repeatedly(runner, self._scheduled, results, printed.write, self._repeats)
            if measured.polls and not isinstance(runner, ReplayingRunner):
                replayer().replay(measured.polls)
                golden = self._golden_run(replayer(), golden.inputs)
        except (AssertError, TensorError) as error:
            fault = f"it alone stopped, with: {error.cause.strip()}"
            return Verdict(backend, fault=fault, location=error.location), golden
        except MismatchError as error:  # It broke a port's protocol, gave an X, or polled when it should not.
            return Verdict(backend, fault=error.cause, location=error.location), golden
        due = golden if prints else replace(golden, printed="")
        return self._verdict(backend, due, results, printed.getvalue(), measured), golden

    def _verdict(
        self, backend: str, golden: _GoldenRun, results: list[Words], printed: str, measured: RunStatistics
    ) -> Verdict:
        for parameter, expected, actual in zip(self.parameters, golden.results, results, strict=False):
            if found := difference(parameter.buffer, expected, actual):
                return Verdict(backend, measured.cycles, str(found), found, location=parameter.buffer.location)
        for position, expected in golden.earlier_frames.items():
            frame = self.parameters[position].buffer
            assert isinstance(frame, Buffer)
            frames = replace(frame, shape=(self._repeats - 1, len(expected) // (self._repeats - 1)))
            if found := difference(frames, expected, measured.earlier_frames[position]):
                return Verdict(backend, measured.cycles, f"by run and word, {found}", found, location=frame.location)
        fault = text_difference(golden.printed, printed, ordered=prints_in_order(self._scheduled))
        return Verdict(
            backend, measured.cycles, fault or "", fifo_peaks=measured.fifo_peaks, interval=measured.interval
        )

    def _with_faulty_stage(self, verdict: Verdict, golden: _GoldenRun) -> Verdict:
        stage = first_faulty_stage(self._original, self._scheduled, golden.inputs)
        return replace(verdict, stage=stage.key.name, location=stage.location) if stage else verdict


def driven_alike(original: Program, scheduled: Program) -> Program:
    """The unscheduled program under the same control, which with stream ports says how often the kernel runs."""
    if not original.stream_ports:
        return original
    return with_live_arguments_of(scheduled, replace(original, control=scheduled.control))
