"""Writes .tflite files for tests, with the official FlatBuffers package and LiteRT's schema.

model = ModelBuilder()
main = model.main
x = main.input((1, 4), "int8", Scale(0.5, -3))
y = main.tensor((1, 4), "int8", Scale(1 / 256, -128))
main.add("SOFTMAX", [x], [y], options("Softmax", beta=1.0))
main.outputs.append(y)
pynn.load(model.build())
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import ArrayLike, NDArray

SAME, VALID = schema.Padding.SAME, schema.Padding.VALID
Fused = schema.ActivationFunctionType
Array = NDArray[Any]


class Scale(NamedTuple):
    """Quantization per tensor, or per index of `axis`."""

    scale: ArrayLike
    zero_point: ArrayLike = 0
    axis: int = 0


def scale_of(quantization: Any) -> Scale | None:
    """A `pynn.Quantization`, or None, in the builder's terms."""
    if quantization is None:
        return None
    return Scale(quantization.scale, quantization.zero_point, quantization.axis or 0)


def table(kind: str, /, **fields: Any) -> Any:
    """A table of the schema, with its fields named as there."""
    result = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        first, *rest = name.split("_")
        attribute = first + "".join(word.title() for word in rest)
        assert hasattr(result, attribute), f"{kind} has no field {name}"
        setattr(result, attribute, value)
    return result


def options(kind: str, /, **fields: Any) -> Any:
    """An operator's options: ``options("Conv2D", stride_w=1, stride_h=1)``."""
    return table(f"{kind}Options", **fields)


def _quantization(scale: Scale | None) -> Any:
    if scale is None:
        return None
    scales = np.atleast_1d(scale.scale)
    return table(
        "QuantizationParameters",
        scale=scales.tolist(),
        zero_point=np.broadcast_to(scale.zero_point, scales.shape).tolist(),
        quantized_dimension=scale.axis,
    )


class GraphBuilder:
    """One subgraph. Tensors go by their numbers, and `tensors` holds their tables."""

    def __init__(self, model: ModelBuilder, number: int) -> None:
        self.model = model
        self.number = number
        self.tensors: list[Any] = []
        self.operators: list[Any] = []
        self.inputs: list[int] = []
        self.outputs: list[int] = []

    def tensor(
        self,
        shape: Sequence[int | None] = (),
        dtype: str = "float32",
        scale: Scale | None = None,
        **fields: Any,
    ) -> int:
        """A tensor, where None is a dynamic size. `dtype` may be any type of the schema."""
        number = len(self.tensors)
        if None in shape:
            fields["shape_signature"] = [-1 if size is None else size for size in shape]
        defaults = {"name": f"tensor{number}", "quantization": _quantization(scale)}
        self.tensors.append(
            table(
                "Tensor",
                shape=[1 if size is None else size for size in shape],
                type=getattr(schema.TensorType, dtype.upper()),
                **defaults | fields,
            )
        )
        return number

    def input(self, *args: Any, **fields: Any) -> int:
        """A tensor that is the subgraph's next input."""
        self.inputs.append(self.tensor(*args, **fields))
        return self.inputs[-1]

    def output(self, *args: Any, **fields: Any) -> int:
        """A tensor that is the subgraph's next output."""
        self.outputs.append(self.tensor(*args, **fields))
        return self.outputs[-1]

    def constant(self, value: Array | np.generic, scale: Scale | None = None, **fields: Any) -> int:
        buffer = self.model.buffer(value.tobytes())
        return self.tensor(value.shape, value.dtype.name, scale, buffer=buffer, **fields)

    def add(
        self,
        name: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        settings: Any = None,
        **fields: Any,
    ) -> None:
        """An operator. Any name but a builtin's is a custom one, whose `settings` are bytes."""
        if isinstance(settings, bytes):
            fields["custom_options"] = list(settings)
        elif settings is not None:
            kind = type(settings).__name__.removesuffix("T")
            if hasattr(schema.BuiltinOptions, kind):
                fields["builtin_options_type"] = getattr(schema.BuiltinOptions, kind)
                fields["builtin_options"] = settings
            else:
                fields["builtin_options_2_type"] = getattr(schema.BuiltinOptions2, kind)
                fields["builtin_options_2"] = settings
        code = self.model.operator_code(name)
        self.operators.append(
            table("Operator", opcode_index=code, inputs=inputs, outputs=outputs, **fields)
        )


class ModelBuilder:
    """A model with a first subgraph, `main`. `root` is its table, for whatever else is needed."""

    def __init__(self) -> None:
        self.root = table(
            "Model",
            version=3,
            operator_codes=[],
            buffers=[table("Buffer")],
            metadata=[],
            signature_defs=[],
        )
        self._codes: dict[str, int] = {}
        self.graphs: list[GraphBuilder] = []
        self.main = self.subgraph()

    def subgraph(self) -> GraphBuilder:
        self.graphs.append(GraphBuilder(self, len(self.graphs)))
        return self.graphs[-1]

    def buffer(self, data: bytes) -> int:
        self.root.buffers.append(table("Buffer", data=np.frombuffer(data, np.uint8)))
        return len(self.root.buffers) - 1

    def operator_code(self, name: str) -> int:
        if name not in self._codes:
            self._codes[name] = len(self._codes)
            builtin = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
            self.root.operatorCodes.append(
                table(
                    "OperatorCode",
                    deprecated_builtin_code=min(builtin, 127),
                    builtin_code=builtin,
                    custom_code=name if builtin == schema.BuiltinOperator.CUSTOM else None,
                    version=2 if name == "BROADCAST_TO" else 1,  # the lowest that LiteRT has
                )
            )
        return self._codes[name]

    def signature(
        self, key: str, graph: GraphBuilder, inputs: Mapping[str, int], outputs: Mapping[str, int]
    ) -> None:
        def names(tensors: Mapping[str, int]) -> list[Any]:
            return [table("TensorMap", name=k, tensor_index=v) for k, v in tensors.items()]

        self.root.signatureDefs.append(
            table(
                "SignatureDef",
                signature_key=key,
                subgraph_index=graph.number,
                inputs=names(inputs),
                outputs=names(outputs),
            )
        )

    def metadata(self, name: str, data: bytes) -> None:
        self.root.metadata.append(table("Metadata", name=name, buffer=self.buffer(data)))

    def build(self) -> bytes:
        self.root.subgraphs = [
            table(
                "SubGraph",
                tensors=graph.tensors,
                inputs=graph.inputs,
                outputs=graph.outputs,
                operators=graph.operators,
            )
            for graph in self.graphs
        ]
        builder = flatbuffers.Builder()
        builder.Finish(self.root.Pack(builder), b"TFL3")
        return bytes(builder.Output())


class LiteRT:
    """A model in LiteRT, on its reference kernels or else on its ordinary built-in ones."""

    def __init__(self, model: bytes, *, reference: bool = True) -> None:
        kinds = OpResolverType
        resolver = kinds.BUILTIN_REF if reference else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        self.interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
        self.interpreter.allocate_tensors()

    def __call__(self, *inputs: Array) -> list[Array]:
        interpreter = self.interpreter
        for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        return [interpreter.get_tensor(d["index"]) for d in interpreter.get_output_details()]
