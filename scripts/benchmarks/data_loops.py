"""Loops whose speed depends on data, with no directive, and a model of each."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import hlsflow as hcl
from scripts.benchmarks.designs import Case

FLOAT = hcl.Float(32)


def histogram(count: int = 1000, bins: int = 1000, ports: int | None = None) -> Case:
    def kernel(chosen, weights, totals):
        with hcl.for_(0, count) as i:
            totals[chosen[i]] += weights[i]

    random = np.random.default_rng(0)
    chosen, weights = random.integers(0, bins, count), random.normal(size=count).astype(np.float32)
    expected = np.zeros(bins, np.float32)
    np.add.at(expected, chosen, weights)
    arguments = [hcl.placeholder((count,), "chosen"), hcl.placeholder((count,), "weights", FLOAT)]
    s = hcl.create_schedule([*arguments, totals := hcl.placeholder((bins,), "totals", FLOAT)], kernel)
    if ports:
        s.interface(totals, "memory", ports=ports)
    return Case(s, [chosen, weights, np.zeros(bins)], [expected])


def _polynomial(x):
    return ((x * x + np.float32(0.7)) * x + np.float32(0.3)) * x


def conditional_sum(count: int = 1000, positive: int = 10) -> Case:
    def kernel(A, result):
        total = hcl.scalar(0.0, "total", FLOAT)
        with hcl.for_(0, count) as i, hcl.if_(A[i] > 0):
            total.v += _polynomial(A[i])
        result[0] = total.v

    random = np.random.default_rng(0)
    a = -random.uniform(0.1, 2, count).astype(np.float32)
    a[random.choice(count, positive, replace=False)] *= -1
    expected = sum(_polynomial(a[a > 0]), np.float32(0))
    s = hcl.create_schedule([hcl.placeholder((count,), "A", FLOAT), hcl.placeholder((1,), "result", FLOAT)], kernel)
    return Case(s, [a], [[expected]])


def varying_step(end: int = 199, below: int = 5000) -> Case:
    def kernel(A, result):
        i = hcl.scalar(0, "i")
        with hcl.while_(i.v < end):
            with hcl.if_(i.v * A[i.v] < 10000):
                i.v += 2
            with hcl.else_():
                i.v += 1
        result[0] = i.v

    a, i = np.random.default_rng(0).integers(0, below, end), 0
    while i < end:
        i += 2 if i * a[i] < 10000 else 1
    return Case(
        hcl.create_schedule([hcl.placeholder((end,), "A"), hcl.placeholder((1,), "result")], kernel), [a], [[i]]
    )


class DataLoop(NamedTuple):
    title: str
    case: Callable[[], Case]
    bound: int
    target: int
    reference: str = ""


DATA_LOOPS = {
    "histogram": DataLoop(
        "Float32 weights into 1,000 random bins of 1,000; the totals have `ports=2`",
        partial(histogram, ports=2),
        1000,
        1200,
    ),
    "histogram_one_port": DataLoop("The same, with the one port that the totals get unasked", histogram, 2000, 1200),
    "conditional_sum": DataLoop(
        "A float32 polynomial, added for the 10 of 1,000 that are positive", conditional_sum, 1000, 1250
    ),
    "varying_step": DataLoop(
        "An index up to 199 that steps by 1 or 2, as a product says",
        varying_step,
        100,
        309,
        "Dynamatic: 1,129; speculating: 309",
    ),
}
