"""The self-check must refuse the C++ of a printer that is broken on purpose. Nothing here is compiled."""

import inspect
import textwrap

import pytest

import hlsflow as hcl
from hlsflow.analysis.equivalence import BrokenRewriteError
from hlsflow.backends.hls import bit_fields
from hlsflow.backends.hls.expressions import fixed_point, operators, tree
from hlsflow.backends.hls.expressions.fixed_point import FixedPointOperators
from hlsflow.backends.hls.expressions.operators import Operators
from hlsflow.backends.hls.passes import idiom_recognition
from hlsflow.support.self_check import self_checking

I8, U8, Q = hcl.Int(8), hcl.UInt(8), hcl.Fixed(8, 4)
PAIR = hcl.Struct({"low": I8, "high": I8})


def only_else(a, b, out):
    with hcl.if_(a.v <= b.v):
        pass
    with hcl.else_():
        out.v = 1


def assigning(compute):
    def kernel(a, b, out):
        out.v = compute(a.v, b.v)

    return kernel


def wrapped_sum(a, b):
    return hcl.cast(I8, a * b) + b


# The function to break, its text before and after, and a kernel with the types of its operands and of its result.
FAULTS = {
    "a sum is trusted in bits where one operand is not": (
        (Operators, "_arithmetic", "min(a.valid, b.valid)", "max(a.valid, b.valid)"),
        (assigning(wrapped_sum), I8, I8),
    ),
    "a wrap is left out where one more bit is needed": (
        (Operators, "operand", "expression.valid >= bits else", "expression.valid >= bits - 1 else"),
        (assigning(wrapped_sum), I8, hcl.Int(9)),
    ),
    "a wrap is left out where the exact value is needed": (
        (Operators, "operand", "expression.type.bits and expression.type.holds(value.range)", "value.type.bits"),
        (assigning(lambda a, b: hcl.cast(I8, a * b) < b), I8, I8),
    ),
    "a right shift takes too few bits": (
        (Operators, "_shift", "else bits + y.range.high", "else bits"),
        (assigning(lambda a, b: hcl.cast(I8, a * b) >> (b & 3)), I8, hcl.Int(7)),
    ),
    "a signed number is compared as unsigned": (
        (operators, "_compares_unsigned", "return not a.signed", "return False and not a.signed"),
        (assigning(lambda a, b: hcl.cast(hcl.Int(32), a * b) < a), hcl.UInt(32), I8),
    ),
    "an int overflows": (
        (operators, "_with_an_ap_int", "if not (a.type.builtin and b.type.builtin)", "if True"),
        (assigning(lambda a, b: hcl.popcount(a) * 2**30), U8, hcl.Int(40)),
    ),
    "a fixed-point number is scaled the wrong way": (
        (fixed_point, "_rescaled", "fixed_literal(1, wanted - point)", "fixed_literal(1, point - wanted)"),
        (assigning(lambda a, b: a * 0.5 + b), Q, Q),
    ),
    "saturation forgets to round": (
        (FixedPointOperators, "_saturated", "quantization=_quantization(x)", "quantization=TRUNCATE"),
        (assigning(lambda a, b: hcl.cast(Q, a * b, round="half_even", saturate=True)), Q, Q),
    ),
    "one rounding is taken for another": (
        (bit_fields, "as_rounding", 'dropped, "half_even"', 'dropped, "half_up"'),
        (assigning(lambda a, b: hcl.cast(Q, a * b, round="half_even")), Q, Q),
    ),
    "the wrong field is read": (
        (idiom_recognition._Recogniser, "_field", "Constant(position)", "Constant(0)"),
        (assigning(lambda a, b: a.high + b.low), PAIR, I8),
    ),
}


def checked_cpp(kernel, operands, result):
    arguments = [hcl.placeholder((), *each) for each in [("a", operands), ("b", operands), ("out", result)]]
    with self_checking():
        return hcl.build(hcl.create_schedule(arguments, kernel), "vhls")


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught(name, monkeypatch):
    (owner, attribute, old, new), design = FAULTS[name]
    checked_cpp(*design)
    function = getattr(owner, attribute)
    source = textwrap.dedent(inspect.getsource(function))
    assert old in source
    broken = {}
    exec("from __future__ import annotations\n" + source.replace(old, new), function.__globals__, broken)
    monkeypatch.setattr(function, "__code__", broken[attribute].__code__)
    with pytest.raises(BrokenRewriteError, match=r"test_self_check\.py"):
        checked_cpp(*design)


def test_the_wrong_opposite_of_a_comparison_is_caught(monkeypatch):
    assert "if (a > b)" in checked_cpp(only_else, I8, I8)
    monkeypatch.setitem(tree._OPPOSITE, "<=", ">=")
    with pytest.raises(BrokenRewriteError, match="negating `a <= b`"):
        checked_cpp(only_else, I8, I8)
