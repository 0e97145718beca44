"""What the fuzzer has found, made small."""

import numpy as np
import pytest

import hlsflow as hcl
from hlsflow.testing import check_hardware
from tests.language.kit import traced
from tests.support import check


def test_a_shift_by_a_counter_that_is_always_zero():
    def kernel(A):
        with hcl.for_(0, 1) as i:
            A[0] = hcl.cast(hcl.Int(9), A[1])[i : i + 1]

    check(traced(kernel, (2,)), [[0, -3]], [[1, -3]])


def test_a_slice_whose_length_turns_out_to_be_constant():
    def kernel(A):
        end = 10 + (A[2] & 3)  # Past the word, so the slice has the 4 bits from bit 4 up.
        A[0] = hcl.concat(1, hcl.cast(hcl.UInt(8), A[1])[4:end]) & 0xFFF
        with hcl.for_(3, 4) as i:
            A[1] = hcl.concat(1, A[1][i : i + 2]) & 0xFFF

    check(traced(kernel, (3,)), [[0, 0xFA8, 2]], [[0x10A, 0b101, 2]])


@pytest.mark.parametrize("primitive", ["split", "unroll"])
def test_shifts_and_divisions_in_the_guarded_tail_of_a_loop(primitive):
    def kernel(A):
        with hcl.for_(0, 5, tag="L") as i:
            A[i] = (A[i] << (4 - i)) + (A[5] >> (4 - i)) + A[5] // (5 - i) + A[5] % (5 - i)

    s = traced(kernel, (6,))
    getattr(s[kernel.L], primitive)(0, 4)
    expected = [(3 << 4 - i) + (1001 >> 4 - i) + 1001 // (5 - i) + 1001 % (5 - i) for i in range(5)]
    check(s, [[3] * 5 + [1001]], [[*expected, 1001]])


def test_a_popcount_and_an_abs_in_tasks_that_share_a_tensor():
    @hcl.def_
    def count(A, x):
        A[hcl.abs(A[0]) & 1] = hcl.popcount(A[1] + x)

    def kernel(A):
        with hcl.dataflow():
            count(A, 1)
            count(A, 2)

    check(traced(kernel, (2,)), [[-2, 6]], [[3, 1]])


def test_a_loop_that_always_leaves_in_its_first_trip():
    def kernel(A):
        with hcl.for_(1, 38) as i:
            A[1] -= i
            hcl.break_()

    check(traced(kernel, (4,)), [[5, 5, 5, 5]], [[5, 4, 5, 5]])


def test_an_address_from_the_low_bits_of_a_negative_invariant():
    def kernel(A, n):
        with hcl.for_(n.v & 3, 0, -1) as i, hcl.for_(1, 9, 3) as j:
            A[i, j] -= 1
            hcl.break_()

    expected = np.zeros((5, 8), int)
    expected[1:4, 1] = -1
    check(traced(kernel, (5, 8), ()), [np.zeros((5, 8), int), 3], [expected, 3])


def test_a_pipeline_that_ends_in_the_get_that_it_waits_for():
    @hcl.def_
    def send(link):
        hcl.mutate((17,), lambda i: link.put(i))

    @hcl.def_
    def skip(link, A):
        with hcl.for_(0, 16, tag="L"):
            link.get()
        A[0] = link.get()

    def kernel(A):
        link = hcl.stream(hcl.Int(16))
        with hcl.dataflow():
            send(link)
            skip(link, A)

    s = traced(kernel, (1,))
    s[kernel.L].split(0, 3)
    check_hardware(s, [[0]], [[16]], simulator="icarus", clock_mhz=250)


@pytest.mark.parametrize("inline", [False, True])
def test_the_results_of_a_function_are_no_other_names_for_tensors(inline):
    @hcl.def_(inline=inline)
    def results(A, x):
        local = hcl.copy(A[0])
        return A[0], local, local, x

    def kernel(A):
        x = hcl.scalar(7)
        row, first, second, value = results(A, x)
        row[0], first[0], x.v = 10, 20, 30
        A[1, 0], A[1, 1] = second[0], value

    check(traced(kernel, (2, 2)), [[[1, 2], [3, 4]]], [[[1, 2], [1, 7]]])


def test_wide_selects_in_a_loop_that_llvm_turns_into_vectors(monkeypatch):
    def kernel(A):
        return hcl.compute(A.shape, lambda i: A[i], "B", hcl.UInt(65))

    monkeypatch.setattr("hlsflow.backends.cpu.runner._RUNS_WORTH_OPTIMISING", -1)
    numbers = [-n if n % 3 == 0 else n for n in range(20)]
    result = hcl.asarray([0] * 20, hcl.UInt(65))
    hcl.build(hcl.create_schedule(hcl.placeholder((20,), "A", "float32"), kernel))(np.float32(numbers), result)
    assert result.asnumpy().tolist() == [n % 2**65 for n in numbers]


@pytest.mark.slow
def test_the_self_check_knows_how_wide_the_negative_of_one_signed_bit_is():
    def kernel(A):
        z = hcl.def_(lambda z: z.conjugate())(hcl.cast(hcl.Complex(hcl.Int(1)), (A[0], A[1])))
        A[0], A[1] = z.re, z.im

    s = traced(kernel, (2,))
    assert "(-z.im << 2)" in hcl.build(s, "vhls", self_check=True)
    check(s, [[0, -1]], [[0, 1]])


@pytest.mark.slow
@pytest.mark.parametrize("first, expected", [(0, 11), (1, 18)])
def test_exclusive_reads_whose_path_tests_a_word_that_nothing_else_needs(first, expected):
    @hcl.def_(dtypes=[hcl.Int(32), hcl.Int(32), hcl.Int(32)], ret_dtype=hcl.Int(32))
    def chosen(P, Q, unused):
        with hcl.if_(P[0]):
            hcl.return_(P[18])
        return hcl.select(Q[15], P[11], P[11])

    def kernel(A, B):
        B[0] = chosen(A, A, 1)

    A = hcl.placeholder((hcl.dim(21, "n"),), "A")
    s, words = hcl.create_schedule([A, hcl.placeholder((1,), "B")], kernel), [first, *range(1, 20)]
    check_hardware(s, [words, [0]], [words, [expected]], simulator="icarus")
