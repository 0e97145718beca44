"""Tensors, and views of them."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from hlsflow.errors import APIError, DTypeError, TensorError, is_internal, user_location
from hlsflow.frontend import loss_sites, plain_helpers
from hlsflow.frontend.dims import shape_with
from hlsflow.frontend.expression import CONJUGATE, Expr, Operand, converted, described, field_named, number_of
from hlsflow.frontend.handles import Axis, Handle, Origin, StageHandle
from hlsflow.frontend.numbers import Number, convert
from hlsflow.frontend.scopes import storage_here
from hlsflow.frontend.tracer import builder, current
from hlsflow.ir.extents import is_in_bounds
from hlsflow.ir.interval import Interval
from hlsflow.ir.rewrite import table_entry
from hlsflow.ir.statements import Load, Store
from hlsflow.ir.storage import Buffer, Lifetime
from hlsflow.ir.values import Value
from hlsflow.support.records import record
from hlsflow.types import Complex, DType, IntegerType, Struct

_ATTRIBUTES = frozenset({"name", "members", "traced_in", "buffer", "dtype", "shape", "indices", "stage", "origin"})


def _in_place(method: str) -> Callable[[Tensor, object], Tensor]:
    def update(self: Tensor, other: object) -> Tensor:
        self.v = getattr(self, method)(other)
        plain_helpers.check_update(self.buffer)
        return self

    return update


class Tensor(Handle, Operand):
    """An array of the design; or with `indices`, a view of the part of one that they select."""

    def __init__(self, buffer: Buffer, origin: Origin = None, indices: tuple[Expr, ...] = ()) -> None:
        super().__init__(buffer.name)
        self.buffer, self.indices = buffer, indices
        self.dtype: DType = buffer.dtype
        self.shape = shape_with(buffer.extents[len(indices) :])
        self.origin = buffer if origin is None else origin
        # The stage that computes it, or else the last that updates it.
        self.stage: StageHandle | None = None

    @property
    def type(self) -> DType:
        return self.dtype

    @property
    def is_placeholder(self) -> bool:
        return isinstance(self.origin, Buffer) and self.origin.lifetime is Lifetime.PARAMETER

    @property
    def axis(self) -> list[Axis]:
        """The loops of its stage."""
        return self.stage.axis if self.stage else []

    @property
    def v(self) -> Expr:
        """The only element."""
        return self._only_element(".v").read()

    @v.setter
    def v(self, value: object) -> None:
        self._only_element(".v").store(value)

    def __getitem__(self, key: object) -> Any:
        if isinstance(key, slice) and not self.buffer.shape:
            return self.v[key]
        indices = self._indices(key)
        return Element(self, indices).read() if len(indices) == len(self.buffer.shape) else self._view(indices)

    def __setitem__(self, key: object, value: object) -> None:
        if isinstance(key, slice) and not self.buffer.shape:
            self.v[key] = value
            return
        indices = self._indices(key)
        if len(indices) == len(self.buffer.shape):
            Element(self, indices).store(value)
        elif is_scalar(self._view(indices)):
            self._view(indices).v = value
        else:
            raise TensorError(
                f"{self.name} has shape {self.shape}, so this assigns to a whole row",
                "Give an index for each dimension, or fill the row with hcl.update.",
            )

    __iadd__, __isub__, __imul__ = _in_place("__add__"), _in_place("__sub__"), _in_place("__mul__")
    __itruediv__, __ifloordiv__, __imod__ = _in_place("__truediv__"), _in_place("__floordiv__"), _in_place("__mod__")
    __iand__, __ior__, __ixor__ = _in_place("__and__"), _in_place("__or__"), _in_place("__xor__")
    __ilshift__, __irshift__, __ipow__ = _in_place("__lshift__"), _in_place("__rshift__"), _in_place("__pow__")

    def __hash__(self) -> int:
        """In a kernel a scalar's bare name stands for its value, which has no hash."""
        is_value = is_scalar(self) and current().arguments is not None and not is_internal(sys._getframe(1))
        return Operand.__hash__(self) if is_value else object.__hash__(self)

    def __len__(self) -> int:
        return operator.index(self.shape[0]) if self.shape else 1

    def __iter__(self) -> Iterator[Any]:
        return (self[n] for n in range(len(self)))

    def __getattr__(self, name: str) -> Any:
        if name in _ATTRIBUTES:
            raise AttributeError(name)
        return getattr(self.v, name) if self._has_field(name) else super().__getattr__(name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in _ATTRIBUTES or name == "v":
            super().__setattr__(name, value)
        elif self._has_field(name):
            setattr(self.v, name, value)
        else:
            raise APIError(f"{self.name} has no .{name} to assign", "Assign to a scalar's .v, or to an element A[i].")

    def __call__(self, *_: object) -> NoReturn:
        raise APIError(f"the tensor {self.name} cannot be called", f"Index it with brackets: {self.name}[i].")

    def __repr__(self) -> str:
        return f"Tensor({self.name!r}, {self.shape}, {self.dtype})"

    def _has_field(self, name: str) -> bool:
        is_method = isinstance(self.dtype, Complex) and name in CONJUGATE
        return is_method or (isinstance(self.dtype, Struct) and field_named(self.dtype, name) is not None)

    def _attributes(self) -> dict[str, object]:
        return self.stage._attributes() if self.stage else {}

    def _other_remedies(self) -> str:
        return f"{super()._other_remedies()} In place of NumPy's methods, use hcl.compute and hcl.sum."

    def _read(self) -> Number:
        return self._only_element("an expression").load()

    def _only_element(self, user: str) -> Element:
        if not is_scalar(self):
            error = TensorError if user == ".v" else WholeTensorError
            raise error(
                f"{user} needs a single element, and {self.name} has shape {self.shape}",
                "Give an index for each dimension. To work on every element, use hcl.compute.",
            )
        zeros = (Expr(number_of(0)) for _ in self.buffer.shape[len(self.indices) :])
        return Element(self, (*self.indices, *zeros))

    def _indices(self, key: object) -> tuple[Expr, ...]:
        """All the indices into the buffer, the view's own included."""
        given = tuple(self._index(part) for part in (key if isinstance(key, tuple) else (key,)))
        if not self.buffer.shape and len(given) == 1:
            if given[0]._number.value.range != Interval(0, 0):
                remedy = f"Read it as {self.name}.v, and one of its bits as {self.name}.v[k]."
                raise TensorError(f"{self.name} is a scalar, whose only index is 0", remedy)
            return ()
        if len(self.indices) + len(given) > len(self.buffer.shape):
            raise TensorError(
                f"{self.name} has shape {self.shape}, and got {len(given)} indices",
                "Give one for each dimension. To select a bit of the element, add a further [k].",
            )
        return self.indices + given

    def _index(self, key: object) -> Expr:
        if isinstance(key, slice) or key is ...:
            raise TensorError(
                f"the tensor {self.name} cannot be sliced",
                "Leading indices alone give a view, as A[i] does of a row. For another part, use hcl.compute.",
            )
        number = number_of(key)
        if not isinstance(number.dtype, IntegerType):
            raise DTypeError(f"an index cannot be of {number.dtype}", "Use // to divide, or hcl.cast(hcl.Int(), x).")
        return key if isinstance(key, Expr) and key._number is number else Expr(number)

    def _view(self, indices: tuple[Expr, ...]) -> Tensor:
        view = Tensor(self.buffer, self.origin, indices)
        view.dtype = self.dtype
        return view


class WholeTensorError(TensorError, APIError):
    """A tensor stands where one value should."""


def is_scalar(tensor: Tensor) -> bool:
    return all(isinstance(extent, int) and extent == 1 for extent in tensor.shape)


def whole_tensor(thing: object, user: str) -> Tensor:
    if not isinstance(thing, Tensor):
        kind = "an expression" if isinstance(thing, Expr) else described(thing)
        raise APIError(f"{user} takes a tensor, and got {kind}", "Make one with hcl.placeholder, compute or copy.")
    return thing


def require_writable(buffer: Buffer) -> None:
    if buffer.lifetime is Lifetime.TABLE:
        raise APIError(f"{buffer.name} is a constant table, and cannot be written", "Make it with hcl.copy instead.")


@record(eq=False)
class Element:
    """The place of one element. Under a scheme, the tensor's type may differ from its buffer's."""

    tensor: Tensor
    indices: tuple[Expr, ...]

    def read(self) -> Expr:
        return Expr(self.load(), self)

    def load(self) -> Number:
        buffer, indices = self._resolved()
        value: Value | None = table_entry(buffer, indices)
        if value is None:
            value = buffer.element()
            risky = not is_in_bounds(buffer, indices)
            current().emit(Load(value, buffer, indices, location=user_location()), pure=True, risky=risky)
        loss_sites.note_table_read(buffer, indices)
        number = Number(value, buffer.dtype)
        dtype = self.tensor.dtype
        return number if dtype is buffer.dtype else convert(builder(), number, dtype)

    def store(self, value: object) -> None:
        build, tracer = builder(), current()
        value = +value if isinstance(value, Tensor) else value
        number = converted(value, self.tensor.dtype)
        if isinstance(value, Expr):
            loss_sites.note_scalar_store(self.tensor.buffer, value._number, number.value)
        buffer, indices = self._resolved()
        require_writable(buffer)
        tracer.emit(Store(buffer, indices, convert(build, number, buffer.dtype).value, location=build.location))
        for stage in tracer.handles[1:]:
            if isinstance(stage, StageHandle) and self.tensor.name not in stage.members:
                stage.members[self.tensor.name] = self.tensor._view(()) if self.tensor.indices else self.tensor

    def _resolved(self) -> tuple[Buffer, tuple[Value, ...]]:
        return storage_here(current(), self.tensor.buffer), tuple(index._read().value for index in self.indices)
