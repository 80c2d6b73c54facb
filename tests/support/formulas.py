"""Spells formulas out as networks, the way exporters do, and finds what the compiler makes of them.

kernels_of(lambda x: x * (x * x).mean(-1).unary("rsqrt"), floats(2, 8))
"""

import numpy as np

import pynn
from pynn import layers


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def _binary(function, swapped=False):
    def method(self, other):
        return self.add(layers.ElementwiseBinary(function), *(other, self)[:: 1 if swapped else -1])

    return method


class Value:
    """A slot with operators. Numbers and arrays become constants."""

    __array_ufunc__ = None

    def __init__(self, net, slot):
        self.net, self.slot = net, slot

    def add(self, layer, *sources, **named):
        slots = [self._slot_of(source) for source in sources or [self]]
        result = self.net.add(layer, *slots, **named)
        if isinstance(result, (tuple, list)):
            return [Value(self.net, slot) for slot in result]
        return Value(self.net, result)

    def _slot_of(self, source):
        if isinstance(source, Value):
            return source.slot
        is_number = isinstance(source, (int, float))
        return self.net.constant(np.asarray(source, self.slot.dtype if is_number else None))

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", True)
    __pow__ = _binary("power")
    maximum, squared_difference = _binary("maximum"), _binary("squared_difference")

    def __neg__(self):
        return self.unary("neg")

    def __matmul__(self, other):
        return self.add(layers.BatchMatMul(), self, other)

    def unary(self, function):
        return self.add(layers.ElementwiseUnary(function))

    def activate(self, function):
        return self.add(layers.Activation(function))

    def mean(self, *axes, keep=True, function="mean"):
        return self.add(layers.Reduce(function, axes, keep_dims=keep))

    def reshape(self, *shape):
        """A size of 0 is the source's."""
        return self.add(layers.Reshape(shape, copy_zeros=True))

    def reshape_like(self, other):
        return self.add(layers.Reshape(), self, other.add(layers.Shape()))

    def transpose(self, *order):
        return self.add(layers.Transpose(order))

    def unsqueeze(self, axis):
        return self.add(layers.Unsqueeze((axis,)))

    def softmax(self, axis=-1):
        return self.add(layers.Softmax(axis=axis))

    def where(self, condition, other):
        """Itself where the condition holds."""
        return self.add(layers.Select(), condition, self, other)

    def join(self, other, axis=-1):
        return self.add(layers.Concat(axis), self, other)

    def part(self, begin, end, step=1):
        """[..., begin:end:step]"""
        return self.add(layers.StridedSlice((0, begin), (0, end), (1, step), ellipsis_mask=1))


def kernels_of(formula, *arrays, dynamic=(), tolerance=2e-5):
    """The jobs of the steps that are not views, after checking the results against the reference.

    Axes whose size is among `dynamic` are declared unknown.
    """
    net = pynn.Network()
    inputs = [
        net.input(f"x{i}", [None if size in dynamic else size for size in array.shape], array.dtype)
        for i, array in enumerate(arrays)
    ]
    results = formula(*(Value(net, slot) for slot in inputs))
    for i, result in enumerate(results if isinstance(results, tuple) else [results]):
        net.output(f"y{i}", result.slot)
    model = net.compile()
    found, expected = model(*arrays), net.compile(backend="reference")(*arrays)
    pairs = zip(found, expected, strict=True) if isinstance(results, tuple) else [(found, expected)]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, strict=True)
    kernels = [step.kernel for step in model.profile(*arrays, runs=1).steps]
    jobs = ["attention", "rotary", "layer_normalization", "group_normalization", "elementwise"]
    return [next((j for j in jobs if j in k), k) for k in kernels if k != "view"]
