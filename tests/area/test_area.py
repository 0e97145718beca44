"""The estimated area: beside Yosys's, by function and loop, and against the part's capacity."""

import gc
import pickle
import sys
import warnings
from dataclasses import asdict, astuple

import pytest
from pyslang import ast

import hlsflow as hcl
from hlsflow.backends.rtl import wired_design
from hlsflow.backends.rtl.area import attribution
from hlsflow.backends.rtl.area.ceiling import area_ceiling
from hlsflow.backends.rtl.area.features import features_by_net
from hlsflow.devices.catalog import FAMILIES, find_part
from hlsflow.flow.estimation import Estimate, LoopEstimate, estimate_of
from hlsflow.flow.estimation.tables import area_table
from scripts.benchmarks.area_estimates import DESIGNS


def filtered(size=600, bus=None):
    """A multiplier, a RAM, a comparison and two loops."""

    def kernel(A, gain):
        B = hcl.compute((size,), lambda i: A[i] * gain, "B", hcl.Int(24))
        return hcl.compute(
            (size,), lambda i: hcl.select(B[size - 1 - i] < 1000, B[size - 1 - i], gain), "C", hcl.Int(24)
        )

    A = hcl.placeholder((size,), "A", hcl.Int(12))
    s = hcl.create_schedule([A, hcl.placeholder((), "gain", hcl.Int(12))], kernel)
    if bus:
        s.interface(A, bus)
        s.interface(kernel.C, bus)
        s.control("s_axilite")
    return s


@pytest.mark.parametrize(
    "device, bus",
    [
        ("ecp5", None),
        pytest.param("ecp5", "m_axi", marks=pytest.mark.slow),
        *(pytest.param(family, "axis", marks=pytest.mark.slow) for family in FAMILIES[1:]),
    ],
)
def test_the_estimate_is_near_what_yosys_counts(device, bus):
    s = filtered(bus=bus)
    estimated, counted = (run(s, device=device, clock_mhz=40) for run in (hcl.estimate, synthesized))
    assert (estimated.dsps, estimated.brams) == (counted.dsps, counted.brams)
    assert estimated.dsps == 1 and estimated.brams >= 1
    assert estimated.luts == pytest.approx(counted.luts, rel=0.35)
    assert estimated.ffs == pytest.approx(counted.ffs, rel=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["xc7", "xcup"])
def test_a_buffer_of_a_master_is_in_the_ram_that_yosys_chooses(device):
    """Its arrays have no attribute. 64 words are a LUT RAM on AMD's parts, and 256 are block RAMs."""
    a, b = (hcl.placeholder((1024,), name, hcl.UInt(128)) for name in "ab")
    s = hcl.create_schedule([a, b], lambda a, b: hcl.compute(a.shape, lambda i: a[i] ^ b[i], "c", a.dtype))
    s.interface(a, "m_axi", outstanding=4)
    s.interface(b, "m_axi", outstanding=16)
    assert hcl.estimate(s, device=device).brams == synthesized(s, device=device).brams == 4


def synthesized(s, **options):
    return hcl.synthesize(s, route=False, **options)


def test_a_design_has_its_shell_a_function_its_memories_and_a_loop_its_operators():
    design = hcl.estimate(filtered(bus="axis"))
    top, *_, multiplier = design.functions
    scaling, choosing = top.loops
    assert design.luts > top.luts > scaling.luts + choosing.luts and min(scaling.luts, choosing.luts) > 0
    assert design.ffs > top.ffs > scaling.ffs + choosing.ffs and min(scaling.ffs, choosing.ffs) > 0
    assert [each.dsps for each in (design, top, scaling, choosing, multiplier)] == [1, 1, 1, 0, 1]
    assert [each.brams for each in (design, top, scaling, choosing)] == [2, 2, 0, 0]
    assert design.utilization == {
        "luts": design.luts / 83_640,
        "ffs": design.ffs / 83_640,
        "dsps": 1 / 156,
        "brams": 2 / 208,
    }
    rows = area_table(design).rows
    assert list(rows[0]) == ["(design)", None, "1 mul", design.luts, design.ffs, 1, 2]
    assert rows[1][-1] == "1.0%" and "Estimated area" in design._repr_html_()


def test_a_design_too_large_for_its_part_is_told_what_takes_most():
    message = (
        r"does not fit the LFE5U-25F: it needs (\d+) block RAMs, and the part has 56\. .* \1, goes to the memory B"
    )
    with pytest.warns(hcl.PerformanceWarning, match=message):
        assert hcl.estimate(filtered(50_000), device="LFE5U-25F", clock_mhz=50).utilization["brams"] > 1
    with warnings.catch_warnings(action="error"):
        hcl.estimate(filtered(50_000), device="LFE5U-85F", clock_mhz=50)


def test_a_users_own_part_is_estimated_and_its_operators_are_blamed(tmp_path):
    def kernel(A, B):
        return hcl.compute((8,), lambda i: A[i] * B[i] ^ A[i + 8] * B[i + 8], "C", hcl.Int(32))

    (path := tmp_path / "tiny.toml").write_text('version = 1\nextends = "ecp5"\nfamily = "mine"\ncapacity.dsps = 1\n')
    s = hcl.create_schedule([hcl.placeholder((16,), name, hcl.Int(16)) for name in "AB"], kernel)
    with pytest.warns(hcl.PerformanceWarning, match=r"needs 2 DSPs.*2 copies of the operator mul32\w+, from test_area"):
        own = hcl.estimate(s, device=path)
    assert own.utilization["dsps"] == 2 and own.luts == hcl.estimate(s).luts


