"""From a picture to a model's input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack, get_args, overload

import numpy as np

from pynn._base.dtypes import FLOATS, Array
from pynn._base.errors import InputError
from pynn._base.guesses import warn_of_guess
from pynn._base.quantization import integer_range
from pynn._base.tensor import Tensor, TensorInfo
from pynn._data.pictures import Colour, Geometry, fitted_pixels
from pynn._data.placement import Fit, Placement
from pynn._runtime.inputs import to_type
from pynn._runtime.ports import Port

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


def _colour(value: PerChannel | None) -> Colour | None:
    if value is None:
        return None
    levels = _per_channel("background", value, 3)
    if levels.min() < 0 or levels.max() > 255:
        raise InputError(f"background must be from 0 to 255, not {value}")
    return tuple(np.broadcast_to(np.rint(levels).astype(int), 3).tolist())


def _geometry(port: Port, size: tuple[int | None, int | None] | None) -> Geometry:
    geometry = Geometry.of(port.shape)
    if geometry is None:
        raise InputError(f"input {port.name!r} is {port.info}, which is not the shape of a picture")
    if size is None:
        return geometry
    sides = zip(geometry[:2], size, strict=False)
    if len(size) != 2 or any(b is not None and (b < 1 or a not in (None, b)) for a, b in sides):
        raise InputError(f"size is a (height, width) that {port.info} allows, unlike {size}")
    return geometry._replace(height=size[0] or geometry.height, width=size[1] or geometry.width)


def _laid_out(pixels: Array, port: Port, geometry: Geometry) -> Array:
    """A view of (height, width, channels) with the input's axes."""
    array = pixels if geometry.channel_axis == -1 else np.moveaxis(pixels, -1, 0)
    return array[np.newaxis] if len(port.shape or ()) == 4 else array


def _converted(
    pixels: Array, mean: Array, deviation: Array, port: Port, geometry: Geometry
) -> Array:
    """The input for some pixels. Each of the 256 levels is computed once, and then looked up."""
    # Levels that the picture lacks need not fit the input's type.
    levels = np.arange(256).clip(pixels.min(), pixels.max())
    column = np.broadcast_to(levels[:, np.newaxis, np.newaxis], (256, 1, geometry.channels))
    real = _laid_out((column - mean) / deviation, port, geometry)
    if port.quantization is not None:
        stored = to_type(Tensor.quantize(real, port.dtype, port.quantization), port.info)
    else:
        is_float = port.info.dtype_name in FLOATS
        stored = to_type(real if is_float else np.rint(real).astype(int), port.info)

    channels_last = geometry.channel_axis == -1
    tables = stored.reshape(256, -1).T if channels_last else stored.reshape(-1, 256)
    source = _laid_out(pixels, port, geometry)
    result = np.empty(source.shape, stored.dtype)
    for channel, table in enumerate(tables):
        plane = np.s_[..., channel] if channels_last else np.s_[..., channel, :, :]
        result[plane] = table.take(source[plane])
    return result


class _Keywords(TypedDict, total=False):
    mean: PerChannel | None
    deviation: PerChannel | None
    channel_order: Literal["rgb", "bgr"]
    input: int
    fit: Fit
    size: tuple[int | None, int | None] | None
    background: PerChannel | None


@overload
def preprocess(
    image: Any,
    model: Model,
    *,
    return_placement: Literal[False] = False,
    **options: Unpack[_Keywords],
) -> Array: ...


@overload
def preprocess(
    image: Any, model: Model, *, return_placement: Literal[True], **options: Unpack[_Keywords]
) -> tuple[Array, Placement]: ...


def preprocess(
    image: Any,
    model: Model,
    *,
    mean: PerChannel | None = None,
    deviation: PerChannel | None = None,
    channel_order: Literal["rgb", "bgr"] = "rgb",
    input: int = 0,
    fit: Fit = "stretch",
    size: tuple[int | None, int | None] | None = None,
    background: PerChannel | None = None,
    return_placement: bool = False,
) -> Array | tuple[Array, Placement]:
    """Turn a picture into a model's input: upright, resized, scaled, quantized and laid out.

    The real value of a pixel from 0 to 255 is ``(pixel - mean) / deviation``. Unless either is
    given, both come from the model's metadata, or else from its input's 8-bit quantization. If
    neither tells, pixels are mapped onto -1 to 1, with a warning.

    Parameters
    ----------
    image
        A path, encoded bytes, a binary file, a Pillow image, or an array of RGB, RGBA or grey
        pixels. It is brought to the input's size with bilinear filtering.
    model
        The model that will take the result.
    mean, deviation
        One number, or one for each channel in the model's order. If only one of the two is given,
        the other is 0 or 1.
    channel_order
        The order that the model takes.
    input
        The position of the input, in a model with several.
    fit
        "stretch" fills the input with the whole picture. The others keep its proportions:
        "letterbox" centres it between borders, and "crop" keeps its centre.
    size
        The (height, width) for an input that leaves them open. By default, the picture's.
    background
        A grey level, or red, green and blue, for what is transparent and for a letterbox's borders.
        By default the borders are 114, and a transparent picture is laid on black or white,
        whichever shows it best, with a warning.
    return_placement
        Also return the way back from the input's coordinates to the picture's.

    Returns
    -------
    numpy.ndarray
        With the input's type and shape, and a batch of one.
    Placement
        Only with `return_placement`.
    """
    if channel_order not in ("rgb", "bgr"):
        raise InputError(f"channel_order is 'rgb' or 'bgr', not {channel_order!r}")
    if not 0 <= input < len(model.inputs):
        raise InputError(f"the model has {len(model.inputs)} input(s), so none at position {input}")
    if fit not in get_args(Fit):
        raise InputError(f"fit is 'stretch', 'letterbox' or 'crop', not {fit!r}")
    port = model.inputs[input]
    geometry = _geometry(port, size)

    pixels, placement = fitted_pixels(image, geometry, fit, _colour(background))
    if channel_order == "bgr" and geometry.channels > 1:
        pixels = pixels[..., [2, 1, 0, 3][: geometry.channels]]
    if mean is None and deviation is None:
        scaling = default_scaling(model, input, geometry.channels)
        if scaling is None:
            warn_of_guess(
                "the model does not say how to scale pixels, so they run from -1 to 1; "
                "mean= and deviation= change that"
            )
        mean, deviation = scaling or (_MIDDLE, _MIDDLE)
    means = _per_channel("mean", 0 if mean is None else mean, geometry.channels)
    deviations = _per_channel("deviation", 1 if deviation is None else deviation, geometry.channels)
    array = _converted(pixels, means, deviations, port, geometry)
    return (array, placement) if return_placement else array
