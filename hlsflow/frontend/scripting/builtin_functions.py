"""Chooses what a script calls, and stands in for Python's built-in functions of sequences."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from itertools import starmap
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from hlsflow.errors import APIError
from hlsflow.frontend import operators, parameters
from hlsflow.frontend.expression import Expr, Operand, number_of
from hlsflow.frontend.functions import Definition
from hlsflow.frontend.script_recognition import is_script
from hlsflow.frontend.scripting import number_functions, tensor_folds
from hlsflow.frontend.scripting.branching import both, conditional, either, negation, truth
from hlsflow.frontend.scripting.compiling import rewritten
from hlsflow.frontend.scripting.frames import running_frame
from hlsflow.frontend.scripting.iteration import CountedItems, in_loop_header
from hlsflow.frontend.scripting.messages import print_values, text_of
from hlsflow.frontend.scripting.side_effects import SharedIterator
from hlsflow.frontend.streams import StreamHandle
from hlsflow.frontend.tensor import Tensor
from hlsflow.types import Complex, Float

_fold = cache(rewritten)


def callee(function: Any) -> Any:
    """What a script calls in place of `function`. The call stays in the user's frame, which the tracer inspects."""
    if substitute := _SUBSTITUTES.get(id(function)):
        return substitute
    if isinstance(function, BuiltinFunctionType) and isinstance(function.__self__, str):
        return partial(text_of, function)
    underlying, frame = getattr(function, "__func__", function), running_frame()
    if frame.is_plain and isinstance(underlying, Definition) and is_script(underlying):
        return partial(_plain_call, function)
    is_ours = isinstance(underlying, FunctionType) and underlying.__code__.co_filename.startswith(_FRONT_END)
    if not is_ours and not is_script(underlying) and function is not range:
        if isinstance(function, BuiltinFunctionType) and function.__name__ in ("open", "input", "write", "writelines"):
            frame.refuse_under_data("this line uses a file")
        frame.expect_side_effect()
    return function


