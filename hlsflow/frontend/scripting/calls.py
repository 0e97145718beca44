"""A call of a script, and the simple statements in it: assignments, `return`, `with`, `try` and `raise`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from types import FunctionType, TracebackType
from typing import Any

from hlsflow.errors import DSLError, HCLError, is_internal, user_location
from hlsflow.frontend.expression import Operand
from hlsflow.frontend.script_recognition import RUNTIME
from hlsflow.frontend.scripting.branching import Thunk
from hlsflow.frontend.scripting.frames import ScriptFrame, caller_frame, running, running_frame
from hlsflow.frontend.scripting.jumps import JumpTarget, Suite
from hlsflow.frontend.scripting.variables import NoValue, ScriptVariable, is_same, read
from hlsflow.frontend.streams import StreamHandle
from hlsflow.frontend.tensor import Tensor
from hlsflow.frontend.tracer import current
from hlsflow.support.recursion import deep_recursion
from hlsflow.types import DType, Struct

_NOT_IN_SCRIPT = "Write that with Python's own `if`, `for` or `while`, or keep the value in an hcl.scalar."


@deep_recursion()
def call(
    body: Suite, scope: FunctionType, nonlocals: Collection[str], shared: Collection[str], types: dict[str, Thunk]
) -> Any:
    """Run a script. The closure of `scope` has its variables, of which nested functions assign those in `shared`.

    `types` has the annotations of its parameters, and as "return" that of its result.
    """
    frame = _new_frame(scope, nonlocals, shared)
    inherited = {variable: variable.value for variable in (frame.caller.shared if frame.caller else ())}
    is_direct = frame.caller is None or frame.caller.block is frame.block or frame.caller.foreign_blocks > 0
    try:
        end = _traced_body(frame, body, types)
    except HCLError as error:
        _explain(error)
        raise
    if frame.caller is None:
        frame.chosen_lists.check()
    for variable in frame.outer:
        if variable not in inherited and not isinstance(variable.value, NoValue):
            variable.value = read(variable.value)  # Its owner is no script, and knows nothing of registers.
        elif variable in inherited and not is_direct and not is_same(variable.value, inherited[variable]):
            raise DSLError(
                f"this function assigns the nonlocal {variable.name}, and is the body of a stage or a def_",
                f"Python runs such a body only once. {_NOT_IN_SCRIPT}",
            )
    return None if not end.is_taken and not end.join.edges else read(frame.result.value)


def _traced_body(frame: ScriptFrame, body: Suite, types: dict[str, Thunk]) -> JumpTarget:
    """Gives the function's end."""
    with running(frame):
        for name, annotation in types.items():
            with suppress(NameError):  # What only a type checker can resolve declares nothing.
                _declare(frame, frame.result if name == "return" else frame.variables[name], annotation())
        variables = [*frame.tracked, frame.result]
        end = JumpTarget(frame, variables, {*frame.outer, frame.result}, body, user_location())
        end.join.result = frame.result, frame.tracer.now()
        end.run(lambda: body() or return_value(None))
    return end


