"""Random graphs with unknown sizes, arithmetic on shapes and control flow give the same results
before and after rewriting, and have the shapes that were inferred."""

import numpy as np
import pytest

import pynn
from pynn import layers


class Grower:
    """Adds random layers that suit any sizes which their operands may have."""

    def __init__(self, rng, net):
        self.rng, self.net, self.add = rng, net, net.add

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def floats(self, *shape):
        return self.rng.uniform(-1, 1, shape).astype(np.float32)

    def axis(self, x):
        return int(self.rng.integers(-len(x.shape), len(x.shape)))

    def size(self, x, axis):
        """A vector of one size, in one of the ways that exporters get it."""
        shape = self.add(layers.Shape(), x, dtype="int64")
        axis %= len(x.shape)
        if self.pick(True, False):
            return self.add(layers.StridedSlice((axis,), (axis + 1,)), shape)
        return self.add(layers.ExpandDims(0), self.add(layers.Gather(), shape, np.int64(axis)))

    def reshape(self, x):
        sizes = [self.size(x, axis) for axis in range(len(x.shape))]
        at = self.rng.integers(len(sizes))
        change = self.pick("join", "swap", "split", "insert")
        if change == "join" and at > 0:
            sizes[at - 1 : at + 1] = [self.add(layers.Multiplication(), *sizes[at - 1 : at + 1])]
        elif change == "swap":
            sizes[at - 1], sizes[at] = sizes[at], sizes[at - 1]
        elif len(sizes) < 5:
            factor = np.int64([2 if change == "split" and x.shape[at] in (2, 4, 6, 8) else 1])
            sizes[at : at + 1] = [factor, self.add(layers.Division(), sizes[at], factor)]
        if self.pick(True, False):
            sizes[self.rng.integers(len(sizes))] = np.int64([-1])
        target = self.add(layers.Concat(axis=0), *sizes)
        return self.add(layers.Reshape(copy_zeros=self.pick(True, False)), x, target)

    def transpose(self, x):
        order = self.rng.permutation(len(x.shape)).tolist()
        return self.add(self.pick(layers.Transpose, layers.Permute)(order), x)

    def window(self, x):
        if len(x.shape) == 3 and x.shape[1]:
            y = self.window(self.add(layers.ExpandDims(2), x))
            return self.add(layers.Squeeze((2,)), y)
        if len(x.shape) != 4 or not x.shape[1]:
            return self.transpose(x)
        channels, stride = x.shape[1], self.pick(1, 1, 2)
        if self.rng.random() < 0.2:
            return self.add(layers.Pooling2d("max", 2, stride, "same", layout="NCHW"), x)
        weights = self.floats(*self.pick((channels, 1), (4, channels), (2, channels)), 2, 3) / 2
        return self.add(layers.Convolution2d(stride, "same", layout="NCHW"), x, weights)

    def product(self, x):
        if len(x.shape) < 2:
            return self.add(layers.ExpandDims(0), x)
        if not x.shape[-1]:
            return self.add(layers.BatchMatMul(transpose_y=True), x, self.activate(x))
        layer = self.pick(layers.BatchMatMul(), layers.FullyConnected(batch="keep_dims"))
        y = self.add(layer, x, self.floats(x.shape[-1], 4))
        return self.add(layers.Addition(), self.floats(4), y)

    def activate(self, x):
        y = self.add(layers.Activation(self.pick("relu", "sigmoid", "tanh")), x)
        return self.pick(lambda: y, lambda: self.add(layers.Multiplication(), x, y))()

    def combine(self, x):
        rank = len(x.shape)
        axis = self.axis(x) % rank
        other = self.pick(
            lambda: self.floats(x.shape[axis] or 1, *[1] * (rank - 1 - axis)),
            lambda: self.add(layers.Reduce("mean", (axis,), keep_dims=True), x),
            lambda: self.add(layers.Fill(), self.add(layers.Shape(), x), np.float32(0.5)),
            lambda: self.activate(x),
        )()
        layer = layers.ElementwiseBinary(self.pick("add", "sub", "mul", "maximum"))
        return self.add(layer, *(x, other)[:: self.pick(1, -1)])

    def along_axis(self, x):
        axis, rank = self.axis(x), len(x.shape)
        at = np.eye(rank, dtype=int)[axis]
        choices = [
            (layers.Softmax(axis=axis),),
            (layers.ReverseV2((axis,)),),
            (layers.Reduce(self.pick("max", "mean"), (axis,), keep_dims=rank == 1),),
            (layers.Gather(axis=axis), np.int32([0, 0])),
            (layers.Concat(axis=axis), self.activate(x)),
            (layers.Pad(np.outer(at, self.pick((0, 0), (1, 0), (1, 2))).tolist()),),
            (layers.Tile((at * self.pick(0, 1) + 1).tolist()),),
            (layers.Slice([0] * rank, (at * self.pick(0, 2) - 1).tolist()),),
            (layers.StridedSlice([0] * rank, [2**31 - 1] * rank, (at + 1).tolist()),),
        ]
        if x.shape[axis] in (2, 4, 6, 8) and self.pick(True, False):
            halves = self.add(layers.Split(2, axis), x)
            return self.add(layers.Concat(axis=axis), halves[1], self.activate(halves[0]))
        layer, *operands = self.pick(*choices)
        return self.add(layer, x, *operands)

    def subgraph(self, build, *dtypes):
        graph = self.net.add_subgraph()
        inputs = [graph.input(f"in{i}", None, dtype) for i, dtype in enumerate(dtypes)]
        for i, result in enumerate(build(Grower(self.rng, graph), *inputs)):
            graph.output(f"out{i}", result)
        return len(self.net.subgraphs) - 1

    def control(self, x):
        """A branch on a size, or a loop. Both keep the shape, which the result declares."""
        count = self.add(layers.Cast(), self.size(x, self.axis(x)), dtype="int32")
        if self.pick(True, False):
            branches = [self.subgraph(lambda g, y: [g.activate(y)], "float32") for _ in range(2)]
            is_large = self.add(layers.Comparison("greater"), count, np.int32(2))
            y = self.add(layers.If(*branches), is_large, x)
        else:

            def goes_on(g, count, _, step):
                return [g.add(layers.Comparison("greater"), count, step)]

            def turn(g, count, y, step):
                return g.add(layers.Subtraction(), count, step), g.activate(y), step

            numbers = [self.subgraph(f, "int32", "float32", "int32") for f in (goes_on, turn)]
            y = self.add(layers.While(*numbers, outputs=3), count, x, np.int32([2]))[1]
        y.info = pynn.TensorInfo(x.shape)
        return y

    def grow(self, x):
        kinds = [self.reshape, self.transpose, self.window, self.combine, self.along_axis] * 2
        return self.pick(*kinds, self.window, self.product, self.activate, self.control)(x)


