"""Multipliers for each family, the sharing of operators, and `bind` and `limit`."""

import zlib

import numpy as np
import pytest

import hlsflow as hcl
from examples import crc32
from hlsflow.backends.rtl.control import congestion
from hlsflow.errors import PerformanceWarning, ScheduleError
from hlsflow.testing import check_hardware
from hw_tests.designs import intervals, numbers

ZYNQ, ULTRASCALE = "xc7z020clg400-1", "xczu7ev-ffvc1156-2-e"
SHORT, WIDE = hcl.Int(16), hcl.Int(48)
TAPS = [-21845, 13107, 30583, -9363, 27307, 11565, -19661, 23131]


def simulated(schedule, inputs, expected, **options):
    cycles = check_hardware(schedule, inputs, expected, simulator="icarus", **options).cycles
    estimate = hcl.estimate(schedule, **options)
    assert estimate.cycles == cycles
    return estimate


def elementwise(formula, *types, result=WIDE, size=6):
    """A schedule, and its one stage."""

    def kernel(*tensors):
        return hcl.compute((size,), lambda i: formula(*(tensor[i] for tensor in tensors)), "C", result)

    s = hcl.create_schedule([hcl.placeholder((size,), f"A{n}", dtype) for n, dtype in enumerate(types)], kernel)
    return s, s[kernel.C]


def dot_product(dtype, total, size=20):
    def kernel(A, B):
        k = hcl.reduce_axis(0, size, "k")
        return hcl.compute((1,), lambda _: hcl.sum(A[k] * B[k], axis=k, dtype=total), "C", total)

    return hcl.create_schedule([hcl.placeholder((size,), name, dtype) for name in "AB"], kernel), kernel.C


def operands_of(dtype):
    low, high = (-(1 << dtype.bits - 1), (1 << dtype.bits - 1) - 1) if dtype.signed else (0, (1 << dtype.bits) - 1)
    return np.array([low, high, low, *numbers(3, low=low, high=high, seed=dtype.bits)])


@pytest.mark.parametrize(
    ("a", "b", "device", "clock_mhz"),
    [
        (hcl.Int(32), hcl.Int(31), ZYNQ, 200),
        (hcl.UInt(35), hcl.Int(26), ULTRASCALE, 400),
        (hcl.Int(13), hcl.Int(7), "iCE40HX8K", 40),
        (hcl.UInt(20), hcl.UInt(17), "iCE40UP5K", 40),
    ],
    ids=str,
)
def test_a_product_is_right_on_each_kind_of_part(a, b, device, clock_mhz):
    s, _ = elementwise(lambda x, y: x * y, a, b, result=hcl.Int(64))
    x, y = operands_of(a), operands_of(b)[[0, 1, 1, 3, 4, 5]]
    assert intervals(simulated(s, [x, y], [x * y], device=device, clock_mhz=clock_mhz)) == [1]


@pytest.mark.parametrize(
    ("a", "b", "device", "dsps"),
    [(25, 18, "xc7", 1), (27, 18, "xc7", 2), (27, 18, "xcup", 1), (34, 24, "xc7", 2), (4, 3, "xc7", 0)],
)
def test_a_product_takes_the_fewest_dsps(a, b, device, dsps):
    s, _ = elementwise(lambda x, y: x * y, hcl.Int(a), hcl.Int(b), result=hcl.Int(64))
    assert hcl.build(s, "verilog", device=device).count(" * ") == dsps


@pytest.mark.parametrize(("device", "clock_mhz"), [(ZYNQ, 200), (ULTRASCALE, 400)])
def test_a_multiply_accumulate_has_ii_1_in_a_registered_dsp(device, clock_mhz):
    s, _ = dot_product(SHORT, hcl.Int(40))
    a, b = (numbers(20, low=-32768, high=32768, seed=seed) for seed in (1, 2))
    assert intervals(simulated(s, [a, b], [[a @ b]], device=device, clock_mhz=clock_mhz)) == [1]


@pytest.mark.slow
def test_yosys_finds_the_registers_and_the_accumulator_of_a_dsp():
    synthesis = hcl.synthesize(dot_product(SHORT, hcl.Int(40))[0], device=ZYNQ, clock_mhz=200, route=False)
    assert synthesis.dsps == 1
    assert synthesis.ffs < 32
    assert synthesis.luts < 32


