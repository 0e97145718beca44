"""The loop nests that fill tensors, and scalar variables."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from hlsflow.errors import APIError, DSLError, Location, TensorError, user_location, warn
from hlsflow.frontend import loss_sites
from hlsflow.frontend.constructs import Construct
from hlsflow.frontend.dims import extents_of
from hlsflow.frontend.entries import StageMark
from hlsflow.frontend.expression import Expr, Operand, converted, described
from hlsflow.frontend.handles import StageHandle
from hlsflow.frontend.inlining import inlined
from hlsflow.frontend.loops import around, bound_of, loop_variable, looping, normalised_loop, staged
from hlsflow.frontend.results import ReturnTarget
from hlsflow.frontend.scopes import storage_here
from hlsflow.frontend.storage import new_tensor, shape_of, table
from hlsflow.frontend.tensor import Tensor, is_scalar, require_writable, whole_tensor
from hlsflow.frontend.tracer import Tracer, builder, current
from hlsflow.ir.statements import Declare, For, StageKey
from hlsflow.ir.values import Constant, Counter, Value, variables_in
from hlsflow.support.choices import name_or
from hlsflow.support.wording import counted
from hlsflow.types import DType

ElementFunction = Callable[..., object]


def compute(
    shape: tuple[int | Expr, ...], fcompute: ElementFunction, name: str | None = None, dtype: DType | str | None = None
) -> Tensor:
    """A new tensor whose element at `i, j, ...` is `fcompute(i, j, ...)`, filled in row-major order."""
    tracer = current()
    tensor = new_tensor(tracer, shape_of(shape), tracer.name_for(name, "tensor"), tracer.dtype_for(dtype))
    with _declaring(tracer, tensor):
        tensor.stage = _fill(tracer, tensor, fcompute, tensor.name)
    tracer.register(tensor.name, tensor, is_chosen=bool(name))
    return tensor


def update(tensor: Tensor, fcompute: ElementFunction, name: str | None = None) -> Tensor:
    """Overwrite each element of `tensor`, in row-major order, with `fcompute(i, j, ...)`."""
    tracer = current()
    require_writable(whole_tensor(tensor, "update").buffer)
    stage = _fill(tracer, tensor, fcompute, tracer.name_for(name_or(name, f"update_{tensor.name}"), ""))
    tracer.register(stage.name, stage, is_chosen=bool(name))
    if tensor.stage is None or tensor.stage.name != tensor.name:
        tensor.stage = stage
    return tensor


def mutate(domain: tuple[object, ...], fcompute: ElementFunction, name: str | None = None) -> StageHandle:
    """Run `fcompute(i, j, ...)` for its effects, at each point of `domain`. Its extents may be expressions."""
    tracer = current()
    if not isinstance(domain, tuple):
        raise APIError(f"a domain must be a tuple, and got {described(domain)}", "Write (10,) for one dimension.")
    extents = [bound_of(int(extent) if isinstance(extent, float) else extent) for extent in domain]
    stage = StageHandle(StageKey(tracer.name_for(name, "mutate")))
    tracer.stages[stage] = stage.key

    def refuse_value(value: object) -> None:
        if value is not None and not isinstance(value, Tensor | StageHandle):  # Those are what a nested stage gives.
            raise APIError("the body of a mutate returns a value", "Assign to a tensor in it, or use hcl.compute.")

    with _nest(tracer, stage, extents, _index_names(fcompute, len(extents))) as (indices, _):
        inlined(tracer, ReturnTarget("the body", refuse_value), lambda: fcompute(*indices))
    tracer.register(stage.name, stage, is_chosen=bool(name))
    return stage


def scalar(init_val: object = 0, name: str | None = None, dtype: DType | str | None = None) -> Tensor:
    """A variable, read and written as `.v`. It is set to `init_val` each time that control gets here."""
    tracer = current()
    tensor = new_tensor(tracer, (), tracer.name_for(name, "scalar"), tracer.dtype_for(dtype))
    tensor.shape = (1,)
    if dtype is None and tensor.origin not in tracer.overrides:
        loss_sites.note_untyped(tensor.buffer, is_initialised=False)
    with _declaring(tracer, tensor):
        if callable(init_val) and not isinstance(init_val, Operand):
            tensor.stage = _fill(tracer, tensor, init_val, tensor.name)
        else:
            tensor.v = init_val
    if untyped := tracer.losses.untyped_scalars.get(tensor.buffer):
        untyped.is_initialised = True
    tracer.register(tensor.name, tensor, is_chosen=bool(name))
    return tensor


def copy(values: object, name: str | None = None, dtype: DType | str | None = None) -> Tensor:
    """A writable copy of an array, of nested lists, or of a tensor, which keeps its type unless `dtype` is given."""
    tracer = current()
    if isinstance(values, Tensor):
        source = values
    else:
        source = table(tracer, values, f"{tracer.name_for(name, 'copy')}_initial", tracer.dtype_for(dtype))
    return compute(source.shape, lambda *i: source[i], name, source.dtype if dtype is None else dtype)


def Stage(name: str | None = None) -> Construct[StageHandle]:
    """The older way to name a stage. It groups its body and opens no scope."""
    warn(DeprecationWarning, "hcl.Stage is deprecated: name the stage with hcl.for_(..., tag=...) or hcl.mutate.")
    tracer = current()
    return Construct("Stage", _marking(tracer, tracer.name_for(name, "stage"), user_location()), is_conditional=False)


@contextmanager
def _marking(tracer: Tracer, name: str, location: Location) -> Iterator[StageHandle]:
    stage, start, outer = StageHandle(StageKey(name)), tracer.now(), tracer.stage_marks
    tracer.stage_marks = *outer, StageMark(stage.key, location)
    try:
        with tracer.naming(stage):
            yield stage
    finally:
        tracer.stage_marks = outer
    entries = tracer.block.since(start)
    stage.statements = lambda: tuple(statement for entry in entries for statement in entry.statements)
    tracer.register(name, stage)


@contextmanager
def _declaring(tracer: Tracer, tensor: Tensor) -> Iterator[None]:
    """Declare `tensor`, and take that back if filling it fails."""
    start = tracer.now()
    tracer.emit(Declare(tensor.buffer, location=tensor.buffer.location))
    try:
        yield
    except BaseException:
        tracer.block.take(start)
        raise


@contextmanager
def _nest(
    tracer: Tracer, stage: StageHandle, extents: Sequence[Value], names: Sequence[str]
) -> Iterator[tuple[list[Expr], list[Counter]]]:
    """Loops around the body. It gets their variables, and their counters, from which it may remove some."""
    build, start = builder(), tracer.now()
    counters = [
        normalised_loop(build, name, Constant(0), end, Constant(1))[0] for name, end in zip(names, extents, strict=True)
    ]
    block = tracer.nested_block()
    block.depth += len(counters[1:])
    with tracer.naming(stage), tracer.inside(block, list(counters)):
        yield [Expr(loop_variable(counter)) for counter in counters], counters
    fragment = tracer.assembled(block)
    for counter in reversed(counters):
        fragment = around(fragment, For((), counter, label=f"{stage.name}_{counter.name}", location=build.location))
    tracer.emit_fragment(staged(fragment, stage, build.location), start)


def _fill(tracer: Tracer, tensor: Tensor, fcompute: ElementFunction, name: str) -> StageHandle:
    extents = tensor.shape if tensor.buffer.shape else ()
    # The body of a scalar may take its one index, which needs no loop.
    names = _index_names(fcompute, len(extents) if accepts(fcompute, len(extents)) else len(tensor.shape))
    stage = StageHandle(StageKey(name, None if tensor.indices else storage_here(tracer, tensor.buffer)))
    tracer.stages[stage] = stage.key
    where = definition_of(fcompute)

    def element(value: object) -> object:
        if value is None:
            raise DSLError(
                f"the body of {name} gives no value on some path",
                "End every path with a return or an hcl.return_. For effects alone, use hcl.mutate.",
                where,
            )
        if isinstance(value, Tensor) and not is_scalar(value):
            return value
        return Expr(converted(value, tensor.dtype))

    with _nest(tracer, stage, extents_of(extents), names[: len(extents)]) as (indices, counters):
        arguments = indices if extents else [0] * len(names)
        value = inlined(tracer, ReturnTarget(f"the body of {name}", element), lambda: fcompute(*arguments), where)
        if isinstance(value, Tensor):
            _spread(tracer, value, tensor, indices, counters)
        elif value is not None:
            tensor[tuple(indices)] = value
    return stage


def _marked(names: Sequence[str]) -> list[int]:
    return [n for n, name in enumerate(names) if name.startswith("_")]


def _spread(tracer: Tracer, part: Tensor, tensor: Tensor, indices: list[Expr], counters: list[Counter]) -> None:
    """Copy a body's tensor into the dimensions whose parameters start with `_`. Their loops move inside the body."""
    marked = _marked([counter.name for counter in counters])
    if extents_of(part.shape) != extents_of(tuple(tensor.shape[n] for n in marked)):
        raise TensorError(
            f"the body of {tensor.name} gives a tensor of shape {part.shape} in place of one element",
            "Index it fully. Or start with _ the names of the parameters whose dimensions it fills.",
        )
    inner = [counters[n] for n in marked]
    counters[:] = [counter for counter in counters if counter not in inner]
    read = variables_in(value for entry in tracer.block.entries for value in entry.uses)
    if used := [counter for counter in inner if counter in read]:
        raise APIError(
            f"the body of {tensor.name} fills the dimension {used[0].name} at once, and so cannot use that index",
            "Remove the use, or return one element.",
        )
    with ExitStack() as stack:
        for counter in inner:
            label = f"{tensor.name}_{counter.name}"
            stack.enter_context(looping(tracer, For((), counter, label=label, location=user_location())))
        tensor[tuple(indices)] = part[tuple(indices[n] for n in marked)]


def _signature(function: Any) -> inspect.Signature:
    if not callable(function) or isinstance(function, Operand):
        raise APIError(f"a body must be a function, and got {described(function)}", "Write it as `lambda i: ...`.")
    try:
        return inspect.signature(function)
    except ValueError:  # A built-in function.
        return inspect.signature(lambda *i: None)


def accepts(function: ElementFunction, count: int) -> bool:
    try:
        _signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def _index_names(function: ElementFunction, count: int) -> list[str]:
    parameters = _signature(function).parameters.values()
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if not accepts(function, count):
        raise APIError(
            f"the shape has {counted(count, 'dimension')}, and the body takes ({', '.join(names)})",
            "Give the body one parameter for each dimension, or *args.",
        )
    return [*names, *(f"i{n}" for n in range(len(names), count))][:count]


def definition_of(function: ElementFunction) -> Location:
    code = getattr(function, "__code__", None)
    return Location(code.co_filename, code.co_firstlineno) if code else user_location()
