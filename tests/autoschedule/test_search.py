"""What `autoschedule` promises: the same bits, its budget, its script, and designs near their bounds."""

import pickle
import random
import re

import numpy as np
import pytest

import hlsflow as hcl
from hlsflow.flow.autoscheduling import search
from scripts.benchmarks import auto_kernels, designs
from scripts.benchmarks.plain_kernels import KERNELS
from tests.fuzz.comparison import failure_of
from tests.fuzz.generator import write_nests, write_program, write_stencils
from tests.support.backends import check

FAST = {"device": "xcup", "clock_mhz": 300}


def product(size=8):
    def kernel(A, B):
        k = hcl.reduce_axis(0, size, "k")
        return hcl.compute((size, size), lambda i, j: hcl.sum(A[i, k] * B[k, j], axis=k), dtype=hcl.Int(32))

    s = hcl.create_schedule([hcl.placeholder((size, size), name, hcl.Int(8)) for name in "AB"], kernel)
    a, b = np.random.default_rng(0).integers(-128, 128, (2, size, size))
    return designs.Case(s, [a, b], [a @ b])


def pins(s):
    header = re.search(r"^module top\b.*?\);", str(hcl.build(s, "verilog")), re.DOTALL | re.MULTILINE)[0]
    found = re.findall(r"(input|output) +(?:wire|reg)? *(\[.*?\])? *(\w+)", header)
    assert len(found) > 8
    return set(found)


def row_sums():
    """The start never reads q, since each sum stays in a register. Another order would read it back."""

    def kernel(A, r, p, s, q):
        with hcl.for_(0, 8) as i:
            q[i] = 0
            with hcl.for_(0, 12) as j:
                s[j] += r[i] * A[i, j]
                q[i] += A[i, j] * p[j]

    shapes = {"A": (8, 12), "r": (8,), "p": (12,), "s": (12,), "q": (8,)}
    return hcl.create_schedule([hcl.placeholder(shape, name, hcl.Float(32)) for name, shape in shapes.items()], kernel)


def smoothed():
    """The second port of A only reads, which no `interface` can ask for."""

    def kernel(A):
        with hcl.for_(0, 4), hcl.for_(0, 12) as i:
            A[i] = A[i + 1] + A[(i * 5) % 13] + A[12 - i]

    return hcl.create_schedule([hcl.placeholder((13,), "A", hcl.Int(8))], kernel)


def running_products():
    def kernel(A, B):
        with hcl.for_(0, 6) as i, hcl.for_(1, 20) as j:
            B[i, j] = B[i, j - 1] * A[i, j] + A[i, j - 1]

    return hcl.create_schedule([hcl.placeholder((6, 20), name, hcl.Float(32)) for name in "AB"], kernel)


def test_a_product_reaches_its_bound_and_its_script_makes_it_again():
    case, again = product(), product().schedule
    result = hcl.autoschedule(case.schedule, multipliers=8, bank_arguments=True)
    assert (result.bound, result.estimate.multipliers, result.before.cycles > 512) == (64, 8, True)
    assert check(*case) == result.estimate.cycles < 75
    exec(result.script, {"s": again, "kernel": None, "hcl": hcl})
    assert str(again) != str(product().schedule)
    assert str(hcl.build(again, "verilog")) == str(hcl.build(case.schedule, "verilog"))
    assert hcl.autoschedule(product().schedule, multipliers=8, bank_arguments=True).script == result.script


def test_without_banked_arguments_the_pins_stay():
    case = product(16)
    result = hcl.autoschedule(case.schedule, multipliers=4)
    assert result.estimate.cycles < 0.35 * result.before.cycles
    assert pins(case.schedule) == pins(product(16).schedule)
    check(*case, backends=["llvm"])


