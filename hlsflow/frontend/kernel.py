"""From a kernel, or from what was traced at top level, to a program."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import FunctionType
from typing import cast

from hlsflow.analysis.effects import effects_of
from hlsflow.errors import APIError, Location, user_location
from hlsflow.frontend.constructs import require_all_entered
from hlsflow.frontend.dims import require_sizes_given, size_arguments
from hlsflow.frontend.entries import Fragment
from hlsflow.frontend.expression import Expr, described, number_of
from hlsflow.frontend.finishing import Finisher
from hlsflow.frontend.functions import Definition
from hlsflow.frontend.handles import Origin, ReductionKey, StageHandle, loops_in_stages, with_members
from hlsflow.frontend.identity import KernelIdentity
from hlsflow.frontend.loss_analysis import visible_losses
from hlsflow.frontend.numbers import INT32, Number, is_literal, resized
from hlsflow.frontend.python_errors import explaining_type_errors
from hlsflow.frontend.reductions import ReduceAxis
from hlsflow.frontend.scopes import not_an_input, storage_here, stray_variable
from hlsflow.frontend.script_recognition import result_name, script_behind
from hlsflow.frontend.stages import accepts, copy, definition_of, scalar
from hlsflow.frontend.stream_ports import as_port
from hlsflow.frontend.streams import StreamHandle
from hlsflow.frontend.tensor import Tensor
from hlsflow.frontend.tracer import Storage, Tracer, current, replace_current, tracing
from hlsflow.ir.passes import after_pass
from hlsflow.ir.statements import Call, Declare, Function, Program, walk
from hlsflow.ir.storage import Buffer, Lifetime, Stream, TopArgument
from hlsflow.ir.values import Constant, Size, variables_in
from hlsflow.support.recursion import deep_recursion
from hlsflow.support.wording import counted
from hlsflow.types import DType, FixedType, IntegerType

_Input = Tensor | StreamHandle


@deep_recursion()
def trace_kernel(
    inputs: _Input | Sequence[_Input],
    func: Callable[..., object] | None = None,
    name: str = "",
    overrides: Mapping[Origin, DType] | None = None,
    *,
    quiet: bool = False,
) -> Program:
    """Run `func` on `inputs`; with no `func`, take what was traced at top level.

    `overrides` gives other types to the tensors, parameters and results that have those origins. A `quiet` trace
    gives no `TraceWarning`: it is for a caller that will trace again, with the final types.
    """
    tensors = _checked_inputs(inputs)
    if not isinstance(name, str):
        raise APIError(f"a name must be a string, and got {described(name)}", "Write create_schedule([A, B], kernel).")
    if func is None:
        return _top_level(tensors, name or "top")
    if not callable(func) or isinstance(func, Tensor):
        raise APIError(
            f"a kernel must be a function, and got {described(func)}",
            "Write create_schedule([A, B], kernel): the inputs in one list, then the function, not yet called.",
        )
    if not accepts(func, len(tensors)):
        raise APIError(
            f"the kernel takes {inspect.signature(func)}, and got {counted(len(tensors), 'input')}",
            "List one placeholder for each of its parameters.",
        )
    tracer = Tracer(current().settings, overrides)
    tracer.is_quiet = quiet
    program = _of_function(tracer, tensors, func, name)
    _mark_handles(tracer, tensors, program, func)
    _set_attributes(func, tracer.handles[0].members)
    return program


def _checked_inputs(inputs: object) -> tuple[_Input, ...]:
    tensors = tuple(inputs) if isinstance(inputs, list | tuple) else (inputs,)
    for tensor in tensors:
        if isinstance(tensor, StreamHandle):
            continue
        if not isinstance(tensor, Tensor) or tensor.indices or tensor.buffer.contents:
            raise APIError(
                f"an input of a schedule must be a placeholder or a stream, and got {described(tensor)}",
                "Make one with hcl.placeholder(shape). The data are passed later, to what hcl.build gives.",
            )
    if len(set(map(_storage_of, tensors))) < len(tensors):
        raise APIError(
            "one tensor or stream is listed twice among the inputs", "Make a placeholder or a stream for each argument."
        )
    return tensors


def _storage_of(given: _Input) -> Storage:
    return given.stream if isinstance(given, StreamHandle) else given.buffer


def _as_parameter(buffer: Buffer, dtype: DType | None = None) -> Buffer:
    if buffer.lifetime is Lifetime.PARAMETER and dtype is None:
        return buffer
    return replace(buffer, lifetime=Lifetime.PARAMETER, dtype=dtype or buffer.dtype)


def _of_function(tracer: Tracer, inputs: tuple[_Input, ...], func: Callable[..., object], name: str) -> Program:
    given = [each if isinstance(each, StreamHandle) else _argument(tracer, each) for each in inputs]
    tracer.arguments = dict(zip(map(_storage_of, inputs), map(_storage_of, given), strict=True))
    location = definition_of(inspect.unwrap(func))
    with tracing(tracer), explaining_type_errors():
        for tensor in given:
            tracer.register(tensor.name, tensor, is_chosen=False)
        returned, script = func(*given), script_behind(func)
        outputs = _outputs(tracer, _as_tensors(returned, script) if script else returned, location)
    parameters = (*tracer.arguments.values(), *outputs)
    title = name or getattr(func, "__name__", "top").strip("<>")
    return _finished(tracer, _assembled(tracer), parameters, title, location)


def _argument(tracer: Tracer, tensor: Tensor) -> Tensor:
    buffer = _as_parameter(tensor.buffer, tracer.overrides.get(tensor.origin))
    if buffer is tensor.buffer:
        return tensor
    retyped = Tensor(buffer, tensor.origin)
    retyped.shape = tensor.shape
    return retyped


def _as_tensors(returned: object, script: FunctionType) -> object:
    """A script returns numbers as Python does, and each becomes a scalar argument."""

    def stored(thing: object, name: str) -> object:
        is_number = isinstance(thing, Expr) or is_literal(thing)
        return scalar(thing, name, _result_type(number_of(thing))) if is_number else thing

    if isinstance(returned, tuple | list):
        return [stored(thing, result_name(script, n) or f"result{n}") for n, thing in enumerate(returned)]
    return stored(returned, result_name(script, 0) or "result")


def _result_type(number: Number) -> DType:
    """A Python int makes `x + 1` an `Int(33)`. Unless the user chose such a width, the port has the bits it needs."""
    value, dtype = number.value, number.dtype
    is_chosen = isinstance(value, Constant) or value in current().losses.declared_bits
    if is_chosen or dtype.bits <= INT32.bits or not isinstance(dtype, IntegerType | FixedType):
        return dtype
    return resized(dtype, value.range.type.bits, value.range.type.signed)


def _outputs(tracer: Tracer, returned: object, location: Location) -> list[Buffer]:
    """A local buffer for each result. One that is not a whole local of its own is copied into one."""
    things = list(returned) if isinstance(returned, tuple | list) else [returned]
    outputs: list[Buffer] = []
    for thing in things:
        if thing is None or isinstance(thing, StageHandle):
            continue
        if isinstance(thing, StreamHandle):
            remedy = "Make it outside the kernel, and list it among the inputs of create_schedule."
            raise APIError(f"a kernel gives tensors, and this one returns the stream {thing.name}", remedy, location)
        if not isinstance(thing, Tensor):
            remedy = "Return hcl.scalar(value)." if isinstance(thing, Expr | int | float) else "Return a tensor."
            raise APIError(f"a kernel gives tensors, and this one returns {described(thing)}", remedy, location)
        try:
            buffer = storage_here(tracer, thing.buffer)
        except APIError as error:
            raise APIError(error.cause, error.remedy, thing.buffer.location) from None
        if buffer.lifetime is not Lifetime.LOCAL or thing.indices or buffer in outputs:
            buffer = copy(thing, f"{thing.name}_out").buffer
        outputs.append(buffer)
    return outputs


def _top_level(inputs: tuple[_Input, ...], name: str) -> Program:
    pending = tracer = current()
    if tracer.arguments is not None or tracer.block is not tracer.root:
        raise APIError("create_schedule has no function, and stands inside a trace", "Call it outside every block.")
    fragment = _assembled(tracer)
    if not fragment.statements and tracer.previous and any(_was_traced(tracer.previous, each) for each in inputs):
        tracer = tracer.previous  # A further schedule of the same program.
        for tensor, buffer in tracer.tensors.items():
            tensor.buffer = buffer
        fragment = _assembled(tracer)
    if not fragment.statements:
        raise APIError(
            "create_schedule has no function, and nothing was traced outside one",
            "Write create_schedule([A, B], kernel).",
        )
    successor = replace_current(Tracer(pending.settings))
    successor.previous = tracer
    parameters = tuple(storage_here(tracer, _storage_of(each)) for each in inputs)
    passed = (a for s in walk(fragment.statements) if isinstance(s, Call) for a in s.arguments if isinstance(a, Buffer))
    effects = effects_of(fragment.statements)
    for buffer in (*effects.reads, *effects.writes, *passed):
        if buffer.lifetime is Lifetime.PARAMETER and buffer not in parameters:
            raise not_an_input(buffer)
    program = _finished(tracer, fragment, parameters, name, user_location())
    _mark_handles(tracer, inputs, program, None)
    return program


def _was_traced(tracer: Tracer, given: _Input) -> bool:
    return given.stream in tracer.provenance.entries if isinstance(given, StreamHandle) else given in tracer.tensors


def _assembled(tracer: Tracer) -> Fragment:
    try:
        require_all_entered(tracer)
        fragment = tracer.assembled(tracer.root)
        for variable in variables_in(fragment.uses):
            if not isinstance(variable, Size):
                raise stray_variable(fragment.statements, variable)
    except APIError:
        if tracer is current():
            replace_current(Tracer(tracer.settings))
        raise
    return fragment


def _finished(tracer: Tracer, fragment: Fragment, buffers: Sequence[Storage], name: str, location: Location) -> Program:
    """Make `buffers` the parameters of the top function, and point each handle at its part of the program."""
    before = dict(tracer.renamed)
    outputs: dict[Storage, Storage] = {}
    for storage in buffers:
        if isinstance(storage, Stream):
            outputs[storage] = as_port(storage, fragment.statements)
        elif storage.lifetime is Lifetime.LOCAL:
            outputs[storage] = _as_parameter(storage)
    state = tuple(Declare(buffer, location=buffer.location) for buffer in tracer.state)
    finisher = Finisher(tracer, outputs)
    body = finisher.body(state + fragment.statements)
    tracer.losses.follow(finisher.values)
    for tensor, buffer in tracer.tensors.items():
        tensor.buffer = tracer.latest_name(buffer)
    for stage, key in tracer.stages.items():
        stage.key = tracer.latest_name(key)
    tracer.renamed = before
    arguments = cast(list[TopArgument], [outputs.get(buffer, buffer) for buffer in buffers])
    top = Function(name, (*arguments, *size_arguments(arguments, location)), (), body, location)
    require_sizes_given(Program(top))
    made = frozenset(buffer for buffer in outputs.values() if isinstance(buffer, Buffer))
    program = after_pass("trace", Program(top, made=made, narrowings=tracer.losses.narrowings))
    for loss in visible_losses(program, tracer.losses):
        tracer.warn_once(loss.message, loss.location)
    return program


def _mark_handles(
    tracer: Tracer, given: Sequence[_Input], program: Program, func: Callable[..., object] | None
) -> None:
    """Leave the kernel's identity on its handles. A placeholder that is no input is no part of it."""
    identity, inputs = KernelIdentity.of(program, func), [each for each in given if isinstance(each, Tensor)]
    for handle in with_members([*inputs, *tracer.tensors, *tracer.stages, *tracer.handles[0].members.values()]):
        if not (isinstance(handle, Tensor) and handle.is_placeholder) or any(handle.origin is t.origin for t in inputs):
            handle.traced_in.add(identity)
    for function in program.functions:
        for loop, stages in loops_in_stages(function.body):
            if isinstance(loop.key, ReductionKey) and isinstance(loop.key.axis, ReduceAxis):
                for stage in stages:
                    loop.key.axis.kernels_reducing_in(stage).add(identity)


def _set_attributes(func: object, members: Mapping[str, object]) -> None:
    func = getattr(func, "__func__", func)
    if isinstance(func, FunctionType | partial | Definition):
        for name, member in members.items():
            if not name.startswith("_") and not hasattr(type(func), name):
                setattr(func, name, member)
