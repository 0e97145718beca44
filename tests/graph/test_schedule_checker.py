"""The schedule checker refuses each kind of wrong schedule; and a right one is dumped as it is."""

from dataclasses import replace

import pytest

import hlsflow as hcl
from hlsflow.backends.rtl import wired_design
from hlsflow.backends.rtl.control.fsm import PipelineState
from hlsflow.backends.rtl.graph.actions import Invoke, Read, Stop, Write
from hlsflow.backends.rtl.scheduling.checker import BrokenScheduleError, check
from hlsflow.support.dumping import dumping_to
from tests.graph.graphs import actions_of


def design(is_recurrent=True):
    """A loop with two reads of a RAM, two products, and maybe a recurrence through the RAM."""

    def kernel(A):
        with hcl.for_(2, 16, name="i") as i:
            j = i - 1 if is_recurrent else i + 2
            A[i] = A[j] * A[j - 1] * A[j]

    schedule = hcl.create_schedule(hcl.placeholder((18,), "A", hcl.UInt(8)), kernel)
    return wired_design(hcl.lower(schedule).mlir, rewrite_loops=False).scheduled


@pytest.fixture
def schedule():
    return loop_of(design())


def loop_of(scheduled):
    pipelines = [state.schedule for state in scheduled.top.states if isinstance(state, PipelineState)]
    (loop,) = (each for each in pipelines if each.interval)
    check(loop)
    return loop


def first(schedule, kind):
    return actions_of(schedule.problem.graph, kind)[0]


def refused(schedule, reason):
    with pytest.raises(BrokenScheduleError, match=reason):
        check(schedule)


def test_a_node_without_a_stage(schedule):
    del schedule.starts[first(schedule, Write)]
    refused(schedule, "a node has no stage")


def test_a_node_without_a_binding(schedule):
    del schedule.bindings[first(schedule, Read)]
    refused(schedule, "a node has no port or instance")


def test_an_interval_below_the_recurrence(schedule):
    assert schedule.interval > 1
    refused(replace(schedule, interval=1), "a dependence is broken")


def test_each_dependence_by_one_cycle(schedule):
    for edge in list(schedule.problem.edges):
        schedule.problem.edges = [edge]
        earliest = schedule.starts[edge.first] + edge.latency - schedule.interval * edge.distance
        refused(replace(schedule, starts=schedule.starts | {edge.second: earliest - 1}), "a dependence is broken")


def test_a_stage_outside_the_pipeline(schedule):
    schedule.problem.edges.clear()
    for stage in (-1, schedule.depth):
        schedule.starts[schedule.problem.nodes[0]] = stage
        refused(schedule, "a node lies outside the pipeline")


def test_an_exit_test_that_comes_after_the_next_iteration_starts(schedule):
    refused(replace(schedule, starts=schedule.starts | {first(schedule, Stop): schedule.interval}), "known too late")


def test_a_value_used_before_it_is_ready(schedule):
    schedule.problem.edges.clear()
    write = first(schedule, Write)
    schedule.starts[write] = schedule.ready_stage(write.operands[1]) - 1
    refused(schedule, "a value is used too soon")


def test_a_third_port(schedule):
    schedule.bindings[first(schedule, Read)] = (2,)
    refused(schedule, "a RAM has no such port")


def test_the_second_port_where_another_task_holds_it(schedule):
    read, problem = first(schedule, Read), schedule.problem
    schedule.bindings[read] = (1,)
    problem.context = replace(problem.context, single_ported=frozenset({read.buffer}))
    refused(schedule, "a RAM has no such port")


@pytest.mark.parametrize("kind", [Read, Invoke], ids=["port", "instance"])
def test_a_resource_that_two_iterations_use_at_once(kind):
    schedule = loop_of(design(is_recurrent=False))
    problem = schedule.problem
    a, b = problem.nodes = actions_of(problem.graph, kind)
    problem.edges, problem.producers = [], {}
    starts = {a: 0, b: schedule.interval}
    check(replace(schedule, starts=starts, bindings={a: (0,), b: (1,)}))
    refused(replace(schedule, starts=starts, bindings={a: (0,), b: (0,)}), "a resource is used twice at once")


def test_the_graph_and_the_schedule_that_are_kept_are_dumped(tmp_path, schedule):
    with dumping_to(tmp_path) as files:
        design()
    graph, stages = (next(f for f in files if f"rtl.{kind}." in f.name).read_text() for kind in ("graph", "schedule"))
    assert (graph.count("= read @A"), graph.count("write @A"), graph.count("= invoke @mul8_u8_u8")) == (2, 1, 2)
    assert stages.startswith(f"ii={schedule.interval} depth={schedule.depth}\nbottleneck: recurrence")
    assert "write @A" in stages.split(f"stage {schedule.starts[first(schedule, Write)]}:")[1].split("stage")[0]
    assert sum("rtl.graph.mul8_u8_u8" in file.name for file in files) == 1
