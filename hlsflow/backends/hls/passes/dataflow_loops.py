"""Puts loops of tasks into Vitis's canonical form: from 0, by 1, to a constant or a parameter, with plain arguments.

for t in range(1, n, 2):              def t_loop(trips, A):
    load(A, t + 1); ...         ->        for t in range(trips): load(A, t); ...      # It computes 2 * t + 2 itself.
"""

from __future__ import annotations

from dataclasses import replace

from hlsflow.ir.builder import Builder
from hlsflow.ir.rewrite import Rewriter, inlined
from hlsflow.ir.statements import Body, Call, Dataflow, For, Function, Return, Statement, exits, walk
from hlsflow.ir.values import FALSE, Constant, Counter, Variable
from hlsflow.schedule.function_extraction import extracted


def with_canonical_loops(function: Function) -> Function:
    if not any(isinstance(statement, For) and statement.overlaps for statement in walk(function.body)):
        return function
    return replace(function, body=_body(function.body))


def _body(body: Body) -> Body:
    rewritten = (statement.with_bodies(*map(_body, statement.bodies)) for statement in body)
    return tuple(_canonical(each) if isinstance(each, For) and each.overlaps else each for each in rewritten)


def _canonical(loop: For) -> Statement:
    old, build = loop.counter, Builder(loop.location)
    trips = build.maximum(build.floordiv(build.add(build.sub(old.end, old.begin), old.step - 1), old.step), 0)
    bound = trips if isinstance(trips, Constant) else Variable(f"{loop.label}_trips", trips.type, trips.range)
    counter = Counter(old.name, FALSE, bound)
    body = Rewriter({old: build.add(old.begin, build.mul(counter, old.step))}).body(loop.body)
    body = tuple(
        each.with_bodies(tuple(map(_plain, each.body))) if isinstance(each, Dataflow) else each for each in body
    )
    loop = replace(loop, counter=counter, body=body)
    if isinstance(bound, Constant):
        return loop
    call = extracted((loop,), f"{loop.label}_dataflow")
    return replace(call, arguments=tuple(trips if argument is bound else argument for argument in call.arguments))


def _plain(task: Statement) -> Statement:
    """The task, with what its arguments compute moved inside it."""
    if not isinstance(task, Call) or not any(value.operands for value in task.inputs):
        return task
    body = inlined(task)
    body = body[:-1] if body and isinstance(body[-1], Return) else body
    if not body or Return in exits(body):
        return extracted((task,), f"{task.function.name}_task")
    call, old = extracted(body, task.function.name), task.function
    function = replace(call.function, location=old.location, operators=old.operators)
    return replace(call, function=function, location=task.location)
