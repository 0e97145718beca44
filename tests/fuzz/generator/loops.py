"""Loops that are sure to end."""

from tests.fuzz.generator import expressions, statements, subscripts
from tests.fuzz.generator.scopes import Bounded, Stage, Tensor, indented
from tests.fuzz.oracle.dtypes import Int, UInt


def most_trips(w, scope):
    extent = w.among(w.extents)
    wanted = w.among([extent, extent, extent - 1, extent - 2, 2, 3, 4, w.between(0, 9)])
    return min(wanted, statements.MAX_RUNS // scope.runs)


def for_loop(w, scope):
    name, tag, trips = w.name("i"), w.name("L"), most_trips(w, scope)
    form = w.weighted("range", plain=8, strided=2, downward=2, triangular=4 * bool(scope.bounded), data=2, data_step=1)
    low = w.among([0, 0, 0, 1, 2, -2])
    high = low + max(trips, 1) - 1
    if form == "plain":
        bounds = f"{low}, {low + trips}"
    elif form == "strided":
        bounds = f"{low}, {low + trips}, {w.between(2, 3)}"
    elif form == "downward":
        bounds = f"{high}, {high - trips}, {w.among([-1, -1, -2])}"
    elif form == "data_step":
        bounds = f"{low}, {low + trips}, {subscripts.within(w, expressions.expression(w, scope, 0, 'int').text, 4)}"
    else:
        if form == "triangular" and (outer := w.recent(scope.bounded)).high - outer.low <= 2 * trips:
            end, low, high = outer.text, outer.low, outer.high
        else:
            end, low = subscripts.within(w, expressions.expression(w, scope, 0, "int").text, high - low + 1), 0
            high = max(trips, 1) - 1
        bounds = w.among(
            [f"{low}, {end}", f"{low}, {end} + 1", f"{end}, {high + 1}", f"{end} + 1, {high + 1}", f"{end}, {low}, -1"]
        )
    inner = _inside(scope, Bounded(name, low, high), trips=high - low + 1)
    is_nest = inner.runs * 2 <= statements.MAX_RUNS and w.chance(25)
    if is_nest:
        before = statements.block(w, inner, 1) if w.chance(35) else []
        body = before + for_loop(w, inner) + (statements.block(w, inner, 1) if w.chance(35) else [])
    else:
        body = statements.block(w, inner)
    w.stages.append(Stage(tag, 1 + is_nest))
    return [f"with hcl.for_({bounds}, tag={tag!r}) as {name}:", *indented(body + _keep_results(w, scope, inner))]


def while_loop(w, scope):
    """The body may read the variable that ends the loop, but only its first or last statement changes it."""
    name, trips = w.name("n"), max(most_trips(w, scope), 1)
    if w.chance(30):
        dtype, trips = UInt(min(trips, 8)), min(trips, 8)
        start, test, step = expressions.expression(w, scope, 1, "int").text, f"{name}.v != 0", f"{name}.v >>= 1"
    else:
        dtype, start, test, step = Int(w.among([8, 32])), 0, f"{name}.v < {trips}", f"{name}.v += {w.among([1, 1, 2])}"
    scope.tensors.append(Tensor(name, (), dtype, writable=False))
    if w.chance(40):
        test = f"hcl.and_({test}, {expressions.condition(w, scope.inner(trips=trips))})"
    counter = [Bounded(w.name("at"), 0, trips - 1)] if start == 0 else []
    inner = _inside(scope, *counter, trips=trips)
    steps_first = w.chance(50)
    if not steps_first:
        inner.exits = tuple(how for how in inner.exits if how != "continue_")
    body = statements.block(w, inner) + _keep_results(w, scope, inner)
    body = [f"{each.text} = {name}.v" for each in counter] + ([step, *body] if steps_first else [*body, step])
    return [f"{name} = hcl.scalar({start}, {name!r}, {dtype})", f"with hcl.while_({test}):", *indented(body)]


def search(w, scope):
    """A loop that learns late that it ends, when the next iterations are well under way."""
    name, tag, trips = w.name("i"), w.name("L"), max(most_trips(w, scope), 1)
    inner = _inside(scope, Bounded(name, 0, trips - 1), trips=trips)
    found = f"hcl.cast(hcl.UInt(8), {subscripts.element(w, inner, w.among(scope.tensors))})"
    test = f"({found} * ({name} + 3) + {name}) % {w.among([3, 5])} == 1"
    parts = [statements.store(w, inner.inner()), [f"with hcl.if_({test}):", "    hcl.break_()"]]
    first = w.between(0, 1)
    w.stages.append(Stage(tag, 1))
    return [f"with hcl.for_(0, {trips}, tag={tag!r}) as {name}:", *indented(parts[first] + parts[1 - first])]


def mutate(w, scope):
    """A perfect nest, in which loop transformations meet every kind of dependence."""
    name, body, inner, counters = w.name("M"), w.name("body"), scope, []
    for _ in range(w.between(1, 3)):
        trips = max(min(most_trips(w, inner), 6), 1)
        counters.append(Bounded(w.name("i"), 0, trips - 1))
        inner = inner.inner(counters[-1], trips=trips, exits=(), depth=scope.depth + 1)
    lines = [f"def {body}({', '.join(each.text for each in counters)}):", *indented(statements.block(w, inner))]
    w.stages.append(Stage(name, len(counters)))
    return [*lines, f"hcl.mutate({tuple(each.high + 1 for each in counters)}, {body}, {name!r})"]


def _inside(scope, *counter, trips):
    leaving = [how for how in scope.exits if how == "return_"]
    return scope.inner(*counter, trips=trips, exits=(*leaving, "continue_", "break_"))


def _keep_results(w, scope, inner):
    """A store of the last thing that a body declared, which would otherwise often be dead."""
    made, targets = inner.tensors[len(scope.tensors) :], [tensor for tensor in scope.tensors if tensor.writable]
    if not (made and targets):
        return []
    return [f"{subscripts.element(w, inner, w.among(targets))} += {subscripts.element(w, inner, made[-1])}"]
