"""Suggests names for the values that need a variable: the user's own, or else one that says what the value is."""

from __future__ import annotations

from hlsflow.backends.hls.idioms import IdiomUse
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import Opcode
from hlsflow.ir.statements import Body, Call, For, Load, Statement, Store, walk
from hlsflow.ir.values import Operation, Value

_NOUNS = {
    opcode: noun
    for noun, opcodes in {
        "sum": (Opcode.ADD, Opcode.FADD),
        "difference": (Opcode.SUB, Opcode.FSUB),
        "product": (Opcode.MUL, Opcode.FMUL),
        "quotient": (Opcode.DIV, Opcode.FDIV),
        "rest": (Opcode.REM, Opcode.FREM),
        "masked": (Opcode.AND,),
        "merged": (Opcode.OR,),
        "mixed": (Opcode.XOR,),
        "shifted": (Opcode.SHL, Opcode.SHR),
        "smaller": (Opcode.MIN,),
        "larger": (Opcode.MAX,),
        "chosen": (Opcode.SELECT,),
        "root": (Opcode.FSQRT,),
        "negated": (Opcode.FNEG,),
        "pattern": (Opcode.TO_BITS,),
        "number": (Opcode.TO_FLOAT, Opcode.FROM_BITS),
    }.items()
    for opcode in opcodes
}


class Naming:
    def __init__(self, body: Body) -> None:
        self._roles: dict[Value, str] = {}
        for statement in walk(body):
            if isinstance(statement, Load | Store):
                self._roles |= dict.fromkeys(statement.indices, "index")
            if isinstance(statement, Store):
                self._roles[statement.value] = f"{statement.buffer.name}_next"
            elif isinstance(statement, For):
                self._roles[statement.counter.end] = f"{statement.counter.name}_end"

    def operation(self, operation: Operation) -> str:
        if operation.user_variable:
            return operation.user_variable.name
        return self._roles.get(operation) or _noun(operation)

    def results(self, statement: Statement, suffixes: tuple[str, ...] = ()) -> list[str]:
        """For each variable that a read, a call or a branch defines. `suffixes` tell a call's results apart."""
        # A scalar is copied only when it is about to change.
        is_copy = isinstance(statement, Load) and not statement.indices
        results = statement.outputs
        if not (isinstance(statement, Call) and len(results) > 1):
            suffixes = ("old" if is_copy else "value",) * len(results)
        if is_copy and (user := results[0].user_variable) and user.name == results[0].name:
            return [f"{user.name}_old"]
        return [
            result.user_variable.name if result.user_variable else f"{result.name}_{suffix}"
            for result, suffix in zip(results, suffixes, strict=True)
        ]


def _noun(operation: Operation) -> str:
    if isinstance(operation, IdiomUse):
        return operation.idiom.value
    if operation.range == Interval(0, 1):
        return "flag"
    inner = operation.operands[0]
    if operation.opcode is Opcode.WRAP and isinstance(inner, Operation) and inner.opcode is not Opcode.SHR:
        return _noun(inner)
    return _NOUNS.get(operation.opcode, "bits")
