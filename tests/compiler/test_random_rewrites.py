"""On random graphs of the layers that the passes look for, they leave the reference's results."""

import numpy as np
import pytest

import pynn
from pynn import layers


class Grower:
    """Adds random layers on tensors of rank 4. An integer result gets a random encoding."""

    def __init__(self, seed, dtype):
        self.rng = np.random.default_rng(seed)
        self.dtype = np.dtype(dtype)
        self.net = pynn.Network()

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def encoding(self):
        if self.dtype.kind == "f":
            return None
        if self.dtype == np.int16:
            return pynn.Quantization(self.pick(0.0008, 0.001, 0.0013), 0)
        middle = 128 if self.dtype == np.uint8 else 0
        return pynn.Quantization(self.pick(0.04, 0.08, 0.4), middle + self.pick(0, -7, 30))

    def values(self, shape, encoding):
        values = self.rng.uniform(-2, 2, shape)
        if encoding is None:
            return values.astype(self.dtype)
        return pynn.Tensor.quantize(values, self.dtype, encoding)

    def weights(self, *shape):
        values = self.rng.uniform(-0.4, 0.4, shape)
        if self.dtype.kind == "f":
            return values.astype(self.dtype)
        unsigned = self.dtype == np.uint8
        encoding = pynn.Quantization(0.004, 128 * unsigned)
        return pynn.Tensor.quantize(values, "uint8" if unsigned else "int8", encoding)

    def operand(self, x):
        """A constant that broadcasts against `x`: a scalar, a vector on any axis, or as large."""
        axis = self.rng.integers(4)
        along = (x.shape[axis],) + (1,) * (3 - axis)
        return self.values(self.pick((), along, along, x.shape[-1:], x.shape), self.encoding())

    def window(self, x):
        layout = self.pick("NHWC", "NCHW")
        channels = x.shape[3 if layout == "NHWC" else 1]
        size = self.pick(1, 2, 3) if min(x.shape[1:]) > 2 else 1
        settings = {
            "layout": layout,
            "stride": self.pick(1, 1, 2),
            "padding": self.pick("same", "valid", "valid", ((size - 1, 0), (0, size - 1))),
        }
        if self.rng.random() < 0.3:
            pooling = layers.Pooling2d(self.pick("max", "max", "average"), size=size, **settings)
            return self.net.add(pooling, x)
        settings["activation"] = self.pick("none", "none", "relu", "relu6")
        if self.rng.random() < 0.3:
            layer = layers.DepthwiseConvolution2d(**settings)
            weights = self.weights(1, size, size, channels)
        else:
            layer = layers.Convolution2d(**settings)
            rest = (size, size, channels) if layout == "NHWC" else (channels, size, size)
            weights = self.weights(self.pick(1, 3, 4), *rest)
        return self.net.add(layer, x, weights, quantization=self.encoding())

    def grow(self, x, y):
        add, choice = self.net.add, self.rng.integers(10)
        if choice < 3:
            return self.window(x)
        if choice == 3:
            return add(layers.Transpose(self.pick((0, 2, 3, 1), (0, 3, 1, 2), (0, 1, 3, 2))), x)
        if choice == 4:
            amounts = [tuple(self.rng.integers(2, size=2).tolist()) for _ in range(2)]
            return add(layers.Pad([(0, 0), *amounts, (0, self.pick(0, 0, 1))]), x)
        if choice == 5:
            bounded = (layers.Activation("bounded_relu", *ends) for ends in [(6, 0), (1, -1)])
            return add(self.pick(layers.Activation("relu"), *bounded), x)
        if choice == 6 and max(x.shape) < 8:
            same = y.info == x.info
            other = y if same else self.values(x.shape, x.info.quantization)
            return add(layers.Concat(axis=self.pick(1, 2, -1)), x, other)
        operands = x, y if y.shape == x.shape and choice == 7 else self.operand(x)
        layer = layers.ElementwiseBinary(self.pick("add", "sub", "mul"))
        return add(layer, *operands[:: self.pick(1, -1)], quantization=self.encoding())


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8", "int16"])
def test_random_graphs_keep_their_results(dtype):
    for seed in range(60):
        grower = Grower(seed, dtype)
        net, encoding = grower.net, grower.encoding()
        tensors = [net.input("x", (1, 4, 4, 4), dtype, encoding)]
        for _ in range(12):
            x, y = (tensors[max(len(tensors) - grower.rng.geometric(p), 0)] for p in (0.85, 0.4))
            tensors.append(grower.grow(x, y))
        net.output("last", tensors[-1])
        net.output("any", grower.pick(*tensors))
        x = grower.values((1, 4, 4, 4), encoding)
        results = net.compile()(x), net.compile(backend="reference")(x)
        tolerance = 1e-4 if encoding is None else 0
        for found, expected in zip(*results, strict=True):
            np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=f"{seed=}")
