"""`hlsflow report`, in a terminal and for machines."""

import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

import hlsflow as hcl
from hlsflow.cli import app
from tests.report import designs

FILE = designs.__file__


def row(text, start):
    """The first that starts so."""
    line = next(line for line in text.splitlines() if line.strip().startswith(f"{start}  "))
    return re.split(r"\s{2,}", line.strip())[1:]


def test_the_tables_hold_the_figures_that_the_hardware_has(report):
    text = report(FILE).stdout
    cycles, loop = hcl.verify(designs.design(), backends=["cosim"], simulator="icarus").cycles, row(text, "loop wide_i")
    assert text.startswith(f"blur in {FILE}, for ecp5 at 100 MHz: {cycles} cycles, {cycles / 100:g} us")
    line, trips, ii, depth, loop_cycles = map(int, loop[:-1])
    assert (line, trips, ii, loop[-1]) == (designs.line_of("the first loop"), 16, 3, "[1]")
    assert loop_cycles == 15 * ii + depth
    assert "[1] Limited by the ports of 'A': each iteration accesses it 5 times" in text
    known, area = hcl.estimate(designs.design()), text.partition("Estimated area")[2]
    assert row(area, "(design)") == ["1 mul", *map(str, (known.luts, known.ffs, known.dsps, known.brams))]
    assert row(area, "loop wide_i")[-4:-2] == [str(known.loops[0].luts), str(known.loops[0].ffs)]
    assert row(text, "wide") == ["RAM", "1", "16", "24", "2", "384"]
    assert row(text, "top_mul24_s19_s8")[:4] == [str(designs.line_of("the product")), "1", "19 by 8", "24"]
    assert row(text, "A") == ["Int(16)[20]", "memory", "1", "2", "32", "12"]
    assert row(text, "gain") == ["Int(8)", "wires", "8", "0"]


def test_options_reach_the_design_and_the_hardware(report):
    data = json.loads(report(FILE, "-p", "banks=4", "--name", "blur", "--clock-mhz", "50", "--json").stdout)
    expected = hcl.estimate(designs.design(4), clock_mhz=50)
    assert (data["version"], data["ok"], data["html"], data["cycles"]) == (1, True, None, expected.cycles)
    top = data["functions"][0]
    assert (data["luts"], data["utilization"]) == (expected.luts, expected.utilization)
    assert (top["operators"]["mul"], top["loops"][0]["ffs"]) == (1, expected.loops[0].ffs)
    assert [top["module"], *((loop["ii"], loop["limit"]) for loop in top["loops"])] == ["blur", (1, None), (1, None)]
    assert top["loops"][0]["location"] == {"file": FILE, "line": designs.line_of("the first loop")}
    assert [(memory["name"], memory["bits"]) for memory in data["memories"]] == [("wide", 384)]
    assert [multiplier["operand_bits"] for multiplier in data["multipliers"]] == [[19, 8]]
    assert data["ports"][0]["banks"] == 4


def test_the_ports_are_those_of_the_top_module(report):
    data = json.loads(report(f"{FILE}:ring", "--json").stdout)
    protocols = {port["argument"]: port["protocol"] for port in data["ports"]}
    assert protocols == {"A": "axis", "B": "memory", "C": "memory", None: "s_axilite"}
    header = re.search(r"^module top\b(.*?)\);", hcl.build(designs.ring(), "verilog"), re.DOTALL | re.MULTILINE)[1]
    declared = re.findall(r"(input|output) +\w+ +(?:\[(\d+):0\] *)?(\w+)", header)
    listed = [(pin["direction"], pin["bits"], pin["name"]) for port in data["ports"] for pin in port["pins"]]
    assert sorted(listed) == sorted((direction, int(high or 0) + 1, name) for direction, high, name in declared)
    assert data["cycles"] is None
    assert re.search(r"about \d+ cycles, which its buses decide", report(f"{FILE}:ring").stdout)


def test_names_cannot_upset_the_terminal(report):
    text = report(f"{FILE}:odd").stdout
    assert "\x1b" not in text
    assert r"two\nlines\x1b[31m" in text and designs.ODD_NAMES["local"] in text


def test_the_page_goes_where_it_is_asked_and_is_always_the_same(report):
    assert report(f"{FILE}:ring", "--html", "new folder/a.html").stdout.endswith("Wrote new folder/a.html\n")
    assert json.loads(report(f"{FILE}:ring", "--html", "b.html", "--json").stdout)["html"] == "b.html"
    assert Path("new folder/a.html").read_bytes() == Path("b.html").read_bytes()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--html", "mine.py"], "Give a file whose name ends in .html"),
        (["--html", "folder.html"], "folder.html: Is a directory"),
        (["--clock-mhz", "0"], "positive number"),
        (["--device", "z80"], "z80"),
        (["--name", "module"], "cannot name a Verilog module"),
    ],
)
def test_a_bad_option_is_one_message_and_costs_no_file(report, options, message):
    Path("mine.py").write_text("kept")
    Path("folder.html").mkdir()
    result = report(FILE, *options)
    assert (result.exit_code, result.stdout, Path("mine.py").read_text()) == (2, "", "kept")
    assert message in result.stderr


def test_inputs_are_profiled_and_tell_the_sizes(report):
    Path("x.csv").write_text("0.5\n-1\n3\n-4.5\n")
    design, wrap = (f"{FILE}:squares", "--input", "x=x.csv"), designs.line_of("the wrap")
    alone = CliRunner().invoke(app, ["profile", *design], env={"COLUMNS": "100"}).stdout
    assert alone.startswith(f"kernel in {FILE}: 2 wraps")
    for text in alone, report(*design).stdout.partition("Ranges")[2]:
        assert row(text, "squares") == ["Fixed(8, 4)", "0.25", "20.25", "2", str(wrap), "UFixed(9, 4)"]
    data = json.loads(report(*design, "--json").stdout)
    assert data["ranges"] == json.loads(CliRunner().invoke(app, ["profile", *design, "--json"]).stdout)["ranges"]
    assert data["cycles"] == hcl.estimate(designs.squares(), sizes={"length": 4}).cycles
    missing = CliRunner().invoke(app, ["profile", FILE])
    assert missing.exit_code == 2 and "is not given" in missing.stderr