def _plain_call(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """A script that runs as Python calls the body of a `def_`, which would otherwise be traced at top level."""
    if any(isinstance(each, Operand | StreamHandle) for each in (*arguments, *keywords.values())):
        return function(*arguments, **keywords)
    receiver = [function.__self__] if isinstance(function, MethodType) else []
    return function.__wrapped__(*receiver, *arguments, **keywords)


def header_callee(function: Any) -> Any:
    """Likewise, for a call that gives a `for` its items."""
    return in_loop_header(function) or callee(function)


def _is_array(thing: object) -> bool:
    return isinstance(thing, Tensor) and bool(thing.buffer.shape)


def _is_counted(thing: object) -> bool:
    """Whether it is a tensor or a slice of one, over which a function is a hardware loop."""
    return _is_array(thing) or isinstance(thing, CountedItems)


def _applying(higher_order: Callable[..., Any], function: Any, *arguments: Any, **keywords: Any) -> Any:
    running_frame().expect_side_effect()
    return higher_order(callee(function), *arguments, **keywords)


def _items(iterable: Any) -> Iterator[Any]:
    if isinstance(iterable, Iterator):
        running_frame().expect_side_effect()
    items: Iterator[Any] = iter(iterable)
    return items


def _len(thing: Any) -> Any:
    return thing.shape[0] if _is_array(thing) else len(thing)


def _sum(iterable: Any, /, start: Any = 0) -> Any:
    if not _is_counted(iterable):
        return sum(_items(iterable), start)
    is_exact_complex = isinstance(iterable.dtype, Complex) and not isinstance(iterable.dtype.part, Float)
    return _fold(tensor_folds.complex_total if is_exact_complex else tensor_folds.total)(iterable, start)


def _extreme(is_least: bool, *arguments: Any, key: Callable[[Any], Any] | None = None, **default: Any) -> Any:
    """The first of the least or of the greatest, as in Python."""
    key = key and callee(key)

    def keyed(item: Any) -> tuple[Any, ...]:
        """The key comes first and the item last, so that each key is worked out once."""
        item = +item if isinstance(item, Tensor) and not _is_array(item) else item
        return (item,) if key is None else (key(item), item)

    def better(best: tuple[Any, ...], other: tuple[Any, ...]) -> Any:
        a, b = best[0], other[0]
        if key is None and any(isinstance(each, Expr) for each in (a, b)) and _are_exact(a, b):
            return ((operators.minimum if is_least else operators.maximum)(a, b),)
        return conditional(b < a if is_least else b > a, lambda: other, lambda: best)

    if len(arguments) == 1 and _is_counted(arguments[0]) and not default:
        counted = CountedItems.of(arguments[0])
        assert counted
        return _fold(tensor_folds.extreme)(*counted.first_and_rest(), keyed, better)
    items = list(_items(arguments[0]) if len(arguments) == 1 else arguments)
    if not items or (default and len(arguments) > 1):
        return (min if is_least else max)(*arguments, **default)
    return reduce(better, map(keyed, items))[-1]


def _are_exact(*things: object) -> bool:
    return not any(isinstance(number_of(thing).dtype, Float) for thing in things)


def _exists(test: Callable[[Any], Any], iterable: Any) -> Any:
    """Whether any item passes. One that is reached only if data say so is evaluated only then."""
    if _is_counted(iterable):
        return _fold(tensor_folds.finds)(iterable, test)
    items = SharedIterator(_items(iterable), running_frame().tracked)

    def rest() -> Any:
        for item in items:
            if (passes := test(item)) is not False:
                if passes is not True:
                    items.note_exit_on_data()
                return either(passes, rest)
        return False

    return rest()


def _any(iterable: Any) -> Any:
    return _exists(truth, iterable)


def _all(iterable: Any) -> Any:
    return negation(_exists(negation, iterable))


def contains(thing: Any, container: Any) -> Any:
    """`thing in container`."""
    if isinstance(container, range) and isinstance(thing, Operand):
        value, ordered = +thing, container if container.step > 0 else container[::-1]
        is_inside = both(value >= ordered.start, lambda: value < ordered.stop)
        return both(is_inside, lambda: (value - ordered.start) % ordered.step == 0)
    is_sequence = isinstance(container, tuple | list)
    has_data = _is_array(container) or (is_sequence and any(isinstance(each, Operand) for each in container))
    if not has_data and not isinstance(thing, Operand):
        return thing in container
    if _is_array(container):
        return _exists(lambda each: each == thing, container)
    value = +thing if isinstance(thing, Tensor) else thing
    return reduce(operator.or_, (truth(each == value) for each in _items(container)), False)


def _constexpr(thing: Any) -> Any:
    """Python's own iteration of a range or a tensor, and any other Python value as it is."""
    if isinstance(thing, range) or _is_array(thing):
        return _PythonSequence(thing)
    return thing.__index__() if isinstance(thing, Operand) else thing


class _PythonSequence:
    """Hides a range or a tensor from `for`, which would make a hardware loop of it."""

    def __init__(self, items: Any) -> None:
        self._items = items

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, position: Any) -> Any:
        return self._items[position]

    def __iter__(self) -> Iterator[Any]:
        yield from self._items


def is_builtin(function: object, name: str) -> bool:
    return function is getattr(builtins, name)


def static_filter(condition: object) -> bool:
    """The `if` of a comprehension."""
    if not isinstance(test := truth(condition), bool):
        raise APIError(
            "data cannot decide which items a comprehension has",
            "Choose each item's value, as in `x if x > 0 else 0`, or write a loop. "
            "Only sum, any and all take such an `if`.",
        )
    return test


_FRONT_END = operators.__file__.removesuffix("operators.py")
_STAND_INS: dict[Any, Callable[..., Any]] = {
    **number_functions.STAND_INS,
    builtins.len: _len,
    builtins.sum: _sum,
    builtins.min: partial(_extreme, True),
    builtins.max: partial(_extreme, False),
    builtins.any: _any,
    builtins.all: _all,
    builtins.print: print_values,
    parameters.constexpr: _constexpr,
    **{function: partial(_applying, function) for function in (map, reduce, starmap)},
    **{function: partial(text_of, function) for function in (str, repr, ascii, format)},
}
# A callee need not have a hash.
_SUBSTITUTES = {id(function): stand_in for function, stand_in in _STAND_INS.items()}
