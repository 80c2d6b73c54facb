"""Random layers with weights, and their comparison between back ends."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

import pynn
from support.backends import FAST_BACKENDS


class Types(NamedTuple):
    """The data types of a layer with weights."""

    data: str
    weights: str
    bias: str
    output: str
    per_channel: bool = False


ARITHMETICS = {
    "float32": Types("float32", "float32", "float32", "float32"),
    "int8": Types("int8", "int8", "int32", "int8", per_channel=True),
    "uint8": Types("uint8", "uint8", "int32", "uint8"),
    "int8_to_int16": Types("int8", "uint8", "int32", "int16"),
    "int16": Types("int16", "int8", "int64", "int16", per_channel=True),
    "int16_narrow_bias": Types("int16", "uint8", "int32", "int16"),
}


def random_values(rng: np.random.Generator, shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """Floats around 0, or integers from the type's whole range."""
    if dtype == "float32":
        return rng.standard_normal(shape, np.float32)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


class Case:
    """A network under construction, with values for its inputs."""

    def __init__(self, seed: int, arithmetic: str = "float32") -> None:
        self.rng = np.random.default_rng(seed)
        self.types = ARITHMETICS[arithmetic]
        self.network = pynn.Network()
        self.values: list[np.ndarray] = []

    def pick(self, *choices: Any) -> Any:
        return choices[self.rng.integers(len(choices))]

    def quantization(self, dtype: str, scale: float) -> pynn.Quantization | None:
        if dtype == "float32":
            return None
        limits = np.iinfo(dtype)
        return pynn.Quantization(
            scale, round(limits.min + self.rng.uniform(0.2, 0.8) * (limits.max - limits.min))
        )

    def centered(self, shape: tuple[int, ...], dtype: str, quantization: Any) -> np.ndarray:
        """Values that reach both ends of their type, but average 0 so that sums stay in range."""
        if quantization is None:
            return random_values(self.rng, shape, dtype)
        limits, zero = np.iinfo(dtype), np.ravel(quantization.zero_point)[0]
        below = self.rng.random(shape) < (limits.max - zero) / (limits.max - limits.min)
        reach = np.where(below, limits.min - zero, limits.max - zero)
        return np.rint(zero + reach * np.minimum(self.rng.uniform(0, 1.1, shape), 1)).astype(dtype)

    def source(self, values: np.ndarray, quantization: Any = None, constant: bool = False) -> Any:
        if constant:
            return self.network.constant(pynn.Tensor(values, quantization))
        self.values.append(values)
        return self.network.input(f"x{len(self.values)}", values.shape, values.dtype, quantization)

    def data(self, shape: tuple[int, ...]) -> Any:
        dtype = self.types.data
        quantization = self.quantization(dtype, 1.0)
        return self.source(self.centered(shape, dtype, quantization), quantization)

    def weighted(
        self,
        descriptor: Any,
        data: Any,
        shape: tuple[int, ...],
        axis: int = 0,
        constant: bool = True,
        biased: bool = True,
    ) -> Any:
        """Add a layer with weights of this shape, whose output channels lie along `axis`."""
        types, channels = self.types, shape[axis]
        depth = np.prod(shape) / channels
        quantization = self.quantization(types.weights, 1.0)
        if types.per_channel and biased:
            quantization = pynn.Quantization(self.rng.uniform(0.3, 1, channels), 0, axis)
        weights = self.centered(shape, types.weights, quantization)
        if types.data == "float32":
            weights /= np.float32(np.sqrt(depth))
            bias, scale = random_values(self.rng, (channels,), "float32"), 0.0
        else:
            bias = self.rng.integers(-9999, 9999, channels).astype(types.bias)
            growth = np.iinfo(types.data).max / np.iinfo(types.output).max
            scale = float(100 * np.sqrt(depth) * growth * data.info.quantization.scale)
        return self.network.add(
            descriptor,
            data,
            self.source(weights, quantization, constant),
            self.source(bias, constant=constant) if biased else None,
            dtype=types.output,
            quantization=self.quantization(types.output, scale),
        )

    def check(self, outputs: Any, kernel: str = "_gemm_", steps: int = 1, **options: Any) -> None:
        """Every back end agrees with the reference, in `steps` steps that start with `kernel`."""
        for number, output in enumerate(outputs if isinstance(outputs, tuple) else (outputs,)):
            self.network.output(f"y{number}", output)
        named = {f"x{number + 1}": value for number, value in enumerate(self.values)}
        shared = {"quantize_activations": options.get("quantize_activations", False)}
        expected = self.network.compile(backend="reference", **shared).run(named)
        for backend in FAST_BACKENDS:
            for threads in (1, 2):
                model = self.network.compile(backend=backend, threads=threads, **options)
                where = f"{backend} on {threads} thread(s)"
                for name, got in model.run(named).items():
                    if got.dtype == np.float32:
                        np.testing.assert_allclose(got, expected[name], 1e-4, 1e-4, err_msg=where)
                    else:
                        np.testing.assert_array_equal(got, expected[name], where)
            ran = [step.kernel for step in model.profile(*self.values, runs=1).steps]
            assert len(ran) == steps, ran
            assert kernel in ran[0], ran
