"""The pragmas for a stage's limits and bindings: `allocation` and `bind_op`."""

from __future__ import annotations

from collections import defaultdict

from hlsflow.analysis.operator_usage import operations_by_kind
from hlsflow.backends.hls.syntax import Block, Pragma
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.operator_policy import NO_POLICY, MultiplierResource, OperatorLimit, OperatorPolicy
from hlsflow.ir.statements import Body, For, Function, Loop, walk
from hlsflow.ir.values import Operation

_DIVIDERS = ("sdiv", "udiv", "srem", "urem")


class OperatorPragmas:
    """Those of one function."""

    def __init__(self, function: Function) -> None:
        # `bind_op` names a variable, so each of these products must have one.
        self.bound_products: dict[Operation, MultiplierResource] = {}
        self._allocations: dict[Function | Loop, list[Pragma]] = defaultdict(list)
        self._enter(function, NO_POLICY, is_pipelined=False)

    def allocations(self, host: Function | Loop) -> Block:
        return tuple(self._allocations[host])

    def binding(self, operation: Operation, variable: str) -> Block:
        if (resource := self.bound_products.get(operation)) is None:
            return ()
        implementation = "fabric" if resource == "logic" else "maxdsp" if operation.is_float else "dsp"
        return (Pragma(f"bind_op variable={variable} op={_vitis_name(operation)} impl={implementation}"),)

    def _enter(self, host: Function | Loop, outer: OperatorPolicy, is_pipelined: bool) -> None:
        """An `allocation` covers the loops inside it, which need not repeat it."""
        for limit in host.operators.lowest_limits:
            if limit.instances and limit not in outer.lowest_limits:
                texts = (
                    f"allocation operation instances={name} limit={limit.instances}"
                    for name in _instance_names(limit, host)
                )
                self._allocations[host] += map(Pragma, texts)
        self._visit(host.body, host.operators, is_pipelined)

    def _visit(self, body: Body, policy: OperatorPolicy, is_pipelined: bool) -> None:
        if policy.mul:
            for operation, _ in operations_by_kind(body):
                if operation.opcode in (Opcode.MUL, Opcode.FMUL):
                    self.bound_products.setdefault(operation, policy.mul.resource)
        for statement in body:
            is_unrolled = isinstance(statement, For) and (is_pipelined or statement.is_unrolled_fully)
            is_asked = isinstance(statement, Loop) and statement.pipeline is not None
            if isinstance(statement, Loop) and not is_unrolled:
                self._enter(statement, policy, is_pipelined or is_asked)
            else:
                for inner in statement.bodies:
                    self._visit(inner, policy, is_pipelined or is_asked)


def _instance_names(limit: OperatorLimit, host: Function | Loop) -> list[str]:
    """What Vitis calls the operations of that kind. Which divider it takes depends on how it narrows the operands."""
    if limit.kind in ("mul", "div"):
        return ["mul"] if limit.kind == "mul" else list(_DIVIDERS)
    operations = operations_by_kind(walk(host.body))
    return sorted({_vitis_name(operation) for operation, kind in operations if kind == limit.kind})


def _vitis_name(operation: Operation) -> str:
    name = operation.opcode.name.lower()
    return f"d{name[1:]}" if operation.is_float and operation.type.bits == 64 else name
