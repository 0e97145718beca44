"""Measures quantised networks, from an ONNX model through the auto-scheduler to a simulation of their Verilog."""

import warnings
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import hlsflow as hcl
from hlsflow.testing import check_design
from scripts.benchmarks.tables import Row, Section, number

TARGET = {"device": "xc7", "clock_mhz": 100}
TFC_FILE, TFC_INTERVAL = "TFC_2W2A.onnx", 64
CNN_MULTIPLIERS = 4, 16, 64
# The CNN's cycles over its bound, and the points of accuracy that it loses.
MOST_OVER_BOUND, MOST_POINTS_LOST = 1.15, 1


class ScheduledNetwork(NamedTuple):
    # From one start to the next, by the estimate, whose latency a simulation confirms.
    interval: int
    multipliers: int
    float_units: int
    luts: int
    dsps: int


class Accuracy(NamedTuple):
    """In percent, of the images that training left out."""

    floats: float
    quantised: float


def _scheduled(s: hcl.Schedule, sample: np.ndarray, expected: np.ndarray, **budget) -> ScheduledNetwork:
    found = hcl.autoschedule(s, **budget, **TARGET).estimate
    result = check_design(s, [sample], backends=["cosim"], simulator="icarus", **TARGET)
    np.testing.assert_allclose(result.arrays[-1], expected, atol=1e-6)
    assert result.cycles == found.cycles and found.interval
    float_units = sum(count for kind, count in found.operators.items() if kind.startswith("f"))
    return ScheduledNetwork(round(found.interval), found.multipliers, float_units, found.luts, found.dsps)


def tfc(path: Path) -> ScheduledNetwork:
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx
    from qonnx.util.cleanup import cleanup_model

    image = np.float32(np.random.default_rng(0).integers(0, 256, (1, 1, 28, 28)) / 256)
    with warnings.catch_warnings(action="ignore"):
        model = cleanup_model(ModelWrapper(str(path)))
        (expected,) = execute_onnx(model, {model.graph.input[0].name: image}).values()
    s = hcl.from_onnx(path, input_dtype=hcl.UFixed(8, 8))
    return _scheduled(s, image, expected, interval=TFC_INTERVAL, bank_arguments=True)


@cache
def _trained() -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    from examples import digits_cnn as cnn

    images, labels = cnn.digits()
    return images, labels, cnn.train(images[: cnn.TRAINING], labels[: cnn.TRAINING])


def digits(multipliers: int) -> tuple[ScheduledNetwork, int, Accuracy]:
    """With the cycles that its products would take if every multiplier were always busy."""
    from examples import digits_cnn as cnn

    images, labels, weights = _trained()
    unseen, truth = images[cnn.TRAINING :], labels[cnn.TRAINING :]
    s = cnn.quantised(cnn.as_onnx(weights), images)
    first, _, second, floats = cnn.forward(unseen, *weights)
    scores = cnn.scores_of(hcl.Schedule(s.original), unseen)
    accuracy = Accuracy(*(100 * float(np.mean(each.argmax(1) == truth)) for each in (floats, scores)))
    products = sum(out[0].size * w[0].size for out, w in zip((first, second, floats), weights[::2], strict=True))
    return _scheduled(s, unseen[:1], scores[:1], multipliers=multipliers), -(-products // multipliers), accuracy


def _tfc_row(path: Path) -> Iterator[Row]:
    row = tfc(path)
    misses = ["interval"] * (row.interval > TFC_INTERVAL) + ["DSPs"] * bool(row.dsps)
    yield _row("tfc_2w2a", row, TFC_INTERVAL, "", {}, misses)


def _digits_row(multipliers: int) -> Iterator[Row]:
    row, bound, accuracy = digits(multipliers)
    target = int(MOST_OVER_BOUND * bound)
    misses = ["interval"] * (row.interval > target) + ["multipliers"] * (row.multipliers > multipliers)
    misses += ["accuracy"] * (accuracy.floats - accuracy.quantised > MOST_POINTS_LOST)
    shown, figures = f"{accuracy.quantised:.1f}% / {accuracy.floats:.1f}%", {"bound": bound} | accuracy._asdict()
    yield _row(f"digits_cnn_{multipliers}", row, target, shown, figures, misses)


def _row(
    name: str, row: ScheduledNetwork, target: int, accuracy: str, figures: dict[str, Any], misses: list[str]
) -> Row:
    numbers = row.multipliers, figures.get("bound"), target, row.interval, row.luts, row.dsps
    misses = misses + ["float units"] * bool(row.float_units)
    return Row([f"`{name}`", *map(number, numbers), accuracy], row._asdict() | figures, misses)


NETWORKS = Section(
    ("Row", "Multipliers", "Bound", "Target", "Interval", "LUTs", "DSPs", "Accuracy, 8 bits / floats"),
    {"tfc_2w2a": _tfc_row} | {f"digits_cnn_{n}": partial(_digits_row, n) for n in CNN_MULTIPLIERS},
    {"tfc_2w2a": TFC_FILE},
)
