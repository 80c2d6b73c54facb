"""Time pynn, alone or taking turns with other engines.

>>> print(pynn.bench.pooling(filter="AlexNet", against="litert"))  # doctest: +SKIP
"""

from pynn.bench._pooling import PoolingBenchmark, pooling

__all__ = ["PoolingBenchmark", "pooling"]
