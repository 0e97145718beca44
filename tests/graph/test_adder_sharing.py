"""Sums with constant factors become shared adder trees: fewer adders, no deeper, and the same bits."""

import random
from functools import reduce

import numpy as np
import pytest

import hlsflow as hcl
from hlsflow.analysis.equivalence import Method, tally
from hlsflow.backends.rtl.graph import arrivals
from hlsflow.backends.rtl.graph.adders import common_subexpressions, planning, with_adders_shared
from hlsflow.backends.rtl.graph.adders.adder_graph import AdderCosts, GraphNode
from hlsflow.backends.rtl.graph.constant_products import digit_count, shifted_and_added, signed_digits
from hlsflow.ir.interval import Interval
from hlsflow.ir.opcodes import Opcode
from hlsflow.types import integer_type
from tests.graph.graphs import build, graph_of, height, operations_of, results_of, variables
from tests.graph.test_passes import DEVICE, assert_same_results, legal
from tests.support.backends import check

ADDERS = Opcode.ADD, Opcode.SUB
DCT = np.round(128 * np.cos(np.pi * np.outer(2 * np.arange(8) + 1, np.arange(8)) / 16) * [0.5**0.5, *[1] * 7])


def products(terms, matrix, times=build.mul):
    return [reduce(build.add, (times(x, int(w)) for x, w in zip(terms, column, strict=True))) for column in matrix.T]


def digits_in(matrix):
    return [sum(digit_count(int(factor)) for factor in column) for column in matrix.T]


