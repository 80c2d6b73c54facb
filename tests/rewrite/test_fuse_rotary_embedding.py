"""Rotary embedding is found in each spelling, and its look-alikes are left alone."""

import pytest
from support.formulas import Value, floats, kernels_of

from pynn import layers

X = floats(2, 3, 5, 8)
FOR_ELEMENTS = floats(2, 1, 5, 8, seed=1), floats(2, 1, 5, 8, seed=2)
FOR_PAIRS = floats(5, 4, seed=1), floats(5, 4, seed=2)


def halves(x):
    return x.part(0, 4), x.part(-4, 2**31 - 1)


def slices(x):
    return [x.add(layers.Slice((0, 0, 0, first), (-1, -1, -1, 4))) for first in (0, 4)]


def split(x):
    return x.add(layers.Split(2, -1))


def alternate(x):
    return x.part(0, 8, 2), x.part(1, 8, 2)


def side_by_side(a, b):
    return a.join(b)


def stack(a, b, axis=-1):
    return a.add(layers.Stack(axis), a, b).reshape(0, 0, 0, 8)


def stack_by_concat(a, b):
    return a.unsqueeze(4).join(b.unsqueeze(4)).reshape(0, 0, 0, 8)


def by_elements(cut, join):
    def formula(x, cosines, sines):
        a, b = cut(x)
        return x * cosines + join(-b, a) * sines

    return formula


def by_pairs(cut, join):
    def formula(x, cosines, sines):
        a, b = cut(x)
        return join(a * cosines - b * sines, b * cosines + a * sines)

    return formula


FORMS = [(by_elements, FOR_ELEMENTS), (by_pairs, FOR_PAIRS)]


@pytest.mark.parametrize("dynamic", [(), (3,)])
@pytest.mark.parametrize(("form", "angles"), FORMS)
@pytest.mark.parametrize(
    ("cut", "join"),
    [
        (halves, side_by_side),
        (slices, side_by_side),
        (split, side_by_side),
        (alternate, stack),
        (alternate, stack_by_concat),
    ],
)
def test_each_spelling_is_one_step(cut, join, form, angles, dynamic):
    assert kernels_of(form(cut, join), X, *angles, dynamic=dynamic) == ["rotary"]


@pytest.mark.parametrize(("form", "angles"), FORMS)
@pytest.mark.parametrize(
    ("cut", "join"),
    [
        (lambda x: halves(x)[::-1], side_by_side),
        (lambda x: (x.part(0, 4), x.part(3, 7)), side_by_side),
        (lambda x: (x.part(0, 4), x.part(4, 0, -1)), side_by_side),
        (halves, lambda a, b: b.join(a)),
        (halves, stack),
        (alternate, side_by_side),
        (alternate, lambda a, b: stack(a, b, -2)),
    ],
)
def test_other_pairings_are_left_alone(cut, join, form, angles):
    assert "rotary" not in kernels_of(form(cut, join), X, *angles)


def test_one_angle_for_a_whole_row_is_left_alone():
    angles = floats(5, 1, seed=1), floats(5, 1, seed=2)
    assert "rotary" not in kernels_of(by_elements(halves, side_by_side), X, *angles)


@pytest.mark.parametrize(("form", "angles"), FORMS)
def test_transposes_around_it_cancel(form, angles):
    def formula(x):
        tables = [x.net.constant(table) for table in angles]
        y = form(halves, side_by_side)(x.transpose(0, 2, 1, 3), *(Value(x.net, t) for t in tables))
        return y.transpose(0, 2, 1, 3)

    assert kernels_of(formula, floats(2, 5, 3, 8)) == ["rotary"]
