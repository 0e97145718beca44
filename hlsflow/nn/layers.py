"""The public layers. Each call makes one function, in which one stage has the name of the result."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np

from hlsflow import frontend as hcl
from hlsflow.errors import APIError, HCLValueError, TensorError
from hlsflow.frontend import Expr, Tensor
from hlsflow.frontend.numbers import common_type, fixed_type
from hlsflow.mathlib import Rounding
from hlsflow.nn import movement
from hlsflow.nn.activations import activated
from hlsflow.nn.calling import Activation, DTypeLike, LayerCall, number_type
from hlsflow.nn.elementwise import Saturation, UserFunction, pointwise
from hlsflow.nn.exact import fraction_bits, is_exact, rounded_to, type_holding
from hlsflow.nn.graph import NetworkNode, apply, constant
from hlsflow.nn.layouts import Extents
from hlsflow.nn.products import MatrixProduct
from hlsflow.nn.reductions import AxisReduction, ExtremeIndex
from hlsflow.nn.views import Numbers
from hlsflow.nn.windows import Convolution, Pooling, SlidingWindow, same_margins, window_counts
from hlsflow.support.choices import checked_switch, is_one_of
from hlsflow.types import DType, Float

PerAxis = int | Sequence[int]
PaddingLike = int | str | Sequence[int | Sequence[int]]
# The precision of a factor that was worked out in floats, beside an exact input.
_FACTOR_BITS = 16


def dense(
    x: Tensor,
    weights: object,
    bias: object = None,
    *,
    activation: Activation = None,
    dtype: DTypeLike = None,
    weight_dtype: DTypeLike = None,
    name: str | None = None,
) -> Tensor:
    """`x @ weights + bias`, along the last axis of `x`. The weights have the shape `(inputs, outputs)`."""
    call = LayerCall("dense", name)
    data = call.tensor(x)
    matrix = call.parameter(weights, "weights", data.dtype, (2,), weight_dtype)
    if data.shape[-1:] != matrix.shape[:1]:
        raise TensorError(
            f"dense got an input of shape {data.shape}, and weights of shape {matrix.shape}",
            "The weights have the shape (inputs, outputs). Transpose those of PyTorch, and nn.flatten a picture.",
        )
    rows = movement.reshape(data, (1, *data.shape)) if len(data.shape) == 1 else data
    sums = movement.reshape(apply(MatrixProduct(), rows, matrix), (*data.shape[:-1], matrix.shape[1]))
    return call.result(activated(_biased(call, sums, bias, -1, weight_dtype), activation, dtype), dtype)


def _biased(call: LayerCall, sums: NetworkNode, bias: object, axis: int, weight_dtype: DTypeLike) -> NetworkNode:
    if bias is None:
        return sums
    if weight_dtype is not None and is_exact(sums.dtype) and not isinstance(bias, Tensor):
        bias = rounded_to(call.numbers(bias, "bias"), sums.dtype.fracs)
    return pointwise("add", sums, _along(call, call.parameter(bias, "bias", sums.dtype), sums, axis, "bias"))


def _along(call: LayerCall, vector: NetworkNode, x: NetworkNode, axis: int, what: str) -> NetworkNode:
    """A value for each channel, or one for all, shaped to broadcast."""
    if vector.shape not in ((), (1,), (x.shape[axis],)):
        remedy = f"Give a value for each of the {x.shape[axis]} channels."
        raise TensorError(f"the {what} of {call.kind} cannot have the shape {vector.shape}", remedy)
    return movement.reshape(vector, (vector.size, *[1] * (len(x.shape) - 1 - axis % len(x.shape))))


class _Picture:
    """A layer's input in the graph's form, with a batch and then channels; and the way back to the user's."""

    def __init__(self, call: LayerCall, x: Tensor, rank: int, channels_last: bool) -> None:
        self._call, self._rank, self._channels_last = call, rank, checked_switch(channels_last, "channels_last")
        node = call.tensor(x, (rank + 1, rank + 2))
        self._has_batch = len(node.shape) == rank + 2
        node = node if self._has_batch else movement.reshape(node, (1, *node.shape))
        self.node = movement.transpose(node, (0, rank + 1, *range(1, rank + 1))) if channels_last else node

    def restored(self, node: NetworkNode) -> NetworkNode:
        node = movement.transpose(node, (0, *range(2, self._rank + 2), 1)) if self._channels_last else node
        return node if self._has_batch else movement.reshape(node, node.shape[1:])

    def window(self, size: Extents, stride: PerAxis, padding: PaddingLike, dilation: PerAxis = 1) -> SlidingWindow:
        call, rank = self._call, self._rank
        strides, dilations = call.per_axis(stride, "stride", rank), call.per_axis(dilation, "dilation", rank)
        bare = SlidingWindow(size, strides, dilations, ((0, 0),) * rank)
        if isinstance(padding, str):
            named = {
                "valid": bare.margins,
                "same": same_margins(self.node.shape[2:], bare.spans, strides),
                "causal": tuple((span - 1, 0) for span in bare.spans),
            }
            if padding not in named:
                raise HCLValueError(f"there is no padding {padding!r}", f"Give numbers, or one of {', '.join(named)}.")
            return SlidingWindow(size, strides, dilations, named[padding])
        axes = padding if isinstance(padding, tuple | list) else [padding] * rank
        axes = [axes] if rank == 1 and len(axes) == 2 else axes
        if len(axes) != rank:
            raise HCLValueError(f"the padding of {call.kind} cannot be {padding!r}", "Give a number or a pair an axis.")
        pairs = (call.per_axis(each, "padding", 2, least=0) for each in axes)
        return SlidingWindow(size, strides, dilations, tuple((before, after) for before, after in pairs))


