"""Rewrites across the call graph. A `Call` holds its callee, so a changed function needs new callers up to the top."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Generic, TypeVar

from hlsflow.ir.statements import Argument, Body, Call, Function, Program, Statement, walk
from hlsflow.ir.storage import Buffer

Key = TypeVar("Key", bound=Hashable)


class CallGraphRewriter(Generic[Key]):
    """Makes one version of a function for each key: what a call site knows, such as how its arguments are banked.

    `rewrite(function, key)` makes a version. It reaches the callees through `call` or `relinked`, so that call sites
    with equal keys go on sharing one function.
    """

    def __init__(self, rewrite: Callable[[Function, Key], Function]) -> None:
        self._rewrite = rewrite
        self._versions: dict[tuple[Function, Key], Function] = {}

    def function(self, function: Function, key: Key) -> Function:
        if (function, key) not in self._versions:
            self._versions[function, key] = self._rewrite(function, key)
        return self._versions[function, key]

    def call(self, call: Call, key: Key, arguments: tuple[Argument, ...] | None = None) -> Call:
        """`call`, of its callee's version for `key`. Give `arguments` if that version has other parameters."""
        callee, arguments = self.function(call.function, key), call.arguments if arguments is None else arguments
        is_same = callee is call.function and arguments == call.arguments
        return call if is_same else replace(call, function=callee, arguments=arguments)

    def relinked(self, function: Function, key_of: Callable[[Call], Key]) -> Function:
        """`function`, with each call turned to the version for its key; the same object if none changes."""
        if not function.callees:
            return function
        body = rewrite_calls(function.body, lambda call: self.call(call, key_of(call)))
        return function if body == function.body else replace(function, body=body)

    def program(self, program: Program, key: Key) -> Program:
        """`program`, with the version of its top function for `key`."""
        return replace(program, top=self.function(program.top, key))


def rewrite_functions(program: Program, rewrite: Callable[[Function], Function]) -> Program:
    """Apply `rewrite` to each function once, callees first. The function that it gets already calls the new ones."""
    graph: CallGraphRewriter[None] = CallGraphRewriter(lambda old, _: rewrite(graph.relinked(old, lambda _: None)))
    return graph.program(program, None)


def built_callees(body: Body) -> list[Function]:
    """The functions that `body` reaches and whose own bodies become hardware, which an extern's model does not."""
    found: dict[Function, None] = {}
    pending = [call.function for call in walk(body) if isinstance(call, Call)]
    for function in pending:
        if not function.extern and function not in found:
            found[function] = None
            pending += function.callees
    return list(found)


def built_statements(body: Body) -> Iterator[Statement]:
    """Those of `body` and of its `built_callees`."""
    return walk((*body, *(statement for function in built_callees(body) for statement in function.body)))


def with_their_parameters(program: Program, buffers: Iterable[Buffer]) -> set[Buffer]:
    """`buffers`, and each parameter of a callee that may stand for one of them."""
    found = set(buffers)
    for function in reversed(program.functions) if found else ():
        for call in walk(function.body):
            if isinstance(call, Call):
                found.update(parameter for parameter, argument in call.buffer_bindings.items() if argument in found)
    return found


def rewrite_calls(body: Body, rewrite: Callable[[Call], Call]) -> Body:
    """`body` with `rewrite` applied to each call. A statement in which nothing changes stays the same object."""

    def rewritten(statement: Statement) -> Statement:
        if isinstance(statement, Call):
            return rewrite(statement)
        bodies = tuple(rewrite_calls(inner, rewrite) for inner in statement.bodies)
        return statement if bodies == statement.bodies else statement.with_bodies(*bodies)

    return tuple(map(rewritten, body))
