"""`pynn.testing`."""

import numpy as np
import pytest
from support.api import accumulator, chain, identity, sum_and_difference

import pynn
from pynn.testing import assert_close, assert_golden, random_inputs


@pytest.mark.parametrize(
    ("actual", "expected", "limits"),
    [
        (np.uint8([0, 255]), np.uint8([1, 254]), {"steps": 1}),
        (np.float32([100, 0.001]), [100, 0], {}),
        (np.float16([1.001]), [1.0], {}),
        (np.float32([np.nan, np.inf, 1.00001]), [np.nan, np.inf, 1], {}),
        (np.float32([101, 0.1]), [100, 0], {"rtol": 0.02, "atol": 0.2}),
        ({"a": (np.ones(2), np.zeros(0)), "b": 1}, {"b": 1, "a": ([1, 1], [])}, {}),
    ],
)
def test_close_results_pass(actual, expected, limits):
    assert_close(actual, expected, **limits)


@pytest.mark.parametrize(
    ("actual", "expected", "limits", "message"),
    [
        (np.uint8([3, 0]), np.uint8([3, 255]), {"steps": 1}, r"255 at \(1,\)"),
        (np.int8([-128]), np.int8([127]), {"steps": 254}, "by 255"),
        (np.int64([2**62]), np.int64([2**62 + 1]), {}, "by 1 at"),
        (np.array([True]), np.array([False]), {}, "1 of 1"),
        (np.float32([1e-9]), [2e-9], {}, "1 of 1"),
        (np.float32([np.nan]), [1.0], {"atol": 1e30}, "found nan"),
        (np.float32([1]), [np.inf], {"rtol": 1}, "expected inf"),
        (np.zeros((1, 3)), np.zeros(3), {}, r"shape \(1, 3\), expected \(3,\)"),
        ((np.ones(1),), (np.ones(1), np.ones(1)), {}, "1 items, expected 2"),
        ({"a": 1}, {"b": 1}, {}, "keys 'a', expected 'b'"),
        ({"a": 1}, (1,), {}, "dict, expected tuple"),
        ({"a": (1, 2)}, {"a": (1, 3)}, {}, r"result\['a'\]\[1\]"),
        (pynn.Tensor(np.int8([1]), pynn.Quantization(2)), pynn.Tensor(np.int8([1])), {}, "Quant"),
    ],
)
def test_a_difference_is_located(actual, expected, limits, message):
    with pytest.raises(AssertionError, match=message):
        assert_close(actual, expected, **limits)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("float32", -1, 1), ("int8", -128, 127), ("int32", 0, 1), ("bool", 0, 1)],
)
def test_random_inputs_suit_their_type(dtype, low, high):
    model = identity((None, 5000), dtype).compile()
    x = random_inputs(model, 1)["x"]
    assert (x.shape, x.dtype) == ((1, 5000), dtype)
    assert [float(x.min()), float(x.max())] == pytest.approx([low, high], abs=0.01)
    assert np.array_equal(x, model.run(random_inputs(model, 1))["y"])
    assert not np.array_equal(x, random_inputs(model, 2)["x"])
    assert random_inputs(model, shapes={"x": (3, 5000)})["x"].shape == (3, 5000)


def test_a_golden_file_is_written_only_on_request_and_catches_a_change(tmp_path):
    path, model = tmp_path / "golden", chain().compile()
    with pytest.raises(AssertionError, match="update=True"):
        assert_golden(model, path)
    assert not path.exists()
    assert_golden(model, path, update=True)
    assert_golden(chain().compile(backend="reference"), path)
    with pytest.raises(AssertionError, match="call0_output0"):
        assert_golden(identity((1, 4)).compile(), path)
    with pytest.raises(AssertionError, match="other inputs"):
        assert_golden(sum_and_difference().compile(), path)


def test_a_golden_file_follows_state_without_touching_the_models(tmp_path):
    model = accumulator().compile()
    assert_golden(model, tmp_path / "golden.npz", update=True)
    assert model([1, 1]).tolist() == [11, 21]
    assert_golden(model, tmp_path / "golden.npz")
    with np.load(tmp_path / "golden.npz") as stored:
        total = sum(stored[f"call{i}_input0"] for i in range(3))
        assert_close(stored["call2_output0"], total + np.float32([10, 20]))


def test_a_golden_file_allows_bfloat16_its_own_rounding(tmp_path):
    path, model = tmp_path / "golden.npz", identity((50,), "bfloat16").compile()
    assert_golden(model, path, update=True)
    with np.load(path) as archive:
        stored = dict(archive)
    np.savez(path, **stored | {"call0_output0": stored["call0_output0"] * 1.01})
    assert_golden(model, path)
    np.savez(path, **stored | {"call0_output0": stored["call0_output0"] * 1.05})
    with pytest.raises(AssertionError, match="call0_output0"):
        assert_golden(model, path)
