"""Bit-width reduction of local scalars: one keeps only the low bits that reach a result."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import count

from hlsflow.analysis.demanded_bits import demanded_bits
from hlsflow.ir.statements import Body, Call, Declare, Load, Statement, Store, walk
from hlsflow.ir.storage import Buffer, Lifetime
from hlsflow.ir.values import Value
from hlsflow.types import IntegerType

# Each iteration follows demand through one more scalar. If that is not enough, none is narrowed.
_MAX_ITERATIONS = 8


def demand_and_widths(body: Body) -> tuple[dict[Value, int], dict[Buffer, int]]:
    """The demanded bits of each value, and the width of each scalar that needs fewer bits than its type has.

    A sum of products of 32 bits has a type of 68, say, and is stored in 32. Then 32 are enough for the accumulator.
    """
    statements = list(walk(body))
    passed = {storage for s in statements if isinstance(s, Call) for storage in s.storage_operands}
    declared = (s.storage for s in statements if isinstance(s, Declare) and s.storage not in passed)
    widths = {
        scalar: min(2, scalar.dtype.bits)
        for scalar in declared
        if isinstance(scalar, Buffer) and _is_local_integer(scalar)
    }
    loads = [s for s in statements if isinstance(s, Load) and s.buffer in widths]
    for iteration in count(1):
        demand = demanded_bits(use for statement in statements for use in _uses(statement, widths))
        short = [load for load in loads if demand.get(load.result, 0) > widths[load.buffer]]
        if not short:
            break
        for load in short:
            # A scalar that is shifted right in a loop would ask for one more bit each time.
            needed = demand[load.result] if iteration < _MAX_ITERATIONS // 2 else load.buffer.dtype.bits
            widths[load.buffer] = max(widths[load.buffer], needed)
        if iteration == _MAX_ITERATIONS:
            widths = {scalar: scalar.dtype.bits for scalar in widths}
    return demand, {scalar: bits for scalar, bits in widths.items() if bits < scalar.dtype.bits}


def _is_local_integer(buffer: Buffer) -> bool:
    return buffer.lifetime is Lifetime.LOCAL and not buffer.shape and isinstance(buffer.dtype, IntegerType)


def _uses(statement: Statement, widths: Mapping[Buffer, int]) -> Iterator[tuple[Value, int]]:
    if isinstance(statement, Store) and statement.buffer in widths:
        yield statement.value, widths[statement.buffer]
    else:
        yield from ((value, value.type.bits) for value in statement.inputs)
