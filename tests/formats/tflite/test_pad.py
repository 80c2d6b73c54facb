"""The PAD cases of Arm NN's TFLite parser."""

import numpy as np
import pytest
from support.tflite_builder import ModelBuilder, Scale

import pynn


@pytest.mark.parametrize("backend", pynn.backends())
@pytest.mark.parametrize(
    ("dtype", "scale", "values", "padding"),
    [
        pytest.param("float32", Scale(1.0, 0), [1, 2, 3, 4, 5, 6], 0, id="ParsePad"),
        pytest.param("uint8", Scale(-2.0, 3), [1, 2, 3, 4, 5, 6], 3, id="ParsePadUint8"),
        pytest.param("int8", Scale(-2.0, 3), [1, -2, 3, 4, 5, -6], 3, id="ParsePadInt8"),
    ],
)
def test_pad_surrounds_the_input_with_its_zero_point(dtype, scale, values, padding, backend):
    model = ModelBuilder()
    main = model.main
    x = main.input((2, 3), dtype, scale, name="inputTensor")
    y = main.output((4, 7), dtype, scale, name="outputTensor")
    margins = main.constant(np.array([[1, 1], [2, 2]], np.int32), Scale(1.0, 0), name="padList")
    main.add("PAD", [x, margins], [y])
    given = np.array(values, dtype).reshape(2, 3)
    expected = np.full((4, 7), padding, dtype)
    expected[1:3, 2:5] = given

    outputs = pynn.load(model.build(), backend=backend).run({"inputTensor": given})

    np.testing.assert_array_equal(outputs["outputTensor"], expected, strict=True)
