"""Reduce axes and reducers. The operand is traced before the loop exists, and is then repeated inside it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

from hlsflow.analysis.effects import effects_of
from hlsflow.errors import APIError, DSLError, user_location
from hlsflow.frontend import loss_sites
from hlsflow.frontend.branches import first_arm
from hlsflow.frontend.copying import EntryCopier, entries_behind
from hlsflow.frontend.entries import Entry, FreeAxis
from hlsflow.frontend.expression import Expr, condition_of, converted, described, number_of
from hlsflow.frontend.handles import ReductionKey
from hlsflow.frontend.identity import KernelIdentity
from hlsflow.frontend.inlining import inlined
from hlsflow.frontend.loops import bound_of, loop_variable, looping, normalised_loop
from hlsflow.frontend.numbers import INT32, Number, common_type, convert, resized, zero
from hlsflow.frontend.operators import maximum, minimum
from hlsflow.frontend.partial_results import MAX_LANES, PartialResults
from hlsflow.frontend.results import ReturnTarget
from hlsflow.frontend.short_circuit import choose, is_self_contained
from hlsflow.frontend.stages import accepts, copy
from hlsflow.frontend.storage import new_tensor
from hlsflow.frontend.tensor import Tensor
from hlsflow.frontend.tracer import Tracer, builder, current
from hlsflow.ir.interval import Interval
from hlsflow.ir.rewrite import Substitution
from hlsflow.ir.statements import Break, Continue, Declare, For, exits
from hlsflow.ir.values import Constant, Counter, Value, Variable, variables_in
from hlsflow.support.choices import name_or
from hlsflow.support.integers import is_integer
from hlsflow.support.records import record
from hlsflow.support.recursion import deep_recursion
from hlsflow.types import Complex, DType, FixedType, Float, IntegerType, as_dtype, integer_type

_MAX_UPDATES_FOLLOWED = 64


class ReduceAxis(Expr):
    """The variable of whichever reduction names it as an axis."""

    __slots__ = ("_bounds", "_kernels")
    _bounds: tuple[Expr, Expr]
    _kernels: dict[str, set[KernelIdentity]]

    @property
    def name(self) -> str:
        return self._variable.name

    def kernels_reducing_in(self, stage: str) -> set[KernelIdentity]:
        """The kernels whose stage of that name has a reduction over it. Each trace adds its own."""
        return self._kernels.setdefault(stage, set())

    @property
    def _variable(self) -> FreeAxis:
        assert isinstance(self._number.value, FreeAxis)
        return self._number.value

    def _read(self) -> Number:
        return self._number

    def __repr__(self) -> str:
        return f"ReduceAxis({self.name!r})"


def reduce_axis(lower: object, upper: object, name: str | None = None) -> ReduceAxis:
    """A variable that a reduction runs from `lower` up to, and not including, `upper`."""
    bounds = bound_of(lower), bound_of(upper)
    axis = ReduceAxis(loop_variable(FreeAxis(current().name_for(name, "k"), *bounds)))
    object.__setattr__(axis, "_kernels", {})
    object.__setattr__(axis, "_bounds", tuple(Expr(loop_variable(bound)) for bound in bounds))
    return axis


@record(eq=False)
class Reducer:
    """Folds an expression over one axis or more. The first value may depend on the accumulator's type."""

    start: Tensor | Callable[[DType], object]
    freduce: Callable[[Any, Any], object]
    dtype: DType | None
    name: str
    # Whether the accumulator grows with the number of terms.
    widens: bool = False
    # Whether starting again from the first value changes nothing, so that there can be several partial results.
    has_identity: bool = False

    @deep_recursion()
    def __call__(
        self,
        expr: object,
        axis: ReduceAxis | Sequence[ReduceAxis] | None = None,
        where: object = True,
        name: str | None = None,
        dtype: DType | str | None = None,
        lanes: int = 1,
    ) -> Any:
        """At each point of `axis` at which `where` holds, in ascending order, `acc = freduce(expr, acc)`.

        With `lanes`, point k goes to partial result `k % lanes`, and those are combined as a tree, neighbours first.
        """
        tracer, axes, lanes = current(), self._checked_axes(axis), self._checked_lanes(lanes)
        with tracer.parentheses() as opened:
            term, condition = number_of(expr), condition_of(where)
            repeated = _entries_to_repeat(tracer, opened, axes, (term.value, condition))
            start = tracer.now()
            accumulator = self._accumulator(tracer, term.dtype, axes, name, dtype or self.dtype)
            partials = PartialResults(tracer, accumulator, lanes, [each._variable for each in axes])
            with _loops(tracer, axes, accumulator.name, lanes) as (copier, counters):
                _repeat(tracer, copier, repeated)
                term, condition = term._replace(value=copier.value(term.value)), copier.value(condition)
                tracer.losses.follow(copier.values)
                with partials.at_point(counters):
                    steps = self._step(tracer, term, condition, accumulator)
            partials.combine(self.freduce)
            if accumulator.buffer.shape:
                return accumulator
            result = +accumulator
            if dtype is None and self.dtype is None and accumulator.origin not in tracer.overrides:
                self._note_overflow(result._number, term, steps, _most_terms(axes, repeated))
            if is_self_contained(tracer.block.since(start)):
                tracer.block.entries.append(tracer.bundled(tracer.block.take(start)))
            return result

    def _checked_axes(self, axis: object) -> list[ReduceAxis]:
        axes: list[Any] = list(axis) if isinstance(axis, list | tuple) else [axis]
        for item in axes or [None]:
            if not isinstance(item, ReduceAxis):
                remedy = f"Write k = hcl.reduce_axis(0, n), and then {self.name}(A[k], axis=k)."
                if self.name in ("min", "max"):
                    remedy += f" For two values, use hcl.{self.name}imum(a, b)."
                raise APIError(f"the axis of {self.name} must be a reduce axis, and got {described(item)}", remedy)
        if len(set(map(id, axes))) < len(axes):
            raise APIError(f"{self.name} got one axis twice", "Make an axis for each dimension.")
        return axes

    def _checked_lanes(self, lanes: object) -> int:
        if not is_integer(lanes) or not 1 <= int(lanes) <= MAX_LANES:
            raise APIError(f"{self.name} cannot have {lanes!r} lanes", f"Give an integer from 1 to {MAX_LANES}.")
        if lanes != 1 and not self.has_identity:
            raise APIError(f"{self.name} takes no lanes, as only sum, max and min do", "Leave lanes out.")
        return int(lanes)

    def _accumulator(
        self, tracer: Tracer, term: DType, axes: list[ReduceAxis], name: str | None, dtype: DType | str | None
    ) -> Tensor:
        if isinstance(self.start, Tensor):
            return copy(self.start, name_or(name, f"{self.name}_{self.start.name}"), dtype)
        element = self._inferred_type(term, axes) if dtype is None else as_dtype(dtype)
        accumulator = new_tensor(tracer, (), tracer.name_for(name_or(name, self.name), ""), element)
        tracer.emit(Declare(accumulator.buffer, location=accumulator.buffer.location))
        accumulator.v = self.start(accumulator.dtype)
        if name:
            tracer.register(name, accumulator)
        return accumulator

    def _inferred_type(self, term: DType, axes: list[ReduceAxis], *, widens_integers: bool = False) -> DType:
        if isinstance(term, Complex):
            return Complex(self._inferred_type(term.part, axes, widens_integers=True))
        if isinstance(term, IntegerType) and not widens_integers and common_type(term, INT32) == INT32:
            return INT32
        if not self.widens or not isinstance(term, IntegerType | FixedType):
            return term
        terms = math.prod(axis._variable.range.high - axis._variable.range.low + 1 for axis in axes)
        return resized(term, term.bits + (terms - 1).bit_length(), term.signed)

    def _note_overflow(self, result: Number, term: Number, steps: list[_Update], count: int) -> None:
        if not isinstance(result.dtype, IntegerType | FixedType) or isinstance(self.start, Tensor):
            return
        if self.widens:
            loss_sites.note_sum(result, term.value, count)
        elif steps:
            first = converted(self.start(result.dtype), result.dtype, is_cast=True).value
            if any(step.can_overflow(first.range, count) for step in steps):
                loss_sites.note_reduction(self.name, result)

    def _step(self, tracer: Tracer, term: Number, condition: Value, accumulator: Tensor) -> list[_Update]:
        is_tensor, updates = bool(accumulator.buffer.shape), list[_Update]()

        def checked(value: object) -> object:
            if is_tensor and (value is None or value is accumulator):
                return None
            if is_tensor:
                raise APIError("a reducer of tensors must edit its accumulator in place", "Return nothing from it.")
            if value is None:
                raise DSLError(f"the function of {self.name} gives no value on some path", "Return the new total.")
            if isinstance(value, Expr):
                updates.append(_Update(before._number, value._number))
            return Expr(converted(value, accumulator.dtype))

        if tracer.provenance.of(term.value).risky:  # Its reads are skipped where the condition fails.
            term = term._replace(value=choose(tracer, condition, term.value, zero(term.dtype).value))
        with first_arm(tracer, condition, user_location()):
            before: Any = accumulator if is_tensor else +accumulator
            arguments = Expr(term), before
            total = inlined(
                tracer, ReturnTarget(f"the function of {self.name}", checked), lambda: self.freduce(*arguments)
            )
            if total is not None:
                accumulator.v = total
        return updates


