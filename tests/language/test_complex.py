"""Complex numbers give NumPy's values on every back end, and exact ones wherever their parts are exact."""

import random
import re

import numpy as np
import pytest

import hlsflow as hcl
from hlsflow.data.files import DataFileError, read_array, write_files
from hlsflow.ir.storage import Buffer, Lifetime
from tests.support import check
from tests.support.backends import executables

SAMPLE, WIDE = hcl.Complex(hcl.Fixed(8, 4)), hcl.Complex(hcl.Fixed(48, 24))
A = np.array([1.5 - 2j, -8 - 8j, 0.0625j, 7.9375, 0, 3 + 3j])
B = np.array([2 + 0.5j, -8 - 8j, 1 - 1j, -0.25j, 4, 3 + 3j])
X = np.array([0.5, -8, 3, 1, 0, -1.25])


def elementwise(rules, dtypes, result):
    def kernel(*tensors):
        return [
            hcl.compute(A.shape, lambda i, rule=rule: rule(*(t[i] for t in tensors)), dtype=result) for rule in rules
        ]

    return hcl.create_schedule([hcl.placeholder(A.shape, dtype=dtype) for dtype in dtypes], kernel)


EXACT = [
    lambda a, b, x: a + b,
    lambda a, b, x: a - b,
    lambda a, b, x: a * b,
    lambda a, b, x: -a * b.conjugate(),
    lambda a, b, x: a.conj(),
    lambda a, b, x: (a + x) * (x - b) - x,
    lambda a, b, x: x * a + a * 0.5,
    lambda a, b, x: a * 1j + (0.5 - 2j),
    lambda a, b, x: a.real + 1j * b.imag,
    lambda a, b, x: a / 4,
    lambda a, b, x: x,
    lambda a, b, x: (a == b) + 2j * (a != x),
]


@pytest.mark.parametrize(("part", "result"), [(SAMPLE.part, WIDE), (hcl.Float(32), hcl.Complex("float32"))])
@pytest.mark.slow
def test_operators_equal_numpy(part, result):
    rules = EXACT if part == SAMPLE.part else EXACT[:5]
    s = elementwise(rules, [hcl.Complex(part), hcl.Complex(part), part], result)
    check(s, [A, B, X], [np.asarray(rule(A, B, X), complex) for rule in rules])


def test_division_magnitude_and_truth():
    rules = [lambda a, b: a / b, lambda a, b: 1 / b, lambda a, b: abs(a), lambda a, b: hcl.select(a, b, 1j)]
    results = [np.zeros(6, complex) for _ in rules]
    hcl.build(elementwise(rules, [SAMPLE, SAMPLE], WIDE))(A, B, *results)
    for result, expected in zip(results, [A / B, 1 / B, abs(A), np.where(A != 0, B, 1j)], strict=True):
        np.testing.assert_allclose(result, expected, atol=2**-7)


@pytest.mark.slow
def test_division_and_magnitude_have_the_textbook_s_bits_on_every_back_end():
    def quotient(a, b):
        """Of exact parts. Each is an integer, rounded toward zero."""
        product, norm = a * b.conjugate(), b.real**2 + b.imag**2
        return complex(int(product.real / norm), int(product.imag / norm))

    a, b = np.array([100 - 57j, -128 - 128j, 3 + 4j, 127, 0, -77 + 90j]), np.array([3 + 2j, -1j, 2, -5 + 7j, 1, 9 - 4j])
    s = elementwise([lambda a, b: a / b], [hcl.Complex(hcl.Int(8))] * 2, hcl.Complex(hcl.Int(10)))
    check(s, [a, b], [np.array([*map(quotient, a, b)])], simulator="icarus")
    norms = np.float32(A.real**2 + A.imag**2)
    check(elementwise([abs], [SAMPLE], hcl.Float(32)), [A], [np.sqrt(norms)], simulator="icarus")


