"""The forms of calibration data, bad input, and memory."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest
from support.quantizing import dense, dtypes, normal, small_cnn

import pynn
from pynn import demo, layers

PICTURES = normal(6, 8, 8, 3)


def with_value(value):
    data = PICTURES.copy()
    data[4, 1, 2, 0] = value
    return data


def test_every_form_of_the_data_gives_the_same_network(tmp_path):
    for i, picture in enumerate(PICTURES):
        np.save(tmp_path / f"{i}.npy", picture)
    forms = [
        list(PICTURES[:, None]),
        (picture for picture in PICTURES),
        [(picture,) for picture in PICTURES],
        [{"x": picture} for picture in PICTURES],
        {"x": PICTURES},
        [PICTURES[:4], PICTURES[4:].astype(np.float64)],
        tmp_path,
        str(tmp_path),
    ]
    network = small_cnn()
    before, expected = pickle.dumps(network), pickle.dumps(pynn.quantize(network, PICTURES))
    assert all(pickle.dumps(pynn.quantize(network, form)) == expected for form in forms)
    assert pickle.dumps(network) == before


@pytest.mark.parametrize(
    ("data", "options", "reason"),
    [
        (None, {"activations": "int8"}, "need calibration data"),
        (None, {"ports": "int8"}, "integer ports need"),
        (None, {"target": 0.9}, "needs calibration or validation data"),
        ([], {}, "empty or all zeros"),
        (iter(()), {}, "empty or all zeros"),
        (0 * PICTURES, {}, "empty or all zeros"),
        (7, {}, "expected a folder or an iterable"),
        ([PICTURES[0], PICTURES[0, :4]], {}, r"sample 1: input 'x': expected shape \(1, 8, 8, 3\)"),
        (PICTURES.transpose(0, 3, 1, 2), {}, "it has channels first"),
        (np.zeros((2, 8, 8, 3), np.uint8), {}, "scaling is ambiguous"),
        (with_value(np.nan), {}, "sample 4: input 'x' holds NaN"),
        (with_value(np.inf), {}, "sample 4: input 'x' holds an infinity"),
        (PICTURES, {"weights": "int3"}, "weights is 'int3'"),
        (PICTURES, {"weights": "int4", "activations": "int8"}, "need int8 weights"),
        (PICTURES, {"block_size": 20}, "multiple of 32"),
        (PICTURES, {"ports": ("int8",)}, "ports is one type"),
        (PICTURES, {"keep": "steam"}, "no layer 'steam'.*'stem'"),
        (PICTURES, {"keep": {"stem": "int4"}}, "the type to keep 'stem' in"),
        (PICTURES, {"input_shapes": (1, 9, 9, 3)}, "9"),
        (PICTURES, {"labels": range(6)}, "serve a target"),
        (PICTURES, {"target": 99}, "share from 0 to 1"),
        (PICTURES, {"target": np.nan, "metric": "snr"}, "finite"),
        (PICTURES, {"target": 0.9, "metric": "accuracy"}, "needs labels"),
        (PICTURES, {"target": 0.9, "validation": []}, "validation data is empty"),
        (PICTURES, {"target": 0.9, "labels": [1, 2]}, "2 labels for 6 samples"),
        (PICTURES, {"target": 0.9, "labels": [10] * 6}, "classes are 0 to 9"),
        (PICTURES, {"target": 0.9, "labels": ["cat"] * 6}, "class number"),
        (PICTURES, {"target": 1, "labels": range(6)}, "out of reach"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(data, options, reason):
    with pytest.raises(pynn.InputError, match=reason):
        pynn.quantize(small_cnn(), data, **options)


def test_a_quantized_model_is_refused():
    for model in (demo.MODEL, pynn.quantize(small_cnn(), PICTURES)):
        with pytest.raises(pynn.InputError, match="already quantized"):
            pynn.quantize(model)


@pytest.mark.parametrize("weights", ["int8", "int4", "float16"])
def test_a_model_with_only_small_weights_can_go_on_to_int8(weights):
    first = pynn.quantize(dense(normal(32, 32)), weights=weights)
    assert dtypes(pynn.quantize(first, [normal(9, 32)]))["fc0"] == "int8"


def test_nan_in_the_weights_or_on_the_way_is_located():
    with pytest.raises(pynn.InputError, match="'fc0' has NaN or an infinity in its weights"):
        pynn.quantize(dense(np.full((32, 32), np.nan, "f")))
    network = pynn.Network()
    network.output(
        "y", network.add(layers.ElementwiseUnary("log"), network.input("x", (1, 4)), name="ln")
    )
    with pytest.raises(pynn.InputError, match="computes NaN in 'ln'"):
        pynn.quantize(network, [np.float32([1, 2, -3, 4])])


def test_a_model_without_weights_says_so():
    with pytest.warns(UserWarning, match="no layer has weights"):
        pynn.quantize(dense(normal(4, 4)))


def test_progress_sees_every_pass():
    lengths = []
    pynn.quantize(
        small_cnn(), iter(PICTURES), progress=lambda items: lengths.append(len(items)) or items
    )
    assert lengths == [6, 6]


def test_memory_does_not_grow_with_the_samples():
    network = dense(normal(64, 64), normal(8, 64))

    def peak(count):
        tracemalloc.start()
        try:
            pynn.quantize(network, (normal(256, 64, seed=i) for i in range(count)))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    gc.collect()
    assert peak(120) < peak(20) + 10 * normal(256, 64).nbytes
