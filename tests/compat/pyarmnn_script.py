"""A PyArmNN user's script, which prints what it sees as JSON. Its argument is a model's path."""

import copy
import json
import sys

import numpy as np
import pyarmnn as ann


def outcome(function, *args):
    try:
        function(*args)
    except Exception as error:
        return type(error).__name__
    return None


def described(info):
    return [
        list(info.GetShape()),
        info.GetDataType(),
        info.GetQuantizationScale(),
        info.GetQuantizationOffset(),
        info.IsQuantized(),
        info.GetNumBytes(),
        str(info),
        str(info.GetShape()),
    ]


seen = {}
parser = ann.ITfLiteParser()
network = parser.CreateNetworkFromBinaryFile(sys.argv[1])
graph = parser.GetSubgraphCount() - 1
input_names = parser.GetSubgraphInputTensorNames(graph)
output_names = parser.GetSubgraphOutputTensorNames(graph)
inputs = [parser.GetNetworkInputBindingInfo(graph, name) for name in input_names]
outputs = [parser.GetNetworkOutputBindingInfo(graph, name) for name in output_names]
seen["names"] = [input_names, output_names]
seen["ids"] = [binding[0] for binding in inputs + outputs]
seen["infos"] = [described(binding[1]) for binding in inputs + outputs]

runtime = ann.IRuntime(ann.CreationOptions())
backends = [ann.BackendId(name) for name in ("GpuAcc", "CpuRef", "CpuAcc")]


def optimize(preferred):
    return ann.Optimize(network, preferred, runtime.GetDeviceSpec(), ann.OptimizerOptions())


optimized, messages = optimize(backends)
seen["loaded"] = [messages, runtime.LoadNetwork(optimized)]
seen["loaded again"] = runtime.LoadNetwork(optimize(backends)[0])
seen["runtime infos"] = [
    described(runtime.GetInputTensorInfo(0, inputs[0][0])),
    described(runtime.GetOutputTensorInfo(0, outputs[1][0])),
]

seen["profiling"] = runtime.GetProfiler(0).IsProfilingEnabled()
output_tensors = ann.make_output_tensors(outputs)
seen["results"] = []
for first in (10, 20):
    image = np.arange(first, first + 4, dtype=np.uint8).reshape(2, 2, 1)  # without a batch axis
    input_tensors = ann.make_input_tensors(inputs, [image, np.float32([[-1, first]])])
    runtime.EnqueueWorkload(0, input_tensors, output_tensors)
    seen["results"] += [a.tolist() for a in ann.workload_tensors_to_ndarray(output_tensors)]

info = ann.TensorInfo(ann.TensorShape((2, 3)), ann.DataType_QAsymmS8, 0.1, -3)
tensor = ann.Tensor(info)
seen["tensors"] = [
    described(ann.TensorInfo(info)),
    described(ann.TensorInfo()),
    str(tensor),
    str(input_tensors[0][1]),
    tensor.get_memory_area().shape,
    copy.copy(tensor).get_memory_area() is tensor.get_memory_area(),
    ann.ConstTensor(tensor).GetNumElements(),
    info.IsTypeSpaceMatch(inputs[0][1]),
    ann.GetVersion(),
]
seen["quantized"] = [
    ann.quantize(value, 0.5, 3, "int8") for value in (1.25, -1.25, 0.2, 1e30, -1e30)
]
seen["dequantized"] = ann.dequantize(7, 0.1, 3, "uint8")

seen["RuntimeError"] = [
    outcome(ann.ITfLiteParser().CreateNetworkFromBinaryFile, "absent.tflite"),
    outcome(ann.ITfLiteParser().CreateNetworkFromBinaryFile, __file__),
    outcome(parser.GetSubgraphInputTensorNames, 3),
    outcome(parser.GetNetworkInputBindingInfo, 0, "absent"),
    outcome(optimize, backends[:1]),
    outcome(optimize, []),
    outcome(runtime.EnqueueWorkload, 0, input_tensors[:1], output_tensors),
    outcome(runtime.EnqueueWorkload, 0, input_tensors, []),
    outcome(runtime.UnloadNetwork, 7),
]
seen["ValueError"] = [
    outcome(ann.make_input_tensors, inputs, [image]),
    outcome(ann.make_input_tensors, inputs[:1], [image[:1]]),
    outcome(ann.Tensor, "text"),
    outcome(ann.quantize, 1, 1, 0, "float32"),
    outcome(ann.dequantize, 300, 1, 0, "uint8"),
    outcome(info.GetShape().__getitem__, 2),
]
seen["TypeError"] = [
    outcome(ann.make_input_tensors, inputs[:1], [image.astype(np.float32)]),
    outcome(ann.make_input_tensors, inputs[:1], [image.tolist()]),
]
runtime.UnloadNetwork(0)
print(json.dumps(seen))