@pytest.mark.parametrize("design", [smoothed, pytest.param(row_sums, marks=pytest.mark.slow)])
def test_an_argument_that_is_updated_in_place_keeps_its_pins(design):
    result = hcl.autoschedule(s := design(), multipliers=8)
    assert pins(s) == pins(design())
    assert any("changes the pins of" in limit for limit in result.limits)


@pytest.mark.filterwarnings("error::hlsflow.PerformanceWarning")
def test_a_script_asks_for_the_ii_that_its_loop_reaches():
    result = hcl.autoschedule(s := running_products(), multipliers=8)
    (loop,) = hcl.estimate(s).loops
    assert f"nest.pipeline(j, {loop.ii})" in result.script and "because of a recurrence" in result.limits[-1]
    assert result.estimate.cycles < result.before.cycles


def test_the_users_directives_stay():
    s = product().schedule
    stage = s.stage("tensor")
    stage.pipeline(1, 2)
    s.partition(s.tensor("A"), dim=2)
    script = hcl.autoschedule(s, bank_arguments=True).script
    (loop,) = hcl.estimate(s).loops
    assert (loop.trips, loop.ii) == (64, 2)
    assert 'tensor("B")' in script and 'tensor("A")' not in script and "pipeline" not in script


def test_an_interval_takes_the_least_that_reaches_it():
    result = hcl.autoschedule(product().schedule, interval=150, bank_arguments=True)
    assert result.estimate.interval <= 150 and result.estimate.multipliers == 4
    with pytest.raises(hcl.BudgetError, match=r"interval=2\d\d"):
        hcl.autoschedule(product().schedule, interval=150, multipliers=2, bank_arguments=True)


@pytest.mark.parametrize("budget", [{"multipliers": 0}, {"luts": 5}])
def test_a_budget_that_cannot_be_met_is_refused_with_one_that_can(budget):
    s = product().schedule
    with pytest.raises(hcl.BudgetError) as refused:
        hcl.autoschedule(s, **budget)
    assert refused.value.location.file == __file__ and str(s) == str(product().schedule)
    name, least = re.search(r"(\w+)=(\d+)", refused.value.remedy).groups()
    assert getattr(hcl.autoschedule(s, **{name: int(least)}).estimate, name) == int(least)


def test_with_no_dsps_the_products_are_logic():
    result = hcl.autoschedule(product().schedule, dsps=0, luts=1500, bank_arguments=True)
    assert result.estimate.dsps == 0 and result.estimate.luts <= 1500 and result.estimate.cycles < 300


@pytest.mark.parametrize(
    "given", [{"multipliers": -1}, {"luts": 1.5}, {"interval": 0}, {"bank_arguments": "yes"}, {"budget": 3}]
)
def test_bad_options_are_refused(given):
    with pytest.raises(hcl.HCLError, match=next(iter(given))):
        hcl.autoschedule(product().schedule, **given)


def test_an_interrupt_keeps_the_best_so_far(monkeypatch):
    learn = search.ScheduleSearch._learn

    def interrupted(*arguments):
        learn(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(search.ScheduleSearch, "_learn", interrupted)
    s = product().schedule
    with pytest.warns(hcl.PerformanceWarning, match="interrupted"):
        result = hcl.autoschedule(s, multipliers=4, bank_arguments=True)
    assert "interrupted" in result.script
    assert result.interrupted and hcl.estimate(s).cycles == result.estimate.cycles < 150


def test_progress_goes_to_standard_error(capsys):
    hcl.autoschedule(product().schedule, multipliers=2, progress=True)
    out, err = capsys.readouterr()
    assert not out and "estimating candidate 1" in err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "sizes"),
    [(auto_kernels.gemm, (10, 22, 12)), (auto_kernels.atax, (39, 41)), (auto_kernels.gesummv, (25,))],
)
def test_float_stages_share_their_units_and_keep_their_order(kernel, sizes):
    case = kernel(*sizes)
    result = hcl.autoschedule(case.schedule, multipliers=4, bank_arguments=True, **FAST)
    assert max(result.estimate.multipliers, result.estimate.operators["fadd"]) <= 4
    assert check(*case, backends=["llvm", "cosim"], **FAST) == result.estimate.cycles < 1.1 * result.bound + 60


