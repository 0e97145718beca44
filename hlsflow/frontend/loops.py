"""`for_`, `while_`, and the exits from them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from hlsflow.errors import APIError, DSLError, DTypeError, HCLValueError, Location, user_location
from hlsflow.frontend.constructs import Construct
from hlsflow.frontend.entries import Entry, Fragment
from hlsflow.frontend.expression import Expr, condition_of, number_of
from hlsflow.frontend.handles import StageHandle
from hlsflow.frontend.numbers import INT32, Number, fits, wrapped
from hlsflow.frontend.tracer import Tracer, builder, current
from hlsflow.ir.builder import Builder
from hlsflow.ir.statements import Break, Continue, For, Forever, If, Stage, StageKey, exits
from hlsflow.ir.values import Constant, Counter, Value
from hlsflow.support.choices import is_one_of
from hlsflow.support.records import mutable_record
from hlsflow.types import Index, IntegerType, as_dtype, integer_type

_FOR_TYPES = ("serial", "unroll", "parallel", "vectorize")


@mutable_record
class _OpenLoop:
    is_broken: bool = False
    is_continued: bool = False


def bound_of(thing: object) -> Value:
    number = number_of(int(thing) if isinstance(thing, float) and thing.is_integer() else thing)
    if not isinstance(number.dtype, IntegerType):
        raise DTypeError(f"a loop's bound cannot be of {number.dtype}", "Use // to divide, or hcl.cast(hcl.Int(), x).")
    return number.value


def normalised_loop(build: Builder, name: str, begin: Value, end: Value, step: Value) -> tuple[Counter, Number]:
    """Loop normalisation: a rising 32-bit counter, and the variable that runs over `range(begin, end, step)`."""
    if isinstance(step, Constant) and abs(step.value) <= INT32.highest:
        if step.value > 0 and fits(begin, INT32) and fits(end, INT32):
            counter = Counter(name, begin, end, step.value)
            return counter, loop_variable(counter)
        mirrored = build.neg(begin), build.neg(end)
        if step.value < 0 and not isinstance(begin, Constant) and all(fits(bound, INT32) for bound in mirrored):
            counter = Counter(name, *mirrored, -step.value)
            return counter, loop_variable(build.neg(counter))
    sign = build.select(build.lt(step, 0), -1, 1)
    distance, stride = build.mul(build.sub(end, begin), sign), build.abs(step)
    trips = build.floordiv(build.add(distance, build.sub(stride, 1)), stride)
    if trips.range.low > INT32.highest:
        raise HCLValueError(f"a loop cannot run {trips.range.low:,} times", "Nest two loops, or use hcl.while_.")
    trips = build.minimum(trips if trips.range.low >= INT32.lowest else build.maximum(trips, 0), INT32.highest)
    counter = Counter(name, Constant(0), trips)
    variable = build.add(begin, build.mul(counter, step))
    if not isinstance(step, Constant):
        variable = wrapped(build, variable, begin.range.union(end.range).type)
    return counter, loop_variable(variable)


def loop_variable(value: Value) -> Number:
    return Number(value, Index() if fits(value, INT32) else integer_type(value.range.signed_bits, True), is_index=True)


def around(body: Fragment, loop: For) -> Fragment:
    """`body` inside `loop`."""
    return Fragment((loop.with_bodies(body.statements),), (*loop.inputs, *body.uses))


@contextmanager
def looping(tracer: Tracer, loop: For) -> Iterator[None]:
    """Trace the body of `loop`."""
    start, block = tracer.now(), tracer.nested_block()
    with tracer.inside(block, [loop.counter]):
        yield
    tracer.emit_fragment(around(tracer.assembled(block), loop), start)


def staged(body: Fragment, stage: StageHandle, location: Location) -> Fragment:
    stage.statements = lambda: body.statements
    return Fragment((Stage(body.statements, stage.key, location=location),), body.uses)


def for_(
    begin: object,
    end: object = None,
    step: object = 1,
    tag: str | None = None,
    name: str | None = None,
    *,
    dtype: object = None,
    for_type: str = "serial",
) -> Construct[Expr]:
    """`with for_(begin, end, step) as i:` runs over `range(begin, end, step)`. A tag or a name makes it a stage."""
    if end is None:
        raise APIError("for_ needs both a beginning and an end", "Write hcl.for_(0, n).")
    if not is_one_of(for_type, _FOR_TYPES):
        raise HCLValueError(f"there is no for_type {for_type!r}", f"Choose one of {', '.join(_FOR_TYPES)}.")
    if dtype is not None:
        as_dtype(dtype)
    bounds = bound_of(begin), bound_of(end), bound_of(step)
    if isinstance(step, int) and step == 0:
        raise HCLValueError(
            "a loop's step cannot be 0", "Give a positive step to count up, or a negative to count down."
        )
    tracer = current()
    for text in (tag, name):
        tracer.name_for(text, "")
    return Construct("for_", _counted_loop(tracer, builder(), bounds, tag, name, for_type == "unroll"))


@contextmanager
def _counted_loop(
    tracer: Tracer, build: Builder, bounds: tuple[Value, Value, Value], tag: str | None, name: str | None, unroll: bool
) -> Iterator[Expr]:
    start, title = tracer.now(), tag or name
    variable_name = name if tag and name else tracer.name_for(None, name or "i")
    counter, variable = normalised_loop(build, variable_name, *bounds)
    stage = StageHandle(StageKey(title)) if title else None
    block, loop = tracer.nested_block(), _OpenLoop()
    block.is_loop = True
    block.reachable &= counter.trips != 0
    with ExitStack() as stack:
        if stage:
            stack.enter_context(tracer.naming(stage))
        with tracer.inside(block, [counter]), tracer.exit_target(loop):
            yield Expr(variable)
    header = For((), counter, label=title or variable_name, unroll=0 if unroll else 1, location=build.location)
    fragment = around(tracer.assembled(block), header)
    if stage:
        fragment = staged(fragment, stage, build.location)
        tracer.register(stage.name, stage)
    tracer.emit_fragment(fragment, start)
    if counter.trips and not (block.reachable or loop.is_broken or loop.is_continued):
        tracer.block.reachable = False


def while_(cond: object) -> Construct[None]:
    """`with while_(cond):` repeats while `cond`, evaluated anew each iteration, is not zero."""
    tracer = current()
    with tracer.parentheses() as opened:
        condition = condition_of(cond)
    if not isinstance(condition, Constant) and tracer.provenance.of(condition).time < opened:
        tracer.warn_once(
            "this condition was read before the while_, so it is the same in every iteration. "
            "Write the reads inside the parentheses, as in hcl.while_(n.v > 0)."
        )
    if any(exits(entry.statements) & {Break, Continue} for entry in tracer.block.since(opened) if not entry.pure):
        raise DSLError("the condition of a while_ cannot break_ or continue_", "Move that into the loop's body.")
    return Construct("while_", _open_ended_loop(tracer, tracer.block.take(opened), condition, user_location()))


@contextmanager
def _open_ended_loop(tracer: Tracer, prelude: list[Entry], condition: Value, location: Location) -> Iterator[None]:
    start = prelude[0].time if prelude else tracer.now()
    block, loop = tracer.nested_block(), _OpenLoop()
    block.is_loop = True
    with tracer.inside(block), tracer.exit_target(loop):
        block.adopt(prelude)
        if condition.range.low == 0:
            loop.is_broken = block.reachable
            tracer.emit(If(Builder(location).not_(condition), (Break(location=location),), location=location))
        block.reachable &= condition.range.high == 1
        yield
    body = tracer.assembled(block)
    tracer.emit_fragment(Fragment((Forever(body.statements, label="while", location=location),), body.uses), start)
    tracer.block.reachable = loop.is_broken


def break_() -> None:
    """Leave the innermost `for_` or `while_`."""
    tracer = current()
    _innermost_loop(tracer, "break_").is_broken |= tracer.block.reachable
    tracer.emit(Break(location=user_location()))
    tracer.block.reachable = False


def continue_() -> None:
    """Go on with the next iteration of the innermost `for_` or `while_`."""
    tracer = current()
    _innermost_loop(tracer, "continue_").is_continued |= tracer.block.reachable
    tracer.emit(Continue(location=user_location()))
    tracer.block.reachable = False


def _innermost_loop(tracer: Tracer, name: str) -> _OpenLoop:
    targets = tracer.scope.exit_targets
    if targets and isinstance(targets[-1], _OpenLoop):
        return targets[-1]
    raise DSLError(
        f"{name} is not inside a for_ or a while_{' of this body' if targets else ''}",
        "It cannot leave a Python loop, a def_, or the body of a compute or a mutate. Write that loop as hcl.for_, "
        "or use hcl.return_.",
    )
