"""The interfaces of other runtimes, so that a script moves to pynn by changing its import line.

`pynn.compat.tflite` stands in for ``tflite_runtime.interpreter`` and
``ai_edge_litert.interpreter``, and `pynn.compat.pyarmnn` for ``pyarmnn``.
"""
