"""What the generator has made of loops and of external accesses. An estimate hands these to the user as they are."""

from __future__ import annotations

from dataclasses import dataclass

from hlsflow.errors import Location


@dataclass(frozen=True)
class RewriteEstimate:
    """An automatic rewrite of a loop. `description` says what the loop now does, and `bits` the memory that it adds."""

    kind: str
    loop: str
    function: str
    location: Location
    description: str
    bits: int


@dataclass(frozen=True)
class AccessEstimate:
    """What the reads, or the writes, of an "m_axi" argument at one line have become."""

    argument: str
    location: Location
    direction: str
    # What one request covers; None if that is a single element. `elements` is None where it is not constant.
    burst: str | None
    elements: int | None
    # The elements that move in a cycle.
    lanes: int
    # The loop for a whole run of which reads are requested ahead.
    ahead: str | None
    # Why there is no burst, or no larger loop.
    reason: str | None


class LoopLimit(str):
    """What keeps a loop from a smaller II. To the user it is a text, of which `cause` is the first clause."""

    cause: str
    is_recurrence: bool

    @staticmethod
    def of(cause: str, detail: str = "", advice: str = "", *, is_recurrence: bool = False) -> LoopLimit:
        limit = LoopLimit(f"{cause}{detail and ': '}{detail}. {advice}".rstrip())
        limit.cause, limit.is_recurrence = cause, is_recurrence
        return limit
