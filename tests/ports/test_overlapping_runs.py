"""Successive runs overlap: every bit stays, and the estimated interval is the measured one."""

import re

import numpy as np
import pytest

import hlsflow as hcl
from hlsflow.testing import check_hardware
from tests.support.backends import executables

WORD = hcl.Int(16)
HARDWARE = {"backends": ["llvm", "cosim"], "simulator": "icarus"}
slow = pytest.mark.slow


def streamed(kernel, *arguments, control="ap_ctrl_none", protocol="axis"):
    """The first argument and the last are streams."""
    s = hcl.create_schedule(list(arguments), kernel)
    for argument in (arguments[0], arguments[-1]):
        s.interface(argument, protocol)
    s.control(control)
    return s


def ported(kernel, *tensors, dtype=WORD, **options):
    return streamed(kernel, hcl.stream(dtype, name="source"), *tensors, hcl.stream(WORD, name="sink"), **options)


def framed(kernel, *tensors, size=6, **options):
    source, sink = (hcl.placeholder((size,), name, WORD) for name in ("source", "sink"))
    return streamed(kernel, source, *tensors, sink, **options)


def gain():
    return hcl.placeholder((), "gain", hcl.Int(8))


def cube(source, gain, sink):
    total = hcl.state((), 0, "total", WORD)
    x = source.get()
    total.v += x
    sink.put(x * x * x * (gain.v * 3) + total.v)


def recurrence(source, sink):
    total = hcl.state((), 1, "total", hcl.Float(32))
    total.v += source.get()
    sink.put(total.v)


def answers_first(source, sink):
    last = hcl.state((), 5, "last", WORD)
    sink.put(last.v)
    last.v = source.get() + 1
    hcl.print(last.v, "%d\n")


def running_sum(source, gain, sink):
    total = hcl.state((), 0, "total", WORD)
    with hcl.for_(0, source.shape[0]) as i:
        total.v += source[i] * (gain.v * 5)
        sink[i] = total.v


def weighted(source, weights, sink):
    first = weights[0]
    with hcl.for_(0, source.shape[0]) as i:
        sink[i] = source[i] * weights[i] + first


def reverse(source, sink):
    kept = hcl.compute(source.shape, lambda i: source[i], "kept", WORD)
    hcl.update(sink, lambda i: kept[source.shape[0] - 1 - i])


def stages(source, gain, sink):
    scaled = hcl.compute(source.shape, lambda i: source[i] * gain.v, "scaled", WORD)
    hcl.update(sink, lambda i: scaled[i] * scaled[i] + gain.v, "squared")


def in_tasks(s):
    s.dataflow()
    return s


def bypassed(depth):
    """One path to the last task is much longer than the other, which is a FIFO of `depth`."""

    def kernel(source, gain, sink):
        near, far = hcl.stream(WORD, depth=depth, name="near"), hcl.stream(WORD, name="far")
        cubes = hcl.stream(WORD, name="cubes")

        @hcl.def_
        def fork():
            x = source.get()
            near.put(x)
            far.put(x)

        @hcl.def_
        def power(factor):
            x = far.get()
            cubes.put(x * x * x * factor)

        @hcl.def_
        def join():
            sink.put(near.get() + cubes.get())

        with hcl.dataflow():
            fork()
            power(gain.v + 1)
            join()

    return kernel


def oscillator(source, gain, sink):
    """As tasks: the first has no input, and the state that one writes is read by an earlier and a later one."""
    phase = hcl.state((), 3, "phase", WORD)
    wave = hcl.compute(source.shape, lambda i: (phase.v + i * gain.v) * phase.v, "wave", WORD)
    phase.v += gain.v
    hcl.update(sink, lambda i: source[i] * wave[i] + phase.v, "mixed")


def around_tasks(source, gain, sink):
    count, link = hcl.state((), 0, "count", WORD), hcl.stream(WORD, name="link")
    square = hcl.stream(WORD, name="square")
    count.v += gain.v
    word = source.get() + count.v

    @hcl.def_
    def add(value):
        link.put(value + count.v)

    @hcl.def_
    def multiply():
        value, ignored = link.get(), hcl.state((4,), 0, "ignored", WORD)
        square.put(hcl.def_(lambda table, x: x * x)(ignored, value))

    with hcl.dataflow():
        add(word)
        multiply()
    sink.put(square.get())


def calls_a_loop(source, sink):
    @hcl.def_
    def mangled(word):
        value = hcl.scalar(word, "value", WORD)
        with hcl.for_(0, 5) as step:
            value.v += value.v >> step
        hcl.return_(value.v)

    sink.put(mangled(source.get()))


