"""From a picture to a model's input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from pynn._base.dtypes import FLOATS, Array
from pynn._base.errors import InputError
from pynn._base.quantization import integer_range
from pynn._base.tensor import Tensor, TensorInfo
from pynn._data.pictures import Geometry, fitted_pixels
from pynn._runtime.inputs import to_type

if TYPE_CHECKING:
    from pynn._runtime.model import Model

PerChannel: TypeAlias = float | Sequence[float]

_IMAGENET_MEAN = (123.675, 116.28, 103.53)
_IMAGENET_DEVIATION = (58.395, 57.12, 57.375)
_IMAGENET_RANGE = (-2.118, 2.640)  # of pixels so normalized
_MIDDLE = 127.5  # as mean and deviation, maps pixels onto -1 to 1


def _eight_bit_info(model: Model, index: int) -> TensorInfo | None:
    """The 8-bit quantization that an input has, or gets at once from a Quantize layer."""
    slot = model._graph.inputs[index]
    if [to.layer.type for to in slot.connections] == ["Quantize"] and not slot.quantization:
        slot = slot.connections[0].layer.outputs[0]
    info = slot.info
    return info if info.dtype_name in ("int8", "uint8") and info.quantization else None


def _calibrated_scaling(info: TensorInfo, channels: int) -> tuple[PerChannel, PerChannel]:
    """A converter fits the quantization to its sample pictures, so its range is the pixels'."""
    ends = np.array(integer_range(info.dtype_name))
    quantization = info.quantization
    assert quantization is not None
    scale, zero_point = float(np.max(quantization.scale)), int(np.max(quantization.zero_point))
    if channels == 3 and np.allclose((ends - zero_point) * scale, _IMAGENET_RANGE, atol=0.05):
        return _IMAGENET_MEAN, _IMAGENET_DEVIATION
    return float(zero_point - ends[0]), 1 / scale if scale > 0 else 1.0


def default_scaling(
    model: Model, index: int, channels: int
) -> tuple[PerChannel, PerChannel] | None:
    """The mean and deviation that the model states or implies; None if nothing tells."""
    stated = model.metadata if index == 0 and model._graph == model._network else None
    eight_bit = _eight_bit_info(model, index)
    if stated and stated.mean and stated.deviation:
        # TFLite feeds pixels to a uint8 input as they are; the stated scaling only rounds to that.
        uniform = len(set(stated.mean)) == len(set(stated.deviation)) == 1
        if not (uniform and model._graph.inputs[index].dtype == np.uint8):
            return stated.mean, stated.deviation
    if eight_bit is not None:
        return _calibrated_scaling(eight_bit, channels)
    port = model.inputs[index]
    if port.info.dtype_name in FLOATS or port.quantization is not None:
        return None
    return 128 if port.dtype == np.int8 else 0, 1


def _per_channel(name: str, value: PerChannel, channels: int) -> Array:
    values = np.atleast_1d(np.asarray(value, np.float64))
    if values.shape not in ((1,), (channels,)) or not np.all(np.isfinite(values)):
        raise InputError(f"{name} must be one finite number or {channels} of them, not {value}")
    if name == "deviation" and not np.all(values):
        raise InputError("deviation must not be 0")
    return values


def preprocess(
    image: Any,
    model: Model,
    *,
    mean: PerChannel | None = None,
    deviation: PerChannel | None = None,
    channel_order: Literal["rgb", "bgr"] = "rgb",
    input: int = 0,
) -> Array:
    """Turn a picture into a model's input: upright, resized, scaled, quantized and laid out.

    The real value of a pixel from 0 to 255 is ``(pixel - mean) / deviation``. Unless either is
    given, both come from the model's metadata, or else from its input's 8-bit quantization. If
    neither tells, pixels are mapped onto -1 to 1.

    Parameters
    ----------
    image
        A path, encoded bytes, a binary file, a Pillow image, or an array of RGB, RGBA or grey
        pixels. It is stretched to the input's size with bilinear filtering.
    model
        The model that will take the result.
    mean, deviation
        One number, or one for each channel in the model's order. If only one of the two is given,
        the other is 0 or 1.
    channel_order
        The order that the model takes.
    input
        The position of the input, in a model with several.

    Returns
    -------
    numpy.ndarray
        With the input's type and shape, and a batch of one.
    """
    if channel_order not in ("rgb", "bgr"):
        raise InputError(f"channel_order is 'rgb' or 'bgr', not {channel_order!r}")
    if not 0 <= input < len(model.inputs):
        raise InputError(f"the model has {len(model.inputs)} input(s), so none at position {input}")
    port = model.inputs[input]
    geometry = Geometry.of(port.shape)
    if geometry is None or port.shape is None:
        raise InputError(f"input {port.name!r} is {port.info}, which is not the shape of a picture")

    pixels = fitted_pixels(image, geometry)
    if channel_order == "bgr" and geometry.channels > 1:
        pixels = pixels[..., [2, 1, 0, 3][: geometry.channels]]
    if mean is None and deviation is None:
        mean, deviation = default_scaling(model, input, geometry.channels) or (_MIDDLE, _MIDDLE)
    real = pixels - _per_channel("mean", 0 if mean is None else mean, geometry.channels)
    real /= _per_channel("deviation", 1 if deviation is None else deviation, geometry.channels)

    if geometry.channel_axis != -1:
        real = np.moveaxis(real, -1, 0)
    if len(port.shape) == 4:
        real = real[np.newaxis]
    if port.quantization is not None:
        return to_type(Tensor.quantize(real, port.dtype, port.quantization), port.info)
    return to_type(real if port.info.dtype_name in FLOATS else np.rint(real).astype(int), port.info)
