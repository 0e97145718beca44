"""`if_`, `elif_` and `else_`."""

import re

import numpy as np
import pytest

import hlsflow as hcl
from tests.language.kit import DATA, Cases, grid, mlir, no_warnings, on_cpu, one_warning, traced
from tests.support import check


@hcl.def_
def counted(count, value):
    count.v += 1
    return value


def test_chains():
    cases = Cases(grid(range(-1, 5), range(3)))

    @cases.add(lambda x, y: 1 if x == 0 else (2 if y else 0) if x == 1 else 3)
    def else_follows_the_indentation(A, x, y):
        r = hcl.scalar(0)
        with hcl.if_(x == 0):
            r.v = 1
        with hcl.elif_(x == 1):
            with hcl.if_(y):
                r.v = 2
        with hcl.else_():
            r.v = 3
        return r

    @cases.add(lambda x, y: 7 if x == 2 else 0)
    def arms_may_be_empty(A, x, y):
        r = hcl.scalar(0)
        with hcl.if_(x == 0):
            pass
        with hcl.elif_(x == 1):
            pass
        with hcl.elif_(x == 2):
            r.v = 7
        with hcl.else_():
            pass
        return r

    @cases.add(lambda x, y: min(max(x, 0), 3) if x >= 0 else 3)
    def a_call_in_a_condition_runs_only_if_the_earlier_tests_fail(A, x, y):
        count = hcl.scalar(0)
        with hcl.if_(x == 0):
            pass
        for n in range(1, 4):
            with hcl.elif_(counted(count, x) == n):
                pass
        return count

    @cases.add(lambda x, y: 0 if x < 1 else 10 * (y > 0) + 1 + 100 * (x > 2))
    def a_helper_in_a_condition_keeps_its_own_branches(A, x, y):
        r = hcl.scalar(0)

        def noted():
            with hcl.if_(y > 0):
                r.v += 10
            r.v += 1
            return x > 2

        with hcl.if_(x < 1):
            pass
        with hcl.elif_(noted()):
            r.v += 100
        return r

    @cases.add(lambda x, y: -1 if x < 0 else int(DATA[x] > 2))
    def a_read_in_a_condition_is_guarded(A, x, y):
        with hcl.if_(x < 0):
            hcl.return_(-1)
        with hcl.elif_(A[x] > 2):
            hcl.return_(1)
        with hcl.else_():
            hcl.return_(0)

    @cases.add(lambda x, y: (0 if y == 0 else 1 if y == 1 else 2) if x > 0 else 0)
    def chains_nest_in_later_arms(A, x, y):
        count = hcl.scalar(0)
        with hcl.if_(x <= 0):
            pass
        with hcl.else_():
            with hcl.if_(y == 0):
                pass
            with hcl.elif_(counted(count, y) == 1):
                pass
            with hcl.elif_(counted(count, y) == 2):
                pass
        return count

    @cases.add(lambda x, y: 5 if x > 1 else 6)
    def constant_conditions(A, x, y):
        r = hcl.scalar(0)
        with hcl.if_(False):
            r.v = A[100]
        with hcl.elif_(x > 1):
            r.v = 5
        with hcl.elif_(True):
            r.v = 6
        with hcl.else_():
            r.v = 7
        return r

    @cases.add(lambda x, y: 1 if x < 0 else 2 if DATA[x] == 4 else 0)
    def a_condition_may_be_read_on_the_line_before(A, x, y):
        r = hcl.scalar(0)
        with hcl.if_(x < 0):
            r.v = 1
        is_four = A[x] == 4
        with hcl.elif_(is_four):
            r.v = 2
        return r

    cases.check()


def test_the_reads_of_an_elif_stand_in_the_else_region():
    def kernel(A):
        a, b = hcl.scalar(A[0], "a", hcl.UInt(16)), hcl.scalar(A[1], "b", hcl.UInt(16))
        with hcl.if_(a.v == 0):
            A[2] = 1
        with hcl.elif_(b.v == 1):
            A[2] = 2

    text = mlir(traced(kernel, (3,)))
    before, after = text.split("} else {")
    scalar_read = r"affine\.load %\w+\[\].*memref<i16>"
    assert len(re.findall(scalar_read, before)) == 1
    assert re.search(scalar_read + r"(?s:.*)arith\.cmpi(?s:.*)scf\.if", after)


