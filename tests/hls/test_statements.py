"""Programs of branches, loops, exits and calls, against an interpreter of the tree or plain Python."""

import operator

import pytest

from hlsflow.backends.hls import generate_cpp
from hlsflow.ir.statements import If
from hlsflow.ir.values import Counter
from hlsflow.lowering import lower_program
from hlsflow.types import Int, UInt
from tests.hls.trees import HERE, argument, build, counter, kernel, load, loop, seeds, simulate, store
from tests.lowering.trees import interpret, random_program


@pytest.mark.parametrize("seed", seeds())
def test_random_programs(seed):
    program, inputs = random_program(seed)
    cpp = generate_cpp(lower_program(program))
    wanted = [
        [number % 2**buffer.dtype.bits for number in numbers]
        for buffer, numbers in zip(program.arguments, interpret(program, inputs), strict=True)
    ]
    assert simulate(cpp, *inputs) == wanted, cpp.source


def test_an_else_alone_runs_on_the_opposite_of_each_comparison():
    """Only a tie tells `<` from `<=`, and random programs seldom have one here."""
    numbers, cases = [1, 2, 3], [(name, mirrored) for name in ("lt", "le", "eq", "ne") for mirrored in (False, True)]
    i, body = counter("i", len(numbers)), []
    inputs = [argument(f"x{n}", Int(8), len(numbers)) for n in range(len(cases))]
    outputs = [argument(f"y{n}", Int(8), len(numbers)) for n in range(len(cases))]
    for (name, mirrored), x, y in zip(cases, inputs, outputs, strict=True):
        value = load(body, x, i)
        test = getattr(build, name)(*((2, value) if mirrored else (value, 2)))
        body.append(If(test, (), (store(y, [i], 1),), location=HERE))
    cpp = kernel([*inputs, *outputs], [loop(i, body)])
    wanted = [
        [int(not getattr(operator, name)(*((2, number) if mirrored else (number, 2)))) for number in numbers]
        for name, mirrored in cases
    ]
    assert simulate(cpp, *[numbers] * len(cases))[len(cases) :] == wanted, cpp.source


@pytest.mark.slow
def test_a_loop_bound_past_31_bits_keeps_its_value():
    """The halved sum has as many bits as the counter, and is unsigned, so it needs a cast."""
    a, b, last = (argument(name, UInt(32)) for name in ("a", "b", "last"))
    body = []
    first = load(body, a)
    i = Counter("i", first, build.shr(build.add(first, load(body, b)), 1))
    cpp = kernel([a, b, last], [*body, loop(i, [store(last, [], i)])])
    assert simulate(cpp, [3_000_000_000], [3_000_000_008])[-1] == [3_000_000_003], cpp.source