class _Update(NamedTuple):
    """What a reducer's function makes of its accumulator, before that is stored."""

    before: Number
    after: Number

    def can_overflow(self, span: Interval, count: int) -> bool:
        """Whether `count` updates can take an accumulator that starts in `span` out of its type."""
        dtype, room = self.before.dtype, Interval.of_type(self.before.dtype.raw)
        if not isinstance(self.after.dtype, IntegerType | FixedType):
            return False
        after = convert(builder(), self.after, resized(dtype, dtype.bits + self.after.dtype.bits + 1, True)).value
        if after.range.within(room):
            return False
        for done in range(1, min(count, _MAX_UPDATES_FOLLOWED) + 1):
            bounded = Variable("total", span.type, span)
            last, span = span, span.union(Substitution({self.before.value: bounded}).value(after).range)
            # The remaining updates are taken to move the range as far as this one did.
            rest = count - done
            reach = Interval(*(end + rest * (end - former) for end, former in zip(span, last, strict=True)))
            if not span.within(room):
                return True
        return count > 0 and not reach.within(room)


def _most_terms(axes: Sequence[ReduceAxis], repeated: Sequence[Entry]) -> int:
    """A bound that depends on data is taken to keep its axis within the tensors that the operand reads."""
    reads = (buffer for entry in repeated for buffer in effects_of(entry.statements).reads)
    variables = [axis._variable for axis in axes]
    spans = [variable.range.high - variable.range.low + 1 for variable in variables]
    if all(variable.trips is not None for variable in variables):
        return math.prod(variable.trips or 0 for variable in variables)
    largest = max((buffer.size for buffer in reads if buffer.shape), default=max(spans))
    return math.prod(v.trips or min(span, largest) for v, span in zip(variables, spans, strict=True))