@pytest.mark.slow
def test_casts_round_and_saturate_each_part_and_integers_shift():
    small = hcl.Complex(hcl.Int(3))
    rules = [
        lambda a: hcl.cast(small, a, round="half_even", saturate=True),
        lambda a: hcl.cast(small, (a.im, a.re), saturate=True),
        lambda a: a.astype(hcl.Complex(hcl.Int(8))) * (3 + 1j) >> 1,
    ]
    whole = (np.floor(A.real) + 1j * np.floor(A.imag)) * (3 + 1j)
    expected = [
        np.clip(np.round(A.real), -4, 3) + 1j * np.clip(np.round(A.imag), -4, 3),
        np.clip(np.floor(A.imag), -4, 3) + 1j * np.clip(np.floor(A.real), -4, 3),
        whole.real // 2 + 1j * (whole.imag // 2),
    ]
    check(elementwise(rules, [SAMPLE], hcl.Complex(hcl.Int(8))), [A], expected)


def test_functions_tables_sums_state_and_prints():
    @hcl.def_
    def rotated(z, by: SAMPLE):
        return z * by

    def kernel(samples):
        taps, k = hcl.const_tensor(B, "taps", SAMPLE), hcl.reduce_axis(0, 6)
        total = hcl.scalar(1j, "total", WIDE)
        total += hcl.sum(rotated(samples[k], taps[k]), k) + rotated(samples[0], -1j)
        total.imag += 1
        hcl.print(samples[0])
        hcl.print(total.conjugate(), "%.2f %.2f\n")
        return total

    total = 2j + A @ B - 1j * A[0]
    s = hcl.create_schedule([hcl.placeholder((6,), "samples", SAMPLE)], kernel)
    check(s, [A], [total], prints=f"(1.500-2.000j) \n{total.real:.2f} {-total.imag:.2f}\n")


@pytest.mark.slow
def test_streams_and_beats_take_and_give_complex_numbers():
    def kernel(source, sink):
        beat = source.get()
        sink.put((beat.data * 1j, beat.last))

    s = hcl.create_schedule(
        [hcl.stream(hcl.Beat(SAMPLE), name="source"), hcl.stream(hcl.Beat(WIDE), name="sink")], kernel
    )
    s.control("ap_ctrl_none")
    for backend, run in executables(s):
        run([(1.5 - 2j, 0), ((0.5, 3), 0), (2, 1)], sent := [])
        assert sent == [(2 + 1.5j, 0), (-3 + 0.5j, 0), (2j, 1)], backend


def test_a_product_costs_four_narrow_multipliers_and_reads_as_one():
    def kernel(A, B):
        def element(i):
            product = A[i] * B[i]
            return product * 2j + product

        return hcl.compute(A.shape, element, "C", WIDE)

    s = hcl.create_schedule([hcl.placeholder((6,), name, SAMPLE) for name in "AB"], kernel)
    assert hcl.estimate(s).multipliers == 4
    assert "struct complex_fixed8_4_t" in (source := hcl.build(s, "vhls")) and "product_re" in source


@pytest.mark.slow
def test_random_expressions_are_exact():
    chance = random.Random(0)

    def expression(depth):
        if depth == 0:
            return chance.choice(["a", "b", "x", "a", "b", "1j", "(2 - 0.5j)", "0.25", "3"])
        left, right = expression(depth - 1), expression(chance.randrange(depth))
        forms = [
            "({} + {})",
            "({} - {})",
            "({} * {})",
            "(-(a + {}) + {})",
            "(({} + a).conjugate() - {})",
            "((b * {}).imag + {})",
        ]
        return chance.choice(forms).format(left, right)

    rules = [eval(f"lambda a, b, x: {expression(2)}") for _ in range(24)]
    expected = [np.broadcast_to(rule(A, B, X), A.shape).astype(complex) for rule in rules]
    check(elementwise(rules, [SAMPLE, SAMPLE, SAMPLE.part], WIDE), [A, B, X], expected)


def test_host_arrays():
    run = hcl.build(elementwise([lambda a: a], [SAMPLE], SAMPLE))
    for given in (
        A,
        A.astype(np.complex64),
        A.tolist(),
        tuple(A),
        [(z.real, z.imag) for z in A],
        hcl.asarray(A, SAMPLE),
    ):
        run(given, result := np.zeros(6, np.complex64))
        assert result.tolist() == A.tolist()
    run(X, result := hcl.asarray(np.zeros(6), SAMPLE))
    assert result.asnumpy().dtype == complex and result.asnumpy().tolist() == X.tolist()
    with pytest.raises(hcl.APIError, match="are complex, and the array passed for it is of float64"):
        run(A, np.zeros(6))
    with pytest.raises(hcl.APIError, match=r"\[1\]: -16.0 does not fit Fixed\(8, 4\)"):
        run(2 * A * (np.arange(6) == 1), result)
    assert hcl.cast_np([(2**60 + 1, -1)], hcl.Complex(hcl.Int(64))).tolist() == [(2**60 + 1, -1)]
    assert hcl.verify(elementwise([lambda a: a * a], ["float32"], hcl.Complex("float32")), backends=["llvm"])


