"""Bilinear resizing of int16, against the reference kernel."""

import pytest
from support.elementwise import Case

from pynn import layers


@pytest.mark.parametrize("sampling", [{}, {"align_corners": True}, {"half_pixel_centers": True}])
@pytest.mark.parametrize("size", [(1, 1), (3, 4), (29, 40)])
def test_int16_images_are_blended_exactly(size, sampling):
    case = Case("int16")
    image = case.input((2, 7, 9, 5))
    case.check(case.network.add(layers.Resize(size, **sampling), image))
