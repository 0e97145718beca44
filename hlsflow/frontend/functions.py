"""`def_`: functions that stay functions in the generated code."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, update_wrapper
from types import MethodType
from typing import Any, assert_never

from hlsflow.analysis.effects import function_effects
from hlsflow.errors import APIError, DSLError, user_location
from hlsflow.frontend import loss_sites
from hlsflow.frontend.entries import CallEntry
from hlsflow.frontend.expression import Expr, converted, described
from hlsflow.frontend.handles import FunctionHandle
from hlsflow.frontend.inlining import inlined
from hlsflow.frontend.limits import MAX_CALL_DEPTH
from hlsflow.frontend.numbers import INT32, Number, zero
from hlsflow.frontend.parameters import ByReference, ByValue, CallArgument, CallArguments, CompileTime, Declaration
from hlsflow.frontend.python_state import StateSnapshot
from hlsflow.frontend.results import ResultNesting, ResultSlot, ReturnTarget
from hlsflow.frontend.sharing import cache_of
from hlsflow.frontend.specialising import Specialisation, specialise
from hlsflow.frontend.stages import copy, definition_of
from hlsflow.frontend.tensor import Tensor, require_writable
from hlsflow.frontend.tracer import Storage, Tracer, current
from hlsflow.ir.statements import Call, Declare
from hlsflow.ir.storage import Buffer, Lifetime
from hlsflow.ir.values import Value, Variable
from hlsflow.support.choices import name_or, truth_of_switch
from hlsflow.support.recursion import deep_recursion
from hlsflow.types import DType, Struct, as_dtype

ResultType = DType | tuple["ResultType", ...] | None


def def_(
    shapes: Any = None,
    dtypes: Any = None,
    ret_dtype: Any = None,
    name: str | None = None,
    arg_names: Any = None,
    *,
    inline: bool = False,
) -> Any:
    """Make the decorated function a function of the design. Whatever is not declared comes from each call."""
    if callable(shapes):
        return def_(None, dtypes, ret_dtype, name, arg_names, inline=inline)(shapes)
    inline = truth_of_switch(inline, "inline")

    def decorate(function: Callable[..., object]) -> Definition:
        if not callable(function):
            raise APIError(f"def_ decorates a function, and got {described(function)}", "Write @hcl.def_ above a def.")
        title = current().name_for(name_or(name, getattr(function, "__name__", "function").strip("<>")), "")
        declaration = Declaration(title, function, shapes, dtypes, arg_names)
        result = declaration.annotated_result if ret_dtype is None else _result_type(ret_dtype)
        definition = Definition(title, function, declaration, result, inline)
        if current().scope.caller:
            cache_of(current()).note_definition(definition)
        return definition

    return decorate


def _result_type(declared: object) -> ResultType:
    if isinstance(declared, tuple | list):
        return tuple(map(_result_type, declared))
    return None if declared is None else as_dtype(declared)


class Definition:
    """A `def_`. It holds nothing of any trace, so it may serve many designs and threads."""

    def __init__(
        self, name: str, function: Callable[..., object], declaration: Declaration, result: ResultType, inline: bool
    ) -> None:
        update_wrapper(self, function, updated=())
        self._name, self._function, self._declaration = name, function, declaration
        self._result_type, self._is_inlined = result, inline

    def with_body(self, rewrite: Callable[[Any], Any]) -> Definition:
        """A like `def_`, of what `rewrite` makes of this one's function."""
        twin = object.__new__(type(self))
        function = rewrite(self._function)
        vars(twin).update(vars(self), _function=function, __wrapped__=function)
        return twin

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<def_ {self._name}>"

    @deep_recursion()
    def __call__(self, *args: object, **kwargs: object) -> Any:
        tracer = current()
        passed = self._declaration.passed(tracer, args, kwargs)
        # Types can grow without end in a recursion, so only shapes and Python values count as progress.
        forms = tuple(None if isinstance(argument, ByValue) else argument.form for argument in passed.arguments)
        progress = self, forms, passed.layouts, StateSnapshot(passed.compile_time_values).key
        if not tracer.block.reachable and any(self is call[0] for call in tracer.calls_in_progress):
            return Expr(zero(self._result_type if isinstance(self._result_type, DType) else INT32))
        if progress in tracer.calls_in_progress or len(tracer.calls_in_progress) >= MAX_CALL_DEPTH:
            raise DSLError(
                f"{self._name} calls itself, or calls nest more than {MAX_CALL_DEPTH} deep; hardware has no stack",
                "Write a loop, or end the recursion by a parameter annotated hcl.constexpr.",
            )
        tracer.calls_in_progress.append(progress)
        try:
            return self._inlined(tracer, passed) if self._is_inlined else self._called(tracer, passed)
        finally:
            tracer.calls_in_progress.pop()

    def _target(self, tracer: Tracer) -> ReturnTarget:
        return ReturnTarget(self._name, partial(_declared_as, tracer.overrides.get((self._name,), self._result_type)))

    def _inlined(self, tracer: Tracer, passed: CallArguments) -> Any:
        handle, things = FunctionHandle(self._name), [_as_given(argument) for argument in passed.arguments]
        start = tracer.now()
        with tracer.naming(handle):
            body = partial(passed.call, self._function, things)
            result = inlined(tracer, self._target(tracer), body, definition_of(self._function))
        tracer.register(self._name, handle)
        return _detached(result, {storage for entry in tracer.block.since(start) for storage in entry.declared})

    def _called(self, tracer: Tracer, passed: CallArguments) -> Any:
        return _call(tracer, *cache_of(tracer).specialisation(self, passed, partial(self._specialised, tracer, passed)))

    def _specialised(self, tracer: Tracer, passed: CallArguments) -> Specialisation:
        handle, location = FunctionHandle(self._name), definition_of(self._function)
        return specialise(tracer, handle, self._function, passed, self._target(tracer), location)


