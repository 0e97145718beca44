"""The tree of a C++ expression: its spelling, its precedence, and how many of its bits can be trusted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import field, replace
from enum import Enum, IntEnum, auto

from hlsflow.backends.hls.cpp_types import BOOL, INT, CppType
from hlsflow.ir.values import Value
from hlsflow.support.records import record

EXACT = math.inf


class Form(Enum):
    # A variable, an element, or a call of one of the design's functions.
    NAME = auto()
    LITERAL = auto()
    # A `double` literal that is exactly a fixed-point number.
    DECIMAL = auto()
    CAST = auto()
    UNARY = auto()
    BINARY = auto()
    CHOICE = auto()
    # Of a library function or a method.
    CALL = auto()
    MEMBER = auto()
    BRACES = auto()


class Precedence(IntEnum):
    CHOICE = 0
    OR = 1
    AND = 2
    BITWISE = 3
    COMPARISON = 4
    SHIFT = 5
    SUM = 6
    PRODUCT = 7
    UNARY = 8
    PRIMARY = 9


_PRECEDENCE = {
    symbol: precedence
    for precedence, symbols in {
        Precedence.OR: "||",
        Precedence.AND: "&&",
        Precedence.BITWISE: "& | ^",
        Precedence.COMPARISON: "== != < <= > >=",
        Precedence.SHIFT: "<< >>",
        Precedence.SUM: "+ -",
        Precedence.PRODUCT: "* / %",
    }.items()
    for symbol in symbols.split()
}
_OPPOSITE = {"<": ">=", ">=": "<", "<=": ">", ">": "<=", "==": "!=", "!=": "=="}


@record
class Expression:
    """A C++ expression that stands for a value: that very number if `valid` is EXACT, else in that many low bits.

    It is a tree as well as text, so that `CppSemantics` can work out what it computes without `valid`.
    """

    text: str
    type: CppType
    form: Form
    valid: float = EXACT
    precedence: Precedence = Precedence.PRIMARY
    # The outermost operator, function or member, with its operands and its constant arguments.
    symbol: str = ""
    operands: tuple[Expression, ...] = field(default=(), repr=False)
    template: tuple[int | CppType, ...] = ()
    # What a name or a literal stands for.
    value: Value | None = None

    @property
    def exact(self) -> bool:
        return self.valid == EXACT

    def __str__(self) -> str:
        return self.text


def named(text: str, cpp_type: CppType, value: Value) -> Expression:
    """What holds `value`, or as many of its low bits as `cpp_type` has."""
    valid = cpp_type.bits if cpp_type.bits < value.type.bits else EXACT
    return Expression(text, cpp_type, Form.NAME, valid, value=value)


def cast(operand: Expression, target: CppType, valid: float) -> Expression:
    if operand.type == target:
        return replace(operand, valid=valid)
    return Expression(f"{target}({operand})", target, Form.CAST, valid, operands=(operand,))


def unary(symbol: str, operand: Expression, result: CppType, valid: float = EXACT) -> Expression:
    text = symbol + _enclosed(operand, operand.precedence < Precedence.PRIMARY)
    return Expression(text, result, Form.UNARY, valid, Precedence.UNARY, symbol, (operand,))


def binary(left: Expression, symbol: str, right: Expression, result: CppType, valid: float = EXACT) -> Expression:
    sides = _enclosed(left, _needs_parentheses(left, symbol, True)), _enclosed(right, _needs_parentheses(right, symbol))
    return Expression(f" {symbol} ".join(sides), result, Form.BINARY, valid, _PRECEDENCE[symbol], symbol, (left, right))


def choice(condition: Expression, if_true: Expression, if_false: Expression, valid: float) -> Expression:
    test, first = (_enclosed(part, part.precedence is Precedence.CHOICE) for part in (condition, if_true))
    result = if_true.type if if_true.type == if_false.type else INT
    operands = condition, if_true, if_false
    return Expression(f"{test} ? {first} : {if_false}", result, Form.CHOICE, valid, Precedence.CHOICE, "", operands)


def call(
    function: str,
    template: tuple[int | CppType, ...],
    arguments: Sequence[Expression],
    result: CppType,
    valid: float = EXACT,
) -> Expression:
    spelled = f"<{_listed(template)}>" if template else ""
    listed = f"{{{_listed(arguments)}}}" if function == "hlsflow::concat" else _listed(arguments)
    text = f"{function}{spelled}({listed})"
    return Expression(text, result, Form.CALL, valid, Precedence.PRIMARY, function, tuple(arguments), template)


def method(owner: Expression, name: str, arguments: Sequence[Expression], result: CppType) -> Expression:
    text = f"{_enclosed(owner, owner.precedence < Precedence.PRIMARY)}.{name}({_listed(arguments)})"
    return Expression(text, result, Form.CALL, symbol=name, operands=(owner, *arguments))


def member(struct: Expression, position: int) -> Expression:
    name, cpp_type, _ = struct.type.members[position]
    return Expression(f"{struct}.{name}", cpp_type, Form.MEMBER, symbol=name, operands=(struct,))


def braces(struct: CppType, members: Sequence[Expression]) -> Expression:
    return Expression(f"{struct}{{{_listed(members)}}}", struct, Form.BRACES, operands=tuple(members))


def unpacked(word: Expression, struct: CppType) -> Expression:
    return call(f"{struct}::unpack", (), [word], struct)


def negated(condition: Expression) -> Expression:
    if condition.symbol == "!":
        return condition.operands[0]
    if condition.symbol in _OPPOSITE:
        left, right = condition.operands
        if not left.type.is_float or condition.symbol in ("==", "!="):
            return binary(left, _OPPOSITE[condition.symbol], right, BOOL)
    return unary("!", condition, BOOL)


def _listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def compound_assignment(target: str, value: Expression) -> str | None:
    """The compound assignment that stores `value`, if there is one."""
    if len(value.operands) != 2 or value.symbol not in ("+", "-", "*", "&", "|", "^", "<<", ">>"):
        return None
    own, other = value.operands
    if own.text != target and value.symbol in "+*&|^":
        own, other = other, own
    # The headers print a warning whenever a bitwise assignment joins two widths.
    if own.text != target or (value.symbol in "&|^" and own.type.bits != other.type.bits):
        return None
    return f"{target} {value.symbol}= {other};"


def _enclosed(operand: Expression, needed: bool) -> str:
    return f"({operand})" if needed else operand.text


def _needs_parentheses(operand: Expression, symbol: str, is_left: bool = False) -> bool:
    """Where C++ needs them, and where readers and compilers' warnings distrust its precedence."""
    outer, inner = _PRECEDENCE[symbol], operand.precedence
    if inner >= Precedence.UNARY:
        return operand.symbol == "!" and outer in (Precedence.COMPARISON, Precedence.BITWISE)
    match outer:
        case Precedence.SUM | Precedence.PRODUCT:
            return inner < outer or (inner == outer and not is_left)
        case Precedence.COMPARISON:
            return inner < Precedence.SUM
        case Precedence.AND | Precedence.OR:
            return inner < Precedence.COMPARISON and operand.symbol != symbol
    return not (is_left and outer is Precedence.BITWISE and operand.symbol == symbol)
