"""The interfaces of other runtimes, so that existing programs run on pynn.

`pynn.compat.tflite` stands in for ``tflite_runtime.interpreter`` and
``ai_edge_litert.interpreter``, `pynn.compat.onnxruntime` for ``onnxruntime``, and
`pynn.compat.pyarmnn` for ``pyarmnn``. Where an import line cannot be changed, call `install` first,
or start the program with ``python -m pynn.compat``.
"""

from pynn.compat._install import install

__all__ = ["install"]