def _as_given(argument: CallArgument) -> object:
    match argument:
        case ByValue():
            return Expr(argument.number)
        case ByReference():
            return argument.given
        case CompileTime():
            return argument.thing
        case _:
            assert_never(argument)


def _detached(result: object, own: set[Storage]) -> Any:
    """What an inlined body gave, as a call would give it: no part is a way to a tensor that has another name.

    The body's `own` locals need no copy.
    """

    def detached(part: object) -> object:
        if not isinstance(part, Tensor) or not part.buffer.shape:
            return +part if isinstance(part, Expr | Tensor) else part
        if part.buffer in own and not part.indices:
            own.remove(part.buffer)
            return part
        return copy(part, "result")

    parts: list[object] = []
    return ResultNesting.of(result, parts).filled(map(detached, parts))


def _declared_as(dtype: ResultType, value: object) -> object:
    """`value` converted to a declared result type: one for all its parts, or a tuple with one for each."""
    if isinstance(dtype, tuple):
        if not isinstance(value, tuple | list) or len(value) != len(dtype):
            raise DSLError(f"ret_dtype declares {len(dtype)} results", "Return a tuple with a value for each.")
        return tuple(map(_declared_as, dtype, value))
    if dtype is None or value is None:
        return value
    if isinstance(value, tuple | list) and not isinstance(dtype, Struct):
        return tuple(_declared_as(dtype, item) for item in value)
    if isinstance(value, Tensor) and value.buffer.shape:
        return value if value.dtype == dtype else copy(value, "result", dtype)
    return Expr(loss_sites.declared(converted(value, dtype)))


def _call(tracer: Tracer, made: Specialisation, arguments: list[Value | Storage]) -> Any:
    function, location = made.function, user_location()
    slots = [slot for slot in made.results.slots if isinstance(slot, ResultSlot)]
    is_single = len(made.results.slots) == 1
    name = (is_single and tracer.source.assigned_name()) or f"{function.name}_result"
    tensors = [
        Tensor(Buffer.of_extents(name, slot.dtype, slot.shape, Lifetime.LOCAL, location))
        for slot in slots
        if slot.shape
    ]
    for tensor in tensors:
        tracer.tensors[tensor] = tensor.buffer
        tracer.emit(Declare(tensor.buffer, location=location))
    arguments += [tensor.buffer for tensor in tensors]
    variables = tuple(Variable(name, dtype) for dtype in function.result_types)
    call, effects = Call(function, tuple(arguments), variables, location=location), function_effects(function)
    for parameter, argument in call.buffer_bindings.items():
        if parameter in effects.writes:
            require_writable(argument)
    is_pure = bool(variables) and not effects.observable
    tracer.emit(call, pure=is_pure, risky=is_pure, kind=CallEntry)
    tracer.register(function.name, made.handle)
    values, outputs = iter(variables), iter(tensors)
    given = [next(outputs) if slot.shape else Expr(Number(next(values), slot.dtype)) for slot in slots]
    return made.results.for_caller(given)