def _convolution(rank: int, meaning: str) -> Callable[..., Tensor]:
    def convolution(
        x: Tensor,
        weights: object,
        bias: object = None,
        *,
        stride: PerAxis = 1,
        padding: PaddingLike = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        channels_last: bool = True,
        activation: Activation = None,
        dtype: DTypeLike = None,
        weight_dtype: DTypeLike = None,
        name: str | None = None,
    ) -> Tensor:
        call = LayerCall(f"conv{rank}d", name)
        picture = _Picture(call, x, rank, channels_last)
        filters = call.parameter(weights, "weights", picture.node.dtype, (rank + 2,), weight_dtype)
        filters = movement.transpose(filters, (rank + 1, rank, *range(rank))) if channels_last else filters
        window = picture.window(filters.shape[2:], stride, padding, dilation)
        try:
            sums = apply(Convolution(window, *call.per_axis(groups, "groups", 1)), picture.node, filters)
        except TensorError as error:
            layouts = "(window..., inputs, outputs)" if channels_last else "(outputs, inputs, window...)"
            raise TensorError(error.cause, f"{error.remedy} With {channels_last=}, weights are {layouts}.") from None
        sums = picture.restored(_biased(call, sums, bias, 1, weight_dtype))
        return call.result(activated(sums, activation, dtype), dtype)

    return _named(convolution, f"conv{rank}d", meaning)


def _pooling(kind: str, rank: int, meaning: str) -> Callable[..., Tensor]:
    def pooling(
        x: Tensor,
        size: PerAxis = 2,
        *,
        stride: PerAxis | None = None,
        padding: PaddingLike = 0,
        channels_last: bool = True,
        dtype: DTypeLike = None,
        name: str | None = None,
    ) -> Tensor:
        call = LayerCall(f"{kind}_pool{rank}d", name)
        picture = _Picture(call, x, rank, channels_last)
        window = picture.window(call.per_axis(size, "size", rank), size if stride is None else stride, padding)
        node = apply(Pooling("max" if kind == "max" else "sum", window), picture.node)
        if not (counts := window_counts(window, picture.node.shape[2:])).all():
            raise HCLValueError(f"a window of {call.kind} would hold only padding", "Pad by less than its size.")
        if kind == "avg":
            node = _mean(node, counts, number_type(dtype or x.dtype))
        return call.result(picture.restored(node), dtype)

    return _named(pooling, f"{kind}_pool{rank}d", meaning)


