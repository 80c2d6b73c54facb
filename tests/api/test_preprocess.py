"""From pictures of every kind to a model's input."""

import io

import numpy as np
import pytest
from PIL import Image
from support.api import identity

import pynn
from pynn import Quantization

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
GREY = PIXELS[..., 0]


def prepared(image, shape=(1, 4, 6, 3), dtype="uint8", quantization=None, **options):
    return pynn.preprocess(image, identity(shape, dtype, quantization).compile(), **options)


def encoded(image, **options):
    file = io.BytesIO()
    image.save(file, "PNG", **options)
    return file.getvalue()


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise for display
    return encoded(Image.fromarray(np.rot90(PIXELS)), exif=exif)


@pytest.mark.parametrize(
    ("picture", "expected"),
    [
        (PIXELS, PIXELS),
        (PIXELS.tolist(), PIXELS),
        (Image.fromarray(PIXELS), PIXELS),
        (io.BytesIO(encoded(Image.fromarray(PIXELS))), PIXELS),
        (encoded(Image.fromarray(PIXELS).convert("RGBA")), PIXELS),
        (encoded(Image.fromarray(PIXELS).quantize(24, Image.Quantize.MAXCOVERAGE)), PIXELS),
        (rotated(), PIXELS),
        (encoded(Image.fromarray(GREY)), np.dstack([GREY] * 3)),
        (encoded(Image.fromarray(GREY.astype(np.uint16) * 257)), np.dstack([GREY] * 3)),
        (PIXELS.astype(np.uint16) * 257, PIXELS),
    ],
    ids=["array", "list", "pillow", "file", "rgba", "palette", "exif", "grey", "png16", "array16"],
)
def test_every_kind_of_picture_gives_its_pixels(picture, expected):
    np.testing.assert_array_equal(prepared(picture), expected[np.newaxis], strict=True)


def test_layout_follows_the_input():
    np.testing.assert_array_equal(prepared(PIXELS, (1, 3, 4, 6))[0], PIXELS.transpose(2, 0, 1))
    np.testing.assert_array_equal(prepared(GREY, (1, 4, 6))[0], GREY)
    np.testing.assert_array_equal(prepared(PIXELS, (None, None, None, 3))[0], PIXELS)
    np.testing.assert_array_equal(prepared(PIXELS, channel_order="bgr")[0], PIXELS[..., ::-1])
    assert prepared(np.full((9, 5, 3), 7), (1, 2, 3, 1)).tolist() == [[[[7]] * 3] * 2]


@pytest.mark.parametrize(
    ("dtype", "quantization", "options", "expected"),
    [
        ("float32", None, {}, PIXELS / 127.5 - 1),
        ("float32", None, {"deviation": 255}, PIXELS / 255),
        ("float32", None, {"mean": (1, 2, 3), "deviation": 2}, (PIXELS - [1, 2, 3]) / 2),
        ("uint8", Quantization(1 / 128, 128), {}, PIXELS),
        ("int8", Quantization(1 / 255, -128), {}, PIXELS.astype(int) - 128),
        ("int8", Quantization(1, 0), {"mean": 0}, np.minimum(PIXELS, 127)),
    ],
)
def test_scaling_follows_options_then_quantization(dtype, quantization, options, expected):
    result = prepared(PIXELS, dtype=dtype, quantization=quantization, **options)
    assert result.dtype == dtype
    np.testing.assert_allclose(result[0], expected, atol=1e-6)


def test_float_inputs_does_not_change_what_the_model_sees():
    model = identity((1, 4, 6, 3), "uint8", Quantization(0.02, 9)).compile(float_inputs=True)
    np.testing.assert_array_equal(model(pynn.preprocess(PIXELS, model))[0], PIXELS)


@pytest.mark.parametrize(
    ("picture", "options", "message"),
    [
        (PIXELS / 255, {}, "ambiguous"),
        (PIXELS.transpose(2, 0, 1), {}, "channels last"),
        (b"not a picture", {}, "not a picture"),
        (encoded(Image.fromarray(PIXELS))[:60], {}, "cannot be read"),
        (PIXELS, {"shape": (1, 640)}, "not the shape of a picture"),
        (PIXELS, {"mean": (1, 2)}, "or 3 of them"),
        (PIXELS, {"deviation": 0}, "must not be 0"),
    ],
    ids=range(7),
)
def test_problem_is_named(picture, options, message):
    with pytest.raises(pynn.InputError, match=message):
        prepared(picture, **options)
