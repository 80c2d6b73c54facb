"""Small float networks and data for the quantizer's tests."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import pynn
from pynn import layers


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def one_layer(descriptor, shape, *constants):
    net = pynn.Network()
    net.output("y", net.add(descriptor, net.input("x", shape), *constants, name="layer"))
    return net


def dense(*weights, activation="none", bias=None):
    """Fully connected layers called fc0, fc1, ..., each with weights of (outputs, inputs)."""
    net = pynn.Network()
    y = net.input("x", (None, weights[0].shape[1]))
    for i, matrix in enumerate(weights):
        clamp = activation if i + 1 < len(weights) else "none"
        y = net.add(layers.FullyConnected(True, clamp), y, matrix, bias, name=f"fc{i}")
    net.output("y", y)
    return net


def small_cnn():
    """A classifier of (1, 8, 8, 3) with a residual addition, a concatenation and a softmax."""
    net = pynn.Network()
    x = net.input("x", (1, 8, 8, 3))
    same = {"padding": "same", "activation": "relu"}
    stem = net.add(layers.Convolution2d(**same), x, normal(8, 3, 3, 3) / 5, normal(8), name="stem")
    y = net.add(layers.DepthwiseConvolution2d(**same), stem, normal(1, 3, 3, 8) / 3, name="depth")
    y = net.add(layers.Convolution2d(), y, normal(8, 1, 1, 8, seed=1) / 3, name="point")
    y = net.add(layers.Addition(), y, stem, name="sum")
    y = net.add(layers.Concat(axis=3), y, stem, name="both")
    y = net.add(layers.Pooling2d("max", 2, 2), y, name="pool")
    y = net.add(layers.Reshape((1, 256)), y, name="flat")
    weights = normal(10, 256, seed=2) / 16
    weights -= weights.mean(axis=1, keepdims=True)
    y = net.add(layers.FullyConnected(True), y, weights, name="scores")
    net.output("y", net.add(layers.Softmax(), y, name="softmax"))
    return net


def snr(exact, found):
    noise = np.sum(np.square(np.float64(found) - exact))
    return np.inf if noise == 0 else 10 * np.log10(np.sum(np.square(np.float64(exact))) / noise)


def output_snr(floats, quantized, data):
    return snr(
        floats.compile()(data), quantized.compile(float_inputs=True, float_outputs=True)(data)
    )


def dtypes(network):
    """The type of each computed tensor, by name."""
    computed = (layer for layer in network.layers if layer.type not in ("Constant", "Output"))
    return {layer.name: layer.outputs[0].info.dtype_name for layer in computed}


def run_litert(network, folder, *inputs, reference=True):
    """The first output of the saved network."""
    network.save(folder / "model.tflite")
    resolver = OpResolverType.BUILTIN_REF if reference else OpResolverType.AUTO
    model = Interpreter(str(folder / "model.tflite"), experimental_op_resolver_type=resolver)
    for port, array in zip(model.get_input_details(), inputs, strict=True):
        model.resize_tensor_input(port["index"], array.shape)
    model.allocate_tensors()
    for port, array in zip(model.get_input_details(), inputs, strict=True):
        model.set_tensor(port["index"], array)
    model.invoke()
    return model.get_tensor(model.get_output_details()[0]["index"])
