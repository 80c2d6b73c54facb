"""Col2Im and DeformConv."""

import numpy as np
import pytest
from support.onnx_models import Const, check, floats, model, one_node, run_reference

import pynn


def window_counts(image, taps, strides=1, dilations=1, pads=0):
    padded = np.add(image, np.broadcast_to(pads, 2 * len(image)).reshape(2, -1).sum(0))
    return (padded - np.subtract(taps, 1) * dilations - 1) // strides + 1


@pytest.mark.parametrize(
    ("image", "taps", "window"),
    [
        ([5, 6], [2, 3], {}),
        ([7, 8], [3, 2], {"strides": [2, 3], "dilations": [2, 1], "pads": [1, 0, 2, 3]}),
        ([4, 5, 3], [2, 2, 3], {"strides": [1, 2, 1], "pads": [0, 1, 1, 1, 0, 1]}),
    ],
)
@pytest.mark.parametrize("given", [Const, np.array])
def test_columns_are_summed_into_an_image(image, taps, window, given):
    columns = floats(2, 3 * np.prod(taps), window_counts(image, taps, **window).prod())
    check("Col2Im", columns, given(image), given(taps), **window)


def test_the_columns_must_be_as_many_as_the_windows():
    proto = model(*one_node("Col2Im", floats(1, 4, 8), Const([4, 4]), Const([2, 2])))
    with pytest.raises(pynn.ValidationError, match=r"expected \(4, 9,"):
        pynn.load(proto.SerializeToString())


@pytest.mark.parametrize(("group", "offset_group"), [(1, 1), (2, 1), (1, 2), (4, 2)])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("known", ["shape", "rank"])
def test_deformable_convolution(group, offset_group, masked, known):
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 2, 1, 2]}
    size = window_counts([6, 7], [3, 2], **window)
    inputs = [floats(2, 4, 6, 7), Const(floats(8, 4 // group, 3, 2))]
    inputs += [2 * floats(2, 12 * offset_group, *size)]
    inputs += [Const(floats(8)), floats(2, 6 * offset_group, *size)] if masked else []
    attributes = {"group": group, "offset_group": offset_group, **window}
    check("DeformConv", *inputs, known=known, opset=19, oracle=run_reference, **attributes)


@pytest.mark.parametrize("size", [(9,), (4, 5, 6)])
def test_whole_offsets_along_any_number_of_axes_shift_the_input(size):
    axes = len(size)
    x, weights = floats(2, 2, *size), Const(floats(3, 2, *[2] * axes))
    shifted = np.zeros_like(x)
    shifted[:, :, :-1] = x[:, :, 1:]
    offsets = np.zeros((2, 2**axes * axes, *np.subtract(size, 1)), np.float32)
    offsets[:, ::axes] = 1
    expected = check("Conv", shifted, weights)
    check("DeformConv", x, weights, offsets, oracle=lambda *_: expected)
