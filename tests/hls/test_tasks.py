"""Dataflow regions: their form for Vitis, and their simulation on threads."""

import re
from contextlib import nullcontext

import numpy as np
import pytest

import hlsflow as hcl
from tests.hls.compiling import assert_no_warnings, synthesized
from tests.support.kernels import add_one, drain, feed, schedule_of


def conversation():
    """The client asks `count` questions and the server answers 8, each answer deciding the next question."""

    @hcl.def_
    def client(count, requests, replies, answers):
        latest = hcl.scalar(1, "latest")
        with hcl.for_(0, count) as i:
            requests.put(latest.v + i)
            latest.v = replies.get()
            answers[i % 8] = latest.v

    @hcl.def_
    def server(requests, replies):
        with hcl.for_(0, 8):
            question = requests.get()
            hcl.assert_(question != 100, "asked %d", question)
            replies.put(3 * question)

    def kernel(count, answers):
        requests, replies = hcl.stream(hcl.Int(32), 1, "requests"), hcl.stream(hcl.Int(32), 3, "replies")
        with hcl.dataflow():
            client(count.v, requests, replies, answers)
            server(requests, replies)

    return schedule_of(kernel, (), (8,))


def test_feedback_finishes_also_after_a_deadlock():
    run, answers = hcl.build(conversation(), "csim"), np.zeros(8, np.int32)
    with pytest.raises(hcl.DeadlockError) as caught:
        run(9, answers)
    assert re.search(r"client \(test_tasks.py:\d+\) waits to get from replies, which holds 0 of 3", str(caught.value))
    assert caught.value.location.text == "latest.v = replies.get()"

    run(8, answers)
    wanted = [1]
    for i in range(8):
        wanted.append(3 * (wanted[-1] + i))
    assert answers.tolist() == wanted[1:]


def test_synthesis_sees_only_channels_and_calls():
    source = hcl.build(conversation(), "vhls")
    assert_no_warnings(source)
    text = synthesized(source)
    assert "std::" not in text
    region = re.search(r"#pragma HLS dataflow\n(.*?)\n}", text, re.DOTALL)[1]
    assert [line.strip() for line in region.splitlines() if line.strip()] == [
        'hls::stream<ap_int<32>> requests("requests");',
        "#pragma HLS stream variable=requests depth=1",
        'hls::stream<ap_int<32>> replies("replies");',
        "#pragma HLS stream variable=replies depth=3",
        "client(count, requests, replies, answers);",
        "server(requests, replies);",
    ]


def test_a_fifo_that_is_too_shallow_deadlocks_and_a_failed_check_unwinds_every_task():
    @hcl.def_
    def split(count, first, second):
        hcl.assert_(count >= 0, "a count of %d", count)
        for port in (first, second):
            with hcl.for_(0, count) as i:
                port.put(i)

    @hcl.def_
    def join(first, second, total):
        with hcl.for_(0, 4):
            total[0] += second.get() * first.get()

    def kernel(count, total):
        first, second = hcl.stream(hcl.Int(32), 4, "first"), hcl.stream(hcl.Int(32), 4, "second")
        with hcl.dataflow():
            join(first, second, total)
            split(count.v, first, second)

    s = hcl.create_schedule([hcl.placeholder((), "count"), hcl.placeholder((1,), "total")], kernel)
    run, total = hcl.build(s, "csim"), np.zeros(1, np.int32)
    with pytest.raises(hcl.DeadlockError, match=r"(?s)join .* second, .* 0 of 4.*split .* put into first, .* 4 of 4"):
        run(5, total)
    with pytest.raises(hcl.AssertError, match="a count of -1"):
        run(-1, total)
    run(4, total)
    assert total[0] == 0 + 1 + 4 + 9


def test_many_tasks_and_one_that_waits_for_a_tensor():
    stages = 200

    @hcl.def_
    def reverse(data, result):
        hcl.update(result, lambda i: data[15 - i])

    def kernel(data, middle, result):
        ports = [hcl.stream(hcl.Int(32), name=f"port{n}") for n in range(stages + 1)]
        with hcl.dataflow():
            drain(ports[-1], middle)
            reverse(middle, result)
            for n in reversed(range(stages)):
                add_one(ports[n], ports[n + 1], 16)
            feed(data, ports[0])

    s = schedule_of(kernel, (16,), (16,), (16,))
    data, middle, result = np.arange(16), np.zeros(16, int), np.zeros(16, int)
    hcl.build(s, "csim")(data, middle, result)
    assert result.tolist() == (data[::-1] + stages).tolist()


@pytest.mark.parametrize("is_asked", [False, True])
@pytest.mark.parametrize("in_tasks", [False, True])
def test_no_pipeline_holds_tasks_and_one_that_holds_a_callees_stream_flushes(is_asked, in_tasks):
    @hcl.def_
    def doubled(A, i):
        link = hcl.stream(hcl.Int(32), 2, "link")
        send, double = hcl.def_(lambda x: link.put(x)), hcl.def_(lambda B, n: B.__setitem__(n, 2 * link.get()))
        word = A[i]
        with hcl.dataflow() if in_tasks else nullcontext():
            send(word)
            double(A, i)

    def kernel(A):
        with hcl.for_(0, 4, tag="L") as i:
            doubled(A, i)

    s = hcl.create_schedule([hcl.placeholder((4,), "A")], kernel)
    if is_asked:
        s[kernel.L].pipeline(0, 2)
    is_refused = pytest.warns(hcl.VitisWarning, match="does not pipeline loop 'L'")
    with is_refused if is_asked and in_tasks else nullcontext():
        source = hcl.build(s, "vhls", self_check=True)
    (pragma,) = re.findall(r"#pragma HLS pipeline.*", source)
    assert pragma.endswith("pipeline off" if in_tasks else "style=flp")


def test_a_pipeline_that_only_polls_flushes():
    def kernel(source, sink):
        with hcl.while_(source.empty()):
            pass
        sink.put(source.get())

    s = hcl.create_schedule([hcl.stream(hcl.Int(8), name=name) for name in ("source", "sink")], kernel)
    assert re.findall(r"#pragma HLS pipeline.*", hcl.build(s, "vhls")) == ["#pragma HLS pipeline style=flp"]
