"""Runs the instrumented program, and names what its counters tell."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import reduce

import numpy as np

from hlsflow.analysis.effects import effects_of
from hlsflow.backends.cpu import compile_module
from hlsflow.backends.runner import discard
from hlsflow.data.arguments import HostParameter, parameters_of, size_words, sizes_of_arrays, words_for
from hlsflow.data.sizes import sizes_stated
from hlsflow.errors import APIError, Location
from hlsflow.flow.cycle_limit import cycle_limit
from hlsflow.flow.options import checked_options
from hlsflow.flow.profiling.counters import Tally, number_for
from hlsflow.flow.profiling.instrumenting import InstrumentedProgram, Storage
from hlsflow.flow.profiling.results import Profile, ValueRange, of_number, of_struct
from hlsflow.flow.targets import Module, lower
from hlsflow.flow.verification.inputs import given_values
from hlsflow.flow.verification.trial import driven_alike
from hlsflow.ir.encoding import decode
from hlsflow.ir.extents import Sizes, sizes_of
from hlsflow.ir.passes import after_pass
from hlsflow.ir.statements import Declare, Program, walk
from hlsflow.ir.storage import Buffer
from hlsflow.schedule import Schedule
from hlsflow.support.recursion import deep_recursion
from hlsflow.support.words import Words, words_from_integers
from hlsflow.types import DType, Struct, leaf_fields

CallInputs = Sequence[object] | Mapping[str, object]
_Span = tuple[int | float, int | float]


@deep_recursion()
def profile(
    schedule: Schedule,
    inputs: CallInputs,
    *more_inputs: CallInputs,
    sizes: Mapping[str, int] | None = None,
    max_cycles: int | None = None,
) -> Profile:
    """Run the design on the CPU, and give each tensor's range before any wrap, its wraps, and a type that holds it.

    `inputs` lists arrays in the order of a call, where outputs may be left out, or maps names to arrays. They are not
    changed. Each of `more_inputs` is a further call, with the state that the one before it left.
    """
    options = checked_options(sizes=sizes, max_cycles=max_cycles)
    scheduled = lower(schedule).program
    original = driven_alike(schedule.original, scheduled)
    parameters, stated = parameters_of(original, scheduled), sizes_stated(scheduled.sizes, options.sizes)
    probed, given = InstrumentedProgram(original), _GivenRanges(original)
    tables = [probed.layout.empty_words() for _ in range(probed.tables)]
    module = Module(after_pass("profile", probed.program))
    with closing(compile_module(module.mlir, cycle_limit(scheduled, options.max_cycles))) as runner:
        for call in (inputs, *more_inputs):
            words = _words_of_call(parameters, call, stated)
            for argument, parameter, each in zip(original.arguments, parameters, words, strict=False):
                if parameter.read and not parameter.filled:
                    given.add(argument, each)
            runner.run([*words[: probed.position], *tables, *words[probed.position :]], discard)
    return _named(_ranges(probed, probed.layout.tallies(tables), given))


def _words_of_call(parameters: Sequence[HostParameter], inputs: CallInputs, stated: Sizes) -> list[Words]:
    if inputs is None:
        raise APIError("a profile needs inputs", "Give typical ones, as a list of arrays or a dict of them by name.")
    values = given_values(parameters, inputs)
    for position, parameter in enumerate(parameters):
        if position not in values and parameter.read and not parameter.written:
            raise APIError(f"the input {parameter} is not given", "A profile draws none: give typical values.")
    sizes = sizes_of_arrays({parameters[position]: value for position, value in values.items()}, stated)
    for size in sizes_of(parameter.buffer for parameter in parameters):
        if size not in sizes:
            raise APIError(f"no input tells the size {size.name}", f"Give it as sizes={{{size.name!r}: 100}}.")
    sized = [parameter.at(sizes) for parameter in parameters]
    words = [words_for(p, values[n]).copy() if n in values else p.zeros() for n, p in enumerate(sized)]
    return words + size_words(parameters, sizes)


class _GivenRanges:
    """What inputs, tables and state hold before the design stores anything: by field, a count and the raw extremes."""

    def __init__(self, program: Program) -> None:
        self.fields: dict[Storage, dict[tuple[str, ...], tuple[int, _Span | None]]] = {}
        for function in program.functions:
            declared = (statement.storage for statement in walk(function.body) if isinstance(statement, Declare))
            for storage in (*declared, *effects_of(function.body).reads):
                if isinstance(storage, Buffer) and storage.contents and storage not in self.fields:
                    self.add(storage, words_from_integers(storage.contents, storage.dtype.bits))

    def add(self, storage: Storage, words: Words) -> None:
        fields, values = self.fields.setdefault(storage, {}), decode(words, _as_raw(storage.dtype))
        for path, _, _ in leaf_fields(storage.dtype):
            column = values
            for name in path:
                column = column[name]
            numbers = column[column == column]
            count, span = fields.get(path, (0, None))
            own = np.array([numbers.min(), numbers.max()], numbers.dtype).tolist() if len(numbers) else None
            fields[path] = count + len(column), _union(span, own and (own[0], own[1]))


def _as_raw(dtype: DType) -> DType:
    if isinstance(dtype, Struct):
        return Struct({name: _as_raw(field) for name, field in dtype.dtype_dict.items()})
    return dtype.raw


def _union(a: _Span | None, b: _Span | None) -> _Span | None:
    return (min(a[0], b[0]), max(a[1], b[1])) if a and b else a or b


def _ranges(
    probed: InstrumentedProgram, tallies: Sequence[Tally], given: _GivenRanges
) -> Iterator[tuple[str, ValueRange]]:
    sites = [None, *probed.sites]

    def of_leaf(dtype: DType, at: Location, stored: Sequence[Tally], before: tuple[int, _Span | None]) -> ValueRange:
        span: _Span | None = None
        for tally in stored:
            if tally.low is not None and tally.high is not None:
                span = _union(span, (number_for(tally.low, dtype), number_for(tally.high, dtype)))
        count, wraps = sum(tally.count for tally in stored), sum(tally.wraps for tally in stored)
        site = next((sites[tally.site] for tally in stored if tally.site), None)
        return of_number(
            dtype, span if count else before[1], _union(span, before[1]), count or before[0], wraps, at, site
        )

    def of_storage(copies: Sequence[Storage]) -> ValueRange:
        first = copies[0]
        numbers = {path: number for number, (path, _, _) in enumerate(leaf_fields(first.dtype))}

        def of_field(dtype: DType, path: tuple[str, ...]) -> ValueRange:
            if isinstance(dtype, Struct):
                return of_struct(dtype, {name: of_field(t, (*path, name)) for name, t in dtype.dtype_dict.items()})
            rows = [probed.first_rows[each] + numbers[path] for each in copies if each in probed.first_rows]
            stored, saturated = ([tallies[row + step] for row in rows] for step in (0, probed.to_unclamped))
            held = [given.fields[each][path] for each in copies if each in given.fields]
            before = sum(count for count, _ in held), reduce(_union, (span for _, span in held), None)
            found = of_leaf(dtype, first.location, stored, before)
            if not (clamps := sum(tally.wraps for tally in saturated)):
                return found
            unclamped = of_leaf(dtype, first.location, [*stored, *saturated], before).suggested
            return replace(found, clamps=clamps, unclamped=unclamped)

        return of_field(first.dtype, ())

    # A Python loop, or a function with several specialisations, makes many tensors of what the user wrote once.
    alike: dict[tuple[str, Location, DType], list[Storage]] = {}
    for storage in probed.first_rows | given.fields:
        alike.setdefault((storage.name, storage.location, storage.dtype), []).append(storage)
    for (name, _, _), copies in alike.items():
        if (found := of_storage(copies)).count:
            yield name, found
    for (at, dtype), row in probed.conversion_rows.items():
        if tallies[row].wraps:
            yield at.brief, of_leaf(dtype, at, [tallies[row]], (0, None))


def _named(ranges: Iterable[tuple[str, ValueRange]]) -> Profile:
    """Namesakes get `_1`, `_2` and so on, but never the name of another tensor."""
    pairs, result = list(ranges), Profile()
    taken = {name for name, _ in pairs}
    for name, found in pairs:
        others = (other for number in itertools.count(1) if (other := f"{name}_{number}") not in taken)
        taken.add(chosen := next(others) if name in result else name)
        result[chosen] = found
    return result
