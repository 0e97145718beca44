"""Quantised models beside their own runtimes: qonnx's executor, and onnxruntime with its quantiser."""

import logging
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.backend.test.case.node import collect_testcases
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.transformation.infer_shapes import InferShapes

import hlsflow as hcl
from hlsflow.analysis.operator_usage import possible_kinds
from tests.nn.models import ModelBuilder, floats, runtime_results

QONNX = "qonnx.custom_op.general"
ROUNDINGS = ["ROUND", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN"]
F = np.float32


def quant(m, x, scale, bits, zero=0, signed=1, narrow=0, rounding="ROUND"):
    settings = {"signed": signed, "narrow": narrow, "rounding_mode": rounding}
    return m.Quant(x, F(scale), F(zero), F(bits), domain=QONNX, **settings)


def normalised(m, x, channels, spread):
    """Some of its scales are negative, and one is 0."""
    gamma, beta, mean = floats(3, channels)
    return m.BatchNormalization(x, gamma * (np.arange(channels) != 1), beta, mean, F(spread**2 + mean**2))


def executed(model, x, version=1):
    model = onnx.ModelProto.FromString(model.SerializeToString())
    model.opset_import.append(onnx.helper.make_opsetid(QONNX, version))
    for output in model.graph.output:
        output.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    with warnings.catch_warnings(action="ignore"):
        results = execute_onnx(ModelWrapper(model).transform(InferShapes()), {"x": x})
    return [results[output.name] for output in model.graph.output]


def designed(model, x, backends=("llvm",), **options):
    """The design has no float arithmetic. Gives its results."""
    s = hcl.from_onnx(model, **options)
    assert not possible_kinds(s.program.top.body) & {"fadd", "fmul", "fdiv"}
    return hcl.verify(s, [x], backends=backends, simulator="icarus").arrays[1:]


def assert_equals_executor(model, x, version=1, **options):
    for result, wanted in zip(designed(model, x, **options), executed(model, x, version), strict=True):
        assert len(np.unique(wanted)) > 1
        np.testing.assert_array_equal(F(result), wanted)


@pytest.mark.slow
@pytest.mark.parametrize("input_dtype", [hcl.Fixed(11, 5), None], ids=str)
def test_every_rounding_of_every_input(input_dtype):
    m = ModelBuilder()
    x = m.input(1, 2048)
    grids = [(0.25, 4, 0, 1, 1), (0.125, 7, 3, 0, 0), (0.3, 8, -5, 1, 0), (2.0, 2, 0, 0, 1), (0.5, 1, 0, 1, 0)]
    outputs = [quant(m, x, *grid, rounding) for grid in grids for rounding in ROUNDINGS]
    outputs += [quant(m, x, 1 / 16, 14 + 4 * signed, 0, signed, 1, mode) for signed in (0, 1) for mode in ROUNDINGS]
    assert_equals_executor(m.model(*outputs), F(np.arange(-1024, 1024) / 32)[None], input_dtype=input_dtype)


def binary_cnn():
    m = ModelBuilder()

    def signs(x, scale=1.0):
        return m.BipolarQuant(x, F(scale), domain=QONNX)

    x = quant(m, m.Sub(m.Mul(m.input(2, 3, 8, 8), F(2)), F(1)), 1 / 128, 8, narrow=1)
    x = signs(normalised(m, m.Conv(x, signs(floats(6, 3, 3, 3), 0.5)), 6, 1))
    x = normalised(m, m.Conv(x, signs(floats(5, 6, 3, 3)), pads=[1, 0, 1, 2]), 5, 5)
    x = quant(m, m.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]), 0.4, 3)
    return m.model(m.MatMul(m.Flatten(quant(m, x, 1, 2, narrow=1)), m.Transpose(signs(floats(7, 45)))))


def residual_cnn():
    m = ModelBuilder()

    def weights(*shape):
        return quant(m, floats(*shape), 2.0 ** -(np.arange(shape[0]) % 3 + 2).reshape(-1, 1, 1, 1), 4, narrow=1)

    x = quant(m, m.input(2, 3, 8, 8), 1 / 64, 6, zero=5, signed=0)
    first = quant(m, m.Relu(m.Conv(x, weights(4, 3, 3, 3), quant(m, floats(4), 1 / 64, 8), pads=[1] * 4)), 1 / 8, 5)
    second = normalised(m, m.Relu(m.Conv(first, weights(4, 1, 3, 3), group=4, pads=[1] * 4)), 4, 2)
    joined = quant(m, m.Clip(m.Add(quant(m, second, 1 / 32, 8, zero=3), first), F(0), F(6)), 1 / 4, 4, signed=0)
    wide = m.Pad(m.Concat(joined, x, axis=1), [0, 0, 1, 1, 0, 0, 1, 1], F(0.25))
    mixed = m.Conv(wide, weights(3, 7, 2, 2), strides=[2, 2])
    pooled = m.AveragePool(quant(m, m.LeakyRelu(mixed, alpha=0.125), 1 / 8, 8), kernel_shape=[2, 2])
    return m.model(quant(m, m.Tanh(pooled), 1 / 16, 5), pooled, m.ReduceMax(m.Neg(mixed), axes=[2, 3]))


