"""Shapes that follow from the inputs' shapes are planned; those from values are not."""

import numpy as np
import pytest

import pynn
from pynn import layers


def test_arithmetic_on_shapes_is_folded_for_each_plan():
    net = pynn.Network()
    x = net.input("x", (None, None))
    flipped = net.add(layers.ReverseV2((0,)), net.add(layers.Shape(), x))
    net.output("y", net.add(layers.Reshape(), x, flipped))
    model = net.compile()
    for rows in [*range(1, 12), 1]:  # more shapes than plans are kept
        array = np.arange(rows * 3, dtype=np.float32).reshape(rows, 3)
        np.testing.assert_array_equal(model(array), array.reshape(3, rows), strict=True)
        assert [step.types for step in model.profile(array).steps] == [("Reshape",)]


def test_layers_after_a_shape_from_values_still_get_fast_kernels():
    net = pynn.Network()
    x = net.input("x", (5, 3))
    chosen = net.add(layers.Where(), net.input("mask", (5,), "bool"))
    weights = np.arange(6, dtype=np.float32).reshape(3, 2)
    rows = net.add(layers.GatherNd(), x, chosen)
    net.output("y", net.add(layers.FullyConnected(), rows, weights))
    model = net.compile()
    array = np.arange(15, dtype=np.float32).reshape(5, 3)
    for mask in np.array([[0, 0, 0, 0, 0], [1, 1, 1, 1, 1], [1, 0, 1, 0, 0]], bool):
        np.testing.assert_array_equal(model(array, mask), array[mask] @ weights, strict=True)
    assert model.profile(array, mask).steps[-1].kernel != "reference"


def test_a_bad_shape_at_run_time_is_an_input_error_and_the_model_goes_on():
    net = pynn.Network()
    net.output("y", net.add(layers.Reshape(), net.input("x", (6,)), net.input("s", (2,), "int32")))
    model = net.compile()
    with pytest.raises(pynn.InputError, match="Reshape"):
        model(np.zeros(6), [4, 2])
    assert model(np.zeros(6), [3, 2]).shape == (3, 2)


def test_cached_plans_make_way_under_a_memory_limit():
    net = pynn.Network()
    y = net.add(layers.Tile((4,)), net.input("x", (None,)))
    net.output("y", net.add(layers.Reduce("max"), y))
    model = net.compile(memory_limit=2_500_000)
    for size in range(100_000, 100_010):
        assert model(np.arange(size, dtype=np.float32)).item() == size - 1
    with pytest.raises(pynn.LimitError, match="memory_limit"):
        model(np.zeros(200_000, np.float32))


@pytest.mark.parametrize("late", [False, True])
def test_cached_plans_make_way_for_outputs_and_late_tensors(late):
    net = pynn.Network()
    x = net.input("x", (None,))
    peak = net.add(layers.Reduce("max"), net.add(layers.Tile((4,)), x))
    shape = net.input("shape", (1,), "int32") if late else np.int32([300_000])
    net.output("y", net.add(layers.BroadcastTo(), peak, shape))
    model = net.compile(memory_limit=3_500_000 if late else 2_500_000)
    for size in range(50_000, 50_004):
        y = model(np.arange(size, dtype=np.float32), *[[300_000]] * late)
        assert y[-1] == size - 1


@pytest.mark.parametrize("size", [1, None])
def test_outputs_count_toward_the_memory_limit(size):
    net = pynn.Network()
    net.output("y", net.add(layers.Tile((10**6,)), net.input("x", (size,))))
    with pytest.raises(pynn.LimitError, match="memory_limit"):
        net.compile(memory_limit=2**20)([1])


def test_weights_that_follow_from_a_shape_are_packed_for_each_plan():
    net = pynn.Network()
    x = net.input("x", (None, 2))
    sizes = net.add(layers.Cast(), net.add(layers.Shape(), x), dtype="float32")
    weights = net.add(layers.Reshape((2, 1)), sizes)
    net.output("y", net.add(layers.FullyConnected(), x, weights))
    model = net.compile()
    for rows in (3, 5, 3):
        assert model(np.ones((rows, 2))).ravel().tolist() == [rows + 2] * rows


def test_a_batch_is_refused_if_an_outputs_shape_depends_on_values():
    net = pynn.Network()
    found = net.add(layers.Where(), net.input("x", (1, 3), "bool"))
    net.output("y", net.add(layers.ExpandDims(0), found))
    model = net.compile()
    assert model([[False, True, False]]).tolist() == [[[0, 1]]]
    with pytest.raises(pynn.InputError, match="one sample at a time"):
        model(np.ones((2, 3), bool))


def test_a_network_that_only_validates_compiles_once_its_shapes_are_declared():
    net = pynn.Network("validate_only")
    y = net.add(layers.Activation("abs"), net.input("x", (2,)), dtype="float32")
    net.output("y", y)
    with pytest.raises(pynn.ValidationError, match="validate_only"):
        net.compile()
    y.info = pynn.TensorInfo((2,))
    assert net.compile()([-1, 2]).tolist() == [1, 2]


def test_layers_after_a_shape_from_values_are_planned_together():
    net = pynn.Network()
    x = net.input("x", (40, 3))
    rows = net.add(layers.GatherNd(), x, net.add(layers.Where(), net.input("mask", (40,), "bool")))
    weights = np.arange(6, dtype=np.float32).reshape(3, 2)
    y = net.add(layers.FullyConnected(), rows, weights)
    y = net.add(layers.Addition(), y, net.add(layers.FullyConnected(), rows, -3 * weights))
    net.output("y", net.add(layers.Reshape(), y, net.add(layers.Shape(), y)))
    net.output("rows", rows)
    model = net.compile()
    array = np.arange(120, dtype=np.float32).reshape(40, 3)
    for count in [*range(41), 0, 7]:  # more shapes than plans are kept
        mask = np.arange(40) < count
        y, chosen = model(array, mask)
        np.testing.assert_array_equal(y, -2 * array[mask] @ weights, strict=True)
        np.testing.assert_array_equal(chosen, array[mask], strict=True)
    assert ("FullyConnected", "Addition") in [s.types for s in model.profile(array, mask).steps]