def history(source, sink):
    past = hcl.state((32,), 7, "past", WORD)
    place = hcl.state((), 0, "place", hcl.UInt(5))
    x = source.get()
    sink.put(past[place.v] - x)
    past[place.v] = x
    place.v += 1


def last_word(source, last, sink):
    with hcl.for_(0, source.shape[0]) as i:
        last.v = source[i]
        sink[i] = last.v


def counts_before_its_tasks(source, gain, sink):
    """The code before the tasks begins a run only after `read` has, so `write` gets `count` later than its words."""
    count, link = hcl.state((), 1, "count", WORD), hcl.stream(WORD, 2, "link")
    count.v += gain.v

    @hcl.def_
    def read():
        link.put(source[0])

    @hcl.def_
    def write():
        sink[0] = link.get() + count.v

    with hcl.dataflow():
        read()
        write()


LITE, FIFO = {"control": "s_axilite"}, {"protocol": "fifo"}
# Each design, its interval if that is plain to see, and words of what limits it.
CASES = {
    "a sample a call": (lambda: ported(cube, gain()), 1, None),
    "a sample a call, restarted": (lambda: ported(cube, gain(), **LITE), 1, None),
    "a sample a call, on FIFOs": (lambda: ported(cube, gain(), **FIFO), 1, None),
    "a recurrence": (lambda: ported(recurrence), None, "a recurrence: the dependence through 'total'"),
    "a put before the get": (lambda: ported(answers_first), None, "order"),
    "a put before the get, restarted": (lambda: ported(answers_first, **LITE), None, "order"),
    "state in a RAM": (lambda: ported(history), 1, None),
    "frames": (lambda: framed(running_sum, gain()), 6, "the 6 iterations"),
    "frames, restarted": (lambda: framed(running_sum, gain(), **LITE), 6, "the 6 iterations"),
    "frames on FIFOs": (lambda: framed(running_sum, gain(), **FIFO), 6, "the 6 iterations"),
    "frames and a memory": (lambda: framed(weighted, hcl.placeholder((6,), "weights", WORD)), 6, "the 6 iterations"),
    "two loops": (lambda: framed(reverse), None, "one after another"),
    "stages as tasks": (lambda: in_tasks(framed(stages, gain())), 6, "the task"),
    "stages as tasks, restarted": (lambda: in_tasks(framed(stages, gain(), **LITE)), 6, "the task"),
    "tasks that share registers": (lambda: in_tasks(framed(oscillator, gain())), 6, "the task"),
    "code around the tasks": (lambda: ported(around_tasks, gain()), 1, None),
    "a call of a short loop": (lambda: ported(calls_a_loop), 1, None),
    "tasks that share a RAM": (lambda: in_tasks(framed(reverse)), None, "'kept'"),
    "a deep bypass": (lambda: ported(bypassed(16), gain()), 1, None),
    "a shallow bypass": (lambda: ported(bypassed(2), gain()), None, "the FIFOs between the tasks"),
    "a task that follows the launch": (lambda: framed(counts_before_its_tasks, gain(), size=1), None, "the FIFOs"),
    "start and done": (lambda: framed(running_sum, gain(), control="ap_ctrl_hs"), None, "ap_ctrl_hs"),
    "start and done, on FIFOs": (lambda: framed(running_sum, gain(), control="ap_ctrl_hs", **FIFO), None, "ap_ctrl_hs"),
    "a scalar result": (lambda: framed(last_word, hcl.placeholder((), "last", WORD), **LITE), None, "output 'last'"),
}
QUICK = {"a sample a call", "stages as tasks, restarted"}


@pytest.mark.parametrize("case", [pytest.param(name, marks=() if name in QUICK else slow) for name in CASES])
def test_the_estimated_interval_is_the_measured_one(case):
    make, interval, limit = CASES[case]
    predicted, measured = hcl.estimate(make()), hcl.verify(make(), runs=13, **HARDWARE).interval
    assert predicted.interval == pytest.approx(measured, abs=0.01 * (case == "a shallow bypass") * measured)
    assert interval in (None, measured)
    assert limit in predicted.interval_limit if limit else predicted.interval_limit is None


@slow
@pytest.mark.parametrize(
    "case",
    [
        "a sample a call, restarted",
        "a put before the get, restarted",
        "frames on FIFOs",
        "tasks that share registers",
        "two loops",
    ],
)
def test_overlapping_runs_are_clean_and_survive_stalls_and_a_reset(case):
    s = CASES[case][0]()
    hcl.verify(s, runs=9, stalls=0.4, **HARDWARE)
    check_hardware(s, simulator="icarus")