@pytest.mark.slow
def test_each_specialisation_of_a_function_gets_its_own_share():
    @hcl.def_
    def dense(W, x, y):
        k = hcl.reduce_axis(0, x.shape[0], "k")
        hcl.update(y, lambda i: hcl.sum(W[i, k] * x[k], axis=k), "rows")

    def kernel(A, B, x, y):
        hidden = hcl.compute((16,), lambda i: 0, "hidden")
        dense(A, x, hidden)
        dense(B, hidden, y)

    shapes = {"A": (16, 48), "B": (6, 16), "x": (48,), "y": (6,)}
    s = hcl.create_schedule([hcl.placeholder(shape, name) for name, shape in shapes.items()], kernel)
    result = hcl.autoschedule(s, multipliers=8, bank_arguments=True)
    a, b, x, _ = (np.random.default_rng(0).integers(-9, 9, shape) for shape in shapes.values())
    assert check(s, [a, b, x], [b @ a @ x]) == result.estimate.cycles < 0.3 * result.before.cycles


@pytest.mark.slow
def test_external_matrices_are_worked_on_in_tiles():
    case = product(32)
    for name in "A", "B", "tensor":
        case.schedule.interface(case.schedule.tensor(name), "m_axi", width=128)
    result = hcl.autoschedule(case.schedule, multipliers=8, memory_latency=64)
    assert "buffer_at" in result.script and result.estimate.expected_cycles < 1.5 * result.bound
    check(*case, backends=["llvm"])


@pytest.mark.slow
def test_stencils_between_stream_ports_take_a_pixel_a_cycle():
    case = auto_kernels.harris(20, 32)
    result = hcl.autoschedule(case.schedule, **FAST)
    assert result.before is None and check(*case, backends=["llvm", "cosim"], **FAST) < 20 * 32 + 25


@pytest.mark.slow
@pytest.mark.parametrize("name", ["2mm", "bicg", "syrk", "doitgen"])
def test_imperative_nests_gain(name):
    case = KERNELS[name].build(*KERNELS[name].small).case
    result = hcl.autoschedule(case.schedule, multipliers=4, bank_arguments=True)
    assert result.estimate.cycles < 0.8 * result.before.cycles
    check(*case, backends=["llvm"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "seeds"), [(write_nests, range(3)), (write_stencils, range(3)), (write_program, range(4))]
)
def test_random_programs_keep_their_bits_and_budgets_and_are_no_slower(write, seeds):
    for seed in seeds:
        failure = failure_of(write(random.Random(seed)), ["autoschedule"])
        assert failure is None, f"seed {seed}: {failure}"


@pytest.mark.slow
def test_a_row_too_long_for_one_pipeline_is_never_estimated(monkeypatch):
    def measured(schedule, text, *options, real=search.measured):
        assert "insert.pipeline(b)" not in text  # That would unroll 1,800 population counts.
        return real(schedule, text, *options)

    monkeypatch.setattr(search, "measured", measured)
    s = hcl.Schedule(designs.nearest_neighbours().schedule.original)
    assert hcl.autoschedule(s, device="ecp5", clock_mhz=100, bank_arguments=True).estimate.cycles < 1000


def test_a_limit_tells_its_kind_whatever_the_tensors_are_called():
    def kernel(A):
        return hcl.compute((8,), lambda i: A[i] + A[i + 8] + A[i + 16], "B")

    s = hcl.create_schedule([hcl.placeholder((24,), "recurrence: 1")], kernel)
    limit = pickle.loads(pickle.dumps(hcl.estimate(s, rewrite_loops=False).loops[0].limit))
    assert limit.startswith(f"{limit.cause}: each iteration accesses it 3 times") and not limit.is_recurrence
