"""Lets a scalar be declared by its first store, so that none is declared with a value which nothing reads."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from hlsflow.ir.statements import Body, Call, Declare, Function, If, Load, Return, Statement, Store, walk
from hlsflow.ir.storage import Buffer, Lifetime


def with_tidy_locals(function: Function) -> Function:
    return replace(function, body=_with_sunk_declarations(_with_returns_in_arms(function.body)))


def _is_scalar_local(storage: object) -> bool:
    return isinstance(storage, Buffer) and not storage.shape and storage.lifetime is Lifetime.LOCAL


def _with_returns_in_arms(body: Body) -> Body:
    """`if (c) r = a; else r = b; return r;` becomes `if (c) return a; else return b;`."""
    match body:
        case (*before, If() as branch, Load(result, buffer), Return((returned,))) if returned is result:
            if _is_scalar_local(buffer) and (returning := _returning(branch, buffer)):
                return *before, returning
    return body


def _returning(last: Statement, buffer: Buffer) -> Statement | None:
    """`last`, with a return for the store to `buffer` in which each of its paths ends, if they all do."""
    if isinstance(last, Store) and last.buffer is buffer:
        return Return((last.value,), location=last.location)
    if not isinstance(last, If) or last.merges or not all(last.bodies):
        return None
    arms = [(*arm[:-1], end) for arm in last.bodies if (end := _returning(arm[-1], buffer))]
    return last.with_bodies(*arms) if len(arms) == len(last.bodies) else None


def _with_sunk_declarations(body: Body) -> Body:
    """A scalar that only one arm of a branch uses is declared there, where its first store can declare it."""
    scalars = {each.storage: each for each in body if isinstance(each, Declare) and _is_scalar_local(each.storage)}
    # For each, the arms that use it. None stands for any other statement.
    users: dict[Declare, set[tuple[If, int] | None]] = defaultdict(set)
    for statement in body if scalars else ():
        for arm, part in enumerate(statement.bodies if isinstance(statement, If) else [(statement,)]):
            for each in walk(part):
                for storage in () if isinstance(each, Declare) else scalars.keys() & set(each.storage_operands):
                    users[scalars[storage]].add((statement, arm) if isinstance(statement, If) else None)
    sunk: dict[object, list[Declare]] = defaultdict(list)
    for declaration in scalars.values():
        if len(places := users[declaration]) == 1 and None not in places:
            sunk[next(iter(places))].append(declaration)
    moved = {declaration for declarations in sunk.values() for declaration in declarations}

    def rebuilt(statement: Statement) -> Statement:
        bodies = ((*sunk.get((statement, arm), ()), *inner) for arm, inner in enumerate(statement.bodies))
        return statement.with_bodies(*map(_with_sunk_declarations, bodies)) if statement.bodies else statement

    return tuple(rebuilt(statement) for statement in body if statement not in moved)


def first_stores(body: Body) -> set[Store]:
    """The stores that can declare their scalar: each is its first use, and stands in the body that declares it."""
    found: set[Store] = set()
    # The number of the body that declares each scalar that is still unused, and of that which holds each statement.
    home: dict[object, int] = {}
    bodies: dict[Statement, int] = defaultdict(int)
    for number, statement in enumerate(walk(body), 1):
        for arm, inner in enumerate(statement.bodies):
            bodies.update(dict.fromkeys(inner, 2 * number + arm))
        match statement:
            case Declare(Buffer(shape=(), lifetime=Lifetime.LOCAL) as buffer):
                home[buffer] = bodies[statement]
            case Store(buffer) if home.get(buffer) == bodies[statement]:
                found.add(statement)
                del home[buffer]
            case Load() | Store():
                home.pop(statement.buffer, None)
            case Call():
                for argument in statement.storage_operands:
                    home.pop(argument, None)
    return found