def _depending_on(tracer: Tracer, axes: Sequence[ReduceAxis]) -> Callable[[Value], bool]:
    variables = {axis._variable for axis in axes}
    return lambda value: not variables.isdisjoint(tracer.provenance.of(value).axes)


def _entries_to_repeat(tracer: Tracer, opened: int, axes: list[ReduceAxis], roots: Sequence[Value]) -> list[Entry]:
    """What the parentheses traced, and what depends on the axes. Whatever of it has effects leaves its old place."""
    depends = _depending_on(tracer, axes)
    first_stray = min(opened, *(tracer.stray_axes.pop(axis._variable, opened) for axis in axes))
    if first_stray < opened:
        first_stray = tracer.source.step_around(first_stray).start
    candidates = tracer.block.take(first_stray)
    own = _effects_on_axes(tracer, [entry for entry in candidates if entry.time < opened], depends)
    own += [entry for entry in candidates if entry.time >= opened]
    moved = {entry for entry in own if not entry.pure}
    tracer.block.entries.extend(entry for entry in candidates if entry not in moved)
    if any(exits(entry.statements) & {Break, Continue} for entry in moved):
        raise DSLError("the operand of a reduction cannot break_ or continue_", "Use `where`, or write an hcl.for_.")
    gone = tracer.nested_block()
    gone.is_open = False
    gone.adopt(moved)
    behind = entries_behind(tracer, [*roots, *(value for entry in own for value in entry.uses)], depends)
    parts = {part for entry in own for part in entry.parts()}
    return sorted([*own, *(entry for entry in behind if entry not in parts)], key=lambda entry: entry.time)


