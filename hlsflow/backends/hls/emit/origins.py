"""Follows each line of C++ through the templates, so that a report can say which Python it came from."""

from __future__ import annotations

from hlsflow.errors import Location

# No line of C++ starts with this.
_MARK = "\0"


# For each line of a file, the lines of Python that it was made from.
LineOrigins = tuple[tuple[Location, ...], ...]


class Origins:
    def __init__(self) -> None:
        self._marked: list[tuple[Location, ...]] = []

    def mark(self, sources: tuple[Location, ...]) -> str:
        """A line that gives `sources` to the lines after it."""
        self._marked.append(sources)
        return f"{_MARK}{len(self._marked) - 1}"

    def split(self, text: str) -> tuple[str, LineOrigins]:
        """`text` without its marks, and the sources of each line that is left."""
        lines, origins = [], []
        sources: tuple[Location, ...] = ()
        for line in text.split("\n"):
            if line.startswith(_MARK):
                sources = self._marked[int(line[1:])]
            else:
                lines.append(line)
                origins.append(sources)
        return "\n".join(lines), tuple(origins)
