"""The definitions of constant tables and of state, with their contents."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

from hlsflow.backends.hls.cpp_types import DOUBLE_PRECISION, CppType
from hlsflow.backends.hls.emit.storage import MAX_CLASS_ENTRIES, StoragePrinter, extents
from hlsflow.backends.hls.expressions.fixed_point import assignable
from hlsflow.backends.hls.expressions.literals import fixed_literal, literal, string_literal
from hlsflow.backends.hls.syntax import COLUMNS, Block, Line, Listing, Simulated, entries_per_line
from hlsflow.ir.storage import Buffer, Lifetime
from hlsflow.ir.values import Constant
from hlsflow.types import Float, integer_type

# Shorter tables read better written out each time.
_MIN_SHARED_ENTRIES = 16


def table_definitions(names: Mapping[Buffer, str], storage: StoragePrinter, claim: Callable[[str], str]) -> list[Block]:
    """Each table stays a ROM of its own, with its own ports, but equal ones share their text through a macro."""
    groups: dict[object, list[Buffer]] = {}
    for table in names:
        is_shareable = _MIN_SHARED_ENTRIES <= table.size <= MAX_CLASS_ENTRIES
        key = (table.contents, table.shape, storage.type_of(table)) if is_shareable else table
        groups.setdefault(key, []).append(table)
    definitions = []
    for first, *others in groups.values():
        if not others:
            definitions.append(initialised(first, names[first], storage, claim))
            continue
        macro = claim(f"HLSFLOW_{names[first].upper()}")
        rows = _rows(_entries(first, first.contents or (), storage)[0], first.shape)
        text = Listing(f"#define {macro} {{ \\", tuple(f"{row} \\" for row in rows), "}")
        original, *copies = (
            Line(f"static const {storage.declarator(table, names[table])} = {macro};") for table in (first, *others)
        )
        # Simulation needs only one, and each takes the compiler time.
        aliases = tuple(Line(f"static const auto &{names[table]} = {names[first]};") for table in others)
        definitions.append((text, original, Simulated(aliases, tuple(copies))))
    return definitions


def initialised(buffer: Buffer, name: str, storage: StoragePrinter, claim: Callable[[str], str]) -> Block:
    """`claim` hands out any further name that the definition needs."""
    qualifiers = "static const" if buffer.lifetime is Lifetime.TABLE else "static"
    declaration = f"{qualifiers} {storage.declarator(buffer, name)}"
    contents = buffer.contents or (0,)
    if buffer.shape and not any(contents):
        return (Line(f"{declaration} = {{}};"),)
    entries, plain_type = _entries(buffer, contents, storage)
    if not buffer.shape:
        return (Line(f"{declaration} = {entries[0]};"),)
    rows = _rows(entries, buffer.shape)
    if len(buffer.shape) == 1 and len(line := f"{declaration} = {{{', '.join(entries)}}};") < COLUMNS - 4:
        return (Line(line),)
    if buffer.size <= MAX_CLASS_ENTRIES or not plain_type:
        return (Listing(f"{declaration} = {{", rows),)
    numbers = claim(f"{name}_numbers")
    array = f"{storage.element(buffer)}{extents(buffer)}"
    return (
        Simulated((Line(f"static {plain_type} const {numbers}{extents(buffer)} ="),), (Line(f"{declaration} ="),)),
        Listing("{", rows),
        Simulated((Line(f"{qualifiers} auto &{name} = hlsflow::converted<{array}>({numbers});"),)),
    )


def _entry(pattern: int, cpp_type: CppType) -> str:
    """The literal that has the low bits of `pattern`."""
    if cpp_type.struct:
        return f"{{{', '.join(_entry(pattern >> each.lowest, each.type) for each in cpp_type.members)}}}"
    raw = integer_type(cpp_type.bits, cpp_type.signed and not cpp_type.is_float).wrap(pattern)
    if cpp_type.is_fixed:
        return assignable(fixed_literal(raw, cpp_type.point, cpp_type), cpp_type).text
    return literal(Constant(raw, Float(cpp_type.bits) if cpp_type.is_float else None)).text


def _entries(buffer: Buffer, contents: Sequence[int], storage: StoragePrinter) -> tuple[list[str], str | None]:
    """The elements as literals, and the built-in type that has those literals, unless it is the elements' own."""
    dtype, cpp_type = buffer.dtype, storage.type_of(buffer)
    if cpp_type.is_fixed and dtype.bits <= DOUBLE_PRECISION:
        return [repr(math.ldexp(raw, -dtype.fracs)) for raw in contents], "double"
    if cpp_type.is_fixed or cpp_type.struct:
        return [_entry(raw, cpp_type) for raw in contents], None
    if isinstance(dtype, Float):
        return [literal(Constant(raw, dtype)).text for raw in contents], None
    if dtype.bits > 64:
        spelled = [string_literal(hex(raw)) if buffer.shape else literal(Constant(raw)).text for raw in contents]
        return spelled, "const char *"
    plain_type = "int" if dtype.bits < 32 else f"{'' if dtype.signed else 'unsigned '}long long"
    if not dtype.signed and max(contents) > 0xFFFF:  # More likely bit patterns than quantities.
        return [f"0x{raw:0{-(-dtype.bits // 4)}x}" for raw in contents], plain_type
    return [literal(Constant(raw)).text for raw in contents], plain_type


def _rows(entries: Sequence[str], shape: tuple[int, ...]) -> tuple[str, ...]:
    """The lines inside an initialiser's outermost braces, in columns. Each row of the last dimension starts a line."""
    width = max(map(len, entries))
    step = entries_per_line(width + 2)
    sizes = [math.prod(shape[dim:]) for dim in range(1, len(shape))]
    lines = []
    for row in range(0, len(entries), shape[-1]):
        for start in range(row, row + shape[-1], step):
            end = min(start + step, row + shape[-1])
            opening, closing = (sum(edge % size == 0 for size in sizes) for edge in (start, end))
            columns = ", ".join(entry if entry[0] == "{" else entry.rjust(width) for entry in entries[start:end])
            lines.append(f"{('{' * opening).rjust(len(sizes))}{columns}{'}' * closing},")
    return tuple(lines)