def _explain(error: HCLError) -> None:
    """Keep only the user's frames, which ours outnumber ten to one. If the last is a script's, do not recommend one."""
    entries, entry = [], error.__traceback__
    while entry:
        entries += [] if is_internal(entry.tb_frame) else [entry]
        entry = entry.tb_next
    for kept in reversed(entries):
        entry = TracebackType(entry, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
    error.__traceback__ = entry
    is_in_script = bool(entries) and RUNTIME in entries[-1].tb_frame.f_code.co_freevars
    if is_in_script and error.remedy.startswith(("Put @hcl.script above", "Under @hcl.script")):
        error.remedy = (
            "Python's own code runs here, as it does for NumPy's functions, a comprehension, a slice, sorted, or "
            "a comparison of tuples. Use hcl's or math's function, or write it out with `for` and `if`."
        )


def _new_frame(scope: FunctionType, nonlocals: Collection[str], shared: Collection[str]) -> ScriptFrame:
    tracer, caller = current(), caller_frame()
    frame = ScriptFrame(tracer, caller)
    known = {id(variable.cell): variable for variable in frame.shared}
    for name, cell in zip(scope.__code__.co_freevars, scope.__closure__ or (), strict=True):
        variable = frame.variables[name] = known.get(id(cell)) or ScriptVariable(name, cell)
        if id(cell) not in known:
            frame.outer += [variable] * (name in nonlocals)
            frame.shared += [variable] * (name in shared or name in nonlocals)
    has_data = any(isinstance(value, Operand | StreamHandle) for value in frame.values().values())
    is_tracing = tracer.arguments is not None or tracer.block is not tracer.root or (caller and not caller.is_plain)
    frame.is_plain = not is_tracing and not has_data
    return frame


def _declare(frame: ScriptFrame, variable: ScriptVariable, annotation: object) -> None:
    if isinstance(annotation, DType) and not frame.is_plain:
        variable.declared = annotation
        variable.apply_declared_type()


def declare(name: str, annotation: object) -> None:
    """After `name: annotation`, with or without a value. Only a type of the language declares anything."""
    frame = running_frame()
    _declare(frame, frame.variables[name], annotation)


def assigned(*names: str) -> None:
    """After an assignment to these variables."""
    variables = running_frame().variables
    for name in names:
        variables[name].location = user_location()
        variables[name].apply_declared_type()


def bind(name: str, value: object) -> Any:
    """`(name := value)`."""
    variable = running_frame().variables[name]
    variable.value = value
    assigned(name)
    return variable.value


def unbind(name: str) -> None:
    running_frame().variables[name].value = NoValue.unassigned(name)


def copied(thing: object) -> object:
    """The right side of `x = y`. A scalar gives its value, so that changing `x` leaves it as it is."""
    return +thing if isinstance(thing, Tensor) and not thing.buffer.shape else thing


def return_value(value: object) -> bool:
    frame = running_frame()
    result = frame.result
    result.value, result.location = value, user_location()
    if result.declared and isinstance(value, tuple) and not isinstance(result.declared, Struct):
        result.value = tuple(_as_declared(result, item) for item in value)
    else:
        result.apply_declared_type()
    return frame.targets[0].jump()


def _as_declared(result: ScriptVariable, item: object) -> object:
    result.value = item
    result.apply_declared_type()
    return result.value


@contextmanager
def with_body(live: Collection[str]) -> Iterator[None]:
    """Inside a `with`. If that is a branch or a loop of the language, no variable gets a register there."""
    frame = running_frame()
    block = frame.tracer.block
    if block is frame.block:
        yield
        return
    before, outer, at = frame.values(), frame.block, user_location()
    frame.foreign_blocks += 1
    frame.block = block
    try:
        yield
    finally:
        frame.foreign_blocks -= 1
        frame.block = outer
    for variable, value in before.items():
        if not is_same(variable.value, value):
            cause = f"{variable.name} is assigned inside the `with` at line {at.line}, whose body Python runs only once"
            variable.value = NoValue(cause, _NOT_IN_SCRIPT)
            if block.is_loop and variable in frame.live(live):
                raise DSLError(cause, _NOT_IN_SCRIPT, at)


@contextmanager
def python_only() -> Iterator[None]:
    """Around a `try`."""
    tracer, at = current(), user_location()
    operations = tracer.operations
    yield
    if tracer.operations != operations:
        raise DSLError(
            "this `try` holds operations on data, and hardware has no exceptions",
            "Test for the case with `if`. A `try` may only deal with Python values.",
            at,
        )


def before_raise() -> None:
    if regions := running_frame().regions:
        raise DSLError(
            f"this `raise` stands {regions[-1].place}, and hardware has no exceptions",
            "Write `assert condition, message`, which stops a simulation.",
        )


def before_global_assignment(name: str) -> None:
    running_frame().refuse_under_data(f"this line assigns the global {name}")
