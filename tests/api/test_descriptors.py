"""Descriptors behave as values, and agree with the C library's field tables."""

import pickle
import typing

import numpy as np
import pytest

import pynn
from pynn import _core, layers


@pytest.mark.parametrize("name", _core.layer_types())
def test_class_has_the_fields_choices_and_defaults_of_its_c_type(name):
    kind = getattr(layers, name)
    fields, _ = _core.describe_type(name)
    hints = typing.get_type_hints(kind)
    assert sorted(kind._fields) == sorted(field[0] for field in fields)
    for field, field_kind, _, choices in fields:
        if field_kind == "choice":
            assert set(typing.get_args(hints[field])) == set(choices)
    with_c_defaults = _core.create_network(False).add_layer(name, (), 0, b"")
    assert layers.Descriptor._from_core(with_c_defaults) == kind()


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({"stride": 2}, {"stride": (2, 2)}),
        ({"stride": [2, 3]}, {"stride": np.array([2, 3])}),
        ({"padding": "valid"}, {"padding": 0}),
        ({"padding": (1, 2)}, {"padding": [[1, 1], [2, 2]]}),
        ({"padding": (1, 2, 3, 4)}, {"padding": ((1, 2), (3, 4))}),
    ],
)
def test_spellings_of_one_layer_are_equal(a, b):
    first, second = layers.Convolution2d(**a), layers.Convolution2d(**b)
    assert first == second
    assert hash(first) == hash(second)
    assert first != layers.Convolution2d(dilation=2)
    assert first != layers.DepthwiseConvolution2d(**a)


@pytest.mark.parametrize(
    "descriptor",
    [
        layers.Pooling2d("max", size=2, stride=(1, 2), padding=((0, 1), (2, 3))),
        layers.Softmax(beta=0.1),
        layers.Pad(((1, 2), (0, 0))),
        layers.Custom("Mé", b"\0\xff", outputs=2),
        layers.Custom(),
    ],
    ids=repr,
)
def test_descriptor_survives_a_network_pickling_and_repr(descriptor):
    assert pynn.Network().add_layer(descriptor).descriptor == descriptor
    assert pickle.loads(pickle.dumps(descriptor)) == descriptor
    assert eval(repr(descriptor), vars(layers)) == descriptor


def test_descriptor_is_immutable():
    stride = [1, 2]
    descriptor = layers.Convolution2d(stride=stride)
    stride[0] = 9
    with pytest.raises(AttributeError, match="replace"):
        descriptor.stride = 3
    assert descriptor.stride == (1, 2)
    assert descriptor.replace(padding="same") == layers.Convolution2d(stride=(1, 2), padding="same")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"layout": "HWC"}, "layout is 'HWC', expected one of 'NHWC', 'NCHW'"),
        ({"stride": (1, 2, 3)}, "expected one integer or 2 of them"),
        ({"stride": 1.5}, "stride is 1.5"),
        ({"stride": 2**40}, "stride is"),
        ({"padding": "full"}, "expected 'same', 'valid'"),
    ],
)
def test_wrong_value_names_its_field(fields, message):
    with pytest.raises(pynn.ValidationError, match=message):
        layers.Convolution2d(**fields)


def test_wrong_field_lists_the_right_ones():
    with pytest.raises(TypeError, match=r"no field 'strides'; it has .*'stride'"):
        layers.Convolution2d(strides=2)
    with pytest.raises(TypeError, match="0 field"):
        layers.Floor(1)
