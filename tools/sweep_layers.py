"""Times single layers with unusual but valid parameters beside ONNX Runtime, to find cliffs.

Usage: sweep_layers.py [--backend NAME] [PATTERN]. It prints the slowest first, each with its
costliest kernel, and checks the answers. Both engines have one thread.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import pynn
from pynn.bench._timing import take_turns

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.onnx_models import Const, feeds_of, floats, model, one_node

Case = tuple[str, str, tuple[Any, ...], dict[str, Any]]

IMAGE = floats(1, 32, 56, 56)
ROWS = floats(256, 512)
POSITIVE = np.abs(ROWS) + np.float32(0.1)
UNIT = np.tanh(ROWS) * np.float32(0.99)
WHOLE = np.int64(ROWS * 100)


def case(operator: str, remark: str, *inputs: Any, **attributes: Any) -> Case:
    return f"{operator} {remark}".strip(), operator, inputs, attributes


def weights(*shape: int) -> Const:
    return Const(floats(*shape) / np.float32(np.sqrt(np.prod(shape[1:]))))


def indices(bound: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(bound, size=shape)


def elementwise() -> Iterator[Case]:
    for name in (
        *("Sin", "Cos", "Erf", "Atan", "Sinh", "Cosh", "Asinh", "Sign", "Reciprocal", "Softsign"),
        *("Softplus", "Mish", "Selu", "Celu", "HardSigmoid", "ThresholdedRelu", "Shrink", "IsNaN"),
    ):
        yield case(name, "", ROWS)
    for name in ("Tan", "Asin", "Acos", "Atanh"):
        yield case(name, "", UNIT)
    for exponent in (0.3, 0.5, -1, 4):
        yield case("Pow", f"by {exponent}", POSITIVE, Const(exponent, np.float32))
    yield case("Pow", "by a tensor", POSITIVE, UNIT)
    yield case("Mod", "of floats", ROWS, POSITIVE, fmod=1)
    yield case("Mod", "of int64", WHOLE, Const(7))
    yield case("Div", "of int64", WHOLE, Const(7))
    yield case("Clip", "of int64", WHOLE, Const(0), Const(9))
    yield case("Add", "outer", floats(512, 1), floats(1, 512))
    yield case("Mul", "with a last axis of 2", floats(256, 256, 2), floats(256, 256, 1))
    yield case("Add", "of float16", np.float16(ROWS), np.float16(UNIT))
    yield case("Add", "of float64", np.float64(ROWS), np.float64(UNIT))
    yield case("Where", "with scalars", ROWS > 0, Const(0, np.float32), Const(-1, np.float32))
    yield case("PRelu", "by channel", IMAGE, weights(32, 1, 1))
    for source, target in ((ROWS, 7), (ROWS, 9), (ROWS, 11), (WHOLE, 1), (ROWS > 0, 1)):
        yield case("Cast", f"{source.dtype} to type {target}", source, to=target)


def convolutions() -> Iterator[Case]:
    line, volume = floats(1, 128, 500), floats(1, 16, 8, 28, 28)
    yield case("Conv", "dilated", IMAGE, weights(32, 32, 3, 3), dilations=[4, 4], pads=[4] * 4)
    yield case("Conv", "in 8 groups", IMAGE, weights(32, 4, 3, 3), group=8)
    yield case("Conv", "depthwise 13x13", IMAGE, weights(32, 1, 13, 13), group=32, pads=[6] * 4)
    yield case("Conv", "depthwise by 3", IMAGE, weights(96, 1, 3, 3), group=32)
    yield case("Conv", "to 1 channel", IMAGE, weights(1, 32, 3, 3))
    yield case("Conv", "from 1 channel", floats(1, 1, 224, 224), weights(16, 1, 5, 5))
    yield case("Conv", "patches", floats(1, 3, 224, 224), weights(96, 3, 16, 16), strides=[16, 16])
    yield case("Conv", "1-D", line, weights(128, 128, 7), dilations=[3])
    yield case("Conv", "1-D depthwise", line, weights(128, 1, 31), group=128, pads=[15, 15])
    yield case("Conv", "1-D STFT", floats(1, 1, 16000), weights(258, 1, 256), strides=[128])
    yield case("Conv", "3-D", volume, weights(16, 16, 3, 3, 3))
    yield case("Conv", "3-D depthwise", volume, weights(16, 1, 3, 3, 3), group=16)
    yield case("Conv", "with computed weights", IMAGE, floats(32, 32, 3, 3))
    transposed = partial(case, "ConvTranspose")
    yield transposed("4x4 by 2", IMAGE, weights(32, 16, 4, 4), strides=[2, 2], pads=[1] * 4)
    yield transposed("1x1 by 2", IMAGE, weights(32, 16, 1, 1), strides=[2, 2])
    yield transposed("dilated", IMAGE, weights(32, 16, 3, 3), dilations=[2, 2])
    yield transposed("depthwise", IMAGE, weights(32, 1, 4, 4), strides=[2, 2], group=32)
    yield transposed("in 2 groups", IMAGE, weights(32, 8, 3, 3), strides=[2, 2], group=2)
    yield transposed("1-D by 8", line, weights(128, 64, 16), strides=[8], pads=[4, 4])
    yield transposed("1-D by 256", line, weights(128, 1, 1024), strides=[256])
    yield transposed("of one place", floats(1, 256, 1), weights(256, 128, 10), strides=[5])
    yield transposed("3-D", volume, weights(16, 8, 2, 2, 2), strides=[2, 2, 2])


def products() -> Iterator[Case]:
    yield case("MatMul", "of one row", floats(1, 1024), weights(1024, 1024))
    yield case("MatMul", "of one column", ROWS, weights(512, 1))
    yield case("MatMul", "of tiny matrices", floats(4096, 3, 3), floats(4096, 3, 3, seed=1))
    yield case("MatMul", "with a constant first", weights(80, 257), floats(257, 500))
    yield case("MatMul", "of computed ones", floats(8, 64, 64), floats(8, 64, 64, seed=1))
    yield case("Gemm", "transposed", ROWS, floats(128, 256), transA=1, transB=1)
    yield case("Einsum", "", floats(8, 64, 32), floats(8, 48, 32), equation="bid,bjd->bij")
    for name, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        for steps, batch in ((100, 1), (10, 32)):
            both = weights(1, 64 * gates, 64)
            yield case(
                name, f"{steps}x{batch}", floats(steps, batch, 64), both, both, hidden_size=64
            )


def spatial() -> Iterator[Case]:
    yield case("MaxPool", "dilated", IMAGE, kernel_shape=[3, 3], dilations=[2, 2])
    yield case("MaxPool", "13x13", IMAGE, kernel_shape=[13, 13], pads=[6] * 4)
    yield case("MaxPool", "with indices", IMAGE, kernel_shape=[2, 2], strides=[2, 2], outputs=2)
    yield case("MaxPool", "3-D", floats(1, 16, 8, 28, 28), kernel_shape=[2] * 3, strides=[2] * 3)
    yield case("AveragePool", "1-D", floats(1, 128, 500), kernel_shape=[5], pads=[2, 2])
    yield case("LpPool", "", IMAGE, kernel_shape=[3, 3])
    for name in ("GlobalAveragePool", "GlobalMaxPool"):
        yield case(name, "", IMAGE)
    for mode in ("nearest", "linear", "cubic"):
        yield case("Resize", mode, IMAGE, None, Const([1, 1, 1.7, 1.7], np.float32), mode=mode)
    yield case("GridSample", "", IMAGE, np.tanh(floats(1, 56, 56, 2)))
    boxes = np.sort(np.abs(floats(50, 2, 2)) * 15, axis=1).reshape(50, 4)
    yield case(
        "RoiAlign", "", IMAGE, boxes, np.zeros(50, np.int64), output_height=7, output_width=7
    )
    corners = np.sort(np.abs(floats(1, 2000, 2, 2)), axis=2).reshape(1, 2000, 4)
    limits = Const([100]), Const([0.5], np.float32), Const([0.5], np.float32)
    yield case("NonMaxSuppression", "", corners, floats(1, 10, 2000), *limits)
    yield case("InstanceNormalization", "", IMAGE, weights(32), weights(32))
    yield case("LRN", "", IMAGE, size=5)
    yield case("LpNormalization", "", ROWS)
    yield case("STFT", "", floats(1, 16000, 1), Const(160), weights(400))
    yield case("DFT", "", floats(100, 512, 2))


def along_axes() -> Iterator[Case]:
    for name in ("Sum", "Max", "Prod", "L2", "L1", "LogSumExp", "SumSquare"):
        for axis in (0, 1):
            yield case(f"Reduce{name}", f"along {axis}", UNIT, Const([axis]))
    yield case("ReduceMean", "along 0 and 2", IMAGE, Const([0, 2]))
    yield case("ReduceSum", "of pairs", floats(65536, 2), Const([1]))
    yield case("ReduceSum", "of int64", WHOLE, Const([1]))
    for axis in (0, 1):
        yield case("ArgMax", f"along {axis}", ROWS, axis=axis)
        yield case("CumSum", f"along {axis}", UNIT, Const(axis))
        yield case("TopK", f"along {axis}", ROWS, Const([5]), axis=axis, outputs=2)
    yield case("TopK", "of 300 in 8,400", floats(1, 8400), Const([300]), outputs=2)
    yield case("Softmax", "of pairs", floats(65536, 2))
    yield case("LogSoftmax", "along 1", IMAGE, axis=1)


def movement() -> Iterator[Case]:
    for mode in ("constant", "reflect", "edge"):
        yield case("Pad", mode, IMAGE, Const([0, 0, 2, 2] * 2), mode=mode)
    yield case("Transpose", "of 6 axes", floats(2, 8, 7, 8, 7, 24), perm=[0, 5, 1, 3, 2, 4])
    yield case("Slice", "backwards", ROWS, Const([-1]), Const([-999]), Const([1]), Const([-2]))
    yield case("Concat", "of single columns", floats(65536, 1), floats(65536, 1, seed=1), axis=1)
    yield case("Tile", "", floats(256, 3), Const([4, 50]))
    yield case("Expand", "", floats(256, 1), Const([256, 512]))
    yield case("DepthToSpace", "", IMAGE, blocksize=2, mode="CRD")
    yield case("Trilu", "", ROWS)
    yield case("Gather", "of columns", ROWS, indices(512, 300), axis=1)
    yield case("GatherElements", "", ROWS, indices(512, 256, 300), axis=1)
    yield case("GatherND", "of scalars", ROWS, indices(256, 50_000, 2))
    yield case("ScatterND", "of rows", ROWS, np.arange(0, 256, 2)[:, None], floats(128, 512))
    yield case("ScatterElements", "", ROWS, np.argsort(ROWS)[:, :99], floats(256, 99), axis=1)
    yield case("OneHot", "", indices(100, 1000), Const(100), Const([0, 1], np.float32))
    yield case("NonZero", "", ROWS > 1)
    yield case("Range", "", np.float32(0), np.float32(100_000), np.float32(1))


def measure(one: Case, backend: str) -> tuple[float, float, str, str]:
    """The speed-up, pynn's microseconds, the case's name and pynn's costliest kernel."""
    name, operator, inputs, attributes = one
    parts = one_node(operator, *inputs, **attributes)
    file, feeds = model(*parts).SerializeToString(), feeds_of(parts[1])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    peer = onnxruntime.InferenceSession(file, options)
    ours = pynn.load(file, threads=1, backend=backend)
    for found, expected in zip(ours.run(feeds).values(), peer.run(None, feeds), strict=True):
        np.testing.assert_allclose(found, expected, rtol=2e-3, atol=2e-3, err_msg=name)
    calls = {"ours": partial(ours, *feeds.values()), "peer": partial(peer.run, None, feeds)}
    times = take_turns(calls, threads=1, calls=5, seconds=0.01)
    step = max(ours.profile(*feeds.values()).steps, key=lambda step: step.seconds)
    kernel = f"{step.kernel} ({'+'.join(step.types)})"
    return times["peer"].minimum / times["ours"].minimum, times["ours"].minimum * 1e6, name, kernel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="of the cases' names")
    parser.add_argument("--backend", default="auto")
    options = parser.parse_args()
    families = elementwise, convolutions, products, spatial, along_axes, movement
    chosen = (one for family in families for one in family() if re.search(options.pattern, one[0]))
    print(f"{'speed-up':>8} {'us':>8}  {'layer':36} kernel")
    for ratio, microseconds, name, kernel in sorted(measure(c, options.backend) for c in chosen):
        print(f"{ratio:8.2f} {microseconds:8.0f}  {name:36} {kernel}")


if __name__ == "__main__":
    main()
