"""The public activations. Of a tensor, each is a layer; of one value, it is an expression."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from hlsflow import frontend as hcl
from hlsflow.errors import HCLValueError
from hlsflow.frontend import Expr, Tensor
from hlsflow.nn.calling import Activation, DTypeLike, LayerCall, number_type
from hlsflow.nn.elementwise import Saturation, UserFunction
from hlsflow.nn.exact import is_exact, raw_range
from hlsflow.nn.formulas import FORMULAS, ON_ARRAYS, ON_EXPRESSIONS
from hlsflow.nn.graph import NetworkNode, apply
from hlsflow.nn.reductions import Softmax
from hlsflow.support.choices import is_one_of
from hlsflow.types import DType, Fixed, Float, IntegerType, UInt

# These need no float where their operand is exact.
_PIECEWISE = frozenset({"relu", "relu6", "leaky_relu", "hard_sigmoid", "hard_swish"})
# The widest operand for which a curve becomes a table.
_MOST_TABLE_BITS = 12


def _of_value(function: str, x: Any, parameters: tuple[float, ...], dtype: DType | None) -> Any:
    formula = FORMULAS[function]
    if is_exact(x.dtype) and function not in _PIECEWISE:
        if dtype is not None and is_exact(dtype) and x.dtype.bits <= _MOST_TABLE_BITS:
            low, high = raw_range(x.dtype)
            points = np.ldexp(np.roll(np.arange(low, high + 1, dtype=np.float64), low), -x.dtype.fracs)
            with np.errstate(all="ignore"):
                entries = Saturation(dtype).evaluate(formula(ON_ARRAYS, points, *parameters))
            return hcl.const_tensor(entries, function, dtype)[hcl.bitcast(x, UInt(x.dtype.bits))]
        x = hcl.cast(Float(32), x)
    elif isinstance(x.dtype, IntegerType) and not function.startswith("relu"):
        x = hcl.cast(Fixed(x.dtype.bits + 1), x)  # Beside an integer, a Python float would be a Float(64).
    result = formula(ON_EXPRESSIONS, x, *parameters)
    return result if dtype is None else hcl.cast(dtype, Saturation(dtype).expression((), result))


def _activation(function: str, x: object, dtype: DTypeLike, name: str | None, *parameters: float) -> Any:
    target = None if dtype is None else number_type(dtype)
    call = LayerCall(function, name)
    parameters = tuple(float(call.numbers(each, "parameter").flat[0]) for each in parameters)
    if isinstance(x, Expr):
        return _of_value(function, x, parameters, target)
    operation = UserFunction(lambda value: _of_value(function, value, parameters, target))
    return call.result(apply(operation, call.tensor(x), dtype=target))


def _plain(function: str, meaning: str, *parameters: float) -> Callable[..., Any]:
    def activation(x: Tensor | Expr, *, dtype: DTypeLike = None, name: str | None = None) -> Any:
        return _activation(function, x, dtype, name, *parameters)

    activation.__name__ = activation.__qualname__ = function
    activation.__doc__ = meaning
    return activation


relu = _plain("relu", "`max(x, 0)`.")
relu6 = _plain("relu6", "`x`, clamped between 0 and 6.")
hard_sigmoid = _plain("hard_sigmoid", "`x / 6 + 1 / 2`, clamped between 0 and 1.", 1 / 6, 0.5)
hard_swish = _plain("hard_swish", "`x * hard_sigmoid(x)`.")
sigmoid = _plain("sigmoid", "`1 / (1 + exp(-x))`.")
tanh = _plain("tanh", "The hyperbolic tangent.")
silu = _plain("silu", "`x * sigmoid(x)`, also called swish.")
gelu = _plain("gelu", "`x` times the normal distribution function of `x`.")
selu = _plain(
    "selu", "`elu`, with the scales that make a network normalise itself.", 1.6732632423543772, 1.0507009873554805
)
softplus = _plain("softplus", "`log(1 + exp(x))`.")


def leaky_relu(x: Tensor | Expr, slope: float = 0.01, *, dtype: DTypeLike = None, name: str | None = None) -> Any:
    """`x`, times `slope` where it is negative."""
    return _activation("leaky_relu", x, dtype, name, slope)


def elu(x: Tensor | Expr, alpha: float = 1.0, *, dtype: DTypeLike = None, name: str | None = None) -> Any:
    """`x`, or where it is negative `alpha * (exp(x) - 1)`."""
    return _activation("elu", x, dtype, name, alpha)


def softmax(x: Tensor, axis: int = -1, *, dtype: DTypeLike = None, name: str | None = None) -> Tensor:
    """`exp(x)`, scaled to a sum of 1 along `axis`. It is a float unless `x` and `dtype` are both exact."""
    call = LayerCall("softmax", name)
    node = call.tensor(x)
    return call.result(_softmax(node, call.axis(axis, node), dtype), dtype)


def _softmax(node: NetworkNode, axis: int, dtype: DTypeLike) -> NetworkNode:
    target = None if dtype is None else number_type(dtype)
    return apply(Softmax(axis), node, dtype=target if target and is_exact(node.dtype, target) else None)


_BY_NAME = {
    each.__name__: each
    for each in (relu, relu6, leaky_relu, hard_sigmoid, hard_swish, sigmoid, tanh, silu, gelu, elu, selu, softplus)
}


def activated(node: NetworkNode, activation: Activation, dtype: DTypeLike) -> NetworkNode:
    """`node` after a layer's `activation`. One of ours is told the layer's type, so that it can become a table."""
    if activation is None:
        return node
    if is_one_of(activation, ("softmax", softmax)):
        return _softmax(node, len(node.shape) - 1, dtype)
    function = _BY_NAME.get(activation) if isinstance(activation, str) else activation
    if not callable(function):
        names = ", ".join([*_BY_NAME, "softmax"])
        raise HCLValueError(
            f"there is no activation {activation!r}", f"Give a function of one value, or one of {names}."
        )
    if function in _BY_NAME.values():
        return apply(
            UserFunction(lambda value: function(value, dtype=dtype)), node, dtype=number_type(dtype) if dtype else None
        )
    return apply(UserFunction(function), node)
