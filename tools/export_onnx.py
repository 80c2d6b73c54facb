"""Write a float32 classifier as ONNX, so that ONNX Runtime can be timed on the same network.

    python tools/export_onnx.py MODEL.tflite MODEL.onnx
    pynn bench model MODEL.tflite --against onnxruntime --onnx MODEL.onnx

It covers the layers of MobileNets and ResNets, in the channels-first form that ONNX Runtime
optimizes, and checks the result against pynn's. It needs onnx and onnxruntime.
"""

import sys
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import pynn

CLAMPS = {"relu6": (0, 6), "relu_n1_to_1": (-1, 1)}


class Exporter:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def emit(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node on tensors' names and arrays, and return the name of its output."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs if x is not None]
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.array(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def layer(self, layer: pynn.Layer, inputs: list[Any]) -> str:
        d: Any = layer.descriptor
        x = inputs[0]
        match layer.type:
            case "Convolution2d":
                weights = inputs[1].transpose(0, 3, 1, 2)
                return self.emit("Conv", x, weights, inputs[2], **window(layer, weights.shape[2:]))
            case "DepthwiseConvolution2d":
                weights = inputs[1].transpose(3, 0, 1, 2)
                settings = window(layer, weights.shape[2:])
                return self.emit("Conv", x, weights, inputs[2], group=len(weights), **settings)
            case "Pooling2d" if d.kind == "max":
                return self.emit("MaxPool", x, **window(layer, d.size))
            case "Pad":
                return self.emit("Pad", x, np.array(d.padding)[[0, 3, 1, 2]].T.ravel())
            case "Addition":
                return self.emit("Add", *inputs)
            case "Mean" if tuple(d.axes) == (1, 2):
                return self.emit("GlobalAveragePool", x)
            case "FullyConnected":
                return self.emit("Gemm", self.emit("Flatten", x), *inputs[1:], transB=1)
            case "Reshape":
                return self.emit("Reshape", x, np.array(layer.outputs[0].shape))
        sys.exit(f"cannot export {layer.descriptor}")

    def clamp(self, x: str, activation: str) -> str:
        if activation in CLAMPS:
            return self.emit("Clip", x, *np.float32(CLAMPS[activation]))
        return self.emit("Relu", x) if activation == "relu" else x


def window(layer: pynn.Layer, size: tuple[int, ...]) -> dict[str, Any]:
    d: Any = layer.descriptor
    pads = np.array(d.padding if not isinstance(d.padding, str) else [[0, 0], [0, 0]]).T
    if d.padding == "same":
        before, after = (np.array(s.shape[1:3]) for s in (layer.inputs[0].source, layer.outputs[0]))
        total = np.maximum((after - 1) * d.stride + size - before, 0)
        pads = np.array([total // 2, total - total // 2])
    return {"kernel_shape": size, "strides": d.stride, "pads": pads.ravel().tolist()}


def export(network: pynn.Network) -> onnx.ModelProto:
    exporter = Exporter()
    (image,), (scores,) = network.inputs, network.outputs
    names = {image: "image"}
    for layer in network.layers:
        if layer.type not in ("Input", "Output", "Constant"):
            sources = (slot.source for slot in layer.inputs)
            result = exporter.layer(
                layer, [s and (names.get(s) or s.value.numpy()) for s in sources]
            )
            activation = getattr(layer.descriptor, "activation", "none")
            names[layer.outputs[0]] = exporter.clamp(result, activation)
    batch, height, width, channels = image.shape
    ports = [("image", (batch, channels, height, width)), (names[scores], scores.shape)]
    first, last = ([helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s)] for n, s in ports)
    graph = helper.make_graph(exporter.nodes, "classifier", first, last, exporter.constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def main(source: str, target: str) -> None:
    network = pynn.read(source)
    onnx.save(export(network), target)
    image = np.random.default_rng(0).uniform(-1, 1, network.inputs[0].shape).astype(np.float32)
    (found,) = onnxruntime.InferenceSession(target).run(
        None, {"image": image.transpose(0, 3, 1, 2)}
    )
    np.testing.assert_allclose(found, network.compile()(image), atol=1e-3)


if __name__ == "__main__":
    main(*sys.argv[1:])
