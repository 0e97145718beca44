"""The benchmark's tables, by the names that `--section` takes and that mark their places in the page."""

from scripts.benchmarks import (
    area,
    area_estimates,
    autoscheduling,
    constant_matrices,
    cycles,
    devices,
    external_memory,
    networks,
    plain_loops,
    speed,
    streams,
)

SECTIONS = {
    "cycles": cycles.CYCLES,
    "plain-loops": plain_loops.PLAIN,
    "data-loops": plain_loops.DATA_DEPENDENT,
    "loops-clock": plain_loops.CLOCK,
    "clock": area.CLOCK,
    "intervals": devices.INTERVALS,
    "families": devices.FAMILIES,
    "area": area_estimates.AREA,
    "streams": streams.STREAMS,
    "external": external_memory.EXTERNAL,
    "autoschedule": autoscheduling.AUTOSCHEDULE,
    "baselines": area.BESIDE_BASELINES,
    "constant-matrices": constant_matrices.CONSTANT_MATRICES,
    "networks": networks.NETWORKS,
    "speed": speed.SPEED,
}