@pytest.mark.parametrize("control", ["ap_ctrl_none", pytest.param("s_axilite", marks=slow)])
def test_each_frame_sees_the_arguments_of_its_own_call(control):
    def kernel(source, gain, weights, sink):
        offset = weights[0] * (gain.v * 3)
        hcl.update(sink, lambda i: source[i] + offset + weights[1])

    s = framed(kernel, gain(), hcl.placeholder((2,), "weights", WORD), size=3, control=control)
    for backend, run in executables(s, ["cosim"], stalls=0.2):
        for k in range(1, 5):
            run([1, 2, 3], k, [k + 1, -k], sink := np.zeros(3, np.int16))
            assert sink.tolist() == [x + (k + 1) * k * 3 - k for x in (1, 2, 3)], backend


def until_last(source, sink):
    total = hcl.scalar(0, "total", WORD)
    with hcl.while_(1):
        beat = source.get()
        total.v += beat.data
        with hcl.if_(beat.last):
            hcl.break_()
    sink.put(total.v)


def while_more(source, sink):
    total, more = hcl.scalar(0, "total", WORD), hcl.scalar(1, "more", hcl.UInt(1))
    with hcl.while_(more.v):
        beat = source.get()
        total.v += beat.data
        more.v = beat.last == 0
    sink.put(total.v)


def at_most(source, sink):
    total = hcl.scalar(0, "total", WORD)
    with hcl.for_(0, 100):
        beat = source.get()
        total.v += beat.data
        with hcl.if_(beat.last):
            hcl.break_()
    sink.put(total.v)


@pytest.mark.parametrize(
    "kernel", [until_last, pytest.param(while_more, marks=slow), pytest.param(at_most, marks=slow)]
)
def test_packets_of_one_a_call_follow_with_no_gap(kernel):
    packets = [list(range(n, 2 * n)) for n in (1, 3, 1, 1, 8, 2, 5) * 6]
    beats = [(word, word == packet[-1]) for packet in packets for word in packet]
    s = ported(kernel, dtype=hcl.Beat(WORD))
    result = hcl.verify(s, [beats], **HARDWARE)
    assert result.arrays[-1].tolist() == list(map(sum, packets))
    assert result.cycles < len(beats) + 10
    assert hcl.estimate(s).interval is None
    assert "depends on data, at II 1" in hcl.estimate(s).interval_limit


@slow
def test_the_first_run_that_moves_no_word_ends_a_call_though_later_ones_could_have_begun():
    def kernel(source, sink):
        step, word = hcl.state((), 0, "step", hcl.UInt(2)), hcl.state((), 0, "word", WORD)
        with hcl.if_(step.v == 0):
            word.v = source.get()
        with hcl.elif_(step.v == 3):
            sink.put(word.v * word.v * word.v)
        step.v += 1

    result = hcl.verify(ported(kernel), [[2, 3, 4, 5]], **HARDWARE)
    assert (result.arrays[-1].tolist(), result.interval) == ([8, 27, 64], 1)


@slow
def test_words_that_a_run_leaves_in_a_fifo_do_not_reach_the_next():
    def kernel(source, sink):
        pair = hcl.stream(WORD, depth=4, name="pair")
        with hcl.dataflow():
            hcl.def_(lambda: (pair.put(source.get()), pair.put(-1))[2:] or None)()
            hcl.def_(lambda: sink.put(pair.get()))()

    assert hcl.verify(ported(kernel), [[1, 2, 3]], **HARDWARE).arrays[-1].tolist() == [1, 2, 3]
    assert "the stream 'pair'" in hcl.estimate(ported(kernel)).interval_limit


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("a sample a call", ["II=1 style=flp"]),
        ("frames, restarted", ["rewind style=flp"]),
        ("stages as tasks", ["rewind style=flp"] * 2),
        ("two loops", ["style=flp"] * 2),
        ("start and done", ["style=flp"]),
    ],
)
def test_the_cpp_asks_vitis_to_overlap_them_too(case, expected):
    assert re.findall(r"#pragma HLS pipeline ?(.*)", hcl.build(CASES[case][0](), "vhls")) == expected


def test_the_estimate_lists_only_the_users_loops():
    def listed(s):
        return [(loop.name, loop.nesting) for loop in hcl.estimate(s).functions[0].loops]

    assert listed(framed(reverse, **LITE)) == listed(framed(reverse, control="ap_ctrl_hs")) != []
    assert listed(ported(recurrence)) == []


@pytest.mark.parametrize("runs", [0, 1.5, True, "2"])
def test_runs_must_be_a_count(runs):
    with pytest.raises(hcl.APIError, match="`runs` cannot be"):
        hcl.verify(ported(recurrence), runs=runs)
