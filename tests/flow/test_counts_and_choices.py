"""A wrong count, choice or switch is told at the user's line. What the first release took only gets a warning."""

import numpy as np
import pytest

import hlsflow as hcl
from hlsflow import nn
from tests.language.kit import no_warnings

PICTURE = (1, 4, 4, 2)


def traced(kernel, shape=(4,)):
    return hcl.create_schedule([hcl.placeholder(shape, "A", "int8")], kernel)


def each(rule):
    return traced(lambda A: hcl.compute(A.shape, lambda i: rule(A[i]), "B"))


def scheduled(primitive):
    s = each(lambda x: x + 1)
    return primitive(s, s.tensor("A"), s.stage("B"))


def layer(function, **options):
    return traced(lambda A: function(A, **options), PICTURE)


USES = {
    "bits": lambda v: hcl.Int(v),
    "fraction bits": lambda v: hcl.Fixed(8, v),
    "user bits": lambda v: hcl.Beat("uint8", user=v),
    "extent": lambda v: hcl.placeholder((v,)),
    "depth": lambda v: hcl.stream("int8", v),
    "round": lambda v: each(lambda x: hcl.cast("int4", x, round=v)),
    "saturate": lambda v: each(lambda x: hcl.cast("int4", x, saturate=v)),
    "inline": lambda v: hcl.def_(inline=v),
    "raise_assert_exception": lambda v: hcl.init("int32", v),
    "for_type": lambda v: hcl.for_(0, 4, for_type=v),
    "pack's factor": lambda v: traced(lambda A: hcl.pack(A, factor=v)),
    "unpack's factor": lambda v: traced(lambda A: hcl.unpack(A, factor=v)),
    "pack's axis": lambda v: traced(lambda A: hcl.pack(A, v, 2), (4, 4)),
    "partition type": lambda v: scheduled(lambda s, A, B: s.partition(A, v)),
    "fifo_depth": lambda v: scheduled(lambda s, A, B: s.to(A, B, v)),
    "stage": lambda v: scheduled(lambda s, A, B: s.stage(v)),
    "unify": lambda v: scheduled(lambda s, A, B: s.outline(B, unify=v)),
    "reuse_at's name": lambda v: scheduled(lambda s, A, B: s.reuse_at(A, B, 0, v)),
    "buffer_at's name": lambda v: scheduled(lambda s, A, B: s.buffer_at(A, B, 0, v)),
    "update's name": lambda v: traced(lambda A: hcl.update(A, lambda i: 0, v)),
    "def_'s name": lambda v: hcl.def_(name=v)(lambda x: x),
    "sum's name": lambda v: each(lambda x: hcl.sum(x, hcl.reduce_axis(0, 2), name=v)),
    "reducer's name": lambda v: hcl.reducer(0, lambda x, total: x, name=v),
    "target": lambda v: hcl.build(each(abs), v),
    "rewrite_loops": lambda v: hcl.build(each(abs), "vhls", rewrite_loops=v),
    "max_cycles": lambda v: hcl.build(each(abs), "vhls", max_cycles=v),
    "clock_mhz": lambda v: hcl.build(each(abs), "vhls", clock_mhz=v),
    "sizes": lambda v: hcl.estimate(each(abs), sizes=v),
    "backends": lambda v: hcl.verify(each(abs), backends=v),
    "a back end": lambda v: hcl.verify(each(abs), backends=[v]),
    "bank_arguments": lambda v: hcl.autoschedule(each(abs), bank_arguments=v),
    "route": lambda v: hcl.synthesize(each(abs), route=v),
    "verify": lambda v: hcl.explore(lambda n: each(abs), {"n": [1]}, verify=v),
    "simulator": lambda v: hcl.explore(lambda n: each(abs), {"n": [1]}, simulator=v),
    "compiler": lambda v: hcl.Platform("board", "part").config(v),
    "a pool's size": lambda v: layer(nn.max_pool2d, size=v),
    "a layer's axis": lambda v: layer(nn.argmax, axis=v),
    "a layer's round": lambda v: layer(nn.quantize, dtype="int4", round=v),
    "activation": lambda v: layer(nn.add, activation=v),
    "channels_last": lambda v: layer(nn.max_pool2d, channels_last=v),
    "a global pool's channels_last": lambda v: layer(nn.global_max_pool, channels_last=v),
}


@pytest.mark.parametrize(
    ("use", "value"),
    [
        *((use, np.array([1, 2])) for use in USES),
        *((use, True) for use in ("backends", "a pool's size", "a layer's axis")),
        *((use, "NCHW") for use in ("channels_last", "a global pool's channels_last")),
    ],
    ids=str,
)
def test_it_is_refused_at_its_line(use, value):
    with pytest.raises(hcl.HCLError) as caught:
        USES[use](value)
    assert caught.value.location.file == __file__


@pytest.mark.parametrize(
    ("use", "value"),
    [
        *((use, True) for use in ("depth", "pack's factor", "unpack's factor", "pack's axis", "max_cycles")),
        *((use, "no") for use in ("saturate", "inline", "unify")),
    ],
)
def test_what_the_first_release_took_still_works_with_a_warning(use, value):
    with pytest.warns(hcl.TraceWarning, match=f"is {value!r}, which counts as") as caught:
        USES[use](value)
    assert {warning.filename for warning in caught} == {__file__}


def test_numpy_s_numbers_and_truth_values_are_taken_in_silence():
    with no_warnings():
        assert USES["depth"](np.int64(3)).depth == 3 and USES["bits"](np.array(5)) == hcl.Int(5)
        assert hcl.verify(USES["saturate"](np.True_), [[100, -100, 3, 0]], backends=["llvm"]).arrays[1][0] == 7
