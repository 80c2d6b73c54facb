"""Check a back end against the reference kernels, on one layer or on a whole model.

>>> report = pynn.validate.depthwise(width=33, channels=19, type="QASYMM8")  # doctest: +SKIP
>>> assert report.passed, report  # doctest: +SKIP
"""

from pynn.validate._layers import LayerValidation, convolution, depthwise, fully_connected
from pynn.validate._model import ModelValidation, model

__all__ = [
    "LayerValidation",
    "ModelValidation",
    "convolution",
    "depthwise",
    "fully_connected",
    "model",
]
