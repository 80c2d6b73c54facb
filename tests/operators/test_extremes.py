"""Fast and reference kernels agree on empty tensors, NaN, infinity and extreme parameters."""

import itertools
import math
import re
import typing

import numpy as np
import pytest
from support.backends import FAST_BACKENDS
from support.matrix import random_values

import pynn
from pynn import layers

IMAGE = (2, 6, 7, 19)
CHANNELS = IMAGE[-1]
HUGE = 2**31 - 1


def choices(descriptor):
    return typing.get_args(typing.get_type_hints(descriptor)["function"])


def weights(*shape):
    return random_values(np.random.default_rng(0), shape, "float32")


def float_cases():
    """Each a descriptor and its inputs after the first, where "x" is a second image."""
    for clamp in ("none", "relu6"):
        for size in (1, 3):
            filters = weights(5, size, size, CHANNELS)
            yield layers.Convolution2d(padding="same", activation=clamp), filters
            yield layers.TransposeConvolution2d(stride=2, activation=clamp), filters
        for size, stride in itertools.product((2, 3, 5), (1, 2)):
            depthwise = layers.DepthwiseConvolution2d(stride, "same", activation=clamp)
            yield depthwise, weights(1, size, size, CHANNELS)
            for kind in ("max", "average"):
                yield (layers.Pooling2d(kind, size, stride, "same", activation=clamp),)
        yield layers.FullyConnected(activation=clamp, batch="keep_dims"), weights(CHANNELS, 5)
    yield layers.BatchMatMul(transpose_y=True), "x"
    for method, centred in itertools.product(("bilinear", "nearest"), (False, True)):
        yield (layers.Resize((12, 9), method, half_pixel_centers=centred),)
    yield from ((layers.Activation(f),) for f in choices(layers.Activation))
    yield from ((layers.ElementwiseUnary(f),) for f in choices(layers.ElementwiseUnary))
    yield from ((layers.ElementwiseBinary(f), "x") for f in choices(layers.ElementwiseBinary))
    yield from ((layers.Comparison(f), "x") for f in choices(layers.Comparison))
    yield layers.Prelu(), weights(CHANNELS)
    for axis in (1, 3):
        yield from ((layers.Reduce(f, (axis,)),) for f in ("sum", "mean", "max", "min", "prod"))
        yield from ((layers.ArgMinMax(f, axis),) for f in ("max", "min"))
        yield from ((softmax(axis=axis),) for softmax in (layers.Softmax, layers.LogSoftmax))
        yield layers.Concat(axis), "x"
    yield (layers.L2Normalization(),)
    yield (layers.InstanceNormalization(),)
    yield (layers.Normalization(),)
    yield layers.BatchNormalization(), *[np.abs(weights(CHANNELS))] * 4
    yield (layers.Transpose((0, 3, 1, 2)),)
    yield (layers.Pad(((0, 0), (1, 2), (2, 1), (0, 0))),)


FLOAT_CASES = [
    pytest.param(descriptor, others, id=repr(descriptor))
    for descriptor, *others in float_cases()
    if not re.search("logical|bitwise|shift|real|imag", repr(descriptor))  # not for float32
]


def outcome(network, values, backend, **options):
    try:
        return network.compile(backend=backend, threads=1, **options)(*values)
    except pynn.Error as error:
        return type(error)


def assert_agreement(network, values, **options):
    """The reference result, or the type of its error, once each fast back end has matched it."""
    expected = outcome(network, values, "reference")
    for backend in FAST_BACKENDS:
        got = outcome(network, values, backend, **options)
        if isinstance(expected, type) or isinstance(got, type):
            assert got is expected, backend
        elif got.dtype.kind == "f":
            np.testing.assert_allclose(got, expected, 1e-4, 1e-4, err_msg=backend)
            assert got.shape == expected.shape
        else:
            np.testing.assert_array_equal(got, expected, backend, strict=True)
    return expected


def image(shape, seed):
    """Ordinary numbers, with a few that are zero, infinite or NaN."""
    rng = np.random.default_rng(seed)
    values = random_values(rng, shape, "float32")
    special = rng.random(shape) < np.where(np.arange(shape[1]) < 2, 0.3, 0.002)[:, None, None]
    values[special] = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], special.sum())
    return values


