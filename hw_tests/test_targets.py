"""Each workload of the benchmark gives the right results, within its limits, in no more cycles than it does today."""

import pytest

from hlsflow.testing import check_design, check_hardware
from scripts.benchmarks.area import baseline, verified_cycles
from scripts.benchmarks.cycles import count_cycles
from scripts.benchmarks.targets import BASELINED, WORKLOADS, Limits, Workload
from tests.support.tiers import slow_but

MOST_CYCLES = {
    "gemm": 4101,
    "gemm_banked": 262,
    "fir": 4101,
    "fir_banked": 276,
    "gemm_3x3": 22,
    "dct": 108,
    "neighbours": 1819,
    "gemm_float": 32_783,
    "sobel_float": 320_131,
    "early_exit": 506,
    "systolic": 48,
    "sha256": 64.7,
    "aes128": 1,
}
MADE_OF_TASKS = {"sobel_float", "systolic"}
# The tests of the examples compile the C++ of these.
EXAMPLES = {"gemm", "gemm_banked", "sha256", "aes128"}
LONG_RUNS = {"gemm_float", "sobel_float", "sobel"}


def simulator_for(name):
    return "verilator" if name in LONG_RUNS else "icarus"


@pytest.mark.parametrize("name", slow_but(WORKLOADS.keys() - {"sobel_float", "systolic"}, WORKLOADS))
def test_workload(name):
    workload = WORKLOADS[name]
    check = check_hardware if name in MADE_OF_TASKS | EXAMPLES else check_design
    count = count_cycles(workload, check, simulator=simulator_for(name))
    assert count.broken_limits == []
    assert workload.bound <= count.simulated <= MOST_CYCLES[name] <= workload.target
    assert count.estimated == (None if workload.depends_on_data else count.simulated)


def test_each_broken_limit_is_named():
    strict = Limits(multipliers=15, ports={"samples": 0})
    count = count_cycles(
        Workload("", WORKLOADS["fir_banked"].case, strict, "", 0, 0), backends=["llvm", "cosim"], simulator="icarus"
    )
    assert count.broken_limits == ["16 multipliers", "1 ports of samples", "16 banks of taps"]


@pytest.mark.parametrize("name", BASELINED)
def test_a_baseline_has_the_same_pins_and_results(name):
    case = BASELINED[name][1]()
    assert verified_cycles(baseline(name, case), case, simulator_for(name)) > 0
