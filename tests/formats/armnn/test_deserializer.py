"""Arm NN's own deserializer tests of Pooling2d, case for case."""

import numpy as np
import pytest
from support.armnn_builder import NCHW, NHWC, build, info, layer, uints

import pynn

MAX, AVERAGE = np.int8(0), np.int8(1)
FLOOR, EXCLUDE = np.int8(0), np.int8(1)
DTYPES = {"Float32": np.float32, "QuantisedAsymm8": np.uint8}

CASES = {
    "Pooling2dFloat32Avg": ("Float32", NHWC, AVERAGE, (1, 2, 2, 1), [2, 3, 5, 2], 3),
    "Pooling2dQuantisedAsymm8Avg": (
        "QuantisedAsymm8",
        NHWC,
        AVERAGE,
        (1, 2, 2, 1),
        [20, 40, 60, 80],
        50,
    ),
    "Pooling2dFloat32Max": ("Float32", NCHW, MAX, (1, 1, 2, 2), [2, 5, 5, 2], 5),
    "Pooling2dQuantisedAsymm8Max": (
        "QuantisedAsymm8",
        NCHW,
        MAX,
        (1, 1, 2, 2),
        [20, 40, 60, 80],
        80,
    ),
}


@pytest.mark.parametrize("backend", pynn.backends())
@pytest.mark.parametrize("case", CASES)
def test_pooling2d_gives_arm_nns_expected_values(case, backend):
    data_type, layout, algorithm, shape, values, expected = CASES[case]
    output = info((1, 1, 1, 1), data_type)
    descriptor = [algorithm, *uints(0, 0, 0, 0, 2, 2, 2, 2), FLOOR, EXCLUDE, layout]
    # As in Arm NN's fixture, the input has a stray input slot and the output a stray output slot.
    layers = [
        layer("Input", 0, [0], [info(shape, data_type)]),
        layer("Pooling2d", 1, [0], [output], descriptor),
        layer("Output", 2, [1], [output]),
    ]
    model = pynn.load(build(layers, [0], [2]), backend=backend)

    result = model.run({"InputLayer": np.array(values, DTYPES[data_type]).reshape(shape)})

    assert result["OutputLayer"].dtype == DTYPES[data_type]
    assert result["OutputLayer"].tolist() == [[[[expected]]]]
