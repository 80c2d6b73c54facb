"""Files that are damaged, too old or too new."""

import contextlib

import numpy as np
import pytest
from support.armnn_builder import (
    NHWC,
    Connection,
    Tables,
    build,
    constant,
    info,
    layer,
    single,
    uints,
)

import pynn

VECTOR = info((4,))
INPUT = layer("Input", 0, [], [VECTOR])
WEIGHTS = constant(np.ones((4, 4), np.float32))


def network_of(*middle, output_ids=(9,)):
    return build([INPUT, *middle, layer("Output", 9, [1])], [0], output_ids)


def absolute(sources=(0,), outputs=(VECTOR,), **options):
    return layer("Abs", 1, sources, outputs, **options)


def dense(*fields):
    return single("FullyConnected", [info((1, 4))], info((1, 4)), *fields)


MALFORMED = {
    "19.02 or 19.05": network_of(absolute(label=35)),
    "same index": network_of(absolute(), absolute()),
    "same binding id": build([INPUT, layer("Input", 1, [], [VECTOR])], [0], [], [1]),
    "input 0 comes from a layer": network_of(absolute([5])),
    "or an output that": network_of(absolute([Connection(0, 1)])),
    "connects input 1, but has 1": network_of(absolute([0, 0])),
    "has 2 output slot": network_of(absolute(outputs=[VECTOR] * 2)),
    "has no such layer": network_of(absolute(), output_ids=[1]),
    "twice": network_of(absolute(), output_ids=[9, 9]),
    "is empty": network_of(absolute(tag=0)),
    "not one of the format's data types": network_of(
        absolute(outputs=[[np.uint32([4]), np.int8(77)]])
    ),
    "needs 64 bytes, but has 16": dense([], constant(np.ones(4, np.float32), info((4, 4)))),
    "lacks its data": dense([], [info((4, 4))]),
    "lacks the bias": dense([np.uint8(1)], WEIGHTS),
    "1 view": single(
        "Concat", [VECTOR] * 2, info((8,)), [*uints(0, 2, 1), Tables([[np.uint32([0])]])]
    ),
}


@pytest.mark.parametrize("message", MALFORMED)
def test_a_malformed_file_is_refused_with_the_reason(message):
    with pytest.raises(pynn.FormatError, match=message):
        pynn.read(MALFORMED[message])


@pytest.mark.parametrize("shape", [(1,) * 9, (2**31,), (2**16, 2**16)])
def test_a_tensor_beyond_the_limits_is_refused(shape):
    with pytest.raises(pynn.LimitError):
        pynn.read(build([layer("Input", 0, [], [info(shape)])], [0], []))


def test_padding_that_is_not_in_pairs_is_refused():
    pad = layer("Abs", 1, [0], [VECTOR], [np.uint32([0, 0, 0])], tag=22, label=20)
    with pytest.raises(pynn.Error, match="3 numbers, expected pairs"):
        pynn.read(network_of(pad))


def test_a_cycle_is_refused():
    with pytest.raises(pynn.ValidationError, match="cycle"):
        pynn.load(network_of(absolute([1])))


def test_layers_and_choices_of_later_releases_are_read_and_then_listed_as_missing():
    activation = layer("Activation", 2, [0], [VECTOR], [np.int8(99)])
    network = pynn.read(network_of(activation, absolute([2], tag=200)))
    with pytest.raises(pynn.UnsupportedError, match="function is number 99") as caught:
        network.compile()
    assert sorted(caught.value.operators) == ["Activation", "Arm NN layer 200"]


def test_no_truncation_or_changed_byte_does_more_than_raise():
    fields = (
        [*uints(1, 0, 1, 0, 1, 1, 1, 1), np.uint8(1), NHWC],
        constant(np.ones((2, 1, 2, 2), np.float32)),
        constant(np.ones(2, np.float32)),
    )
    file = single("DepthwiseConvolution2d", [info((1, 2, 2, 1))], info((1, 2, 2, 2)), *fields)
    variants = [file[:size] for size in range(len(file))]
    variants += [
        file[:i] + bytes([byte]) + file[i + 1 :] for i in range(len(file)) for byte in (0, 3, 255)
    ]
    loaded = 0
    for variant in variants:
        with contextlib.suppress(pynn.Error):
            pynn.load(variant, threads=1, memory_limit=1 << 20)(np.ones((1, 2, 2, 1), np.float32))
            loaded += 1
    assert 0 < loaded < len(variants)
