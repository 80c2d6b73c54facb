"""State: streams, resetting, saving and restoring."""

import gc

import numpy as np
import pytest
from support.api import accumulator

import pynn

ONES = np.ones(2, np.float32)


def test_streams_are_independent_of_each_other_and_of_the_model():
    model = accumulator().compile()
    first, second = model.stream(), model.stream()
    assert model.stateful
    assert [first(ONES)[0], first(ONES)[0], second(ONES)[0], model(ONES)[0]] == [11, 12, 11, 11]


def test_reset_equals_a_fresh_load():
    model = accumulator().compile()
    for runner in (model, model.stream()):
        runner(ONES)
        runner.reset()
        assert runner.run({"x": ONES})["y"].tolist() == [11, 21]


def test_state_moves_between_streams():
    model = accumulator().compile()
    model(ONES)
    saved = model.state
    model(ONES)
    stream = model.stream()
    stream.state = saved
    assert saved["total"].tolist() == [11, 21]
    assert stream(ONES).tolist() == [12, 22]


@pytest.mark.parametrize("state", [{"total": np.ones(3)}, {"total": "ab"}, {"other": ONES}])
def test_unfit_state_is_refused_and_changes_nothing(state):
    stream = accumulator().compile().stream()
    stream(ONES)
    with pytest.raises(pynn.InputError, match="total"):
        stream.state = state
    assert stream.state["total"].tolist() == [11, 21]


def test_stream_outlives_its_model():
    stream = accumulator().compile().stream()
    gc.collect()
    assert stream(ONES).tolist() == [11, 21]
