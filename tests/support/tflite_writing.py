"""Saving networks as .tflite, and looking at the files through LiteRT."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import pynn

NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
RESOLVERS = [OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES]


def saved(network, folder, **options):
    path = folder / "model.tflite"
    network.save(path, **options)
    return path.read_bytes()


def unpacked(data):
    return schema.ModelT.InitFromPackedBuf(data, 0)


def operators(data, subgraph=0):
    model = unpacked(data)
    codes = [NAMES[code.builtinCode] for code in model.operatorCodes]
    return [codes[op.opcodeIndex] for op in model.subgraphs[subgraph].operators]


def versions(data):
    return {NAMES[code.builtinCode]: code.version for code in unpacked(data).operatorCodes}


def as_tuple(outputs):
    return outputs if isinstance(outputs, tuple) else (outputs,)


class LiteRT:
    def __init__(self, data, resolver=OpResolverType.AUTO):
        self.interpreter = Interpreter(model_content=data, experimental_op_resolver_type=resolver)
        self.interpreter.allocate_tensors()

    def __call__(self, *inputs):
        interpreter = self.interpreter
        ports = list(zip(interpreter.get_input_details(), inputs, strict=True))
        if any(tuple(port["shape"]) != array.shape for port, array in ports):
            for port, array in ports:
                interpreter.resize_tensor_input(port["index"], array.shape, strict=True)
            interpreter.allocate_tensors()
        for port, array in ports:
            interpreter.set_tensor(port["index"], array)
        interpreter.invoke()
        return tuple(interpreter.get_tensor(p["index"]) for p in interpreter.get_output_details())


def assert_survives(network, folder, *calls, atol=1e-5):
    """LiteRT and pynn get from the file, call after call, what the reference kernels get from the
    network. A call is a tuple of inputs. Returns the file."""
    data = saved(network, folder)
    original = network.compile(backend="reference")
    engines = [pynn.load(data), *(LiteRT(data, resolver) for resolver in RESOLVERS)]
    for inputs in calls:
        expected = as_tuple(original(*inputs))
        for engine in engines:
            for got, want in zip(as_tuple(engine(*inputs)), expected, strict=True):
                assert (got.dtype, got.shape) == (want.dtype, want.shape)
                np.testing.assert_allclose(got * 1.0, want * 1.0, rtol=1e-5, atol=atol)
    return data
