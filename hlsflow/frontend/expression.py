"""The expressions that users hold, and their operators."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from itertools import accumulate
from typing import Any, NoReturn, Protocol

import numpy as np

from hlsflow.errors import APIError, DTypeError
from hlsflow.frontend import arithmetic, bits, complex_arithmetic, loss_sites, math_functions, plain_helpers
from hlsflow.frontend.arithmetic import Binary
from hlsflow.frontend.entries import TraceBlock
from hlsflow.frontend.handles import UnknownAttributeError
from hlsflow.frontend.limits import check_width
from hlsflow.frontend.numbers import Number, convert, has_complex_parts, is_literal, literal, parts_of, truth
from hlsflow.frontend.scopes import value_here
from hlsflow.frontend.tracer import builder, current
from hlsflow.ir.builder import Builder
from hlsflow.ir.values import Constant, Value
from hlsflow.mathlib import Rounding
from hlsflow.support.records import record
from hlsflow.types import BIT, Complex, DType, IntegerType, Struct, UnknownFieldError, as_dtype


def _forward(rule: Binary) -> Callable[[Operand, object], Expr]:
    return lambda self, other: combined(rule, self, other)


def _reflected(rule: Binary) -> Callable[[Operand, object], Expr]:
    return lambda self, other: combined(rule, other, self)


class Operand:
    """What has a value in an expression: an expression, or a tensor of one element."""

    __slots__ = ()
    __array_priority__ = 100  # Makes a NumPy number on the left defer to the reflected operator.

    def _read(self) -> Number:
        raise NotImplementedError

    __add__, __radd__ = _forward(arithmetic.add), _reflected(arithmetic.add)
    __sub__, __rsub__ = _forward(arithmetic.subtract), _reflected(arithmetic.subtract)
    __mul__, __rmul__ = _forward(arithmetic.multiply), _reflected(arithmetic.multiply)
    __truediv__, __rtruediv__ = _forward(arithmetic.divide), _reflected(arithmetic.divide)
    __floordiv__, __rfloordiv__ = _forward(arithmetic.floor_divide), _reflected(arithmetic.floor_divide)
    __mod__, __rmod__ = _forward(arithmetic.modulo), _reflected(arithmetic.modulo)
    __pow__, __rpow__ = _forward(math_functions.power), _reflected(math_functions.power)
    __and__, __rand__ = _forward(bits.bit_and), _reflected(bits.bit_and)
    __or__, __ror__ = _forward(bits.bit_or), _reflected(bits.bit_or)
    __xor__, __rxor__ = _forward(bits.bit_xor), _reflected(bits.bit_xor)
    __lshift__, __rlshift__ = _forward(bits.shift_left), _reflected(bits.shift_left)
    __rshift__, __rrshift__ = _forward(bits.shift_right), _reflected(bits.shift_right)
    __lt__, __gt__ = _forward(arithmetic.less), _reflected(arithmetic.less)
    __le__, __ge__ = _forward(arithmetic.less_or_equal), _reflected(arithmetic.less_or_equal)

    def __eq__(self, other: object) -> Any:
        """What is no value is refused. Python would find the two unequal, and the design would get a constant."""
        return other is not None and combined(arithmetic.equal, self, other)

    def __ne__(self, other: object) -> Any:
        return other is None or combined(arithmetic.not_equal, self, other)

    def __hash__(self) -> int:
        raise _UnhashableError(
            "a set or a dict cannot look up a value that is known only when the design runs",
            "Test it with hcl.or_(x == 1, x == 2), or index an hcl.const_tensor.",
        )

    def __divmod__(self, other: object) -> tuple[Expr, Expr]:
        return combined(arithmetic.floor_divide, self, other), combined(arithmetic.modulo, self, other)

    def __rdivmod__(self, other: object) -> tuple[Expr, Expr]:
        return combined(arithmetic.floor_divide, other, self), combined(arithmetic.modulo, other, self)

    def __pos__(self) -> Expr:
        return Expr(self._read())

    def __neg__(self) -> Expr:
        return applied(arithmetic.negate, self)

    def __abs__(self) -> Expr:
        return applied(arithmetic.absolute, self)

    def __invert__(self) -> Expr:
        return applied(bits.invert, self)

    def reverse(self) -> Expr:
        """The bits in the opposite order."""
        return applied(bits.reverse, self)

    def astype(self, dtype: DType | str) -> Expr:
        """The same as `hcl.cast(dtype, self)`."""
        return Expr(converted(self, as_dtype(dtype), is_cast=True))

    def __bool__(self) -> NoReturn:
        raise APIError(
            "Python cannot test a value that is known only when the design runs",
            "Put @hcl.script above this function, and its `if`, `while`, `and`, `or` and `not` work on data. "
            "Or write `with hcl.if_(c)` for `if`, hcl.while_ for `while`, hcl.select for a conditional expression, "
            "hcl.and_, hcl.or_ and hcl.not_ for `and`, `or` and `not`, hcl.and_(a < x, x < b) for `a < x < b`, "
            "and hcl.minimum and hcl.maximum for `min` and `max`.",
        )

    def __index__(self) -> int:
        number = self._read()
        if isinstance(number.value, Constant) and isinstance(number.dtype, IntegerType):
            return number.value.value
        raise _not_a_python_number()

    def __float__(self) -> float:
        return float(self.__index__())

    def __round__(self, digits: int = 0) -> NoReturn:
        raise APIError("Python's round does not take an expression", 'Use hcl.cast(dtype, x, round="half_even").')

    def __format__(self, specification: str) -> str:
        if specification:
            raise APIError("this value is not known yet, so it cannot be formatted", "Show it with hcl.print.")
        return repr(self)

    def __matmul__(self, other: object) -> NoReturn:
        raise APIError("there is no @ operator", "Write the product with hcl.compute and hcl.sum.")

    def __trunc__(self) -> int:
        return self.__index__()

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise _not_a_python_number()


class _UnhashableError(APIError, TypeError):
    """Is a `TypeError` too, as for any object without a hash."""


def _not_a_python_number() -> APIError:
    return APIError(
        "Python needs a number here, and this value is known only when the design runs",
        "Under @hcl.script, a `for` over `range` and an index into a list take such values. "
        "Otherwise loop with hcl.for_, index an hcl.const_tensor in place of a list or an array, convert with "
        "hcl.cast, and use hcl's own maths functions. In a def_, a parameter annotated hcl.constexpr stays a Python "
        "value.",
    )


class Place(Protocol):
    """Where an expression was read from."""

    def load(self) -> Number: ...

    def store(self, value: object) -> None: ...


@record
class _Part:
    """Some bits of another place. `locate` finds them anew at each use, as its bounds may be expressions."""

    whole: Place
    locate: Callable[[Builder], bits.BitField]

    def load(self) -> Number:
        build = builder()
        return self.locate(build).read(build, self.whole.load())

    def store(self, value: object) -> None:
        build = builder()
        field = self.locate(build)
        part = converted(value, field.dtype, is_cast=field.is_descending)  # That has a warning of its own.
        whole = field.written(build, self.whole.load(), part)
        if isinstance(whole.dtype, Struct) and isinstance(field.low, Constant):
            loss_sites.note_fields(whole, {field.low.value: part})
        self.whole.store(Expr(whole))


# Python's and NumPy's names for what a complex number has.
CONJUGATE = ("conjugate", "conj")
_COMPLEX_FIELDS = {"real": "re", "imag": "im"}


def field_named(struct: Struct, attribute: str) -> str | None:
    """The field that an attribute stands for."""
    name = _COMPLEX_FIELDS.get(attribute, attribute) if isinstance(struct, Complex) else attribute
    return name if name in struct.dtype_dict else None


def _number_of(thing: object) -> Number | None:
    return getattr(thing, "_number", None) if type(thing) is Expr else None


class Expr(Operand):
    """A value that is known when the design runs. It keeps the value that it had where it was written."""

    # All are private, so that a struct's fields may have any name.
    __slots__ = ("_block", "_number", "_place")
    _block: TraceBlock
    _number: Number
    _place: Place | None

    def __init__(self, number: Number, place: Place | None = None) -> None:
        tracer = current()
        tracer.count_operation()
        tracer.variables.look(_number_of)
        check_width(number.value.type.bits, number.dtype)
        object.__setattr__(self, "_block", tracer.block)
        object.__setattr__(self, "_number", number)
        object.__setattr__(self, "_place", place)

    @property
    def dtype(self) -> DType:
        return self._number.dtype

    def _read(self) -> Number:
        tracer = current()
        tracer.variables.look(_number_of)
        return value_here(tracer, self._number, self._block)

    def __getitem__(self, key: object) -> Expr:
        return self._part(self._bit_field(key))

    def __setitem__(self, key: object, value: object) -> None:
        self._assign(self._bit_field(key), value)

    def __getattr__(self, name: str) -> Any:
        dtype = self._number.dtype if name not in Expr.__slots__ else None
        if isinstance(dtype, Struct) and (field := field_named(dtype, name)):
            return self._part(lambda _: bits.struct_field(dtype, field))
        if isinstance(dtype, Complex) and name in CONJUGATE:
            return lambda: applied(complex_arithmetic.conjugate, self)
        if name == "v":  # So that a body reads the same whether it was passed a scalar or its value.
            return self
        if name.startswith("_"):
            raise AttributeError(name)
        if isinstance(dtype, Struct):
            raise UnknownFieldError.of(dtype, name)
        raise UnknownAttributeError(
            f"a value of {dtype} has no attribute {name!r}",
            "An expression is one number. Only a tensor has a shape, and only a struct has fields.",
        )

    def __setattr__(self, name: str, value: object) -> None:
        dtype = self.dtype
        if not isinstance(dtype, Struct):
            raise APIError(
                f"an expression cannot be assigned through .{name}",
                "Assign to an element, as in A[i] = x, or make a variable with hcl.scalar(x) and assign to its .v.",
            )
        self._assign(lambda _: bits.struct_field(dtype, field_named(dtype, name) or name), value)

    def __iter__(self) -> NoReturn:
        raise APIError("an expression is one number, and cannot be iterated or unpacked", "Loop with hcl.for_.")

    def __len__(self) -> NoReturn:
        raise _NoLengthError("an expression is one number, and has no length", "Its width is .dtype.bits.")

    def __call__(self, *_: object) -> NoReturn:
        raise APIError("an expression cannot be called", "Write s.v without parentheses, and A[i] to index.")

    def __repr__(self) -> str:
        return f"<{self.dtype} expression>"

    def _bit_field(self, key: object) -> Callable[[Builder], bits.BitField]:
        if isinstance(key, tuple) or (isinstance(key, slice) and key.step is not None):
            raise APIError("bits are selected by x[k] or x[a:b]", "To reverse them, use x.reverse().")
        if isinstance(key, str):
            raise APIError("a string cannot select bits", f"A struct's field is x.{key}.")
        ends = [key]
        if isinstance(key, slice):
            ends = [0 if key.start is None else key.start, self.dtype.bits if key.stop is None else key.stop]
        bounds = [Expr(number_of(end)) for end in ends]
        return lambda build: bits.bit_field(build, self.dtype, *(bound._read() for bound in bounds))

    def _part(self, locate: Callable[[Builder], bits.BitField]) -> Expr:
        build = builder()
        return Expr(locate(build).read(build, self._read()), self._place and _Part(self._place, locate))

    def _assign(self, locate: Callable[[Builder], bits.BitField], value: object) -> None:
        if self._place:
            _Part(self._place, locate).store(value)
        else:
            converted(value, locate(builder()).dtype)  # A temporary is left as it is, but a mistake is still told.


class _NoLengthError(APIError, TypeError):
    pass


def is_operand(thing: object) -> bool:
    return isinstance(thing, Operand) or is_literal(thing)


def number_of(thing: object, beside: DType | None = None) -> Number:
    """The value of whatever a user may write in an expression."""
    if isinstance(thing, Operand):
        return thing._read()
    if isinstance(thing, np.ndarray) and thing.ndim == 0:
        thing = thing.item()
    if is_literal(thing):
        return literal(thing, beside)
    remedy = "Give a number, an element such as A[i], or an expression."
    if thing is None:
        remedy = "A function that is used for its value must return one. hcl.return_ itself gives nothing back."
    elif isinstance(thing, tuple | list) and any(isinstance(item, Operand) for item in thing):
        remedy = "Give its items one at a time, or as arguments of their own, as in hcl.and_(*items)."
    elif hasattr(thing, "put") and hasattr(thing, "depth"):
        remedy = "Take the next value of a stream with .get()."
    elif isinstance(thing, Enum):
        remedy = "Give its .value, or derive its class from IntEnum."
    elif isinstance(thing, np.ndarray | list):
        remedy = "Make a table of it with hcl.const_tensor, and index that."
    raise APIError(f"{described(thing)} is not a value that the design can compute with", remedy)


def described(thing: object) -> str:
    """A short name for a wrong argument."""
    if thing is None or isinstance(thing, int | float) or type(thing).__module__.startswith("hlsflow."):
        return repr(thing)
    return f"the string {thing[:40]!r}" if isinstance(thing, str) else f"a Python {type(thing).__name__}"


def pair_of(a: object, b: object) -> tuple[Number, Number]:
    """Two operands, of which a literal is typed to suit the other."""
    if isinstance(a, Operand):
        first = a._read()
        return first, number_of(b, first.dtype)
    second = number_of(b)
    return number_of(a, second.dtype if isinstance(b, Operand) else None), second


def combined(rule: Binary, a: object, b: object) -> Expr:
    first, second = pair_of(a, b)
    result = complex_arithmetic.binary_for(rule, first, second)(builder(), first, second)
    plain_helpers.check_operator(rule, first, second)
    is_index = first.is_index and second.is_index and isinstance(result.dtype, IntegerType) and result.dtype != BIT
    return Expr(Number(result.value, result.dtype, is_index))


def applied(rule: Callable[[Builder, Number], Number], a: object) -> Expr:
    number = number_of(a)
    result = complex_arithmetic.unary_for(rule, number)(builder(), number)
    plain_helpers.check_operator(rule, number)
    return Expr(result)


def condition_of(thing: object) -> Value:
    return truth(builder(), number_of(thing))


def converted(thing: object, dtype: DType, *, is_cast: bool = False) -> Number:
    """`thing` as a store into a `dtype` would leave it. A struct also takes a tuple, or a Python int.

    With `is_cast`, the user has asked for whatever is lost.
    """
    if isinstance(dtype, Struct) and isinstance(thing, tuple | list):
        if len(thing) != len(dtype.dtype_dict):
            raise DTypeError(
                f"a tuple of {len(thing)} does not suit a struct of {len(dtype.dtype_dict)} fields",
                f"Give a value for each of {', '.join(dtype.dtype_dict)}.",
            )
        pairs = zip(thing, dtype.dtype_dict.values(), strict=True)
        fields = [loss_sites.declared(converted(part, field, is_cast=is_cast)) for part, field in pairs]
        return _packed(fields, dtype)
    if isinstance(thing, tuple):
        raise DTypeError(f"a tuple is not a value of {dtype}", "Give one value, or use an hcl.Struct as the type.")
    number = number_of(thing)
    is_word = isinstance(dtype, Struct) and not isinstance(dtype, Complex)
    if is_word and is_literal(thing) and isinstance(number.dtype, IntegerType):
        return Number(builder().field(number.value, 0, dtype.bits), dtype)
    result = noted_conversion(number, dtype)
    if is_cast:
        loss_sites.declared(result)
    else:
        for written in [thing] if is_literal(thing) else current().losses.literal_arms.get(number.value, ()):
            loss_sites.check_literal(written, dtype)
    return result


def noted_conversion(number: Number, dtype: DType, round: Rounding | None = None, saturate: bool = False) -> Number:
    """A conversion that the user asked for, and that the warnings and the profile therefore know of."""
    build, source = builder(), number.dtype
    if isinstance(dtype, Complex) and source != dtype and has_complex_parts(source):
        return _packed([noted_conversion(x, dtype.part, round, saturate) for x in parts_of(build, number)], dtype)
    result = convert(build, number, dtype, round, saturate)
    loss_sites.note_conversion(number, result, round, saturate)
    return result


def _packed(fields: Sequence[Number], dtype: Struct) -> Number:
    word = Number(bits.joined(builder(), fields).value, dtype)
    offsets = accumulate((field.dtype.bits for field in fields), initial=0)
    loss_sites.note_fields(word, dict(zip(offsets, fields, strict=False)))
    return word
