"""Tensors that no stage computes: arguments, constant tables and state."""

from __future__ import annotations

import math
import operator
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import SupportsIndex

import numpy as np

from hlsflow.errors import APIError, user_location
from hlsflow.frontend import loss_sites
from hlsflow.frontend.expression import Expr, described, number_of
from hlsflow.frontend.limits import check_table, check_tensor
from hlsflow.frontend.tensor import Tensor
from hlsflow.frontend.tracer import Tracer, builder, current
from hlsflow.ir.encoding import HostArray, encode, host_array
from hlsflow.ir.extents import canonical, is_extent, shape_text, sizes_in
from hlsflow.ir.storage import Buffer, Lifetime
from hlsflow.ir.values import Constant, Value
from hlsflow.support.words import integers_from_words
from hlsflow.types import DType, IntegerType


def shape_of(shape: object) -> tuple[Value, ...]:
    if not isinstance(shape, tuple):
        raise APIError(f"a shape must be a tuple, and got {described(shape)}", "Write (10,) for one dimension.")
    extents = tuple(map(_extent, shape))
    if any(extent.range.high < 1 for extent in extents):
        raise APIError(f"the shape {shape_text(extents)} holds no element", "Make every extent at least 1.")
    return extents


def _extent(extent: object) -> Value:
    if isinstance(extent, Expr) and sizes_in([value := number_of(extent).value]):
        if not isinstance(extent.dtype, IntegerType) or not is_extent(value):
            raise APIError(
                "an extent may hold only dims and whole numbers, joined by +, -, *, and // or % by a number",
                "Write it as n - 2, (n + 1) // 2 or n * m. For a bound that depends on data, use hcl.for_.",
            )
        return canonical(builder(), value)
    if isinstance(extent, SupportsIndex):
        with suppress(TypeError):  # An array has an `__index__` too, which takes only one of no dimension.
            return Constant(operator.index(extent))
    if isinstance(extent, Real) and math.isfinite(extent):
        return Constant(int(float(extent)))
    raise APIError(f"a shape cannot hold {described(extent)}", "Give a whole number or an hcl.dim for each dimension.")


def new_tensor(
    tracer: Tracer,
    extents: tuple[Value, ...],
    name: str,
    dtype: DType,
    lifetime: Lifetime = Lifetime.LOCAL,
    contents: HostArray | None = None,
) -> Tensor:
    """A tensor of `dtype`, unless a scheme chooses another."""
    origin = tracer.new_origin(name)
    dtype = tracer.overrides.get(origin, dtype)
    check_tensor(extents, dtype)
    raw = None if contents is None else _raw_values(contents, dtype)
    tensor = Tensor(replace(Buffer.of_extents(name, dtype, extents, lifetime, user_location()), contents=raw), origin)
    tracer.tensors[tensor] = tensor.buffer
    if contents is not None:
        loss_sites.note_contents(tensor.buffer, contents)
    return tensor


def _raw_values(values: HostArray, dtype: DType) -> tuple[int, ...]:
    check_table(values.size)
    patterns = integers_from_words(encode(values, dtype, wrap=True))
    raw = dtype.raw
    return tuple(map(raw.wrap, patterns) if isinstance(raw, IntegerType) and raw.signed else patterns)


def placeholder(shape: tuple[int | Expr, ...], name: str | None = None, dtype: DType | str | None = None) -> Tensor:
    """An argument of a design. With the shape `()` it is a scalar, read as `.v`."""
    tracer = current()
    extents, element = shape_of(shape), tracer.dtype_for(dtype)
    check_tensor(extents, element)
    return Tensor(
        Buffer.of_extents(tracer.name_for(name, "argument"), element, extents, Lifetime.PARAMETER, user_location())
    )


def table(tracer: Tracer, values: object, name: str, dtype: DType) -> Tensor:
    array = host_array(values, dtype)
    return new_tensor(tracer, shape_of(array.shape), name, dtype, Lifetime.TABLE, array)


def const_tensor(values: object, name: str | None = None, dtype: DType | str | None = None) -> Tensor:
    """A constant table, from an array or from nested lists. In hardware it is a ROM."""
    tracer = current()
    tensor = table(tracer, values, tracer.name_for(name, "table"), tracer.dtype_for(dtype))
    tracer.register(tensor.name, tensor, is_chosen=bool(name))
    return tensor


def state(
    shape: tuple[int, ...], init: object = 0, name: str | None = None, dtype: DType | str | None = None
) -> Tensor:
    """A tensor that keeps its value from one call of the design to the next. After a reset it is `init`."""
    tracer = current()
    extents, element = shape_of(shape), tracer.dtype_for(dtype)
    if sizes_in(extents):
        raise APIError(
            f"state outlives a call, so it cannot have the shape {shape_text(extents)}, which changes with each",
            "Give it the limit of the dim as its extent, and use a part of it.",
        )
    fixed = tuple(extent.range.high for extent in extents)
    check_table(math.prod(fixed))
    values = host_array(init, element)
    try:
        values = np.broadcast_to(values.reshape(()) if values.size == 1 else values, fixed)
    except ValueError:
        raise APIError(
            f"initial values of shape {values.shape} do not suit state of shape {fixed}",
            "Give one number, or one for each element.",
        ) from None
    tensor = new_tensor(tracer, extents, tracer.name_for(name, "state"), element, Lifetime.STATE, values)
    if dtype is None and tensor.origin not in tracer.overrides:
        loss_sites.note_untyped(tensor.buffer, is_initialised=True)
    tracer.register(tensor.name, tensor, is_chosen=bool(name))
    return tensor