PIXELS = F(np.random.default_rng(0).integers(0, 256, (2, 3, 8, 8)) / 256)


@pytest.mark.parametrize("model", [binary_cnn, residual_cnn])
def test_networks(model):
    assert_equals_executor(model(), PIXELS, input_dtype=hcl.UFixed(8, 8))


@pytest.mark.slow
@pytest.mark.parametrize(("model", "input_dtype"), [(binary_cnn, None), (residual_cnn, hcl.UFixed(8, 8))])
def test_networks_on_every_back_end(model, input_dtype):
    assert_equals_executor(model(), PIXELS, input_dtype=input_dtype, backends=["llvm", "csim", "cosim"])


@pytest.mark.parametrize("version", [1, 2])
def test_trunc_after_an_average(version):
    m = ModelBuilder()
    x = quant(m, m.input(2, 3, 8, 8), 0.061, 4, signed=0)
    sums = m.Mul(m.AveragePool(x, kernel_shape=[3, 3]), F(9))
    settings = (F(0.061), F(0), F(8), *[F(0.061 * 8)] * (version - 1), F(4))
    outputs = [m.Trunc(sums, *settings, domain=QONNX, rounding_mode=mode) for mode in ("FLOOR", "ROUND", "CEIL")]
    assert_equals_executor(m.model(*outputs), PIXELS, version)


def test_thresholds_and_minifloats():
    m = ModelBuilder()
    x = m.input(64, 5)
    levels = m.MultiThreshold(x, np.sort(floats(5, 7)), domain=QONNX, out_dtype="INT3", out_bias=-4.0)
    settings = {"has_inf": 0, "has_nan": 1, "has_subnormal": 1, "saturation": 1}
    small = m.FloatQuant(x, F(1 / 64), F(4), F(3), F(7), F(112), domain=QONNX, **settings)
    assert_equals_executor(m.model(levels, small), floats(64, 5) ** 3)


def one_layer(bits, scale):
    m = ModelBuilder()
    sums = m.MatMul(quant(m, m.input(1, 16), 1 / 16, 8), quant(m, floats(16, 8), 0.021, 8))
    return hcl.from_onnx(m.model(quant(m, normalised(m, sums, 8, 3), scale, bits)), input_dtype=hcl.Fixed(8, 4))


def test_a_narrow_activation_takes_thresholds_and_a_wide_one_a_product():
    narrow, wide = one_layer(2, 0.5), one_layer(8, 1 / 32)
    assert "thresholds" in hcl.build(narrow, "vhls") and hcl.estimate(narrow).multipliers == 1
    assert "thresholds" not in hcl.build(wide, "vhls") and hcl.estimate(wide).multipliers == 2


def test_an_accumulator_is_as_narrow_as_its_weights_allow_and_never_wraps():
    m = ModelBuilder()
    weights = F([[7, -7, 0], [-7, -7, 1], [1, -1, 0]])
    model = m.model(m.MatMul(quant(m, m.input(8, 3), 1, 4, narrow=1), quant(m, weights, 1, 4)))
    corners = F([[a, b, c] for a in (-8, 7) for b in (-8, 7) for c in (-8, 7)])
    assert hcl.from_onnx(model, input_dtype=hcl.Int(4)).program.arguments[1].dtype == hcl.Int(8)
    assert_equals_executor(model, corners, input_dtype=hcl.Int(4))


@pytest.mark.slow
def test_the_standard_s_integer_operators_on_every_back_end():
    m, random = ModelBuilder(opset=13), np.random.default_rng(0)
    filters, weights = (random.integers(-100, 100, shape).astype(np.int8) for shape in [(2, 3, 3, 3), (8, 3)])
    # Scales that are powers of two leave the runtime nothing to round but each result.
    pixel, weight, feature, score = (F(2.0**-n) for n in (8, 7, 6, 5))
    low, middle, zero = np.uint8(3), np.uint8(120), np.int8(0)
    codes = m.QuantizeLinear(m.input(1, 3, 4, 4), pixel, low)
    features = m.Flatten(m.QLinearConv(codes, pixel, low, filters, weight, zero, feature, middle))
    scores = m.QLinearMatMul(features, feature, middle, weights, weight, zero, score, middle)
    model = m.model(m.DequantizeLinear(features, feature, middle), m.DequantizeLinear(scores, score, middle))
    x = PIXELS[:1, :, :4, :4]
    results = designed(model, x, backends=["llvm", "csim", "cosim"])
    for result, wanted in zip(results, runtime_results(model, x), strict=True):
        assert len(np.unique(wanted)) > 2
        np.testing.assert_array_equal(F(result), wanted)