def _effects_on_axes(tracer: Tracer, entries: list[Entry], depends: Callable[[Value], bool]) -> list[Entry]:
    """Of `entries`: each whole call of a helper that has an effect which depends on the axes, and what builds on it."""
    strays = (entry for entry in entries if not entry.pure and any(map(depends, entry.uses)))
    calls = {tracer.source.step_around(entry.time) for entry in strays}
    found: list[Entry] = []
    made: set[object] = set()
    for entry in entries if calls else ():
        effects = effects_of(entry.statements)
        used = (*effects.reads, *variables_in(entry.uses))
        if tracer.source.step_around(entry.time) in calls or not made.isdisjoint(used):
            found.append(entry)
            made.update(effects.writes, entry.variables)
    return found


def _repeat(tracer: Tracer, copier: EntryCopier, entries: list[Entry]) -> None:
    for entry in copier.entries(entries, tracer.block):
        tracer.block.entries.append(entry)
        if not entry.pure:
            tracer.note_axes(entry.uses, entry.time)
    tracer.renamed.update(copier.renamed)


@contextmanager
def _loops(
    tracer: Tracer, axes: list[ReduceAxis], name: str, lanes: int
) -> Iterator[tuple[EntryCopier, list[Counter]]]:
    """A loop for each axis. Inside them, the copier puts their variables in place of the axes."""
    copier, counters = EntryCopier(tracer, tracer.now), list[Counter]()
    with ExitStack() as stack:
        for position, axis in enumerate(axes):
            bounds = [bound._read().value for bound in axis._bounds]
            _repeat(tracer, copier, entries_behind(tracer, bounds, _depending_on(tracer, axes[:position])))
            begin, end = copier.all(bounds)
            counter, variable = normalised_loop(builder(), axis.name, begin, end, Constant(1))
            copier.values[axis._variable] = variable.value
            counters.append(counter)
            key, label = ReductionKey(axis), f"{name}_{axis.name}"
            # Unrolled, the loop has each partial result at a fixed place, and so in a register.
            unroll = lanes if axis is axes[-1] else 1
            loop = For((), counter, label=label, key=key, unroll=unroll, location=user_location())
            stack.enter_context(looping(tracer, loop))
        yield copier, counters


def reducer(
    init_val: object, freduce: Callable[[Any, Any], object], dtype: DType | str | None = None, name: str | None = None
) -> Reducer:
    """A reduction like `sum`, which starts at `init_val` and takes `acc = freduce(element, acc)` at each point."""
    if not accepts(freduce, 2):
        raise APIError("a reducer's function must take two arguments", "Write it as `lambda element, acc: ...`.")
    start = init_val if isinstance(init_val, Tensor) and init_val.buffer.shape else lambda _: init_val
    return Reducer(start, freduce, None if dtype is None else as_dtype(dtype), name_or(name, "reduce"))


def _extreme(dtype: DType, highest: bool) -> object:
    if isinstance(dtype, Float):
        return math.inf if highest else -math.inf
    raw = integer_type(dtype.bits, dtype.signed)
    return Expr(Number(Constant(raw.highest if highest else raw.lowest), dtype))


total = Reducer(lambda _: 0, lambda x, acc: acc + x, None, "sum", widens=True, has_identity=True)
greatest = Reducer(partial(_extreme, highest=False), maximum, None, "max", has_identity=True)
least = Reducer(partial(_extreme, highest=True), minimum, None, "min", has_identity=True)
