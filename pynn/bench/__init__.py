"""Time pynn, alone or taking turns with other engines.

>>> print(pynn.bench.pooling(filter="AlexNet", against="litert"))  # doctest: +SKIP
"""

from pynn.bench._models import ModelBenchmark, model
from pynn.bench._pooling import PoolingBenchmark, pooling

__all__ = ["ModelBenchmark", "PoolingBenchmark", "model", "pooling"]