def _global_pooling(kind: str, meaning: str) -> Callable[..., Tensor]:
    def pooling(x: Tensor, *, channels_last: bool = True, dtype: DTypeLike = None, name: str | None = None) -> Tensor:
        call = LayerCall(f"global_{kind}_pool", name)
        data = call.tensor(x, (3, 4, 5))
        checked_switch(channels_last, "channels_last")
        axes = tuple(range(1, len(data.shape) - 1) if channels_last else range(2, len(data.shape)))
        node = apply(AxisReduction("max" if kind == "max" else "sum", axes), data)
        if kind == "avg":
            node = _mean(node, np.array(data.size // node.size), number_type(dtype or x.dtype))
        return call.result(movement.reshape(node, (data.shape[0], node.size // data.shape[0])), dtype)

    return _named(pooling, f"global_{kind}_pool", meaning)


def _named(function: Callable[..., Tensor], name: str, meaning: str) -> Callable[..., Tensor]:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = meaning
    return function


def _mean(sums: NetworkNode, counts: Numbers, dtype: DType) -> NetworkNode:
    if not is_exact(sums.dtype, dtype):
        return pointwise("div", sums, constant(counts, "counts", dtype if is_exact(sums.dtype) else sums.dtype))
    return apply(Saturation(dtype), _quotient(sums, constant(counts, "counts", type_holding(counts)), dtype.fracs))


def _quotient(dividends: NetworkNode, divisors: NetworkNode, fracs: int) -> NetworkNode:
    """To one bit more than `fracs`, and one that tells of a remainder: enough to round it correctly."""

    def quotient(dividend: Any, divisor: Expr) -> Any:
        scaled = dividend * (2 << fracs)
        raw = scaled // divisor * 2 + (scaled % divisor != 0)
        return raw * hcl.cast(fixed_type(1, fracs + 2, False), 2.0 ** -(fracs + 2))

    return apply(UserFunction(quotient), dividends, divisors)


conv1d = _convolution(1, "Convolution of `([batch,] length, channels)`, by weights of `(window, inputs, outputs)`.")
conv2d = _convolution(2, "Convolution of `([batch,] rows, columns, channels)`, by `(rows, columns, inputs, outputs)`.")
max_pool1d = _pooling("max", 1, "The greatest of each window of `([batch,] length, channels)`.")
max_pool2d = _pooling("max", 2, "The greatest of each window of `([batch,] rows, columns, channels)`.")
avg_pool1d = _pooling("avg", 1, "The mean of each window of `([batch,] length, channels)`, padding aside.")
avg_pool2d = _pooling("avg", 2, "The mean of each window of `([batch,] rows, columns, channels)`, padding aside.")
global_max_pool = _global_pooling(
    "max", "The greatest of each channel: `(batch, ..., channels)` to `(batch, channels)`."
)
global_avg_pool = _global_pooling("avg", "The mean of each channel: `(batch, ..., channels)` to `(batch, channels)`.")


def batch_norm(
    x: Tensor,
    gamma: object,
    beta: object,
    mean: object,
    variance: object,
    *,
    epsilon: float = 1e-5,
    axis: int = -1,
    activation: Activation = None,
    dtype: DTypeLike = None,
    name: str | None = None,
) -> Tensor:
    """`gamma * (x - mean) / sqrt(variance + epsilon) + beta`. Arrays fold into one factor and one term a channel."""
    call = LayerCall("batch_norm", name)
    data = call.tensor(x)
    channels = call.axis(axis, data)
    given = {"gamma": gamma, "beta": beta, "mean": mean, "variance": variance}
    is_constant = not any(isinstance(each, Tensor) for each in given.values())
    working = Float(64) if is_constant else Float(32) if is_exact(data.dtype) else data.dtype
    scale, shift, centre, spread = (
        _along(call, pointwise("identity", call.parameter(each, what, working), dtype=working), data, channels, what)
        for what, each in given.items()
    )
    factor = pointwise("div", scale, pointwise("sqrt", pointwise("add", spread, epsilon)))
    if factor.values is not None and is_constant:
        factor = _factor(call.numbers(factor.values, "gamma / sqrt(variance + epsilon)"), "factors", data.dtype)
    product = pointwise("mul", data, factor)
    term = pointwise("sub", shift, pointwise("mul", centre, factor))
    if term.values is not None:
        term = _term(term.values, "terms", product.dtype)
    return call.result(activated(pointwise("add", product, term), activation, dtype), dtype)


def _factor(values: Numbers, name: str, beside: DType) -> NetworkNode:
    if not is_exact(beside):
        return constant(values, name, beside)
    rounded = rounded_to(values, _FACTOR_BITS - math.frexp(np.abs(values).max())[1])
    return constant(rounded, name, type_holding(rounded))


def _term(values: Numbers, name: str, beside: DType) -> NetworkNode:
    if not is_exact(beside):
        return constant(values, name, beside)
    rounded = rounded_to(values, max(beside.fracs, _FACTOR_BITS))
    return constant(rounded, name, type_holding(rounded))


def add(*tensors: Tensor, activation: Activation = None, dtype: DTypeLike = None, name: str | None = None) -> Tensor:
    """The sum of tensors, as at the end of a residual block. Their shapes broadcast."""
    call = LayerCall("add", name)
    total, *others = _several(call, tensors)
    for other in others:
        total = pointwise("add", total, other)
    return call.result(activated(total, activation, dtype), dtype)


def concatenate(
    tensors: Sequence[Tensor], axis: int = -1, *, dtype: DTypeLike = None, name: str | None = None
) -> Tensor:
    """The tensors side by side along `axis`, in their common type."""
    call = LayerCall("concatenate", name)
    parts = _several(call, tensors)
    return call.result(apply(movement.Concatenation(call.axis(axis, parts[0])), *parts), dtype)


def _several(call: LayerCall, tensors: object) -> list[NetworkNode]:
    if isinstance(tensors, tuple) and len(tensors) == 1 and isinstance(tensors[0], list | tuple):
        tensors = tensors[0]
    if not isinstance(tensors, list | tuple) or not tensors:
        raise APIError(f"{call.kind} takes several tensors", "Write nn.add(a, b), or nn.concatenate([a, b]).")
    return [call.tensor(each) for each in tensors]


def flatten(x: Tensor, start: int = 1, *, name: str | None = None) -> Tensor:
    """A copy in which the axes from `start` on are one."""
    call = LayerCall("flatten", name)
    data = call.tensor(x)
    first = call.axis(start, data)
    return call.result(movement.reshape(data, (*data.shape[:first], math.prod(data.shape[first:]))))


def argmax(x: Tensor, axis: int = -1, *, name: str | None = None) -> Tensor:
    """The index of the first greatest element along `axis`. Of a vector, it has the shape `(1,)`."""
    call = LayerCall("argmax", name)
    data = call.tensor(x)
    along = call.axis(axis, data)
    shape = data.shape[:along] + data.shape[along + 1 :]
    return call.result(movement.reshape(apply(ExtremeIndex("max", along), data), shape or (1,)))


def quantize(
    x: Tensor,
    dtype: DType | str,
    scale: object = 1,
    zero_point: object = 0,
    *,
    round: Rounding = "half_even",
    name: str | None = None,
) -> Tensor:
    """`x / scale`, rounded, plus `zero_point`, and clamped to `dtype`. Arrays give a value for each last index."""
    call = LayerCall("quantize", name)
    node, target, scales = call.tensor(x), number_type(dtype), call.numbers(scale, "scale")
    if not is_one_of(round, get_args(Rounding)):
        raise HCLValueError(f"there is no rounding mode {round!r}", f"Choose one of {', '.join(get_args(Rounding))}.")
    if not is_exact(target) or (scales <= 0).any():
        raise HCLValueError(
            "quantize needs an exact type and a positive scale", "Write nn.quantize(x, hcl.Int(8), 0.1)."
        )
    is_short = scales.size == 1 and fraction_bits(scales) <= _FACTOR_BITS < fraction_bits(1 / scales)
    if is_exact(node.dtype) and is_short:  # A rounded reciprocal would miss the ties.
        node = _quotient(node, constant(scales.reshape(()), "scale", type_holding(scales)), target.fracs)
    elif (scales != 1).any():
        function, factors = ("mul", 1 / scales) if is_exact(node.dtype) else ("div", scales)
        node = pointwise(function, node, _along(call, _factor(factors, "scales", node.dtype), node, -1, "scale"))
    if (zeros := call.numbers(zero_point, "zero point")).any():
        offsets = _along(call, call.parameter(zeros, "zero point", target), node, -1, "zero point")
        roomy = fixed_type(max(target.bits, offsets.dtype.bits + target.fracs) + 2, target.fracs, True)
        node = pointwise("add", apply(Saturation(roomy, round), node), offsets)
    return call.result(apply(Saturation(target, round), node))


def dequantize(
    x: Tensor, scale: object, zero_point: object = 0, *, dtype: DType | str = "float32", name: str | None = None
) -> Tensor:
    """`(x - zero_point) * scale`. Arrays give a value for each last index."""
    call = LayerCall("dequantize", name)
    node = call.tensor(x)
    if (zeros := call.numbers(zero_point, "zero point")).any():
        node = pointwise(
            "sub", node, _along(call, call.parameter(zeros, "zero point", node.dtype), node, -1, "zero point")
        )
    factors = _factor(call.numbers(scale, "scale"), "scales", common_type(node.dtype, number_type(dtype)))
    return call.result(pointwise("mul", node, _along(call, factors, node, -1, "scale")), dtype)
