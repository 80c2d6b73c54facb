"""A small trained model and a picture for it, to try pynn without a download.

The model tells handwritten digits apart in 28 x 28 grey pictures, white on black. It was trained on
MNIST, by Yann LeCun, Corinna Cortes and Christopher J.C. Burges.
"""

from pathlib import Path as _Path

__all__ = ["FLOAT_MODEL", "MODEL", "PICTURE"]

_FOLDER = _Path(__file__).parent / "_demo"

MODEL = _FOLDER / "digits_int8.tflite"
"""The classifier, wholly in int8."""

FLOAT_MODEL = _FOLDER / "digits_float32.tflite"
"""The same before quantization."""

PICTURE = _FOLDER / "seven.png"
"""A 7 that the model was not trained on."""
