"""The rewrites that give a lifted tree the shape that Vitis needs, and that reads well as C++."""

from __future__ import annotations

from dataclasses import replace

from hlsflow.analysis.dead_code import without_dead_code
from hlsflow.backends.hls.caveats import Caveat
from hlsflow.backends.hls.passes.burst_loops import with_burst_loops
from hlsflow.backends.hls.passes.channels import with_legal_channels
from hlsflow.backends.hls.passes.dataflow_loops import with_canonical_loops
from hlsflow.backends.hls.passes.dataflow_regions import with_canonical_regions
from hlsflow.backends.hls.passes.idiom_recognition import with_idioms
from hlsflow.backends.hls.passes.live_registers import with_live_state_as_arguments
from hlsflow.backends.hls.passes.pipelines import without_pipelines_around_tasks
from hlsflow.backends.hls.passes.rerolling import with_rerolled_loops
from hlsflow.backends.hls.passes.scalar_locals import with_tidy_locals
from hlsflow.backends.hls.passes.sizes import with_fixed_arrays, with_sizes_bound
from hlsflow.backends.hls.passes.stream_ports import with_ports
from hlsflow.backends.sampling import with_live_arguments_sampled
from hlsflow.ir.passes import Pass, function_pass, run_passes
from hlsflow.ir.statements import Function, Program

_SIZE_PASSES = ("hls.fixed-arrays", "hls.bind-sizes")


def prepared(design: Program, caveats: list[Caveat]) -> Program:
    """Adds to `caveats` what no rewrite can make legal."""
    passes: dict[str, Pass] = {
        "hls.live-registers": lambda program: with_live_state_as_arguments(with_live_arguments_sampled(program)),
        "hls.channels": lambda program: with_legal_channels(program, caveats),
        "hls.pipelines": lambda program: without_pipelines_around_tasks(program, caveats),
        "hls.dataflow-loops": function_pass(with_canonical_loops),
        "hls.stream-ports": with_ports,
        "hls.burst-loops": with_burst_loops,
        "hls.fixed-arrays": with_fixed_arrays,
        "hls.reroll": function_pass(with_rerolled_loops),
        "hls.scalar-locals": function_pass(with_tidy_locals),
        "hls.idioms": function_pass(with_idioms),
        "hls.dce": function_pass(_without_dead_code),
        "hls.dataflow-regions": function_pass(with_canonical_regions),
        "hls.bind-sizes": with_sizes_bound,
    }
    return run_passes(design, {name: run for name, run in passes.items() if design.sizes or name not in _SIZE_PASSES})


def _without_dead_code(function: Function) -> Function:
    return replace(function, body=without_dead_code(function.body))
