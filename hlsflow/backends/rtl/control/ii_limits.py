"""Says, in the user's terms, what keeps a loop from a smaller initiation interval and what to try."""

from __future__ import annotations

from hlsflow.backends.rtl.outcomes import LoopLimit
from hlsflow.backends.rtl.prepare.bursts.channels import ChannelEnd
from hlsflow.backends.rtl.scheduling.schedule import Bottleneck
from hlsflow.ir.statements import Function, Program
from hlsflow.ir.storage import Buffer, Stream
from hlsflow.support.wording import counted

_PLACES_SHOWN = 3


def _slowest_extern(callee: Function, interval: int) -> Function | None:
    return next((function for function, block in Program(callee).externs.items() if block.ii == interval), None)


def explain(bottleneck: Bottleneck) -> LoopLimit:
    subject, count = bottleneck.subject, bottleneck.count
    name = subject if isinstance(subject, str) else repr(subject.name)
    places = ", ".join(list(dict.fromkeys(location.brief for location in bottleneck.locations))[:_PLACES_SHOWN])
    if limit := bottleneck.limit:
        return LoopLimit.of(
            f"limit({limit.kind}={limit.instances}) of {limit.stage} ({limit.location.brief})",
            f"each iteration occupies {name} for {count} cycles in all ({places})",
            "Allow more instances.",
        )
    match bottleneck.kind, subject:
        case "writes", _:
            return LoopLimit.of(
                f"the one write port of the RAM that holds {name}",
                f"each iteration writes it {count} times ({places})",
                "Partition it, or bind it to a RAM with two, if the part has any.",
            )
        case "ports", _ if bottleneck.has_one_port:
            return LoopLimit.of(
                f"the one port of {name}",
                f"each iteration accesses it {count} times ({places})",
                "Give its interface ports=2, or partition it.",
            )
        case "ports", Buffer(bank_of=str(whole)):
            return LoopLimit.of(
                f"the ports of a bank of {whole!r}",
                f"each iteration may access it {count} times ({places})",
                "Give it more banks, or cyclic ones, along the dimension in which these subscripts differ.",
            )
        case "ports", _:
            return LoopLimit.of(
                f"the ports of {name}",
                f"each iteration accesses it {count} times ({places})",
                "Partition it, or keep its elements with reuse_at.",
            )
        case "words", ChannelEnd(channel=channel):
            return LoopLimit.of(
                f"the bus of {channel.array.name!r}",
                f"each iteration takes {count} transfers ({places})",
                "Give its interface a larger width, if these elements are neighbours, or keep them on chip with "
                "buffer_at.",
            )
        case "words", _:
            return LoopLimit.of(
                f"the stream {name}",
                f"each iteration moves {count} words ({places})",
                "Pack them into one with hcl.pack.",
            )
        case "callee", Function() as callee if slow := _slowest_extern(callee, count):
            return LoopLimit.of(f"the extern {slow.name!r} ({places}), which takes a call only every {count} cycles")
        case "callee", _:
            held = f"a port of {bottleneck.rams[0].name!r}" if bottleneck.rams else "a memory of its own, or prints,"
            return LoopLimit.of(
                f"the function {name} ({places}), which holds {held} for {count} cycles",
                advice="Partition the tensors that it uses, or make it inline.",
            )
        case "bounds", _:
            return LoopLimit.of(
                f"the loop's bounds ({places}), which take more than a cycle to test", advice="Lower the clock."
            )
        case _, "exit":
            return LoopLimit.of(
                f"the exit test ({places}), which the next iteration must wait for",
                advice="Simplify it, or lower the clock.",
            )
        case _, "print":
            return LoopLimit.of(
                f"the order of the prints ({places})", advice="Print values that are ready at the same time."
            )
        case _, Stream():
            return LoopLimit.of(
                f"the order of the gets and puts ({places})", advice="Do all the gets of an iteration before its puts."
            )
        case _, Buffer(shape=()) as register:
            choice = " If a counter chooses among its registers, unroll that loop, or keep it in a RAM."
            return LoopLimit.of(
                "a recurrence",
                f"the dependence through {register.bank_of or register.name!r} ({places}) needs each iteration's value "
                "for the next",
                "Interleave independent ones with reorder, give a reduction more lanes, or lower the clock."
                + choice * bool(register.bank_of),
                is_recurrence=True,
            )
    return LoopLimit.of(
        "a recurrence",
        f"the dependence through {name} ({places}) reaches {counted(count, 'iteration')} ahead",
        "Reorder the loops so that the same element recurs less often, or lower the clock.",
        is_recurrence=True,
    )
