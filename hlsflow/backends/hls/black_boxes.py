"""An extern as Vitis's RTL black box: a JSON description, and a wrapper that has the pins which Vitis demands.

Vitis wants a module named as the C function, with a Verilog-2001 header, an active-high reset, a clock enable and
block control, and no other port. Few modules are like that, so each gets a wrapper.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

from hlsflow.backends.extern_adapters import ExternAdapter
from hlsflow.ir.statements import Function
from hlsflow.support.names import Namespace, comment_text
from hlsflow.support.records import record
from hlsflow.support.templating import render

# The project's folder for the user's Verilog.
RTL_FOLDER = "rtl"
_BLOCK_CONTROL = ("idle", "start", "ready", "done", "continue")


@record
class BlackBox:
    """The C function `name`, whose parameters are the extern's arguments and then, if it has several, its results."""

    function: Function
    name: str
    parameters: tuple[str, ...]

    def files(self, shared: Sequence[str]) -> dict[str, bytes]:
        """All but its C model. `shared` are the user's files that it is to bring into the project."""
        block = self.function.extern
        assert block
        # Ports are numbered, since a C name may be a keyword of Verilog.
        inputs = [f"arg{n}" for n in range(len(block.inputs))]
        outputs = [f"result{n}" for n in range(len(block.outputs))]
        numbered = zip((*block.inputs, *block.outputs), (*inputs, *outputs), strict=True)
        adapter = ExternAdapter(block, True, Namespace(), dict(numbered))
        origin, wrapper = comment_text(self.function.location.brief), f"{self.name}.v"
        verilog = render(
            "hls/project/black_box.v.j2",
            name=self.name,
            block=block,
            adapter=adapter,
            inner=adapter.verilog(f"{self.name}_adapter", origin),
        )
        ports = [{"data_read_in": port} for port in inputs]
        ports += ({"data_write_out": port, "data_write_valid": f"{port}_ap_vld"} for port in outputs)
        parameters = [
            {"c_name": name, "c_port_direction": "in" if n < len(inputs) else "out", "rtl_ports": ports[n]}
            for n, name in enumerate(self.parameters)
        ]
        returned = {"c_return": {"c_port_direction": "out", "rtl_ports": {"data_write_out": outputs[0]}}}
        description = {
            "c_function_name": self.name,
            "rtl_top_module_name": self.name,
            "c_files": [{"c_file": f"{self.name}.cpp", "cflag": "-std=c++14 -ffp-contract=off"}],
            "rtl_files": [wrapper, *(f"{RTL_FOLDER}/{name}" for name in shared)],
            "c_parameters": parameters,
            **(returned if len(outputs) == 1 else {}),
            "rtl_common_signal": {
                "module_clock": "ap_clk",
                "module_reset": "ap_rst",
                "module_clock_enable": "ap_ce",
                **{f"ap_ctrl_chain_protocol_{signal}": f"ap_{signal}" for signal in _BLOCK_CONTROL},
            },
            "rtl_performance": {"latency": str(block.latency), "II": str(block.ii)},
            "rtl_resource_usage": dict.fromkeys(("FF", "LUT", "BRAM", "URAM", "DSP"), "0"),
        }
        return {wrapper: verilog.encode(), f"{self.name}.json": f"{json.dumps(description, indent=2)}\n".encode()}


def black_box_files(boxes: Sequence[BlackBox]) -> dict[str, bytes]:
    """Each description lists all of the user's files, which Vitis copies into one folder."""
    user = next((box.function.extern.verilog.files for box in boxes if box.function.extern), ())
    files = {f"{RTL_FOLDER}/{file.name}": file.content for file in user}
    for box in boxes:
        files |= box.files([file.name for file in user])
    return files
