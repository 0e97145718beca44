"""Prints `print` and a failed `assert_`, with the text that `printing.format_print` defines.

C's `printf` serves where it gives the same text, and a formatter of our own elsewhere.
"""

from __future__ import annotations

from hlsflow.backends.hls.cpp_types import DOUBLE_PRECISION, INT, UNSIGNED, CppType
from hlsflow.backends.hls.expressions.literals import string_literal
from hlsflow.backends.hls.expressions.tree import EXACT, cast
from hlsflow.backends.hls.expressions.values import ValuePrinter
from hlsflow.ir.printf import Conversion, parse_format
from hlsflow.ir.statements import Print
from hlsflow.ir.values import Value
from hlsflow.types import DType, Float

_REAL_KINDS = "fFeEgG"


def print_call(statement: Print, printer: ValuePrinter) -> str:
    if arguments := _printf_arguments(statement, printer):
        return f"std::printf({arguments})"
    return f"hlsflow::print({_joined_pieces(statement, printer)})"


def message(statement: Print, printer: ValuePrinter) -> str:
    """An expression that gives the statement's text, as a `std::string` or a literal."""
    if statement.values and (arguments := _printf_arguments(statement, printer)):
        return f"hlsflow::format({arguments})"
    return _joined_pieces(statement, printer)


def _printf_arguments(statement: Print, printer: ValuePrinter) -> str | None:
    pieces = parse_format(statement.format)
    conversions = [piece for piece in pieces if isinstance(piece, Conversion)]
    if not pieces or not all(map(_suits_printf, conversions, statement.values, statement.dtypes)):
        return None
    values = zip(statement.values, statement.dtypes, strict=True)
    text, arguments = "", []
    for piece in pieces:
        if isinstance(piece, str):
            text += piece.replace("%", "%%")
        else:
            length, argument = _printf_argument(piece, *next(values), printer)
            text += _directive(piece, length)
            arguments.append(argument)
    return ", ".join([string_literal(text), *arguments])


def _suits_printf(conversion: Conversion, value: Value, dtype: DType) -> bool:
    if conversion.flags not in ("", "0", "-"):
        return False
    if conversion.kind in _REAL_KINDS:
        return value.is_float or value.type.bits <= DOUBLE_PRECISION
    is_whole = not dtype.fracs and conversion.precision is None
    return is_whole and conversion.kind in "diuxXo" and CppType(64, conversion.kind in "di").holds(value.range)


def _printf_argument(conversion: Conversion, value: Value, dtype: DType, printer: ValuePrinter) -> tuple[str, str]:
    """A length modifier, and the value as exactly the type that its directive then takes."""
    number, is_signed = printer.exact(value), conversion.kind in "di"
    if value.is_float:
        return "", f"hlsflow::printable({number})"
    if conversion.kind in _REAL_KINDS:
        return "", f"std::ldexp(double({number}), {-dtype.fracs})" if dtype.fracs else f"double({number})"
    if not INT.holds(value.range):
        return "ll", f"static_cast<{'' if is_signed else 'unsigned '}long long>({number})"
    return "", cast(number, INT if is_signed else UNSIGNED, EXACT).text


def _joined_pieces(statement: Print, printer: ValuePrinter) -> str:
    values = zip(statement.values, statement.dtypes, strict=True)
    parts: list[str] = []
    text = ""
    for piece in parse_format(statement.format):
        if isinstance(piece, str):
            text += piece
            continue
        value, dtype = next(values)
        number = cast(printer.exact(value), CppType.of(dtype), EXACT)
        function = "float_text" if isinstance(dtype, Float) else "text"
        point = f", {dtype.fracs}" if dtype.fracs and not isinstance(dtype, Float) else ""
        parts += [string_literal(text)] * bool(text)
        parts.append(f"hlsflow::{function}({string_literal(_directive(piece))}, {number}{point})")
        text = ""
    if text or not parts:
        parts.append(string_literal(text))
    return " + ".join(parts)


def _directive(conversion: Conversion, length: str = "") -> str:
    precision = "" if conversion.precision is None else f".{conversion.precision}"
    return f"%{conversion.flags}{conversion.width or ''}{precision}{length}{conversion.kind}"
