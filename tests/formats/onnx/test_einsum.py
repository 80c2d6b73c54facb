"""Einsum, against NumPy's."""

import numpy as np
import pytest
from support.onnx_models import check, floats, model, one_node

import pynn

SIZES = dict(zip("bhijkZ", (2, 3, 4, 5, 6, 2), strict=True))


@pytest.mark.parametrize(
    "equation",
    [
        "ij,jk->ik",
        "ij,jk",
        "bij, bjk -> bik",
        "bhij,bhkj->bhik",
        "bij,hjk->bhik",
        "bihj,hjk->bik",
        "i,i",
        "i,j->ji",
        "ij,j",
        "i,ij->j",
        "ij->",
        "ij->j",
        "jZ",
        "ii",
        "bii->bi",
        "iji->ji",
        "iii->i",
        "ij,jk,kb->bi",
        "ij,ij,ij->j",
        "ij,kb->",
        ",ij->ij",
        "...ij,...jk",
        "...j,hjk->...hk",
        "i...,i->...",
        "b...i->i...b",
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_einsum(equation, dtype):
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    shapes = [[SIZES.get(label, 2) for label in term.replace("...", "..")] for term in terms]
    arrays = [
        np.asarray(2 * floats(*shape, seed=i)).astype(dtype) for i, shape in enumerate(shapes)
    ]
    expected = [np.einsum(equation, *arrays)]
    check(
        "Einsum",
        *arrays,
        equation=equation,
        known="rank",
        oracle=lambda *_: expected,
        tolerance=1e-4,
    )


@pytest.mark.parametrize(
    "equation", ["ij", "i,jk", "ij,jk,k", "ij,jk->ii", "ij,jk->z", "i1,jk", "ij,jk-ik", "ijk...,jk"]
)
def test_an_equation_that_does_not_fit_is_invalid(equation):
    proto = model(*one_node("Einsum", floats(2, 2), floats(2, 2), equation=equation))
    with pytest.raises(pynn.FormatError, match="equation"):
        pynn.load(proto.SerializeToString())