@pytest.mark.parametrize(("device", "clock_mhz", "ii"), [(ULTRASCALE, 300, 5), (ZYNQ, 100, 4), ("ecp5", 100, 5)])
def test_a_float_sum_has_a_short_recurrence(device, clock_mhz, ii):
    s, _ = dot_product(hcl.Float(32), hcl.Float(32))
    assert intervals(hcl.estimate(s, device=device, clock_mhz=clock_mhz)) == [ii]


@pytest.mark.parametrize("device", ["ecp5", "xc7"])
def test_an_unrolled_float_dot_product_shares_its_units(device):
    s, C = dot_product(hcl.Float(32), hcl.Float(32))
    s[C].unroll(C.axis[1], 10)
    operators = hcl.estimate(s, device=device).operators
    assert (operators["fmul"], operators["fadd"]) == (1, 1)


def weighted(*samples):
    return sum(tap * sample for tap, sample in zip(TAPS, samples, strict=True))


def filter_case(ii):
    s, stage = elementwise(weighted, *[SHORT] * len(TAPS))
    stage.pipeline(0, ii)
    samples = [numbers(6, low=-32768, high=32768, seed=seed) for seed in range(len(TAPS))]
    return s, stage, (samples, [weighted(*samples)])


def test_products_by_constants_share_multipliers_above_ii_1():
    assert hcl.estimate(filter_case(1)[0]).operators["mul"] == 0
    s, _, data = filter_case(4)
    estimate = simulated(s, *data, device="xc7")
    assert (intervals(estimate), estimate.operators["mul"]) == ([4], 2)


def test_products_by_constants_follow_their_binding():
    s, stage, _ = filter_case(1)
    stage.bind(mul="dsp")
    assert hcl.estimate(s).operators["mul"] == len(TAPS)
    with pytest.raises(ScheduleError, match=r"iCE40HX8K.* has no DSP") as refusal:
        hcl.estimate(s, device="iCE40HX8K")
    assert refusal.value.location.file == __file__
    s, stage, _ = filter_case(4)
    stage.bind(mul="logic")
    assert hcl.estimate(s).operators["mul"] == 0


@pytest.mark.parametrize("dtype", [SHORT, hcl.Float(32)], ids=str)
def test_a_product_bound_to_logic_leaves_none_for_a_dsp(dtype):
    s, stage = elementwise(lambda x, y: x * y, dtype, dtype, result=dtype)
    stage.bind(mul="logic")
    x, y = numbers(6, seed=1), numbers(6, seed=2)
    simulated(s, [x, y], [x * y])
    assert " * " not in hcl.build(s, "verilog")


def test_a_limit_merges_unlike_multipliers_and_dividers():
    def formula(x, y, z):
        return x * y + y * z + z * z + x // (z | 1) + y // (z | 2)

    s, stage = elementwise(formula, hcl.UInt(24), hcl.UInt(9), hcl.UInt(5))
    stage.limit(mul=1, div=1)
    inputs = [numbers(6, low=0, high=1 << bits) for bits in (24, 9, 5)]
    estimate = simulated(s, inputs, [formula(*inputs)])
    assert (intervals(estimate), estimate.operators["mul"], estimate.operators["div"]) == ([3], 1, 1)
    assert estimate.loops[0].limit.startswith("limit(mul=1) of C (test_operators.py:")


def called_twice(most):
    @hcl.def_()
    def norm(x, y):
        return x * x + y * y

    s, stage = elementwise(lambda x, y: norm(x, y) - norm(y, y) + x * y, SHORT, SHORT)
    stage.limit(mul=most)
    return s


@pytest.mark.parametrize(("most", "ii"), [(2, 4), (3, 2), (5, 1)])
def test_a_limit_counts_the_operators_of_callees(most, ii):
    x, y = numbers(6, seed=1), numbers(6, seed=2)
    estimate = simulated(called_twice(most), [x, y], [x * x - y * y + x * y])
    assert (intervals(estimate), estimate.operators["mul"]) == ([ii], most)
    assert ii == 1 or f"limit(mul={most})" in estimate.loops[0].limit


