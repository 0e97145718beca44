"""The statements of the C++, as the templates lay them out. Each `kind` names its layout."""

from __future__ import annotations

import re
from dataclasses import field, replace
from typing import ClassVar

from hlsflow.backends.hls.expressions.tree import Expression
from hlsflow.errors import Location
from hlsflow.support.records import record

COLUMNS = 110


@record
class Sourced:
    # The lines of Python that it was made from. With none, it has those of the node around it.
    sources: tuple[Location, ...] = field(default=(), kw_only=True, compare=False)


@record
class Line(Sourced):
    kind: ClassVar[str] = "line"
    text: str


@record
class Pragma(Sourced):
    kind: ClassVar[str] = "pragma"
    text: str


@record
class IfChain(Sourced):
    """An `if`, any number of `else if`, and an `else` unless `otherwise` is empty."""

    kind: ClassVar[str] = "branch"
    arms: tuple[tuple[Expression, Block], ...]
    otherwise: Block = ()


@record
class LabelledLoop(Sourced):
    kind: ClassVar[str] = "loop"
    label: str
    header: str
    body: Block


@record
class Simulated(Sourced):
    """Statements for simulation only, and those that take their place in synthesis."""

    kind: ClassVar[str] = "simulated"
    body: Block
    synthesized: Block = ()


@record
class FunctionDefinition(Sourced):
    """`origin` is the file and line of its Python."""

    signature: str
    origin: str
    body: Block
    is_prototype: bool = False


@record
class Listing(Sourced):
    """Lines between `opening` and `closing`, such as the rows of an initialiser."""

    kind: ClassVar[str] = "listing"
    opening: str
    rows: tuple[str, ...]
    closing: str = "};"


Node = Line | Pragma | IfChain | LabelledLoop | Simulated | Listing
Block = tuple[Node, ...]

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\w<[\w<>, -]*>|[(\[{]|[)\]}]|, | (?:\|\||&&|[?:|^&+*-]) ')
_REMARK = re.compile(r'  // [^"]*$')
_BREAK_ORDER = {",": 0, ":": 1, "?": 2, "||": 3, "&&": 4, "|": 5, "^": 5, "&": 5, "+": 6, "-": 6, "*": 7}


def append_merged(nodes: list[Node], node: Node) -> None:
    """Neighbours that are for simulation only share one conditional."""
    last = nodes[-1] if nodes else None
    if isinstance(node, Simulated) and isinstance(last, Simulated) and not last.synthesized:
        both = (replace(inner, sources=inner.sources or each.sources) for each in (last, node) for inner in each.body)
        nodes[-1] = replace(node, body=tuple(both))
    else:
        nodes.append(node)


def without_last(block: Block, needless: Line) -> Block:
    return block[:-1] if block[-1:] == (needless,) else block


def entries_per_line(width: int) -> int:
    """How many entries of a table a line holds: a power of two, so that a reader can count."""
    return 1 << max(0, ((COLUMNS - 8) // width).bit_length() - 1)


def wrapped(text: str, indent: int) -> list[str]:
    """`text` as lines that fit the page where they can, broken after its outermost, loosest operators."""
    room = max(COLUMNS - indent, COLUMNS // 2)
    if len(text) <= room:
        return [text]
    if remark := _REMARK.search(text):
        *lines, last = wrapped(text[: remark.start()], indent)
        return [*lines, last + remark[0]]
    breaks, depth = [], 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0].strip() in _BREAK_ORDER:
            breaks.append((depth, _BREAK_ORDER[token[0].strip()], token.end()))
    lines, start, margin = [], 0, ""
    while len(text) - start > (left := room - len(margin)):
        later = [(depth, order, -end) for depth, order, end in breaks if end > start + left // 4]
        if not later:
            break
        depth, _, end = min([place for place in later if -place[2] <= start + left] or later[:1])
        lines.append(margin + text[start:-end].rstrip())
        start, margin = -end, "    " * min(max(depth, 1), 3)
    return [*lines, margin + text[start:]]
