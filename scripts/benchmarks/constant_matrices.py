"""Constant matrices in logic, beside da4ml through the same Yosys. da4ml is only run, and hlsflow never imports it."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hlsflow as hcl
from hlsflow.flow.synthesis.yosys import map_to_cells
from hlsflow.testing import check_design
from scripts.benchmarks.tables import Row, Section

OPTIONS = {"device": "xc7", "clock_mhz": 100}
TAGGER_FILE = "qkeras_jettagging.onnx"
# The jet tagger may take this many times da4ml's stages.
MOST_STAGES = 1.2
# The adders in each of da4ml's stages: as many as hlsflow fits at this clock in a large design.
_PEER_LEVELS = 3
_SAMPLES = 32


class Pipelined(NamedTuple):
    luts: int
    ffs: int
    stages: int


def _random(bits: int) -> np.ndarray:
    return np.random.default_rng(bits).integers(-(1 << bits - 1), 1 << bits - 1, (16, 16))


_DCT = np.round(128 * np.cos(np.pi * np.outer(2 * np.arange(8) + 1, np.arange(8)) / 16) * [0.5**0.5, *[1] * 7])
_TAPS = np.round(2047 * np.sinc((np.arange(32) - 15.5) / 4) * np.hamming(32))

# Each has a row for each input, and a column for each output.
MATRICES = {
    **{f"matrix_{bits}bit": (f"Random 16x16, {bits} bits", _random(bits)) for bits in (4, 6, 8)},
    "matrix_dct": ("DCT of 8 points, 8 bits", _DCT),
    "matrix_fir": ("The sum of a FIR of 32 taps, 12 bits", _TAPS[:, None]),
    "matrix_transposed": ("The products of that FIR, transposed", _TAPS[None, :16]),
}


def matrix(weights: np.ndarray) -> tuple[Pipelined, Pipelined]:
    """hlsflow's and da4ml's, on inputs of 8 bits."""
    from da4ml.trace import FixedVariableArrayInput, comb_trace

    weights = weights.astype(int)
    rows, columns = weights.shape

    def product(X):
        W, k = hcl.const_tensor(weights, "W", hcl.Int(12)), hcl.reduce_axis(0, rows)
        return hcl.compute((columns,), lambda j: hcl.sum(X[k] * W[k, j], axis=k), "Y")

    s = hcl.create_schedule([X := hcl.placeholder((rows,), "X", hcl.Int(8))], product)
    s.partition(X)
    s.partition(product.Y)
    for axis in product.Y.axis:
        s[product.Y].unroll(axis)
    x = np.random.default_rng(0).integers(-128, 128, rows)
    cycles = check_design(s, [x], [x @ weights], backends=["cosim"], simulator="icarus", **OPTIONS).cycles
    given = FixedVariableArrayInput(rows)
    peer = comb_trace(given, given.quantize(1, 7, 0) @ weights.astype(float))
    return _synthesized(s, cycles - 1), _peer(peer, x[None], [x @ weights])


def jet_tagger(path: Path) -> tuple[Pipelined, Pipelined]:
    """Without its softmax. The model rounds ties to even, and da4ml rounds them up."""
    import onnx
    from da4ml.trace import FixedVariableArrayInput, comb_trace

    model = onnx.load(path)
    model.graph.output[0].name = model.graph.node[-1].input[0]
    layers = _dense_layers(model)
    samples = np.round(np.random.default_rng(0).normal(0, 1.5, (_SAMPLES, 16)) * 1024) / 1024

    s = hcl.from_onnx(model, input_dtype=hcl.Fixed(16, 10))
    hcl.autoschedule(s, interval=1, bank_arguments=True, **OPTIONS)
    run, scores = hcl.build(s, "cosim", simulator="icarus", **OPTIONS), np.zeros((_SAMPLES, 1, 5))
    for sample, score in zip(samples, scores, strict=True):
        run(sample[None], score)
    np.testing.assert_array_equal(scores[:, 0], _scores(samples, layers, np.round))
    measured = hcl.verify(s, [samples[:1]], runs=_SAMPLES, backends=["cosim"], simulator="icarus", **OPTIONS)
    if measured.interval != 1:
        raise AssertionError(f"samples start {measured.interval} cycles apart")

    given = FixedVariableArrayInput(16)
    x = given.quantize(1, 5, 10) @ layers[0][0] + layers[0][1]
    for weights, bias in layers[1:]:
        x = x.relu().quantize(0, 0, 6, "SAT", "RND") @ weights + bias
    rounded_up = _scores(samples, layers, lambda x: np.floor(x + 0.5))
    return _synthesized(s, run.cycles), _peer(comb_trace(given, x), samples, rounded_up)


def _dense_layers(model) -> list[tuple[np.ndarray, np.ndarray]]:
    """The weights and the bias of each, which have 6 bits, 5 of them behind the point."""
    from onnx.numpy_helper import to_array

    stored = {tensor.name: to_array(tensor).astype(float) for tensor in model.graph.initializer}
    sources = {node.output[0]: node.input[0] for node in model.graph.node if node.op_type == "Quant"}
    return [
        tuple(np.clip(np.round(stored[sources[node.input[1]]] * 32), -32, 31) / 32 for node in pair)
        for pair in pairwise(model.graph.node)
        if pair[0].op_type == "MatMul"
    ]


def _scores(x: np.ndarray, layers: Sequence[tuple[np.ndarray, np.ndarray]], rounded) -> np.ndarray:
    for weights, bias in layers[:-1]:
        x = np.clip(rounded((x @ weights + bias) * 64), 0, 63) / 64
    return x @ layers[-1][0] + layers[-1][1]


def _synthesized(s: hcl.Schedule, stages: int) -> Pipelined:
    result = hcl.synthesize(s, route=False, **OPTIONS)
    if result.dsps or result.brams:
        raise AssertionError("the design is not all in logic")
    return Pipelined(result.luts, result.ffs, stages)


def _peer(logic, inputs: np.ndarray, expected) -> Pipelined:
    from da4ml.codegen import RTLModel
    from da4ml.trace import to_pipeline

    np.testing.assert_array_equal([logic(row.astype(float)) for row in inputs], expected)
    with tempfile.TemporaryDirectory() as folder:
        RTLModel(logic, "peer", folder, latency_cutoff=_PEER_LEVELS).write()
        # No design here has a table, and Yosys cannot read that module without a file of contents.
        files = (path for path in sorted(Path(folder, "src").rglob("*.v")) if path.stem != "lookup_table")
        cells = map_to_cells("".join(path.read_text() for path in files), "peer", OPTIONS["device"]).core_cells
    return Pipelined(cells["luts"], cells["ffs"], len(to_pipeline(logic, _PEER_LEVELS, verbose=False).solutions))


def _matrix_row(name: str) -> Iterator[Row]:
    title, weights = MATRICES[name]
    yield _beside_da4ml(name, title, *matrix(weights))


def _jet_tagger_row(path: Path) -> Iterator[Row]:
    ours, theirs = jet_tagger(path)
    row = _beside_da4ml("jet_tagger", "hls4ml's jet tagger, 16-64-32-32-5, 6 bits", ours, theirs)
    yield row._replace(misses=row.misses + ["stages"] * (ours.stages > MOST_STAGES * theirs.stages))


def _beside_da4ml(name: str, title: str, ours: Pipelined, theirs: Pipelined) -> Row:
    luts, *others = (f"{own:,} / {other:,}" for own, other in zip(ours, theirs, strict=True))
    cells = [f"`{name}`", title, f"{luts} = {ours.luts / theirs.luts:.2f}", *others]
    return Row(cells, {"hlsflow": ours._asdict(), "da4ml": theirs._asdict()}, ["LUTs"] * (ours.luts > theirs.luts))


CONSTANT_MATRICES = Section(
    ("Row", "Design", "LUTs", "Flip-flops", "Stages"),
    {name: partial(_matrix_row, name) for name in MATRICES} | {"jet_tagger": _jet_tagger_row},
    {"jet_tagger": TAGGER_FILE},
)