def test_an_inner_stage_with_a_lower_limit_counts_against_the_outer():
    def kernel(A, B):
        with hcl.for_(0, 4, tag="outer") as i:
            inner = hcl.compute((6,), lambda j: A[j] * A[i], "inner", WIDE)
            with hcl.for_(0, 6) as j:
                B[j] += inner[j] * A[j] + inner[5 - j] * A[i]

    s = hcl.create_schedule([hcl.placeholder((6,), "A", SHORT), hcl.placeholder((6,), "B", WIDE)], kernel)
    s[kernel.outer].limit(mul=2)
    s[kernel.inner].limit(mul=1)
    assert hcl.estimate(s).operators["mul"] == 2


def test_a_limit_below_the_units_that_cannot_share_is_refused():
    with pytest.raises(ScheduleError, match=r"cannot limit mul to 1 in C: it needs 2, for .*norm"):
        hcl.estimate(called_twice(1))
    s, stage = elementwise(lambda x, y: (x + x) * (y + y * y), hcl.Float(32), hcl.Float(64), result=hcl.Float(64))
    stage.limit(fadd=1)
    with pytest.raises(ScheduleError, match=r"it needs 2, for fadd32 .* and fadd64"):
        hcl.estimate(s)


def test_a_limit_that_raises_the_ii_asked_for_warns():
    s, stage, _ = filter_case(1)
    stage.bind(mul="dsp")
    stage.limit(mul=3)
    with pytest.warns(PerformanceWarning, match=r"reaches II 3, not 1, because of limit\(mul=3\)"):
        assert hcl.estimate(s).operators["mul"] == 3


def test_a_large_design_has_more_stages_at_the_same_ii(monkeypatch):
    def scheduled():
        return intervals(hcl.estimate(dot_product(hcl.Float(32), hcl.Float(32))[0]))

    def depth():
        return hcl.estimate(elementwise(lambda x: x * x + x, hcl.Float(32), result=hcl.Float(32))[0]).loops[0].depth

    interval, stages = scheduled(), depth()
    monkeypatch.setattr(congestion, "_SMALL_DESIGN_BITS", 100)
    assert scheduled() == interval
    assert depth() > stages


@pytest.mark.slow
def test_float64_units_have_more_stages_unless_a_recurrence_needs_them(monkeypatch):
    def product(A):
        total = hcl.scalar(1, "total", A.dtype)
        with hcl.for_(0, 8) as i:
            total.v *= A[i]
        return total

    def measured():
        recurrence = hcl.create_schedule([hcl.placeholder((8,), "A", hcl.Float(64))], product)
        squares = [elementwise(lambda x: x * x + x, dtype, result=dtype)[0] for dtype in (hcl.Float(32), hcl.Float(64))]
        return intervals(hcl.estimate(recurrence)), *(hcl.estimate(s).loops[0].depth for s in squares)

    interval, narrow, wide = measured()
    monkeypatch.setattr(congestion, "_WIDE_UNIT_LOSSES", {})
    without = measured()
    assert without[:2] == (interval, narrow) and without[2] < wide


@pytest.mark.parametrize(
    "device, clock_mhz, ii", [(ZYNQ, 200, 1), ("ice40", 50, 1), pytest.param("ice40", 100, 3, marks=pytest.mark.slow)]
)
def test_the_gates_of_a_recurrence_count_as_the_luts_that_they_fill(device, clock_mhz, ii):
    """Nine XORs follow one another. They fill three levels of LUTs, and at 100 MHz an iCE40 has time for one."""
    data, options = b"123456789", {"device": device, "clock_mhz": clock_mhz}
    estimate = simulated(crc32.design(len(data)), [list(data)], [[zlib.crc32(data)]], **options)
    assert intervals(estimate) == [ii]


def test_a_callee_that_holds_a_port_shares_its_multiplier_over_those_cycles():
    def kernel(A, W):
        @hcl.def_([(8,), ()], [SHORT, SHORT], ret_dtype=WIDE, name="weigh")
        def weigh(weights, x):
            hcl.return_(sum((weights[k] - x) * (weights[k] - x) for k in range(8)))

        return hcl.compute((5,), lambda i: weigh(W, A[i]), "C", WIDE)

    A, W = hcl.placeholder((5,), "A", SHORT), hcl.placeholder((8,), "W", SHORT)
    s, x = hcl.create_schedule([A, W], kernel), numbers(5)
    s.interface(W, "memory", ports=1)
    estimate = simulated(s, [x, TAPS], [((TAPS - x[:, None]) ** 2).sum(axis=1)])
    assert (intervals(estimate), estimate.multipliers) == ([8], 1)
