"""What all the public layers do alike: check their arguments, make nodes of them, and trace the result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from hlsflow.errors import APIError, DTypeError, HCLValueError, TensorError
from hlsflow.frontend import Tensor
from hlsflow.frontend.expression import described
from hlsflow.frontend.tensor import whole_tensor
from hlsflow.frontend.tracer import current
from hlsflow.nn.elementwise import Saturation
from hlsflow.nn.exact import fraction_bits, is_exact, type_holding
from hlsflow.nn.graph import Network, NetworkNode, apply, constant, network_input
from hlsflow.nn.layouts import Extents, TensorLayout
from hlsflow.nn.views import Numbers, TensorView, store
from hlsflow.support.integers import is_integer
from hlsflow.types import DType, Struct, as_dtype

DTypeLike = DType | str | None
Activation = str | Callable[..., object] | None
# Beside an exact input, an array that needs more was surely not meant to be exact.
_MOST_FRACTION_BITS = 20


class LayerCall:
    """One call of the layer `kind`."""

    def __init__(self, kind: str, name: str | None) -> None:
        self.kind, self.name = kind, current().name_for(name, kind)
        self._tensors: dict[NetworkNode, Tensor] = {}

    def tensor(self, given: object, ranks: Sequence[int] = (), what: str = "input") -> NetworkNode:
        tensor = whole_tensor(given, self.kind)
        if not all(isinstance(extent, int) for extent in tensor.shape):
            remedy = "Call it on one sample at a time, in a loop over the dim."
            raise TensorError(f"{self.kind} needs fixed shapes, and {tensor.name} has an hcl.dim", remedy)
        if isinstance(tensor.dtype, Struct):
            raise DTypeError(
                f"{self.kind} takes numbers, and {tensor.name} holds structs", "Pass a tensor of one field."
            )
        node = network_input(self.name, cast(Extents, tensor.shape), tensor.dtype)
        self._tensors[node] = tensor
        return self._of_rank(node, ranks, what)

    def parameter(
        self, given: object, what: str, beside: DType, ranks: Sequence[int] = (), dtype: DTypeLike = None
    ) -> NetworkNode:
        """A tensor as it is; or an array as a table, of a type that suits `beside`, or rounded to `dtype`."""
        if isinstance(given, Tensor):
            if dtype is not None and given.dtype != as_dtype(dtype):
                raise DTypeError(
                    f"the tensor {given.name} is of {given.dtype}, and cannot be rounded to {dtype}",
                    "Leave weight_dtype out, or use nn.quantize.",
                )
            return self.tensor(given, ranks, what)
        values = self.numbers(given, what)
        if dtype is not None:
            return self._of_rank(self._rounded(values, what, as_dtype(dtype)), ranks, what)
        if not is_exact(beside):
            return self._of_rank(constant(values, what, beside), ranks, what)
        if fraction_bits(values) > max(_MOST_FRACTION_BITS, beside.fracs):
            raise DTypeError(
                f"the input of {self.kind} is not a float, and no short fixed-point type holds its {what}",
                "Give weight_dtype=hcl.Fixed(bits, fracs), or round the array in NumPy.",
            )
        return self._of_rank(constant(values, what, type_holding(values)), ranks, what)

    def numbers(self, given: object, what: str) -> Numbers:
        try:
            values = np.asarray(given)
        except (ValueError, APIError):
            values = np.asarray(None)
        if values.dtype.kind not in "biuf" or not values.size:
            raise APIError(f"{self.kind} needs numbers as its {what}, and got {described(given)}", "Give an array.")
        if not np.isfinite(values).all():
            raise HCLValueError(f"{self.kind} got an infinity or a NaN in its {what}", "Check how they were made.")
        return values

    def per_axis(self, given: Any, what: str, rank: int, least: int = 1) -> Extents:
        """One whole number for all axes of space, or one for each."""
        items = tuple(given) if isinstance(given, tuple | list) else (given,) * rank
        if len(items) != rank or not all(is_integer(n) and int(n) >= least for n in items):
            raise HCLValueError(
                f"the {what} of {self.kind} cannot be {given!r}",
                f"Give an integer of at least {least}{f', or {rank} of them' * (rank > 1)}.",
            )
        return tuple(map(int, items))

    def axis(self, given: object, node: NetworkNode) -> int:
        rank = len(node.shape)
        if not is_integer(given) or not -rank <= int(given) < rank:
            raise TensorError(f"an input of shape {node.shape} has no axis {given!r}", "Count from 0, or back from -1.")
        return int(given) % rank

    def result(self, node: NetworkNode, dtype: DTypeLike = None) -> Tensor:
        """Trace the layer's function, and call it."""
        if dtype is not None and node.dtype != (target := number_type(dtype)):
            node = apply(Saturation(target), node)
        function = self.name if self.name.startswith(self.kind) else f"{self.kind}_{self.name}"

        def keep(name: str, view: TensorView) -> Tensor:
            return store(view, TensorLayout.of(view.shape), name, name, function)

        network = Network(self.name, tuple(self._tensors), {self.name: node})
        return network.trace(list(self._tensors.values()), keep)[0]

    def _of_rank(self, node: NetworkNode, ranks: Sequence[int], what: str) -> NetworkNode:
        if ranks and len(node.shape) not in ranks:
            wanted = " or ".join(map(str, ranks))
            raise TensorError(
                f"the {what} of {self.kind} cannot have the shape {node.shape}", f"Give {wanted} dimensions."
            )
        return node

    def _rounded(self, values: Numbers, what: str, dtype: DType) -> NetworkNode:
        rounded = Saturation(number_type(dtype)).evaluate(values)
        if is_exact(dtype) and (errors := np.abs(rounded - values)).max() > 2.0**-dtype.fracs:
            worst = values.flat[errors.argmax()]
            raise DTypeError(f"{dtype} cannot hold {worst}, in the {what} of {self.kind}", "Give it more integer bits.")
        return constant(rounded, what, dtype)


def number_type(dtype: DType | str) -> DType:
    if isinstance(found := as_dtype(dtype), Struct):
        raise DTypeError("a layer cannot give structs", "Choose an integer, fixed-point or float type.")
    return found
