"""What a saved .tflite file holds, beside its operators."""

import numpy as np
from support.tflite_writing import LiteRT, saved

import pynn
from pynn import demo


def test_the_demo_model_gives_the_same_bits_after_a_round_trip(tmp_path):
    before = pynn.load(demo.MODEL)
    data = saved(pynn.read(demo.MODEL), tmp_path)
    port = before.inputs[0]
    x = np.random.default_rng(0).integers(-128, 128, port.shape).astype(port.dtype)
    np.testing.assert_array_equal(pynn.load(data)(x), before(x))
    np.testing.assert_array_equal(LiteRT(data)(x), LiteRT(demo.MODEL.read_bytes())(x))
