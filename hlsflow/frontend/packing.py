"""`pack` and `unpack`."""

from __future__ import annotations

from numbers import Integral

from hlsflow.errors import APIError
from hlsflow.frontend.dims import Extent
from hlsflow.frontend.expression import Expr
from hlsflow.frontend.operators import bitcast, concat
from hlsflow.frontend.stages import compute
from hlsflow.frontend.tensor import Tensor, whole_tensor
from hlsflow.frontend.tracer import current
from hlsflow.ir.extents import is_multiple
from hlsflow.support.integers import warn_if_bool
from hlsflow.types import DType, Int, IntegerType, UInt, as_dtype


def pack(
    tensor: Tensor, axis: int = 0, factor: int | None = None, name: str | None = None, dtype: DType | str | None = None
) -> Tensor:
    """Join the bits of each `factor` neighbours along `axis` into one word, the first in the lowest bits."""
    axis = _checked_axis("pack", tensor, axis)
    warn_if_bool(factor, "factor")
    count = _quotient(current().dtype_for(dtype).bits, tensor.dtype.bits, "bits") if factor is None else factor
    length = tensor.shape[axis]
    extent = _dynamic_quotient(length, count) if isinstance(length, Extent) else _quotient(length, count, "elements")

    def word(*i: Expr) -> Expr:
        parts = [tensor[_replaced(i, axis, i[axis] * count + n)] for n in range(count)]
        return concat(*(bitcast(part, UInt(part.dtype.bits)) for part in reversed(parts)))

    return compute(_replaced(tensor.shape, axis, extent), word, name, _like(tensor, tensor.dtype.bits * count))


def unpack(
    tensor: Tensor, axis: int = 0, factor: int | None = None, name: str | None = None, dtype: DType | str | None = None
) -> Tensor:
    """Split each word into `factor` neighbours along `axis`, the first from the lowest bits."""
    axis = _checked_axis("unpack", tensor, axis)
    warn_if_bool(factor, "factor")
    if not isinstance(tensor.dtype, IntegerType):
        raise APIError(f"unpack takes integers, and {tensor.name} is of {tensor.dtype}", "Apply hcl.bitcast first.")
    if dtype is not None and not isinstance(wanted := as_dtype(dtype), IntegerType):
        current().warn_once(
            f"unpack gives integers, and takes only the width of {wanted}. For values of that type, write "
            f"hcl.bitcast(hcl.unpack(..., factor=n), hcl.{wanted}). For their raw bits, give an integer dtype."
        )
    count = _quotient(tensor.dtype.bits, current().dtype_for(dtype).bits, "bits") if factor is None else factor
    bits = _quotient(tensor.dtype.bits, count, "bits")

    def part(*i: Expr) -> object:
        low = i[axis] % count * bits
        return tensor[_replaced(i, axis, i[axis] // count)][low : low + bits]

    return compute(_replaced(tensor.shape, axis, tensor.shape[axis] * count), part, name, _like(tensor, bits))


def _checked_axis(user: str, tensor: Tensor, axis: int) -> int:
    rank = len(whole_tensor(tensor, user).shape)
    if not isinstance(axis, Integral) or not -rank <= axis < rank:
        raise APIError(f"{tensor.name}, of shape {tensor.shape}, has no axis {axis!r}", "Count its dimensions from 0.")
    warn_if_bool(axis, "axis")
    return axis % rank


def _quotient(total: int, part: int, unit: str) -> int:
    if not isinstance(part, Integral) or part < 1 or total % part:
        raise APIError(f"{total} {unit} cannot be divided evenly by {part!r}", "Give a factor or a dtype that divides.")
    return int(total // part)


def _dynamic_quotient(total: Extent, part: int) -> Expr:
    if not isinstance(part, Integral) or part < 1 or not is_multiple(total.value, int(part)):
        cause = f"{total} elements cannot be divided evenly by {part!r} at every size"
        raise APIError(cause, "Make the extent a multiple of the factor, as 4 * n is of 4.")
    return total // part


def _replaced(items: tuple[int | Expr, ...], position: int, item: int | Expr) -> tuple[int | Expr, ...]:
    return *items[:position], item, *items[position + 1 :]


def _like(tensor: Tensor, bits: int) -> DType:
    return Int(bits) if tensor.dtype.signed else UInt(bits)
