"""Which kinds of operator some code needs, as far as that is known without a device."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from hlsflow.ir.call_graph import built_statements
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.operator_policy import OperatorKind
from hlsflow.ir.statements import Body, Load, Statement, Store
from hlsflow.ir.storage import Lifetime
from hlsflow.ir.values import Constant, Counter, Operation, Value, postorder, variables_in

_KINDS: dict[Opcode, OperatorKind] = {
    Opcode.MUL: "mul",
    Opcode.DIV: "div",
    Opcode.REM: "div",
    Opcode.FADD: "fadd",
    Opcode.FSUB: "fadd",
    Opcode.FMUL: "fmul",
    Opcode.FDIV: "fdiv",
    Opcode.FSQRT: "fsqrt",
}
_TERNARY = Interval(-1, 1)


def is_multiplexed(a: Interval, b: Interval) -> bool:
    """Whether a product of such factors is a choice among a few multiples of one, and takes no multiplier."""
    narrow, wide = sorted((a.type.bits, b.type.bits))
    return narrow == 1 or (narrow == 2 and wide <= 4) or a.within(_TERNARY) or b.within(_TERNARY)


def possible_kinds(body: Body) -> set[OperatorKind]:
    """The kinds that `body` and its callees may need."""
    return own_kinds(built_statements(body))


def own_kinds(statements: Iterable[Statement]) -> set[OperatorKind]:
    """The kinds that these statements may need, their bodies and callees aside."""
    return {kind for _, kind in operations_by_kind(statements)}


def operations_by_kind(statements: Iterable[Statement]) -> Iterator[tuple[Operation, OperatorKind]]:
    """Each operation of these statements that may need an operator, with its kind. A power of two needs none."""
    for operation in _operations(statements):
        kind = _KINDS[operation.opcode]
        constants = [operand.value for operand in operation.operands if isinstance(operand, Constant)]
        if kind == "div" and isinstance(operation.operands[1], Constant):
            kind, constants = "mul", constants[-1:]  # It becomes a product by the reciprocal.
        if kind != "mul" or not any(abs(constant).bit_count() <= 1 for constant in constants):
            yield operation, kind


def unavoidable_operation(body: Body, kind: OperatorKind) -> Operation | None:
    """An operation of `body` that needs such an operator however its loops are unrolled."""
    statements = list(built_statements(body))
    entries = {s.result for s in statements if isinstance(s, Load) and s.buffer.lifetime is Lifetime.TABLE}

    def is_data(value: Value) -> bool:
        return any(not isinstance(each, Counter) and each not in entries for each in variables_in([value]))

    for operation in _operations(statements):
        if _KINDS[operation.opcode] == kind:
            varying = list(map(is_data, operation.operands))
            if all(varying) if kind == "mul" else varying[1] if kind == "div" else any(varying):
                return operation
    return None


def _operations(statements: Iterable[Statement]) -> Iterator[Operation]:
    values = postorder([value for statement in statements for value in _data_inputs(statement)])
    return (value for value in values if isinstance(value, Operation) and value.opcode in _KINDS)


def _data_inputs(statement: Statement) -> tuple[Value, ...]:
    """Its inputs, but for the linear part of a subscript, which is address logic."""
    if not isinstance(statement, Load | Store):
        return statement.inputs
    terms = tuple(term for index in statement.indices for term in index.affine.terms)
    return (*terms, statement.value) if isinstance(statement, Store) else terms