@pytest.mark.parametrize("subtracts_less", [False, True])
def test_signed_digits_are_the_fewest_and_mirror_with_the_sign(subtracts_less):
    fewest = {0: 0, 1: 1}
    for n in range(2, 600):
        fewest[n] = 1 + min(fewest[n // 2], fewest[n // 2 + 1]) if n % 2 else fewest[n // 2]
        digits = signed_digits(n, subtracts_less)
        assert sum(sign << place for place, sign in digits) == n
        assert len(digits) == digit_count(n) == digit_count(-n) == fewest[n]
        assert signed_digits(-n, subtracts_less) == tuple((place, -sign) for place, sign in digits)


def test_two_sums_share_the_terms_that_they_have_in_common():
    a, b, c, d = terms = variables("abcd", 8)
    before = graph_of(terms, build.add(build.add(a, c), b), build.add(build.add(d, b), a))
    after = with_adders_shared(before, DEVICE)
    assert len(operations_of(after, *ADDERS)) == 3
    assert_same_results(before, after, terms)


@pytest.mark.parametrize(
    ("matrix", "share"),
    [(np.random.default_rng(0).integers(-32, 32, (8, 8)), 0.65), (DCT, 0.35)],
    ids=["random", "dct"],
)
def test_a_matrix_takes_far_fewer_adders_than_digits_in_the_least_depth_and_algebra_proves_it(matrix, share):
    terms = variables("abcdefgh", 8, signed=True)
    before = graph_of(terms, *products(terms, matrix, lambda x, factor: shifted_and_added(build, x, factor, 32)))
    unproved = tally[Method.SAMPLING] + tally[Method.SOLVER]
    after = with_adders_shared(before, DEVICE)
    assert tally[Method.SAMPLING] + tally[Method.SOLVER] == unproved
    assert len(operations_of(after, *ADDERS)) <= share * sum(digits_in(matrix))
    assert max(height(result, *ADDERS) for result in results_of(after)) == (max(digits_in(matrix)) - 1).bit_length()
    assert_same_results(before, after, terms)


def test_a_butterfly_that_the_user_wrote_stays():
    a, b = terms = variables("ab", 8, signed=True)
    both = build.add(a, b)
    after = legal(graph_of(terms, *(build.mul(both, factor) for factor in (45, 23, 181))))
    assert [adder for adder in operations_of(after, *ADDERS) if {a, b} & set(adder.operands)] == [both]


def test_a_running_sum_keeps_its_one_adder_a_term():
    terms = variables([f"x{n}" for n in range(40)], 8)
    sums = [reduce(build.add, terms[:count]) for count in range(2, 41)]
    assert len(operations_of(legal(graph_of(terms, *sums)), *ADDERS)) == 39


def plan_of(matrix, level=20):
    inputs = (GraphNode(Interval(-128, 127), 0),) * len(matrix)
    columns = (tuple((n, int(factor)) for n, factor in enumerate(column) if factor) for column in matrix.T)
    sums = tuple(planning.WantedSum(factors, 0, 32, level, len(matrix)) for factors in columns)
    plan = planning.planned.__wrapped__(inputs, sums, AdderCosts(1))
    for term, column in zip(plan.sums, matrix.T, strict=True):
        assert [plan.graph.forms[term.node].get(n, 0) << term.shift for n in range(len(matrix))] == list(column)
    return plan


def test_columns_that_are_nearly_alike_start_from_one_another(monkeypatch):
    chance = np.random.default_rng(1)
    matrix = chance.integers(-120, 120, (8, 1)) + np.cumsum(chance.integers(-1, 2, (8, 6)), axis=1)
    with_differences = plan_of(matrix, level=6).luts
    monkeypatch.setattr(planning, "_MOST_COMPARED", 0)
    assert with_differences < 0.95 * plan_of(matrix, level=6).luts


def test_long_sums_are_searched_in_blocks(monkeypatch):
    matrix = np.random.default_rng(2).integers(-8, 8, (24, 6))
    whole = plan_of(matrix).luts
    monkeypatch.setattr(common_subexpressions, "MOST_TERMS", 12)
    assert whole < plan_of(matrix).luts < 1.25 * whole


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_layers_with_wraps_offsets_and_few_demanded_bits_keep_their_results(seed):
    chance = random.Random(seed)
    terms = [variables([name], chance.choice([1, 3, 8, 13]), chance.random() < 0.5)[0] for name in "abcde"]
    layer, results = terms, []
    for _ in range(2):
        most = chance.choice([1, 3, 31, 1000])
        matrix = np.array(
            [[chance.randint(-most, most // chance.choice([1, 1, 2000])) for _ in range(5)] for _ in layer]
        )
        sums = [build.add(total, chance.choice([0, 0, 64, -77])) for total in products(layer, matrix)]
        results += [(total, min(total.type.bits, chance.choice([2, 9, 64]))) for total in chance.sample(sums, 3)]
        cuts = [
            lambda x: build.wrap(x, integer_type(chance.randint(2, 12), chance.random() < 0.5)),
            lambda x: build.shr(build.maximum(x, 0), 2),
            lambda x: x,
        ]
        layer = [chance.choice(cuts)(total) for total in sums]
    before = graph_of(terms, *results)
    assert_same_results(before, legal(before), terms)


TAPS = [-5, -21, 19, 96, -243, 907, 1571, 1571, 907, -243, 96, 19, -21, -5]


def filters(samples, direct, transposed):
    line, sums = (
        hcl.compute((14,), lambda _: 0, "line", hcl.Int(8)),
        hcl.compute((14,), lambda _: 0, "sums", hcl.Int(22)),
    )
    with hcl.for_(0, 40, name="run") as n:
        x = samples[n]
        for k in range(13, -1, -1):
            line[k] = line[k - 1] if k else x
        direct[n] = sum(line[k] * tap for k, tap in enumerate(TAPS))
        for k, tap in enumerate(TAPS):
            sums[k] = (sums[k + 1] if k < 13 else 0) + x * tap
        transposed[n] = sums[0]


def filter_design():
    outputs = (hcl.placeholder((40,), name, hcl.Int(22)) for name in ("direct", "transposed"))
    s = hcl.create_schedule([hcl.placeholder((40,), "samples", hcl.Int(8)), *outputs], filters)
    s.partition(filters.line)
    s.partition(filters.sums)
    return s


@pytest.mark.slow
def test_both_forms_of_a_filter_run_at_one_sample_a_cycle():
    samples = np.r_[[-128] * 14, np.random.default_rng(0).integers(-128, 128, 26)]
    expected = np.convolve(samples, TAPS)[:40]
    assert hcl.estimate(filter_design()).loops[-1].ii == 1
    check(filter_design(), [samples], [expected, expected])


def test_products_that_are_bound_to_dsps_stay_out_of_the_trees():
    estimates = {}
    for resource in ("logic", "dsp"):
        s = filter_design()
        s[filters.run].bind(mul=resource)
        estimates[resource] = hcl.estimate(s, device="xc7")
    assert estimates["logic"].dsps == 0 < estimates["dsp"].dsps
    assert estimates["dsp"].luts < estimates["logic"].luts


@pytest.mark.parametrize(("shift", "stages"), [(0, 1), (1, 2)], ids=["aligned", "shifted right"])
def test_the_carries_of_adders_in_a_row_ripple_together(shift, stages):
    """Four adders of 32 bits take 10.2 ns apart and 8.0 ns together, of the 8.4 ns that a stage has."""

    def running(terms, sums):
        total = terms[0]
        for k in range(4):
            sums[k] = total = hcl.cast(hcl.Int(32), (total >> shift) + terms[k + 1])

    tensors = [hcl.placeholder((5,), "terms"), hcl.placeholder((4,), "sums")]
    s = hcl.create_schedule(tensors, running)
    for tensor in tensors:
        s.partition(tensor)
    assert hcl.estimate(s, device="xc7").cycles == stages + 1


@pytest.mark.parametrize(("factor", "is_kept_apart"), [(1, False), (8, True)])
def test_wide_luts_take_three_operands_at_once_unless_one_is_shifted(factor, is_kept_apart):
    def kernel(a, b, c):
        return hcl.scalar(a.v + b.v + factor * c.v)

    s = hcl.create_schedule([hcl.placeholder((), name, hcl.Int(12)) for name in "abc"], kernel)
    assert ("_doubled" in hcl.build(s, "verilog", device="xc7")) == is_kept_apart
    check(s, [-2048, 77, 2047], [-1971 + factor * 2047], backends=["cosim"], device="xc7")


def test_a_sum_starts_from_no_other_that_is_built_from_a_later_input():
    """The second sum may start from the third, and so from its last input. The first is needed before that one."""
    rows = {(533, 891): 2, (531, 890): 3, (266, 447, 1): 3}
    sums = tuple(planning.WantedSum(tuple(enumerate(row)), 0, 32, 9, known) for row, known in rows.items())
    plan = planning.planned((GraphNode(Interval(-128, 127), 0),) * 3, sums, AdderCosts(idle_place=1))

    def inputs(node):
        return {node} if node < 3 else set().union(*(inputs(each.node) for each in plan.graph.nodes[node].operands))

    assert inputs(plan.sums[0].node) == {0, 1}


def test_a_revised_arrival_is_derived_again_only_in_what_follows_it(monkeypatch):
    a, b = variables("ab", 8)
    middle = build.mul(build.add(a, b), a)
    last, times, timed = build.mul(middle, b), arrivals.Arrivals(DEVICE), []
    step = times.of(last) - times.of(middle)
    delay = arrivals.operation_delay
    monkeypatch.setattr(arrivals, "operation_delay", lambda value, *rest: timed.append(value) or delay(value, *rest))
    times.revise({middle: 100})
    assert times.of(last) == pytest.approx(100 + step)
    assert times.of(middle.operands[0]) < 100 and timed == [last]
