"""The C++ obeys the rules that Vitis is known to apply, and the checker of those rules notices when it does not."""

import re
import warnings

import numpy as np
import pytest

import hlsflow as hcl
from hlsflow.backends.hls.caveats import NonconformingError
from hlsflow.backends.hls.conformance import RULES, violations
from hlsflow.backends.hls.pragmas import loops
from tests.support.backends import check

slow = pytest.mark.slow
WORD = hcl.Int(16)
A8 = np.arange(8) * 3 - 5


def tensor(name, shape=(8,)):
    return hcl.placeholder(shape, name, WORD)


def cpp(s):
    with warnings.catch_warnings():
        warnings.simplefilter("error", hcl.VitisWarning)
        return hcl.build(s, "vhls")


def tasks_in(source):
    """The calls of the last region, as synthesis sees them."""
    region = re.split(r"#else|\n *}", source.rpartition("#pragma HLS dataflow")[2])[0]
    return re.findall(r"^ +(\w+)\(", region, re.MULTILINE)


def of_everything():
    """Has something for each rule to check."""

    def kernel(A, taps, table, source, out):
        count, link = hcl.state((), 0, "count", WORD), hcl.stream(WORD, name="link")

        @hcl.def_
        def feed():
            with hcl.for_(0, 8, name="sending") as i:
                link.put(A[i] * taps[0] + source.get().data)

        @hcl.def_
        def drain():
            with hcl.for_(0, 8, name="taking") as i:
                out[i] = link.get() + count.v

        with hcl.for_(3, 8, name="shifting") as i:
            table[i] = table[i - 3] + taps[1]
        with hcl.dataflow():
            feed()
            drain()
        count.v += 1

    source = hcl.stream(hcl.Beat(WORD), name="source")
    s = hcl.create_schedule(
        [A := tensor("A"), taps := tensor("taps", (2,)), tensor("table"), source, tensor("out")], kernel
    )
    s.interface(A, "m_axi")
    s.partition(taps)
    s.control("s_axilite")
    return s


@pytest.fixture(scope="module")
def source():
    hcl.init()
    return cpp(of_everything())


def test_the_cpp_has_what_vitis_needs(source):
    assert not violations(source)
    for pragma in (
        "interface mode=m_axi port=A bundle=gmem_A offset=slave",
        "interface mode=s_axilite port=taps bundle=control",
        "reset variable=count",
        "dependence variable=table type=inter direction=raw dependent=true distance=3",
    ):
        assert f"#pragma HLS {pragma}" in source
    assert source.count("#pragma HLS pipeline style=flp") == 2


FAULTS = [
    ("pragma-syntax", "HLS reset variable=count", "HLS reset variable=count\n#pragma HLS unrol"),
    ("pragma-syntax", "type=complete", "type=full"),
    ("pragma-syntax", "stream variable=link", "stream variable=lost"),
    ("pragma-syntax", "mode=axis port=source", "mode=axis port=lost"),
    ("kept-structure", "#pragma HLS inline off\n", ""),
    ("kept-structure", "taking: for", "sending: for"),
    ("synthesizable", "  count += 1;", "  std::puts(0);"),
    ("integer-width", "  count += 1;", "  count += ap_int<2000>(1);"),
    ("packed-ports", "void top(const ap_int<16> A", "void top(const pair_t A"),
    ("packed-ports", "hls::stream<ap_int<16>> link", "hls::stream<ap_axis<16, 0, 0, 0>> link"),
    ("bundles", "bundle=gmem_A", "bundle=A"),
    ("bundles", "mode=axis port=source", "mode=m_axi port=out bundle=gmem_A offset=direct"),
    ("registers", "#pragma HLS interface mode=s_axilite port=taps bundle=control\n", ""),
    ("registers", "#pragma HLS interface mode=s_axilite port=A bundle=control\n", ""),
    ("reset", "#pragma HLS reset variable=count\n", ""),
    ("flushing", " style=flp", ""),
    ("dependences", "dependence variable=table", "dependence variable=A"),
    ("canonical-dataflow", "  drain(", "  int k = 0;\n  drain("),
    ("canonical-dataflow", "  drain(link, count", "  drain(link, count + 1"),
    ("canonical-dataflow", "#pragma HLS pipeline\n#pragma HLS dependence.*", "#pragma HLS dataflow"),
    ("dataflow-in-pipeline", "  static ", "#pragma HLS pipeline style=flp\n  static "),
    ("single-producer-consumer", r"(  drain\(.*;\n)", r"\1\1"),
]