@pytest.mark.parametrize(
    ("rule", "result", "words"),
    [
        (lambda a: a < 1, SAMPLE, "a complex number has only"),
        (lambda a: hcl.exp(a), SAMPLE, "a complex number has only"),
        (lambda a: a % 2, SAMPLE, "a complex number has only"),
        (lambda a: a, hcl.Int(16), "does not convert to Int"),
        (lambda a: 1j, hcl.Float(32), "does not convert to Float"),
    ],
)
def test_what_has_no_meaning_is_refused(rule, result, words):
    with pytest.raises(hcl.DTypeError, match=words):
        elementwise([rule], [SAMPLE], result)


def tensor(shape, dtype=SAMPLE):
    return Buffer("z", dtype, shape, Lifetime.PARAMETER, hcl.HCLError("").location)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".csv", ".txt", ".hex"])
def test_data_files_hold_them_whole(suffix, tmp_path):
    write_files({(path := tmp_path / f"z{suffix}"): {"z": hcl.asarray(A.reshape(2, 3), SAMPLE)}})
    assert read_array(path, tensor((2, 3))).asnumpy().ravel().tolist() == A.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "re,im\n1.5,-2\n0,3\n4,0\n",
        "imag,real\n-2,1.5\n3,0\n0,4\n",
        "I;Q\r\n1,5;-2\r\n0;3\r\n4;0\r\n",
        " (1.500e+00-2.000e+00j)\n (0.0e+00+3.0e+00j)\n (4.0e+00+-0.0e+00j)\n",
        "1.5 - 2i, 0 + 3i, 4\n",
        "time,z\n0,(1.5-2j)\n1,3j\n2,4\n",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    (path := tmp_path / "z.csv").write_text(text)
    assert read_array(path, tensor((3,))).asnumpy().tolist() == [1.5 - 2j, 3j, 4]


def test_a_complex_cell_for_a_real_argument_is_named(tmp_path):
    (path := tmp_path / "z.csv").write_text("1\n2+1j\n3\n")
    with pytest.raises(DataFileError, match=r"line 2, column 1: '2\+1j' is not a real number"):
        read_array(path, tensor((3,), hcl.Int(8)))


@pytest.mark.parametrize(
    ("primitive", "part", "kept"), [("quantize", "fixed8_1", 1.5 + 2j), ("downsize", "int8", 1 + 2j)]
)
def test_a_scheme_changes_the_type_of_both_parts(primitive, part, kept):
    def kernel(A):
        return hcl.compute((1,), lambda i: A[i], "B", SAMPLE)

    scheme = hcl.create_scheme([hcl.placeholder((1,), "A", SAMPLE)], kernel)
    getattr(scheme, primitive)(kernel.B, hcl.Complex(part))
    result = hcl.verify(hcl.create_schedule_from_scheme(scheme), [[1.75 + 2.25j]], backends=["llvm"])
    assert result.arrays[-1].tolist() == [kept]


@pytest.mark.slow
def test_the_cpp_sends_a_struct_to_an_axis_port():
    odd, floats = hcl.Complex("int5"), hcl.Complex("float32")

    def kernel(A):
        types = {"B": SAMPLE, "C": odd, "D": floats}
        return [hcl.compute(A.shape, lambda i: A[i] * A[i], name, dtype) for name, dtype in types.items()]

    s = hcl.create_schedule([hcl.placeholder((2,), "A", SAMPLE)], kernel)
    for port in (kernel.B, kernel.C, kernel.D):
        s.interface(port, "axis")
    assert len(re.findall(r"send\([BCD],\s+complex_\w+\{", str(hcl.build(s, "vhls")))) == 3
    arrays = hcl.verify(s, [[1 - 2j, 1j]], backends=["llvm", "csim"]).arrays
    assert [array.tolist() for array in arrays[1:]] == [[-3 - 4j, -1]] * 3
