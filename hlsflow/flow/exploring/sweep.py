"""`explore`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from os import PathLike
from typing import Unpack

from hlsflow.backends.runner import to_stdout
from hlsflow.errors import APIError
from hlsflow.flow.exploring.dispatching import Call, outcomes
from hlsflow.flow.exploring.front import checked_objectives
from hlsflow.flow.exploring.grid import checked_grid, label_of
from hlsflow.flow.exploring.journal import Journal
from hlsflow.flow.exploring.measuring import Job, measure, this_process
from hlsflow.flow.exploring.point import Point
from hlsflow.flow.exploring.progress import progress_bar
from hlsflow.flow.exploring.results import Exploration
from hlsflow.flow.exploring.shipping import pack
from hlsflow.flow.options import AllOptions, Options, checked_options
from hlsflow.flow.verification.inputs import Inputs
from hlsflow.frontend.tracer import current
from hlsflow.schedule import Schedule
from hlsflow.sim.simulators import SIMULATORS
from hlsflow.support.choices import is_one_of, truth_of_switch
from hlsflow.support.self_check import is_self_checking


def explore(
    design: Callable[..., Schedule],
    space: Mapping[str, Iterable[object]],
    executor: Executor | None = None,
    *,
    verify: bool = False,
    inputs: Inputs | Callable[..., Inputs] = None,
    synthesize: bool = False,
    route: bool = True,
    objectives: Sequence[str] | None = None,
    workers: int | None = None,
    journal: str | PathLike[str] | None = None,
    progress: bool | None = None,
    **options: Unpack[AllOptions],
) -> Exploration:
    """Estimate `design(**parameters)` for every combination of the values in `space`, and find the Pareto front.

    `verify` and `synthesize` do that to each point as well. `inputs` are as for `hcl.verify`, or a function of the
    parameters that gives them. Points run in `workers` local processes, or on `executor`, and one that fails has an
    `error`. Finished points are kept in the file `journal`, by default in the cache, and are not measured again while
    nothing that decides them changes. `options` are those of `build`.
    """
    grid = checked_grid(design, space)
    chosen = _checked_options(options)
    _check_executor(executor, workers)
    verify, synthesize = truth_of_switch(verify, "verify"), truth_of_switch(synthesize, "synthesize")
    route = truth_of_switch(route, "route")
    if inputs is not None and not verify:
        raise APIError("inputs are given, and an estimate reads none", "Ask to verify as well, or leave them out.")
    is_routed = synthesize and route and chosen.part.nextpnr is not None
    goals = checked_objectives(objectives, synthesize, is_routed)
    job = Job(design, grid, current().settings, chosen, verify, inputs, synthesize, is_routed)
    kept = Journal(journal, f"{_name_of(design)}({', '.join(grid.axes)})")
    return Exploration(_points(job, executor, workers, kept, progress), goals)


def _points(
    job: Job, executor: Executor | None, workers: int | None, journal: Journal, progress: bool | None
) -> list[Point]:
    positions = job.grid.positions()
    parameters = [job.grid.parameters(position) for position in positions]
    labels = [label_of(each) for each in parameters]
    known = [journal.known(label) for label in labels]
    sent = job if isinstance(executor, ThreadPoolExecutor) else pack(job)
    calls: dict[int, Call] = {
        n: partial(measure, sent, position, known[n], this_process()) for n, position in enumerate(positions)
    }
    points: dict[int, Point] = {}
    failed = 0
    with progress_bar(progress) as bar, closing(outcomes(calls, executor, workers)) as finished:
        task = bar.add_task("", total=len(calls), note="")
        for n, outcome in finished:
            is_resumed = outcome.key in known[n]
            if outcome.error is None and not is_resumed:
                journal.add(labels[n], outcome.key, outcome.figures)
            fields = {**outcome.figures, "warnings": tuple(outcome.warnings)}
            points[n] = Point(parameters[n], error=outcome.error, resumed=is_resumed, **fields)
            to_stdout(outcome.printed)
            failed += outcome.error is not None
            bar.update(task, advance=1, note=f"{failed} failed" if failed else "")
    return [points[n] for n in calls]


def _checked_options(options: AllOptions) -> Options:
    """What would fail at every point fails here, once."""
    chosen = checked_options(**options)
    # A worker may not see a device file, and its content decides the figures where its name does not.
    chosen = replace(chosen, device=chosen.part)
    if not is_one_of(chosen.simulator, SIMULATORS):
        raise APIError(f"there is no simulator {chosen.simulator!r}", f"Choose one of {', '.join(SIMULATORS)}.")
    if not isinstance(chosen.seed, Integral) or chosen.seed < 0:
        raise APIError(f"{chosen.seed!r} is not a seed", "Give an integer that is not negative.")
    if not isinstance(chosen.stalls, Real):
        raise APIError(f"`stalls` cannot be {chosen.stalls!r}", "Give a chance, such as 0.3.")
    if chosen.waves is not None:
        raise APIError("a sweep records no waveforms", "Give `waves` to hcl.verify, for the point in question.")
    # The workers do not share this thread's context.
    chosen = replace(chosen, self_check=chosen.self_check or is_self_checking())
    # A clock of 100 and one of 100.0 must find the same stored figures.
    return replace(chosen, clock_mhz=float(chosen.clock_mhz), stalls=float(chosen.stalls), seed=int(chosen.seed))


def _check_executor(executor: object, workers: object) -> None:
    if executor is not None and not isinstance(executor, Executor):
        raise APIError(
            f"a value of type {type(executor).__name__} is not an executor",
            "Give a concurrent.futures.Executor. For a Dask client, that is client.get_executor().",
        )
    if workers is not None and (isinstance(workers, bool) or not isinstance(workers, int) or workers < 1):
        raise APIError(f"`workers` cannot be {workers!r}", "Give the number of local processes, such as 4.")
    if workers is not None and executor is not None:
        raise APIError("an executor or a cluster has its own number of workers", "Leave that number out.")


def _name_of(design: Callable[..., object]) -> str:
    """Stays the same from one run to the next, which the file of a notebook's cell does not."""
    function = design.func if isinstance(design, partial) else inspect.unwrap(design)
    return str(getattr(function, "__qualname__", type(function).__qualname__))
