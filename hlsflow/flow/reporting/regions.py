"""Finds the lines of the C++ and of the Verilog that are one loop, or one state of straight-line code."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from hlsflow.errors import Location
from hlsflow.flow.reporting.records import Anchor
from hlsflow.flow.reporting.verilog_origins import MODULE_HEADER
from hlsflow.support.names import Namespace

_HEADING = re.compile(r"    // === (?:State (\w+):)?")
_LABELLED_LOOP = re.compile(r"( *)(\w+): (?:for|while) \(")
# The first and the last of some lines, counted from 1.
LineRange = tuple[int, int]


class VerilogRegions:
    def __init__(self, source: str) -> None:
        # By module and state. A whole module has no state.
        self._ranges: dict[tuple[str, str | None], LineRange] = {}
        module, first, state, state_first = "", 0, None, 0
        for number, line in enumerate(source.splitlines(), 1):
            if header := MODULE_HEADER.match(line):
                module, first = header[1], number
            elif (heading := _HEADING.match(line)) or line == "endmodule":
                if state:
                    self._ranges[module, state] = state_first, number - 1
                state, state_first = heading[1] if heading else None, number
            # The comments above a module say which function it is.
            self._ranges[module, None] = first - 2, number

    def of(self, anchor: Anchor) -> list[LineRange]:
        keys = ((anchor.region.module, state) for state in anchor.region.states or [None])
        return sorted(self._ranges[key] for key in keys if key in self._ranges)


class CppRegions:
    def __init__(self, source: str, origins: Sequence[Sequence[Location]]) -> None:
        self._loops: dict[Location, list[tuple[str, LineRange]]] = defaultdict(list)
        lines = source.splitlines()
        for position, line in enumerate(lines):
            if loop := _LABELLED_LOOP.match(line):
                closing = f"{loop[1]}}}"
                last = next((n for n in range(position, len(lines)) if lines[n].startswith(closing)), position)
                for origin in origins[position]:
                    self._loops[origin].append((loop[2], (position + 1, last + 1)))

    def of(self, anchor: Anchor) -> list[LineRange]:
        """A nest's name joins its loops' labels, and C++ numbers a label that the file has already."""
        if anchor.region.loop is None:
            return []
        name, (position, count) = f"_{Namespace().claim(anchor.region.loop)}_", anchor.region.rank
        by_label = defaultdict(list)
        for label, lines in self._loops[anchor.plain]:
            if stem := _stem_in(name, label):
                by_label[stem].append(lines)
        # The innermost loop of a nest is named last.
        innermost = max(by_label, key=lambda stem: (name.rindex(f"_{stem}_") + len(stem), len(stem)), default=None)
        if innermost is None:
            return []
        # Nests from one line may differ only in their outer loops, as the layers of a network do.
        matches = {
            lines: sum(len(_stem_in(name, label)) for label, _ in self._around(lines)) for lines in by_label[innermost]
        }
        best = max(matches.values())
        alike = [self._whole_nest(lines, name) for lines, match in matches.items() if match == best]
        return [alike[position]] if len(alike) == count else alike

    def _around(self, inner: LineRange) -> set[tuple[str, LineRange]]:
        loops = (loop for loops in self._loops.values() for loop in loops)
        return {(label, lines) for label, lines in loops if lines[0] < inner[0] and inner[1] <= lines[1]}

    def _whole_nest(self, inner: LineRange, name: str) -> LineRange:
        """The outermost loop of a nest is named first."""
        around = self._around(inner)
        firsts = (lines for label, lines in around if any(name[:-1].startswith(f"_{s}_") for s in _stems(label)))
        return min(firsts, default=inner)


def _stem_in(name: str, label: str) -> str:
    """The part of a nest's `name` that stands for the loop with this label, or nothing."""
    return next((stem for stem in _stems(label) if f"_{stem}_" in name), "")


def _stems(label: str) -> tuple[str, str]:
    return label, re.sub(r"(_loop)?(_\d+)?$", "", label)
