"""Puts dataflow regions into Vitis's canonical form: a function of nothing but channels and calls."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from hlsflow.ir.statements import Body, Call, Dataflow, Declare, For, Function, Statement, walk
from hlsflow.ir.storage import Buffer, Lifetime, Stream
from hlsflow.ir.values import Constant, Value, Variable


def is_region(function: Function) -> bool:
    """Whether `function` is one dataflow region in canonical form."""
    return _is_canonical(function.body)


def region_bodies(function: Function) -> list[Body]:
    """The bodies in `function` that have the pragma: its own, or those of loops whose iterations overlap."""
    loops = (each.body for each in walk(function.body) if isinstance(each, For) and each.overlaps)
    return [function.body] if is_region(function) else list(loops)


def _is_canonical(body: Body) -> bool:
    *channels, region = body or (None,)
    return (
        isinstance(region, Dataflow)
        and all(isinstance(channel, Declare) and is_channel(channel.storage) for channel in channels)
        and not any(value.operands for task in region.body for value in task.inputs)
    )


def with_canonical_regions(function: Function) -> Function:
    """`function` with each region moved into a function of its own, along with the channels that only it uses."""
    checks_sizes = any(isinstance(parameter, Buffer) and parameter.holds for parameter in function.parameters)
    if (is_region(function) and not checks_sizes) or not any(
        isinstance(statement, Dataflow) for statement in walk(function.body)
    ):
        return function
    mentions = Counter(mentions_of(function.body))

    def outlined(body: Body) -> Body:
        declarations = {s.storage: s for s in body if isinstance(s, Declare) and is_channel(s.storage)}
        moved: set[Statement] = set()
        statements: list[Statement] = []
        for statement in body:
            if isinstance(statement, For) and statement.overlaps and _is_canonical(statement.body):
                statements.append(statement)
                continue
            if isinstance(statement, Dataflow):
                inside = Counter(mentions_of(statement.body))
                own = [declarations[s] for s in inside if s in declarations and inside[s] == mentions[s]]
                moved.update(own)
                statement = _call_of(statement, own, f"{function.name}_dataflow")
            statements.append(statement.with_bodies(*map(outlined, statement.bodies)))
        return tuple(statement for statement in statements if statement not in moved)

    return replace(function, body=outlined(function.body))


def is_channel(storage: Buffer | Stream) -> bool:
    return isinstance(storage, Stream) or storage.lifetime is Lifetime.LOCAL


def mentions_of(body: Body) -> Iterator[Buffer | Stream]:
    return (storage for statement in walk(body) for storage in statement.storage_operands)


def _call_of(region: Dataflow, channels: list[Declare], name: str) -> Call:
    own = {channel.storage for channel in channels}
    parameters: dict[Value | Buffer | Stream, Variable | Buffer | Stream] = {}
    tasks = []
    for task in region.body:
        assert isinstance(task, Call)
        for parameter, argument in task.bindings.items():
            if argument in parameters or argument in own or isinstance(argument, Constant):
                continue
            if isinstance(argument, Value):
                parameters[argument] = Variable(parameter.name, argument.type, argument.range)
            elif isinstance(argument, Stream):
                parameters[argument] = replace(argument)
            elif argument.lifetime is not Lifetime.TABLE:
                parameters[argument] = replace(argument, lifetime=Lifetime.PARAMETER, contents=None, resource=None)
        tasks.append(replace(task, arguments=tuple(parameters.get(a, a) for a in task.arguments)))
    body: Body = (*channels, replace(region, body=tuple(tasks)))
    function = Function(name, tuple(parameters.values()), (), body, region.location)
    return Call(function, tuple(parameters), location=region.location)
