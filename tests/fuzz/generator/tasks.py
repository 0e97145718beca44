"""Regions of tasks that cannot deadlock: a chain, in which each task feeds the next through a stream.

A stream carries either a known number of words, or any number and then one with an end mark. In a ring, the last
task also answers each word, and the first waits for that answer before it sends the next.
"""

from typing import NamedTuple

from tests.fuzz.generator import expressions, statements, subscripts
from tests.fuzz.generator.scopes import Bounded, Function, Scope, Stage, Tensor, Value, indented
from tests.fuzz.oracle.dtypes import Type, UInt


class Link(NamedTuple):
    name: str
    dtype: Type
    # None for a stream that ends with a mark in the top bit.
    words: int | None


def region(w, scope):
    count, rounds = w.between(2, 3), w.between(1, 9)
    # Two tasks that shared a written tensor would run in turn, and the first would wait for room for ever.
    own = [t for t in scope.tensors if not t.text.startswith(("row", "P"))]
    if not own:
        return statements.store(w, scope)
    owners = [w.between(0, count) if tensor.writable else count for tensor in own]
    owners[0] = count if len(own) == 1 else owners[0]
    answers = Link(w.name("link"), w.dtype(), rounds) if w.chance(30) else None
    links, calls, source = [answers] if answers else [], [], None
    for number in range(count):
        is_last = number == count - 1
        tensors = [t._replace(writable=o < count) for t, o in zip(own, owners, strict=True) if o in (number, count)]
        may_print = scope.may_print and (number == 0 if answers else is_last)
        inner = Scope(tensors, may_print=may_print, may_call=w.chance(30), runs=scope.runs, depth=2)
        rounds = rounds if source is None else source.words
        target = answers if is_last else answers._replace(name=w.name("link")) if answers else _link(w, rounds)
        awaited = None if source else answers
        name, streams = w.name("task"), [link.name for link in (source, target, awaited) if link]
        parameters = ", ".join([*(tensor.text for tensor in tensors), *streams])
        body = _task(w, inner, rounds, source, target, awaited)
        w.functions.append(Function(name, ["@hcl.def_()", f"def {name}({parameters}):", *indented(body)]))
        links += [] if is_last else [target]
        calls.append(f"{name}({parameters})")
        source = target
    declarations = [f"{link.name} = hcl.stream({link.dtype}, {w.among([1, 2, 2, 3, 8])})" for link in links]
    return [*declarations, "with hcl.dataflow():", *indented(calls)]


def _link(w, rounds):
    if rounds is None or w.chance(40):
        return Link(w.name("link"), UInt(w.among(w.widths) + 1), None)
    return Link(w.name("link"), w.dtype(), rounds * w.among([1, 1, 2]))


def _task(w, scope, rounds, source, target, awaited):
    w.statements_left += 2
    lines = statements.scalar(w, scope) if scope.tensors else _first_scalar(w, scope)
    inner, word = scope.inner(trips=rounds or 9), w.name("word")
    body = [f"{word} = {source.name}.get()"] if source else []
    if rounds is None:
        head = "with hcl.while_(True):"
        body += [f"with hcl.if_({word}[{source.dtype.bits - 1}]):", "    hcl.break_()"]
    else:
        counter, tag = w.name("i"), w.name("L")
        head = f"with hcl.for_(0, {rounds}, tag={tag!r}) as {counter}:"
        inner.bounded.append(Bounded(counter, 0, rounds - 1))
        w.stages.append(Stage(tag, 1))
    if source:
        inner.values.append(Value(word, source.dtype.kind))
    body += statements.block(w, inner, w.between(0, 2))
    body += _send(w, inner, word if source else None, target, rounds) if target else _keep(w, inner, word)
    if awaited:
        body += [*statements.block(w, inner, w.between(0, 1)), f"{word} = {awaited.name}.get()", *_keep(w, inner, word)]
    ending = [f"{target.name}.put({1 << target.dtype.bits - 1})"] if target and target.words is None else []
    return [*lines, head, *indented(body), *ending]


def _first_scalar(w, scope):
    name, dtype = w.name("x"), w.dtype()
    scope.tensors.append(Tensor(name, (), dtype))
    return [f"{name} = hcl.scalar(1, {name!r}, {dtype})"]


def _keep(w, scope, word):
    kept = w.among([tensor for tensor in scope.tensors if tensor.writable][:2])
    shown = [f"hcl.print([hcl.cast(hcl.Int(32), {word})], 'word %d\\n')"] * (scope.may_print and w.chance(50))
    return [f"{subscripts.element(w, scope, kept)} += {word} + {expressions.expression(w, scope, 1).text}", *shown]


def _send(w, scope, word, target, rounds):
    def value():
        text = expressions.expression(w, scope, 1).text
        return f"{word} + {text}" if word else text

    if target.words is not None:
        return [f"{target.name}.put({value()})" for _ in range(target.words // rounds)]
    put = f"{target.name}.put(hcl.cast({UInt(target.dtype.bits - 1)}, {value()}))"
    return [f"with hcl.if_({expressions.condition(w, scope)}):", f"    {put}"] if w.chance(70) else [put]
