"""The random operators give LiteRT's numbers for the same seeds."""

import numpy as np
import pytest
from support.tflite_builder import LiteRT, ModelBuilder, options
from support.tflite_cases import Case, Draw, Result, assert_close, ints, number, run

import pynn

SEEDS = options("Random", seed=-(2**40) - 3, seed2=2**35 + 11)


def assert_same_three_draws(file, inputs):
    oracle, model = LiteRT(file, reference=False), pynn.load(file)
    for _ in range(3):
        assert_close(run(model, *inputs), oracle(*inputs))


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize("name", ["RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL"])
def test_seeded_numbers_follow_litert_from_call_to_call(name, fed):
    assert_same_three_draws(*Case([ints(5, 6)], [Result()], SEEDS).build(name, feed_parameters=fed))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_seeded_classes_follow_litert_from_call_to_call(dtype):
    case = Case([Draw().fed((3, 6), -1, 1), number(7)], [Result(dtype)], SEEDS)
    assert_same_three_draws(*case.build("MULTINOMIAL"))


def test_operators_without_seeds_differ_from_each_other_but_not_between_loads():
    model = ModelBuilder()
    for _ in range(2):
        shape = model.main.constant(np.array([9], np.int32))
        model.main.add("RANDOM_UNIFORM", [shape], [model.main.output((9,))], options("Random"))
    first, second = pynn.load(model.build())()
    assert not np.any(first == second)
    assert_close(run(pynn.load(model.build())), [first, second])