@pytest.mark.parametrize(("rule", "old", "new"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_each_rule_fires(rule, old, new, source):
    is_pattern = ".*" in old
    broken = re.sub(old, new, source) if is_pattern else source.replace(old, new)
    assert {violation.rule for violation in violations(broken)} == {rule}


def test_every_rule_has_a_fault():
    assert {fault[0] for fault in FAULTS} == set(RULES)


def test_the_self_check_holds_every_kernel_to_the_rules(monkeypatch):
    monkeypatch.setattr(loops, "_uses_a_stream", lambda loop: False)
    with pytest.raises(NonconformingError, match=r"test_conformance\.py:\d+: the C\+\+ breaks Vitis's rule 'flushing'"):
        hcl.build(of_everything(), "vhls", self_check=True)


def updated(A):
    B = hcl.compute(A.shape, lambda i: A[i] + 1, "B", WORD)
    hcl.update(B, lambda i: B[i] * 2, "U")
    return hcl.compute(A.shape, lambda i: B[7 - i], "C", WORD)


def forked(A):
    B = hcl.compute(A.shape, lambda i: A[i] + 1, "B", WORD)
    C = hcl.compute(A.shape, lambda i: B[7 - i] - A[7 - i], "C", WORD)
    return hcl.compute(A.shape, lambda i: B[i ^ 1] * C[7 - i], "D", WORD)


REGIONS = {
    "an update": (updated, 2 * A8[::-1] + 2, ["B_U", "compute_C"]),
    "two readers": (forked, A8[np.arange(8) ^ 1] + 1, ["copy_A", "compute_B", "copy_B", "compute_C", "compute_D"]),
}


@pytest.mark.parametrize("name", ["an update", pytest.param("two readers", marks=slow)])
def test_each_array_of_a_region_gets_one_writer_and_one_reader(name):
    kernel, expected, tasks = REGIONS[name]
    s = hcl.create_schedule([tensor("A")], kernel)
    s.dataflow()
    assert tasks_in(cpp(s)) == tasks
    check(s, [A8], [expected], backends=["csim"])


def exchange(partitioned):
    """Two tasks write halves of one array, and each needs the other's words."""

    def kernel(out):
        there, back = hcl.stream(WORD, name="there"), hcl.stream(WORD, name="back")

        @hcl.def_
        def ask():
            there.put(3)
            out[0] = back.get()

        @hcl.def_
        def answer():
            out[4] = there.get()
            back.put(5)

        with hcl.dataflow():
            ask()
            answer()  # The warning's line.

    s = hcl.create_schedule([out := tensor("out")], kernel)
    if partitioned:
        s.partition(out, hcl.Partition.Block, dim=1, factor=2)
    return s


def test_tasks_that_must_run_at_once_are_left_with_a_located_warning(tmp_path):
    for deliver in (lambda s: hcl.build(s, "vhls"), lambda s: hcl.export(s, tmp_path)):
        with pytest.warns(hcl.VitisWarning, match=r"the tasks ask, answer share out.*will refuse") as caught:
            deliver(exchange(partitioned=False))
        with open(caught[0].filename) as file:
            assert "The warning's line" in file.readlines()[caught[0].lineno - 1]
    assert tasks_in(cpp(exchange(partitioned=True))) == ["ask", "answer"]


def tiles(rows, bundles=(None, None)):
    def kernel(A, B, out):
        with hcl.for_(1, A.shape[0], 2, name="t") as t:
            left = hcl.compute((4,), lambda i: A[t, i], "left", WORD)
            right = hcl.compute((4,), lambda i: B[t - 1, i], "right", WORD)
            with hcl.for_(0, 4, name="j") as j:
                out[t, j] = left[3 - j] * right[j ^ 1]

    arguments = [tensor(name, (rows, 4)) for name in ("A", "B", "out")]
    s = hcl.create_schedule(arguments, kernel)
    s[kernel.t].dataflow(kernel.t.axis[0])
    for argument, bundle in zip(arguments, bundles, strict=False):
        s.interface(argument, "m_axi", bundle=bundle)
    return s


@slow
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_a_loop_of_tasks_counts_from_zero_by_one(is_dynamic):
    s = tiles(hcl.dim(9, "n") if is_dynamic else 6)
    assert re.search(r"t: for \(int t = 0; t < (3|t_trips); t\+\+\) {\n(#pragma.*\n)*#pragma HLS dataflow", cpp(s))
    a, b = np.arange(24).reshape(6, 4), np.arange(24).reshape(6, 4) - 9
    expected, out = np.zeros((6, 4), int), np.zeros((6, 4), int)
    expected[1::2] = a[1::2, ::-1] * b[::2, [1, 0, 3, 2]]
    hcl.build(s, "csim")(a, b, out)
    assert (out == expected).all()


def test_tasks_that_read_through_one_master_are_joined_and_the_user_is_told():
    with pytest.warns(hcl.VitisWarning, match=r"left, right all read through the master gmem_A.*run in turn"):
        source = hcl.build(tiles(6, bundles=("A", "A")), "vhls")
    assert len(tasks_in(source)) == 2 and source.count("bundle=gmem_A ") == 2


def test_too_wide_an_integer_is_a_located_warning():
    def kernel(x):
        return hcl.scalar((x.v * x.v * x.v) >> 4000, "y", hcl.UInt(500))

    with pytest.warns(hcl.VitisWarning, match=r"integer of 4,5\d\d bits") as caught:
        hcl.build(hcl.create_schedule([hcl.placeholder((), "x", hcl.UInt(1500))], kernel), "vhls")
    assert caught[0].lineno == kernel.__code__.co_firstlineno + 1


def test_live_state_that_vitis_would_not_initialise_is_a_warning():
    def kernel(A):
        hcl.state((), 5, "total", WORD).v += A[0]

    s = hcl.create_schedule([tensor("A")], kernel)
    s.interface(kernel.total, "s_axilite")
    with pytest.warns(hcl.VitisWarning, match="the live state total .* is 0 after a reset"):
        hcl.build(s, "vhls")


# Each loop body over `i` in 0..3 and `j` in 0..7, and its claim, which must hold in the flattened nest.
CLAIMS = [
    (lambda T, P, i, j: (8 * i + j, 8 * i + j), "dependent=false"),
    (lambda T, P, i, j: (8 * i + j, 8 * i + j + 1), "direction=raw dependent=false"),
    (lambda T, P, i, j: (j, j), "direction=raw dependent=true distance=8"),
    (lambda T, P, i, j: (8 * i + j + 3, 8 * i + j), "direction=raw dependent=true distance=3"),
    (lambda T, P, i, j: (j % 4, j % 4), "direction=raw dependent=true distance=4"),
    (lambda T, P, i, j: (j + 7, j), "direction=raw dependent=true distance=7"),
    (lambda T, P, i, j: (j, (j + 7) % 8), None),
    (lambda T, P, i, j: (i, i), None),
    (lambda T, P, i, j: (P[j], P[j]), None),
]


@pytest.mark.parametrize(("subscripts", "claim"), CLAIMS, ids=range(len(CLAIMS)))
def test_a_dependence_is_claimed_only_as_far_as_it_is_proved(subscripts, claim):
    def kernel(T, P):
        with hcl.for_(0, 4) as i, hcl.for_(0, 8) as j:
            target, origin = subscripts(T, P, i, j)
            T[target] = T[origin] * 3 + 1

    source = cpp(hcl.create_schedule([tensor("T", (40,)), hcl.placeholder((8,), "P", hcl.UInt(5))], kernel))
    assert re.findall(r"dependence variable=T type=inter (.*)", source) == [claim] * bool(claim)


@pytest.mark.parametrize(("scalars", "cosimulates"), [(0, True), (1, False)])
def test_a_script_leaves_out_the_cosimulation_that_vitis_would_refuse(scalars, cosimulates, tmp_path):
    def kernel(A, *gains):
        return hcl.compute(A.shape, lambda i: A[i] + sum(gain.v for gain in gains), "B", WORD)

    s = hcl.create_schedule([A := tensor("A"), *[tensor("gain", ())] * scalars], kernel)
    s.interface(A, "axis")
    s.interface(kernel.B, "axis")
    s.control("ap_ctrl_none")
    hcl.export(s, tmp_path)
    script = (tmp_path / "vitis/run.tcl").read_text()
    assert ("\ncosim_design" in script, "\nexport_design" in script) == (cosimulates, True)


def test_each_write_port_of_a_ram_has_its_own_always_block():
    def kernel(A):
        kept = hcl.compute((512,), lambda i: A[i % 8], "kept", WORD)
        return hcl.compute((8,), lambda i: kept[A[i] & 511], "B", WORD)

    s = hcl.create_schedule([tensor("A")], kernel)
    s[kernel.kept].unroll(kernel.kept.axis[0], 2)
    blocks = hcl.build(s, "verilog", device="xc7", rewrite_loops=False).split("always @")
    assert [count for block in blocks if (count := len(re.findall(r"\bkept\w*\[\w+\] <=", block)))] == [1, 1]
