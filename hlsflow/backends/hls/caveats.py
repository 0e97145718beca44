"""What the user is told of Vitis's limits. The C++ may break only those of its rules that a caveat names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from hlsflow.backends.hls.emit.origins import LineOrigins
from hlsflow.errors import HCLError, Location
from hlsflow.ir.storage import Buffer
from hlsflow.support.records import record

# The most that Vitis lets AP_INT_MAX_W be.
_MAX_SYNTHESIZED_BITS = 4096


@record
class Caveat:
    """What Vitis will refuse, or build otherwise. `rule` is the one of `conformance` that the C++ then breaks."""

    message: str
    location: Location
    rule: str | None = None


class NonconformingError(HCLError):
    """The self-check has found C++ that breaks a rule of Vitis, with no warning."""


def width_caveats(widest: int, source: str, origins: LineOrigins, otherwise: Location) -> list[Caveat]:
    """At the first line with so wide a type, or else with the widest operand that leads to one."""
    if widest <= _MAX_SYNTHESIZED_BITS:
        return []

    def width(line: str) -> int:
        return min(max(map(int, re.findall(r"\bap_\w+<(\d+)", line)), default=0), _MAX_SYNTHESIZED_BITS + 1)

    lines = [(line, sources[0]) for line, sources in zip(source.split("\n"), origins, strict=True) if sources]
    _, location = max(lines, key=lambda each: width(each[0]), default=("", otherwise))
    message = (
        f"the C++ has an integer of {widest:,} bits, and Vitis takes at most {_MAX_SYNTHESIZED_BITS:,}. "
        "Narrow the operands, or work on them in parts."
    )
    return [Caveat(message, location, "integer-width")]


def live_state_caveats(states: Sequence[Buffer]) -> list[Caveat]:
    """Vitis makes registers only of arguments, and a reset clears those."""
    message = (
        "the live state {} is an argument in the C++, so in a core that Vitis builds it is 0 after a reset. "
        "Let software write its initial value."
    )
    return [Caveat(message.format(state.name), state.location) for state in states if any(state.contents or ())]


def require_conformance(source: str, origins: LineOrigins, caveats: Sequence[Caveat]) -> None:
    from hlsflow.backends.hls.conformance import violations

    excused = {caveat.rule for caveat in caveats}
    for rule, line, message in violations(source):
        if rule not in excused:
            text = source.split("\n")[line - 1].strip()
            raise NonconformingError(
                f"the C++ breaks Vitis's rule {rule!r} at `{text}`: {message}",
                "This is a fault of hlsflow, not of the design. Please report it.",
                next(iter(origins[line - 1]), None),
            )