def test_return_in_both_arms_of_a_body():
    def kernel(A):
        def stepped(x):
            with hcl.if_(x > 5):
                hcl.return_(x + 2)
            with hcl.else_():
                hcl.return_(x + 1)

        return hcl.compute(A.shape, lambda i: stepped(A[i]))

    with no_warnings():
        s = traced(kernel, (10,))
    assert "call" not in mlir(s)
    check(s, [range(10)], [[x + 2 if x > 5 else x + 1 for x in range(10)]])


def test_a_python_return_in_an_arm_gives_its_value_always_and_warns():
    def kernel(A, B):
        def stepped(i):
            with hcl.if_(A[i] > 5):
                B[i] = 1
                return A[i] + 2  # warns
            with hcl.else_():
                return A[i] + 1

        return hcl.compute(A.shape, stepped)

    with one_warning(r"hcl\.return_"):
        s = traced(kernel, (10,), (10,))
    check(s, [range(10)], [np.arange(10) > 5, np.arange(10) + 2])


def _constant(A, x):
    with hcl.if_(x > 0):
        return 7  # warns


def _known_before(A, x):
    with hcl.if_(x > 0):
        return x  # warns
    return 0


def _from_two_levels(A, x):
    with hcl.if_(x > 0):
        with hcl.if_(x > 1):
            return A[2]  # warns


def _over_lines(A, x):
    with hcl.if_(x > 0):
        return hcl.select(x > 9, A[x - 10], A[2])  # warns


def _reduced(A, x):
    k = hcl.reduce_axis(0, 8)
    with hcl.if_(x > 0):
        return hcl.sum(A[k], axis=k)  # warns


@hcl.def_
def _in_a_function(A, x):
    with hcl.if_(x > 0):
        return A[5]  # warns


def _used_after(A, x):
    with hcl.if_(x > 0):
        y = A[0] + 1
    return y + 0  # warns


def _read_before_a_write(A, x):
    s = hcl.scalar(3)
    with hcl.if_(x > 0):
        old = s.v
        s.v = 50
    return old + 0  # warns


def _read_after_a_write(A, x):
    s = hcl.scalar(3)
    with hcl.if_(x > 0):
        s.v = 50
        return s.v  # warns


@pytest.mark.parametrize(
    ("body", "values"),
    [
        (_constant, [7, 7]),
        (_known_before, [0, 1]),
        (_from_two_levels, [4, 4]),
        (_over_lines, [4, 4]),
        (_reduced, [19, 19]),
        (_in_a_function, [9, 9]),
        (_used_after, [4, 4]),
        (_read_before_a_write, [3, 3]),
        (_read_after_a_write, [3, 50]),
    ],
)
def test_a_value_that_leaves_its_arm_is_used_always(body, values):
    with one_warning("whether or not"):
        s = traced(lambda A, B: hcl.compute((2,), lambda i: body(A, B[i])), (8,), (2,))
    on_cpu(s, [DATA, [0, 1]], [values])


def test_a_helpers_return_skips_the_use_of_its_result_and_warns():
    def clamped(x):
        with hcl.if_(x > 5):
            hcl.return_(5)
        return x

    def kernel(A):
        B = hcl.compute(A.shape, lambda i: clamped(A[i]))
        return B, hcl.compute(A.shape, lambda i: clamped(A[i]) + 100)  # warns

    with one_warning("skips this line"):
        s = traced(kernel, (2,))
    on_cpu(s, [[3, 9]], [[3, 5], [103, 5]])


def test_a_bare_python_return_in_an_arm_warns():
    def kernel(A):
        with hcl.if_(A[0] > 0):
            return  # warns
        A[1] = 1

    with one_warning("ends the tracing"):
        traced(kernel, (2,))


def test_a_python_break_in_an_arm_warns():
    def kernel(A):
        for n in range(2):
            with hcl.if_(A[n] > 0):
                break  # warns

    with one_warning(r"hcl\.break_"):
        traced(kernel, (2,))


def test_a_return_after_an_arm_does_not_warn():
    def helper(A):
        with hcl.if_(A[0] > 0):
            pass
        return 1

    def kernel(A):
        with hcl.for_(0, 2) as i:
            with hcl.if_(A[i] > 0):
                A[i] = helper(A)

    with no_warnings():
        on_cpu(traced(kernel, (2,)), [[5, -5]], [[1, -5]])