def test_brevitas_s_clipped_pairs():
    m = ModelBuilder(opset=13)

    def pair(x, scale, low, high, **axis):
        zero = np.zeros(np.shape(scale), np.int8)
        codes = m.Clip(m.QuantizeLinear(x, F(scale), zero, **axis), np.int8(low), np.int8(high))
        return m.DequantizeLinear(codes, F(scale), zero, **axis)

    weights = pair(floats(4, 3, 3, 3), [0.25, 0.5, 0.125, 0.25], -7, 7, axis=0)
    model = m.model(pair(m.Conv(pair(m.input(2, 3, 8, 8), 1 / 8, -8, 7), weights), 0.7, -3, 3))
    np.testing.assert_array_equal(F(designed(model, PIXELS)[0]), runtime_results(model, PIXELS)[0])
    assert hcl.from_onnx(model).tensor("x_out").dtype.bits == 4 and len(hcl.from_onnx(model).program.functions) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        ("QDQ", "QInt8", "QInt8", True),
        ("QDQ", "QUInt8", "QUInt8", False),
        ("QDQ", "QUInt8", "QInt4", True),
        ("QDQ", "QUInt16", "QInt8", False),
        ("QOperator", "QUInt8", "QUInt8", False),
    ],
)
def test_what_onnxruntime_s_quantiser_writes(tmp_path, form, activations, weights, per_channel, caplog):
    from onnxruntime import quantization

    m, is_wide = ModelBuilder(opset=21), activations == "QUInt16"
    first = m.Relu(m.Conv(m.input(2, 3, 8, 8), floats(4, 3, 3, 3) / 4, floats(4), pads=[1] * 4))
    joined = m.Add(m.Conv(first, floats(4, 4, 3, 3) / 6, floats(4), pads=[1] * 4), first)
    pooled = m.MaxPool(
        m.Concat(joined, first if is_wide else m.Sigmoid(joined), axis=1), kernel_shape=[2, 2], strides=[2, 2]
    )
    scores = m.Gemm(m.Flatten(pooled), floats(10, 128) / 16, floats(10), transB=1)
    source = m.model(scores, m.Softmax(scores), m.GlobalAveragePool(pooled))
    source.ir_version = 10
    for output in source.graph.output:
        output.type.tensor_type.elem_type = onnx.TensorProto.FLOAT

    class Samples(quantization.CalibrationDataReader):
        get_next = iter([{"x": PIXELS}, {"x": 1 - PIXELS}, None]).__next__

    types = {"activation_type": quantization.QuantType[activations], "weight_type": quantization.QuantType[weights]}
    with caplog.at_level(logging.ERROR):
        path = tmp_path / "quantised.onnx"
        quantization.quantize_static(
            source, path, Samples(), quantization.QuantFormat[form], None, per_channel, **types
        )
    model = onnx.load(path)
    results = designed(model, PIXELS, input_dtype=hcl.UFixed(8, 8) if is_wide else None)
    # Its optimiser would replace the pairs by operators that round otherwise.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for result, wanted in zip(
        results, onnxruntime.InferenceSession(path, options).run(None, {"x": PIXELS}), strict=True
    ):
        # The runtime's rounding moves a value that lies at a step, by one level.
        errors = np.abs(result - wanted) / np.abs(wanted).max()
        assert errors.max() < 1 / 100 and np.mean(errors > 1e-4) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("is_constant", [True, False])
def test_the_standard_s_cases(is_constant):
    """With scales, zero points and weights as constants, and as arguments."""
    operators = {"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul"}
    operators |= {"MatMulInteger", "ConvInteger"}
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        cases = [case for case in collect_testcases() if {node.op_type for node in case.model.graph.node} <= operators]
    passed = set()
    for case in cases:
        model = onnx.ModelProto.FromString(case.model.SerializeToString())
        inputs, expected = (
            [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in arrays]
            for arrays in case.data_sets[0]
        )
        if is_constant:
            names = [each.name for each in model.graph.input]
            model.graph.initializer.extend(map(onnx.numpy_helper.from_array, inputs[1:], names[1:]))
            del inputs[1:]
        try:
            s = hcl.from_onnx(model)
        except hcl.HCLNotImplementedError as error:
            assert "float8" in error.cause or "float4" in error.cause or "float6" in error.cause, case.name
            continue
        results = hcl.verify(s, [x.astype(np.float64) for x in inputs], backends=["llvm"]).arrays[len(inputs) :]
        for result, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(result, wanted.astype(np.float64), rtol=1e-6, err_msg=case.name)
        passed.add(model.graph.node[0].op_type)
    assert passed == operators


def test_bad_quantisers_are_named_in_one_error():
    m = ModelBuilder()
    x = m.input(1, 4)
    outputs = quant(m, x, 0, 4), quant(m, x, 1, 2.5), quant(m, x, 1, 4, rounding="DITHER"), m.Quant(x, domain=QONNX)
    with pytest.raises(hcl.HCLNotImplementedError) as refusal:
        hcl.from_onnx(m.model(*outputs))
    for cause in "t0' has a scale that is zero", "t1' has a bit width", "t2' has rounding_mode='DITHER'", "t3' lacks":
        assert cause in refusal.value.cause