def check_layer(descriptor, others, shape):
    network = pynn.Network()
    sources = [network.input("x", shape)]
    sources += [network.input("w", shape) if isinstance(o, str) else o for o in others]
    network.output("y", network.add(descriptor, *sources))
    values = [image(shape, seed) for seed in range(len(network.inputs))]
    return assert_agreement(network, values, convolution_method="direct")


@pytest.mark.parametrize(("descriptor", "others"), FLOAT_CASES)
def test_back_ends_agree_on_nan_and_infinity(descriptor, others):
    assert isinstance(check_layer(descriptor, others, IMAGE), np.ndarray)


@pytest.mark.parametrize(
    ("descriptor", "shape", "filter_shape"),
    [
        (layers.Convolution2d(padding="same"), (1, 5, 6, 4), (3, 3, 3, 4)),
        (layers.DepthwiseConvolution2d(padding="same"), (1, 5, 6, 4), (1, 3, 3, 4)),
        (layers.TransposeConvolution2d(stride=2), (1, 5, 6, 4), (3, 3, 3, 4)),
        (layers.Convolution3d(padding="same"), (1, 3, 5, 6, 4), (3, 3, 3, 4, 2)),
    ],
    ids=repr,
)
def test_an_infinite_weight_that_arrives_at_run_time_does_not_meet_the_padding(
    descriptor, shape, filter_shape
):
    network = pynn.Network()
    filtered = network.add(descriptor, network.input("x", shape), network.input("w", filter_shape))
    network.output("y", network.add(layers.Activation("abs"), filtered))
    values = [np.ones(shape, np.float32), np.ones(filter_shape, np.float32)]
    assert network.compile().profile(*values).steps[0].kernel != "reference"
    values[1].flat[0] = np.inf
    assert not np.isnan(assert_agreement(network, values)).any()


@pytest.mark.parametrize(("descriptor", "others"), FLOAT_CASES)
def test_an_empty_batch_gives_an_empty_result(descriptor, others):
    assert len(check_layer(descriptor, others, (0, *IMAGE[1:]))) == 0


def random_window(pick):
    """A layer with a window, and the shape of its weights, if any."""
    channels, size = pick(1, 3, 16, 33), (pick(1, 2, 3, 5), pick(1, 2, 3, 5))
    stride, dilation = ((pick(1, 1, 2, 256, 4096, HUGE), pick(1, 1, 2, 9, 256, HUGE)) for _ in "sd")
    amounts = [(pick(0, 1, 40, 2**29), pick(0, 1, 2, 40, 2**29)) for _ in "hw"]
    padding = pick("same", "same", "valid", amounts)
    wide = pick(size[0], 300, HUGE), pick(size[1], 300, HUGE)
    return channels, *pick(
        (layers.Convolution2d(stride, padding, dilation), (4, *size, channels)),
        (layers.DepthwiseConvolution2d(stride, padding, dilation), (1, *size, channels)),
        (layers.DepthwiseConvolution2d(stride, padding, dilation), (1, *size, 2 * channels)),
        (layers.TransposeConvolution2d(stride, padding, dilation), (4, *size, channels)),
        (layers.Pooling2d(pick("max", "average"), wide, stride, padding), None),
    )


def extreme_network(rng, dtype):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def quantization():
        scale = pick(1.0, 1.0, 0.01, 300.0, 1e-9, 1e9, 1e-38, 3e38)
        return None if dtype == "float32" else pynn.Quantization(scale, pick(0, 0, 127))

    channels, descriptor, filter_shape = random_window(pick)
    network, shape = pynn.Network(), (1, pick(1, 2, 7), pick(1, 3, 18), channels)
    sources, result = [network.input("x", shape, dtype, quantization())], {}
    if filter_shape is not None:
        stored = random_values(rng, filter_shape, dtype.replace("int16", "int8"))
        sources.append(network.constant(pynn.Tensor(stored, quantization())))
        result = {"dtype": dtype, "quantization": quantization()}
    network.output("y", network.add(descriptor, *sources, **result))
    return network, [random_values(rng, shape, dtype)]


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
def test_back_ends_agree_on_extreme_windows_and_scales(dtype):
    ran = 0
    for seed in range(200):
        try:
            network, values = extreme_network(np.random.default_rng(seed), dtype)
            size = math.prod(network.outputs[0].shape)
        except (pynn.ValidationError, pynn.LimitError):
            continue
        if size < 50_000:
            print("seed", seed)
            ran += isinstance(assert_agreement(network, values), np.ndarray)
    assert ran > 30
