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


def test_guessed_scaling_warns_at_the_callers_line():
    with pytest.warns(UserWarning, match="from -1 to 1") as caught:
        result = prepared(PIXELS, dtype="float32")
    assert caught[0].filename == __file__
    np.testing.assert_allclose(result[0], PIXELS / 127.5 - 1, atol=1e-6)


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_result_is_exactly_pillows_resize_and_the_formula(dtype, channels_first):
    photo = np.random.default_rng(1).integers(0, 256, (90, 160, 3), np.uint8)
    mean, deviation = (120, 110, 100), (58, 57, 56)
    real = (np.array(Image.fromarray(photo).resize((24, 20), Image.BILINEAR)) - mean) / deviation
    real = (real.transpose(2, 0, 1) if channels_first else real)[np.newaxis]
    quantization = Quantization(0.01, -3) if dtype == "int8" else None
    expected = pynn.Tensor.quantize(real, dtype, quantization).numpy() if quantization else real
    result = prepared(photo, real.shape, dtype, quantization, mean=mean, deviation=deviation)
    np.testing.assert_array_equal(result, expected.astype(dtype), strict=True)
    assert result.flags.c_contiguous


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
@pytest.mark.parametrize("ink", [0, 255])
def test_drawing_on_a_transparent_canvas_stays_visible(ink, mode):
    strokes = GREY > 128
    canvas = np.dstack([np.full((4, 6, 3), ink), strokes * 255]).astype(np.uint8)
    picture = encoded(Image.fromarray(canvas).convert(mode))
    with pytest.warns(UserWarning, match="laid on " + ("black" if ink else "white")):
        result = prepared(picture, (1, 4, 6))
    np.testing.assert_array_equal(result[0], np.where(strokes, ink, 255 - ink))
    result = prepared(picture, background=(1, 2, 3))
    np.testing.assert_array_equal(result[0], np.where(strokes[..., np.newaxis], ink, (1, 2, 3)))


def test_letterbox_has_borders_and_crop_keeps_the_centre():
    boxed = prepared(PIXELS, (1, 8, 6, 3), fit="letterbox")[0]
    np.testing.assert_array_equal(
        boxed, np.pad(PIXELS, [(2, 2), (0, 0), (0, 0)], constant_values=114)
    )
    np.testing.assert_array_equal(prepared(PIXELS, (1, 4, 4, 3), fit="crop")[0], PIXELS[:, 1:5])
    assert prepared(PIXELS, (1, 3, 8, None), fit="letterbox").shape == (1, 3, 8, 12)
    assert prepared(PIXELS, (None, 3, None, None), size=(32, 64)).shape == (1, 3, 32, 64)


@pytest.mark.parametrize("fit", ["stretch", "letterbox", "crop"])
@pytest.mark.parametrize("size", [(301, 500), (500, 301)])
def test_placement_leads_back_to_the_picture(fit, size):
    picture = np.zeros(size, np.uint8)
    picture[170:230, 170:240] = 255
    options = {"fit": fit, "background": 0, "return_placement": True}
    array, placement = prepared(picture, (1, 64, 96), **options)
    y, x = np.indices((64, 96)) + 0.5
    centre = np.array([np.average(axis, weights=array[0]) for axis in (x, y)])
    np.testing.assert_allclose(placement.to_picture(centre), (205, 200), atol=0.1)
    box = placement.to_picture([np.tile(centre / (96, 64), 2)], normalized=True)
    np.testing.assert_allclose(box, [(205, 200, 205, 200)], atol=0.1)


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
        (PIXELS, {"fit": "fill"}, "'letterbox' or 'crop'"),
        (PIXELS, {"size": (5, 6)}, "size is a"),
        (PIXELS, {"background": 300}, "from 0 to 255"),
    ],
    ids=range(10),
)
def test_problem_is_named(picture, options, message):
    with pytest.raises(pynn.InputError, match=message):
        prepared(picture, **options)
