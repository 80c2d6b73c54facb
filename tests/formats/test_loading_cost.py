"""Small files that describe much work or memory are cheap to load, or are refused."""

import io
import zipfile

import numpy as np
import pytest
from support import armnn_builder as armnn
from support.loading_cost import assert_cheap
from support.tflite_builder import SAME, VALID, ModelBuilder, Scale, options

import pynn


def repeat(model, name, inputs, count, settings=None, **result):
    """Many operators on the same operands, whose results are all needed."""
    for _ in range(count):
        model.main.add(name, inputs, [model.main.output(**result)], settings)
    return model.build()


def pool_options(size):
    return options(
        "Pool2D", padding=SAME, stride_w=1, stride_h=1, filter_width=size, filter_height=size
    )


def filled(model, shape):
    main, result = model.main, model.main.tensor(shape)
    main.add("FILL", [main.constant(np.int32(shape)), main.constant(np.float32(1))], [result])
    return result


def shared_weights():
    model = ModelBuilder()
    operands = [model.main.input((1, 256)), model.main.constant(np.ones((512, 256), np.float32))]
    return repeat(model, "FULLY_CONNECTED", operands, 600, options("FullyConnected"))


def shared_scales():
    model, count = ModelBuilder(), 50_000
    weights = model.main.constant(np.ones(count, np.int8), Scale(np.ones(count)))
    return repeat(model, "DEQUANTIZE", [weights], 2000)


def shared_name():
    model = ModelBuilder()
    model.main.outputs += [model.main.input((1,), name="x" * 200_000)] * 20_000
    return model.build()


def shared_armnn_name():
    ends = [armnn.layer("Output", i, [0], binding=i) for i in range(1, 1000)]
    start = armnn.layer("Input", 0, [], [armnn.info((1,))], name="x" * 500_000)
    return armnn.build([start, *ends], [0], range(1, 1000), [1])


def wide_resizes(width, count):
    model = ModelBuilder()
    operands = [model.main.input((1, 1, 2, 1)), model.main.constant(np.int32([1, width]))]
    return repeat(model, "RESIZE_BILINEAR", operands, count, options("ResizeBilinear"))


def wide_pools(width, count):
    model = ModelBuilder()
    x = model.main.input((1, 1, width, 1))
    return repeat(model, "MAX_POOL_2D", [x], count, pool_options(width))


def wide_depthwise():
    model = ModelBuilder()
    main = model.main
    operands = [main.input((1, 1, 1 << 19, 1)), main.constant(np.ones((1, 1, 3, 1024), np.float32))]
    settings = options("DepthwiseConv2D", stride_w=256, stride_h=1, depth_multiplier=1024)
    return repeat(model, "DEPTHWISE_CONV_2D", operands, 1, settings)


def crossed_batches():
    model = ModelBuilder()
    operands = [model.main.input((8192, 1, 1, 1)), model.main.input((1, 8192, 1, 1))]
    return repeat(model, "BATCH_MATMUL", operands, 1, options("BatchMatMul"))


def constant_transposed_convolution():
    model, shape = ModelBuilder(), (1, 1, 500_000, 1)
    operands = [model.main.constant(np.int32(shape)), filled(model, shape), filled(model, (1,) * 4)]
    settings = options("TransposeConv", padding=VALID, stride_w=1, stride_h=1)
    return repeat(model, "TRANSPOSE_CONV", operands, 1, settings)


def long_fourier_transform():
    model = ModelBuilder()
    operands = [model.main.input((1, 2)), model.main.constant(np.int32([1, 1 << 26]))]
    return repeat(model, "RFFT2D", operands, 1, dtype="complex64")


def constant_pool():
    model = ModelBuilder()
    return repeat(model, "AVERAGE_POOL_2D", [filled(model, (1, 700, 700, 1))], 1, pool_options(700))


def constant_product():
    model = ModelBuilder()
    matrix = filled(model, (1000, 1000))
    return repeat(model, "BATCH_MATMUL", [matrix, matrix], 20, options("BatchMatMul"))


def many_constants():
    model = ModelBuilder()
    return repeat(model, "NEG", [filled(model, (1 << 20,))], 500)


def vast_constant():
    model = ModelBuilder()
    model.main.outputs.append(filled(model, (1 << 30,)))
    return model.build()


def vast_variable():
    model = ModelBuilder()
    return repeat(model, "NEG", [model.main.tensor((1 << 28,), is_variable=True)], 1)


def many_subgraphs():
    model = ModelBuilder()
    for _ in range(10_000):
        model.subgraph()
    return model.build()


def wide_layer():
    model = ModelBuilder()
    return repeat(model, "ADD_N", np.full(200_001, model.main.input((1,)), np.int32), 1)


CASES = {
    "shared weights": (shared_weights, "loaded"),
    "shared scales": (shared_scales, "scales in all"),
    "shared name": (shared_name, "reuses"),
    "shared name in .armnn": (shared_armnn_name, "reuses"),
    "one vast resize": (lambda: wide_resizes(1 << 28, 1), "loaded"),
    "many wide resizes": (lambda: wide_resizes(1 << 20, 300), "loaded"),
    "one vast pool": (lambda: wide_pools(1 << 28, 1), "loaded"),
    "many wide pools": (lambda: wide_pools(1 << 20, 300), "loaded"),
    "wide depthwise": (wide_depthwise, "loaded"),
    "crossed batches": (crossed_batches, "loaded"),
    "constant transposed convolution": (constant_transposed_convolution, "loaded"),
    "long Fourier transform": (long_fourier_transform, "loaded"),
    "constant pool": (constant_pool, "loaded"),
    "constant product": (constant_product, "loaded"),
    "many constants": (many_constants, "loaded"),
    "vast constant": (vast_constant, "memory_limit"),
    "vast variable": (vast_variable, "expands"),
    "many subgraphs": (many_subgraphs, "at most 10000 subgraphs"),
    "wide layer": (wide_layer, "limit is 200000"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_small_file_is_cheap_to_load_or_meets_a_limit(name):
    make, expected = CASES[name]
    assert_cheap(make(), expected)


def test_layers_that_loading_left_unplanned_still_run_on_fast_kernels():
    model = pynn.load(shared_weights(), threads=1)
    assert model.memory.packed < 100 << 20
    x = np.ones((1, 256), np.float32)
    assert all((y == 256).all() for y in model(x))
    assert "reference" not in {step.kernel for step in model.profile(x, runs=1).steps}


@pytest.mark.parametrize(
    ("name", "text"),
    [("labels.csv", "999999999,cat"), ("labels.txt", "\n" * 1_000_001)],
    ids=["number", "lines"],
)
def test_a_small_label_file_cannot_describe_over_a_million_classes(name, text):
    model = ModelBuilder()
    model.main.outputs.append(model.main.input((1,)))
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr(name, text)
    metadata = pynn.load(model.build() + archive.getvalue()).metadata
    with pytest.raises(pynn.LimitError, match="1000000"):
        _ = metadata.labels