def test_an_estimate_is_still_constructed_and_hashed_as_it_was():
    loop = LoopEstimate("i", "top", None, 0, True, 4, 1, 2, 5, None)
    assert hash(estimate := Estimate(7, (loop,), (), 0, ())) and (estimate.cycles, estimate.luts) == (7, 0)
    assert astuple(hcl.estimate(filtered()).memories[0]) == ("B", "ram", 600, 24, 2)


def test_the_model_runs_once_and_only_when_an_area_is_read(monkeypatch):
    runs = []
    monkeypatch.setattr(attribution, "features_by_net", lambda *given: runs.append(given) or features_by_net(*given))
    estimate = hcl.estimate(filtered())
    assert estimate.cycles and estimate.loops[0].ii == 1 and hash(estimate) and not runs
    copied = pickle.loads(pickle.dumps(estimate))
    assert copied == estimate and asdict(copied)["loops"][0]["dsps"] == 1 and len(runs) == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::hlsflow.PerformanceWarning")
@pytest.mark.parametrize("device", ["ecp5", "iCE40HX8K", "xc7"])
@pytest.mark.parametrize("name", ["gemm_float", "sobel", "examples/fft", "examples/kmeans"])
def test_the_quick_ceiling_is_above_the_model(name, device):
    design = wired_design(hcl.lower(DESIGNS[name][0]()).mlir, clock_mhz=50, device=device)
    ceiling, estimate = area_ceiling(design), estimate_of(design)
    assert all(getattr(estimate, resource) <= ceiling[resource] for resource in ("luts", "ffs", "dsps", "brams"))


def counted(body, device="ecp5"):
    ports = "input wire clock, input wire go, input wire [15:0] a, input wire [15:0] b, output wire [31:0] y"
    totals = {}
    for features in features_by_net(f"module top({ports});\n{body}\nendmodule", "top", find_part(device)).values():
        for name, count in features.items():
            totals[name] = totals.get(name, 0) + count
    return {name: count for name, count in totals.items() if count}


DELAY = "reg [15:0] p, q, r; always @(posedge clock) begin p <= a; q <= p; r <= q; end assign y = r;"
ENTRIES = " ".join(f"7'd{n}: f = 32'd{n * 2654435761 % 2**32};" for n in range(128))
TABLE = f"""function [31:0] f(input [6:0] i); case (i) {ENTRIES} default: f = 0; endcase endfunction
reg [31:0] p; always @(posedge clock) p <= f(a[6:0]); assign y = p;"""
ACCUMULATOR = """reg [15:0] p, q; reg [31:0] m, s; assign y = s; wire [31:0] product = p * q;
always @(posedge clock) begin p <= a; q <= b; m <= product; if (go) s <= s + m; end"""


@pytest.mark.parametrize(
    "body, device, expected",
    [
        ("assign y = a ^ b & {16{go}};", "ecp5", {"lut3": 16}),
        ("wire [15:0] s = a + b; assign y = s[7:0];", "ecp5", {"chains": 1, "chain_bits": 8}),
        ("wire [15:0] s = a + b; assign y = s;", "xc7", {"chains": 1, "chain_bits": 16, "lut2": 16}),
        # Constants, copies of a sign and equal registers take no flip-flops.
        (
            "reg [15:0] p, q; always @(posedge clock) begin p <= {{8{a[3]}}, a[3:0], 4'd5}; q <= a; end"
            " assign y = {p, 12'd0, q[3:0]};",
            "ecp5",
            {"ffs": 4},
        ),
        ("reg [15:0] p; always @(posedge clock) p <= go ? 16'd0 : a; assign y = p;", "ecp5", {"ffs": 16}),
        ("reg [15:0] p; always @(posedge clock) p <= go ? a : p; assign y = p;", "ecp5", {"ffs": 16}),
        (
            "wire [15:0] s = go ? a + 16'd5 : a - 16'd7; assign y = s;",
            "ecp5",
            {"chains": 2, "chain_bits": 32, "lut3": 16},
        ),
        (TABLE, "ecp5", {"brams": 1}),
        (DELAY, "ecp5", {"ffs": 48}),
        (DELAY, "xc7", {"primitive_luts": 16}),
        (ACCUMULATOR, "ecp5", {"dsps": 1, "ffs": 96, "chains": 1, "chain_bits": 32}),
        (ACCUMULATOR, "xc7", {"dsps": 1}),
    ],
)
def test_logic_goes_where_synthesis_puts_it(body, device, expected):
    assert counted(body, device) == expected


def test_on_amd_parts_a_choice_of_two_sums_is_one_sum():
    assert counted("wire [15:0] s = go ? a + 16'd5 : a - 16'd7; assign y = s;", "xc7")["chain_bits"] == 16


def test_a_pipeline_may_be_thousands_of_stages_deep():
    stages = "".join(f"reg r{n + 1}; always @(posedge clock) r{n + 1} <= r{n} ^ go;" for n in range(6000))
    assert counted(f"wire r0 = a[0]; {stages} assign y = r6000;") == {"ffs": 6000, "lut2": 6000}


def test_no_handle_outlives_slangs_tree():
    """One that waited for the garbage collector would abort the process when its address was used again."""
    classes = ast.NamedValueExpression, ast.NetSymbol, ast.VariableSymbol, ast.ElementSelectExpression
    gc.collect()
    gc.disable()
    try:
        before = list(map(sys.getrefcount, classes))
        assert hcl.estimate(filtered(bus="m_axi")).luts
        assert list(map(sys.getrefcount, classes)) == before
    finally:
        gc.enable()
