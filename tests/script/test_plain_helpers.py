"""A function without the decorator that a script calls: it has Python's result, or a warning at its line."""

import functools
import operator

import pytest

import hlsflow as hcl
from hlsflow import cast
from tests.language.kit import no_warnings
from tests.script.oracle import assert_as_in_python, in_python, on_the_cpu, schedule_of

SIGNED, UNSIGNED = [-128, -7, 5, 127], [0, 7, 200, 255]


def calling(helper):
    @hcl.script
    def kernel(A):
        return helper(A[0]), helper(A[1]), helper(A[2]), helper(A[3])

    return kernel


def warnings_of(kernel, *arrays, dtype="int8"):
    with pytest.warns(hcl.TraceWarning) as caught:
        schedule = schedule_of(kernel, *arrays, dtype=dtype)
    return schedule, [each for each in caught if "is no script" in str(each.message)]


@pytest.mark.parametrize(
    ("helper", "dtype", "text"),
    [
        (lambda x: x / 2, "int8", "/ of integers"),
        (lambda x: 9 / (x | 1), "uint8", "/ of integers"),
        (lambda x: x << 4, "int8", "do not fit Int(8)"),
        (lambda x: x << 3 | x >> 5, "uint8", "do not fit UInt(8)"),
        (lambda x: (x << 4) >> 7 > 1, "uint8", "do not fit UInt(8)"),
        (lambda x: 1 << (x & 63), "uint8", "do not fit Int(32)"),
        (lambda x: -x, "int8", "least Int(8)"),
        (lambda x: ~x, "uint8", "never negative"),
        (lambda x: x**5, "int8", "rounded float"),
    ],
)
def test_an_operator_that_differs_is_told_and_the_remedy_mends_it(helper, dtype, text):
    data = SIGNED if dtype == "int8" else UNSIGNED
    schedule, (warning,) = warnings_of(calling(helper), data, dtype=dtype)
    assert text in str(warning.message)
    assert (warning.filename, warning.lineno) == (__file__, helper.__code__.co_firstlineno)
    assert on_the_cpu(schedule, data) != in_python(calling(helper), data)
    with no_warnings():
        assert_as_in_python(calling(hcl.script(helper)), [data], dtype=dtype)


def test_an_operator_that_cannot_differ_is_not():
    def helper(x):
        return ((x & 7) << 4) + -(x >> 1) + ~x + x // 3 + x % 5 + (1 << (x & 15)) + 6 / 3 * x / 2.0

    with no_warnings():
        assert_as_in_python(calling(helper), [SIGNED])


def half(x):
    return x / 2


def halves(items):
    for x in items:
        yield x / 2


class Ratio:
    def __init__(self, top):
        self.top = top

    def __truediv__(self, bottom):
        return self.top / bottom


@hcl.script
def nested_generator(x):
    def inner():
        yield x / 2

    return next(inner())


@pytest.mark.parametrize(
    "route",
    [
        lambda x: half(x),
        hcl.script(lambda x: max([x, x + 1], key=half)),
        hcl.script(lambda x: sum(map(half, [x]))),
        hcl.script(lambda x: sum(halves([x]))),
        hcl.script(lambda x: Ratio(x) / 2),
        nested_generator,
    ],
)
def test_it_is_told_however_the_script_reaches_it(route):
    assert len(warnings_of(calling(route), SIGNED)[1]) == 1


def total_of_halves(x):
    return sum(each / 2 for each in [x, x])


def test_the_function_around_a_comprehension_is_named():
    assert "calls total_of_halves, which" in str(warnings_of(calling(total_of_halves), SIGNED)[1][0].message)


def test_a_generator_is_not_told_to_become_a_script():
    assert "a generator cannot be" in str(warnings_of(calling(nested_generator), SIGNED)[1][0].message)


def test_a_script_is_not_blamed_for_a_built_in_that_it_calls():
    with pytest.warns(hcl.TraceWarning, match="calls an operator through a built-in"):
        schedule_of(calling(functools.partial(operator.truediv, 9)), SIGNED)


def test_a_helper_that_writes_a_scalar_parameter_is_told():
    def less(n):
        n -= 1
        return n

    @hcl.script
    def kernel(n):
        return less(n) + n

    assert "changes the caller's n" in str(warnings_of(kernel, 5)[1][0].message)


def test_a_loop_is_told_only_of_the_types_that_it_ends_with():
    def negative(x):
        return -x

    @hcl.script
    def kernel(A):
        total = 0
        for x in A:
            total += negative(x >> 1)
        return total

    with no_warnings():
        assert_as_in_python(kernel, [SIGNED])


def with_branch(x):
    result = hcl.scalar(0, dtype=hcl.Int(8))
    with hcl.if_(x != 5):
        result.v = half(x)
    return result.v


def with_cast(x):
    return cast("int8", x / 2)


@pytest.mark.parametrize(
    ("helper", "expected"),
    [(with_branch, [-64, -3, 0, 63]), (with_cast, [-64, -3, 2, 63]), (hcl.def_()(half), [-64, -3, 2, 63])],
)
def test_a_helper_in_the_language_keeps_its_operators_in_silence(helper, expected):
    with no_warnings():
        assert on_the_cpu(schedule_of(calling(helper), SIGNED), SIGNED)[1:] == expected


def test_a_kernel_that_is_no_script_is_not_told():
    def kernel(A):
        A[0] = half(A[0])

    with no_warnings():
        assert on_the_cpu(schedule_of(kernel, [-7]), [-7]) == [[-3]]
