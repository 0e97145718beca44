"""Each line of generated Verilog leads back to the Python that it came from."""

import inspect
import re
from functools import cache

import pytest

import hlsflow as hcl
from hlsflow.errors import Location
from hlsflow.flow.reporting import report_of
from hlsflow.flow.reporting.verilog_origins import verilog_origins
from hlsflow.flow.targets import Options
from tests.report import designs
from tests.support.kernels import schedule_of


def test_every_line_of_a_wrapped_concatenation_has_its_origin():
    def kernel(A):
        return hcl.compute(A.shape, lambda i: A[i].reverse(), "B", "uint32")

    place = Location(__file__, inspect.getsourcelines(kernel)[1] + 1)
    source = hcl.build(schedule_of(kernel, (4,), dtype="uint32"), "verilog")
    pairs = zip(source.splitlines(), verilog_origins(source, {}, {place}), strict=True)
    origins = [places for text, places in pairs if "A_q0[" in text]
    assert len(origins) > 2 and origins == [[place]] * len(origins)


@cache
def traced(design):
    """Each line of the Verilog with the lines of Python that it leads to."""
    hardware = report_of(getattr(designs, design)(), Options()).hardware
    source, known = hardware.core.verilog, {hardware.estimate.functions[0].location}
    return list(zip(source.splitlines(), hardware.origins(known), strict=True))


@pytest.mark.parametrize(
    ("design", "marker", "made", "not_made"),
    [
        ("stored", "a port", r"input .* A_q0", "B_address"),
        ("stored", "a table in logic", r"function .* small", "large"),
        ("stored", "a ROM", r"reg .* large\w* \[0:2047\]", "small"),
        ("stored", "a register", r"reg .* last;", "large"),
        ("stored", "a store to a register", r" last <= ", "large"),
        ("stored", "line buffers", r"reg .* lines_\w+ \[0:39\]", "large"),
        ("stored", "a window", r"reg .* window_\d_\d;", "large"),
        ("stored", "the banks of lines", r"reg .* lines_\w+ \[0:39\]", "large"),
        ("stored", "the registers of the window", r"reg .* window_\d_\d;", "large"),
        ("stored", "a choice of pins", r"input .* A_q0", "B_address"),
        ("network", "a RAM", r"reg .* scratch \[0:7\]", "u_smooth"),
        ("network", "an instance that takes start and done", r"top_smooth u_smooth \(", "u_cube"),
        ("network", "an instance in a pipeline", r"top_cube u_cube \(", "u_smooth"),
        ("chain", "the FIFOs", r"top_fifo\w+ #\(.*\) u_link_3 \(", "u_send"),
        ("chain", "the tasks", r"top_receive u_receive \(", "top_fifo"),
        ("overlapping_chain", "the first task", r"top_send u_send \(", "u_receive"),
        ("overlapping_chain", "the tasks", r"top_receive u_receive \(", "top_fifo"),
        ("controlled", "the outer loop of a nest", r"reg i_\w+_valid0;", "p_valid0;"),
        ("controlled", "a loop with jumps", r"wire p_exits", "reg d_valid0"),
        ("controlled", "a continue", r"!= 8'd3", "reg d_valid0"),
        ("controlled", "a break", r"wire leaves_loop", "reg d_valid0"),
        ("controlled", "an unrolled loop", r"wire .* B_word", "p_exits"),
        ("controlled", "a loop that is no pipeline", r"assign r_head_go", "p_exits"),
        ("controlled", "a split", r"reg i_\w+_valid0;", "p_exits"),
        ("controlled", "an unrolling", r"wire .* B_word", "p_exits"),
        ("controlled", "a pipelining", r"reg d_valid0;", "reg c_valid0"),
    ],
)
def test_a_line_leads_to_the_hardware_that_it_makes(design, marker, made, not_made):
    place = Location(designs.__file__, designs.line_of(marker))
    lit = "\n".join(text for text, origins in traced(design) if place in origins)
    assert re.search(made, lit) and not_made not in lit, lit


def test_no_comment_names_a_bank_that_was_not_built():
    source = "\n".join(text for text, _ in traced("stored"))
    assert "writes lines_1 and lines_2" in source and "lines_0" not in source
