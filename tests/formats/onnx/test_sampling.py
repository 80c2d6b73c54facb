"""Resizing, sampling at computed positions, and choosing among boxes."""

import numpy as np
import pytest
from support.onnx_models import Const, check, floats, model, one_node, run_reference

import pynn

RULES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
TARGETS = {
    "whole scales": [Const([1, 1, 2, 3], np.float32)],
    "other scales": [Const([1, 1, 0.6, 1.7], np.float32)],
    "whole sizes": [None, Const([2, 3, 10, 21])],
    "other sizes": [None, Const([2, 3, 3, 11])],
    "computed sizes": [None, np.array([2, 3, 8, 1])],
}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "attributes",
    [
        {"mode": "linear"},
        {"mode": "cubic"},
        {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
        *(
            {"nearest_mode": m}
            for m in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
        ),
    ],
    ids=str,
)
def test_resize(rule, target, attributes):
    check(
        "Resize",
        floats(2, 3, 5, 7),
        None,
        *TARGETS[target],
        coordinate_transformation_mode=rule,
        **attributes,
    )


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_antialiased_resize_of_chosen_axes(mode, policy):
    check(
        "Resize",
        floats(9, 20, 12),
        None,
        None,
        Const([5, 4]),
        axes=[2, 0],
        mode=mode,
        antialias=1,
        keep_aspect_ratio_policy=policy,
        oracle=run_reference,
    )


def test_a_region_may_reach_outside():
    region = np.float32([0, 0, 0.4, -0.3, 1, 1, 1.3, 0.8])
    check(
        "Resize",
        floats(1, 2, 5, 6),
        region,
        None,
        Const([1, 2, 4, 5]),
        mode="linear",
        coordinate_transformation_mode="tf_crop_and_resize",
        extrapolation_value=9.0,
    )


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_the_older_forms_of_resizing(mode):
    x, scales = floats(1, 2, 3, 4), [1.0, 1.0, 2.0, 1.5]
    check("Upsample", x, scales=scales, mode=mode, opset=7)
    check("Upsample", x, Const(scales, np.float32), mode=mode, opset=9)
    check("Resize", x, np.float32(scales), mode=mode, opset=10)
    check("Resize", x, np.float32([1, 1, 0.7, 0.6]), mode=mode, opset=10)


def test_nearest_resizing_keeps_every_bit():
    x = np.array([[2**62 + 1, -(2**62) - 3]])
    check("Resize", x, None, Const([1, 2], np.float32), oracle=lambda *_: [x.repeat(2, 1)])


def test_doubling_an_image_of_unknown_size_takes_the_common_layer():
    parts = one_node("Resize", floats(1, 2, 3, 4), None, *TARGETS["whole scales"], mode="linear")
    types = {
        layer.type for layer in pynn.read(model(*parts, known="rank").SerializeToString()).layers
    }
    assert "Resize" in types


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [0, 1])
def test_grid_sample(mode, padding, align_corners):
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": align_corners}
    check("GridSample", floats(2, 3, 4, 5), floats(2, 6, 7, 2), **attributes)
    if mode != "cubic":
        check("GridSample", floats(1, 2, 3, 4, 5), floats(1, 2, 3, 2, 3), **attributes)


def test_the_older_names_of_grid_sample():
    check("GridSample", floats(1, 1, 4, 5), floats(1, 2, 3, 2), mode="bicubic", opset=16)
    check("com.microsoft.GridSample", floats(1, 1, 4, 5), floats(1, 2, 3, 2), mode="bilinear")


def test_positions_that_are_no_numbers_lie_outside():
    grid = np.float32([np.nan, 0, np.inf, 0, -3e38, 3e38]).reshape(1, 1, 3, 2)
    check(
        "GridSample",
        floats(1, 1, 4, 5),
        grid,
        oracle=lambda *_: [np.zeros((1, 1, 1, 3), np.float32)],
    )


@pytest.mark.parametrize("size", [(2, 1, 4, 5), (2, 1, 3, 4, 5)])
@pytest.mark.parametrize("align_corners", [0, 1])
def test_affine_grid(size, align_corners):
    check(
        "AffineGrid",
        floats(2, len(size) - 2, len(size) - 1),
        np.array(size),
        align_corners=align_corners,
    )


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("opset", [10, 16])
def test_roi_align(mode, ratio, opset):
    regions = np.float32([[0, 0, 17, 13], [3.3, 1.2, 9.1, 4.4], [-6, 8, 25, 19], [4, 4, 4.5, 4.5]])
    check(
        "RoiAlign",
        floats(2, 3, 7, 9),
        regions,
        np.array([1, 0, 1, 0]),
        mode=mode,
        sampling_ratio=ratio,
        spatial_scale=0.5,
        output_height=2,
        output_width=3,
        opset=opset,
    )


def test_a_region_of_a_missing_sample_is_named():
    parts = one_node("RoiAlign", floats(1, 1, 4, 4), Const([[0, 0, 2, 2]], np.float32), Const([1]))
    with pytest.raises(pynn.InputError, match="region 0 is of sample 1"):
        pynn.load(model(*parts).SerializeToString())(floats(1, 1, 4, 4))


@pytest.mark.parametrize("centres", [0, 1])
@pytest.mark.parametrize(
    "settings", [[], [np.array([2**62])], [Const([4]), np.float32([0.2]), np.float32([0.1])]]
)
def test_non_max_suppression(centres, settings):
    check(
        "NonMaxSuppression",
        np.abs(floats(2, 30, 4)),
        floats(2, 3, 30),
        *settings,
        center_point_box=centres,
    )
