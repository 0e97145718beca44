"""Puts the report on one page of HTML that needs nothing else."""

from __future__ import annotations

from pathlib import Path

from hlsflow.backends.hls import generate_cpp
from hlsflow.errors import Location
from hlsflow.flow.reporting.area_profile import resource_uses
from hlsflow.flow.reporting.charts import charts_of
from hlsflow.flow.reporting.diagrams import diagram_of
from hlsflow.flow.reporting.findings import area_findings, range_findings, time_findings
from hlsflow.flow.reporting.listings import cpp_lines, extern_lines, python_lines, verilog_lines
from hlsflow.flow.reporting.range_bars import range_rows
from hlsflow.flow.reporting.records import Anchor
from hlsflow.flow.reporting.regions import CppRegions, VerilogRegions
from hlsflow.flow.reporting.summary import Report
from hlsflow.flow.reporting.time_profile import time_rows
from hlsflow.support.model_files import is_model
from hlsflow.support.notebook import cell_depth, cell_text
from hlsflow.support.recursion import deep_recursion
from hlsflow.support.templating import render


class _Links:
    """Names the lines of Python, and learns which the page refers to. No name of the user's goes into an id."""

    def __init__(self, verilog: VerilogRegions, cpp: CppRegions) -> None:
        self._regions: dict[str, VerilogRegions | CppRegions] = {"verilog": verilog, "cpp": cpp}
        self._numbers: dict[str, int] = {}
        self.used: set[Location] = set()

    def key(self, location: Location) -> str:
        self.used.add(Location(location.file, location.line))
        return f"L{self._numbers.setdefault(location.file, len(self._numbers))}-{location.line}"

    def within(self, location: Location) -> str:
        """The generated lines that a link to it is about, as in "cpp:12-15 verilog:80-140"."""
        if not isinstance(location, Anchor):
            return ""
        return " ".join(f"{pane}:{a}-{b}" for pane, each in self._regions.items() for a, b in each.of(location))

    def files(self) -> list[str]:
        return list(self._numbers)


@deep_recursion()
def page_of(report: Report) -> str:
    hardware, estimate = report.hardware, report.hardware.estimate
    pipelines = list(hardware.pipelines())
    kernel, verilog = generate_cpp(report.module.mlir, report.options.name), hardware.core.verilog
    known = dict.fromkeys(function.location for function in estimate.functions)
    known |= dict.fromkeys(event.location for pipeline in pipelines for event in pipeline.events)
    known |= dict.fromkeys(location for origins in kernel.origins for location in origins)
    links = _Links(VerilogRegions(verilog), CppRegions(kernel.source, kernel.origins))
    origins = hardware.origins(known)
    # The kernel's file comes first. The Python is laid out before the generated code, so it must be told of that.
    for location in (*known, *(location for line in origins for location in line)):
        links.key(location)
    uses = resource_uses(estimate, report.options.part, list(hardware.area()))
    files = dict(hardware.core.files)
    externs = [(name, extern_lines(files[name], estimate.externs)) for name in hardware.core.sources]
    ranges = list(range_rows(report.ranges or {}))
    return render(
        "report/page.html.j2",
        report=report,
        estimate=estimate,
        findings=[*range_findings(ranges), *time_findings(hardware.time, estimate), *area_findings(uses)],
        ranges=ranges,
        time=list(time_rows(hardware.time)),
        uses=uses,
        charts=charts_of(pipelines),
        diagrams=list(map(diagram_of, hardware.regions())),
        python=lambda: [(Path(file).name, python_lines(file)) for file in links.files()],
        is_model=is_model,
        cpp=[(None, cpp_lines(kernel.source, kernel.origins))],
        verilog=[(None, verilog_lines(verilog, origins)), *externs],
        links=links,
        cell_text=cell_text,
        cell_depth=cell_depth,
        is_location=lambda cell: isinstance(cell, Location),
    )
