"""Random networks of elementwise layers, compared on every back end with the reference."""

from __future__ import annotations

from typing import Any

import numpy as np

import pynn
from pynn import layers
from support.backends import FAST_BACKENDS

ACTIVATION_TYPES = ["float32", "int8", "uint8", "int16"]
MOVERS = ("Slice", "Transpose")  # other operators' work
SPECIAL_VALUES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 30.0, -30.0]


class Case:
    """A network being built, with seeded values for its inputs."""

    def __init__(self, dtype: str = "float32", seed: int = 0, special: bool = False) -> None:
        self.dtype = dtype
        self.special = special
        self.rng = np.random.default_rng(seed)
        self.network = pynn.Network()
        self.values: list[np.ndarray] = []

    def quantization(self, dtype: str | None = None, reach: float = 4) -> Any:
        """A random encoding of about -reach to reach, or None for a float type."""
        dtype = dtype or self.dtype
        if dtype.startswith("float"):
            return None
        limits = np.iinfo(dtype)
        scale = 2 * reach / (limits.max - limits.min) * self.rng.uniform(0.7, 1.4)
        offset = 0 if dtype == "int16" else self.rng.integers(-30, 30)
        return pynn.Quantization(scale, int((limits.max + limits.min + 1) // 2 + offset))

    def array(self, shape: tuple[int, ...], special: bool = False) -> np.ndarray:
        if not self.dtype.startswith("float"):
            limits = np.iinfo(self.dtype)
            return self.rng.integers(limits.min, limits.max, shape, self.dtype, endpoint=True)
        values = self.rng.uniform(-4, 4, shape)
        if special:
            chosen = self.rng.random(shape) < 0.1
            values = np.where(chosen, self.rng.choice(SPECIAL_VALUES, shape), values)
        return np.asarray(values, self.dtype)

    def input(self, shape: tuple[int, ...], quantization: Any = None) -> Any:
        self.values.append(self.array(shape, self.special))
        name = f"input{len(self.values)}"
        return self.network.input(name, shape, self.dtype, quantization or self.quantization())

    def constant(self, shape: tuple[int, ...]) -> pynn.Tensor:
        return pynn.Tensor(self.array(shape), self.quantization())

    def add(self, descriptor: Any, *sources: Any, reach: float = 4) -> Any:
        """Add a layer whose output has an encoding of its own."""
        quantization = self.quantization(reach=reach)
        return self.network.add(descriptor, *sources, dtype=self.dtype, quantization=quantization)

    def binary(self, function: str, a: Any, b: Any, activation: str = "none") -> Any:
        return self.add(layers.ElementwiseBinary(function, activation), a, b, reach=8)

    def check(self, *outputs: Any, tolerance: float = 2e-6, all_fast: bool = True) -> list[str]:
        """Compare all back ends and two thread counts. Returns the steps' kernels."""
        for index, output in enumerate(outputs):
            self.network.output(f"output{index}", output)
        named = {f"input{i + 1}": value for i, value in enumerate(self.values)}
        expected = self.network.compile(backend="reference").run(named)
        for backend in FAST_BACKENDS:
            model = self.network.compile(backend=backend, threads=1)
            alone = model.run(named)
            shared = self.network.compile(backend=backend, threads=2).run(named)
            for name, wanted in expected.items():
                np.testing.assert_array_equal(shared[name], alone[name], backend)
                if wanted.dtype.kind == "f":
                    np.testing.assert_allclose(
                        alone[name], wanted, tolerance, tolerance, True, backend
                    )
                else:
                    np.testing.assert_array_equal(alone[name], wanted, backend)
            steps = model.profile(*self.values, runs=1).steps
            kernels = [step.kernel for step in steps if step.types[0] not in MOVERS]
            assert not all_fast or "reference" not in kernels, backend
        return kernels


def jobs(kernels: list[str]) -> list[str]:
    """The middles of names such as int8_lookup_avx2."""
    return ["_".join(kernel.split("_")[1:-1]) for kernel in kernels]