@pytest.mark.parametrize(
    "declared", [(None, 4, 3, 2), (None, 4, None, None), (1, None, 4), (2, 4, 3, 4)], ids=str
)
def test_rewriting_keeps_the_results_at_every_size(declared):
    for seed in range(100):
        rng = np.random.default_rng(seed)
        net = pynn.Network()
        grower = Grower(rng, net)
        tensors = [net.input("x", declared)]
        for _ in range(10):
            tensors.append(grower.grow(tensors[max(len(tensors) - rng.geometric(0.9), 0)]))
        net.output("last", tensors[-1])
        net.output("any", grower.pick(*tensors))
        rewritten, plain = net.compile(), net.compile(backend="reference")
        probed = net.compile(backend="reference", outputs=tensors)
        for _ in range(2):
            x = grower.floats(*(size or rng.integers(1, 5) for size in declared))
            for found, expected in zip(rewritten(x), plain(x), strict=True):
                tolerance = 1e-4 * max(np.abs(expected).max(), 1)
                np.testing.assert_allclose(found, expected, 0, tolerance, True, f"{seed=}")
                assert found.shape == expected.shape, seed
            for tensor, found in zip(tensors, probed(x), strict=True):
                sizes = zip(tensor.shape, found.shape, strict=True)
                assert all(inferred in (None, size) for inferred, size in sizes), seed
