"""Layers that draw from a seeded sequence, which is the same on every CPU."""

from typing import Literal

from pynn.layers._descriptor import Descriptor, Ints

__all__ = ["Multinomial", "Random"]


class Random(Descriptor):
    """``offset + scale * x``, where x is uniform in [0, 1) or standard normal.

    An input overrides `shape`. The output is float32 unless declared as another float type.

    `seed` has up to four 32-bit words. `variable` is the number of an int64 variable that counts
    what has been drawn, so that each call draws afresh; with -1, every call gives the same numbers.
    """

    distribution: Literal["uniform", "normal"] = "uniform"
    shape: Ints = ()
    offset: float = 0.0
    scale: float = 1.0
    seed: Ints = ()
    variable: int = -1


class Multinomial(Descriptor):
    """Draws `samples` class numbers for each row of logits. A second input overrides `samples`.

    The output is int32 unless declared int64. `seed` and `variable` are as for `Random`.
    """

    samples: int = 1
    seed: Ints = ()
    variable: int = -1
