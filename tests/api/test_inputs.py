"""Inputs as people have them: each gives the clean array's result, or names its remedy."""

import numpy as np
import pytest
from PIL import Image
from support.api import identity

import pynn
from pynn import Quantization, Tensor

CLEAN = np.arange(24, dtype=np.float32).reshape(1, 2, 4, 3)
Q = Quantization(0.5, 3)


class Torchlike:
    """What pynn sees of a PyTorch tensor, which refuses NumPy while it tracks gradients."""

    dtype = "torch.float32"

    def __init__(self, array, tracked=True):
        self.array, self.tracked = array, tracked

    def detach(self):
        return Torchlike(self.array, tracked=False)

    def numpy(self, force=False):
        assert force or not self.tracked
        return self.array

    def __array__(self, dtype=None, copy=None):
        assert not self.tracked
        return self.array


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def misaligned(array):
    return np.frombuffer(b"?" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = {
    "float64": lambda x: x.astype(np.float64),
    "float16": lambda x: x.astype(np.float16),
    "int64": lambda x: x.astype(np.int64),
    "list": np.ndarray.tolist,
    "list of arrays": list,
    "strided": lambda x: np.repeat(x, 2, axis=2)[:, :, ::2],
    "reversed": lambda x: x[:, ::-1].copy()[:, ::-1],
    "fortran": np.asfortranarray,
    "byte-swapped": lambda x: x.astype(">f4"),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
    "misaligned": misaligned,
    "no batch axis": lambda x: x[0],
    "memoryview": memoryview,
    "unmasked": np.ma.array,
    "tensor": Tensor,
    "quantized tensor": lambda x: Tensor.quantize(x, "int8", Q),
    "torch": Torchlike,
    "list of torch": lambda array: [Torchlike(row) for row in array],
    "dlpack": OnlyDlpack,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form):
    result = identity(CLEAN.shape).compile()(FORMS[form](CLEAN))
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, CLEAN, strict=True)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L"])
def test_pillow_image_gives_its_colours(mode):
    image = Image.fromarray(CLEAN[0].astype(np.uint8) * 10).convert(mode)
    result = identity(CLEAN.shape, "uint8", Q).compile()(image)
    np.testing.assert_array_equal(result[0], image.convert("RGB"))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64", "bool"])
def test_integers_fit_any_type_that_holds_them(dtype):
    result = identity((2,), dtype).compile()(np.uint64([0, 1]))
    np.testing.assert_array_equal(result, np.array([0, 1], dtype), strict=True)


def test_scalars_and_empty_arrays_are_inputs():
    assert identity(()).compile()(2.5).shape == ()
    assert identity((1,)).compile()(2.5).tolist() == [2.5]
    assert identity((None,), "int32").compile()([]).shape == (0,)


def test_bfloat16_takes_floats_its_own_type_and_bit_patterns():
    import ml_dtypes

    values = np.float32([1.00390625, 1.01171875, -3.3, np.inf, np.nan])
    expected = values.astype(ml_dtypes.bfloat16)
    model = identity((5,), "bfloat16").compile()
    for given in (values, expected, expected.view(np.uint16)):
        assert model(given).dtype == ml_dtypes.bfloat16
        assert model(given).tobytes() == expected.tobytes()
    assert identity((5,)).compile()(expected)[1] == 1.015625


@pytest.mark.parametrize(
    ("dtype", "quantization", "value", "message"),
    [
        ("int8", Q, CLEAN, "quantized int8, found float32 .* float_inputs=True"),
        ("int32", None, CLEAN, r"astype\('int32'\)"),
        ("int8", Q, CLEAN.astype(np.uint8) * 10, "-128 to 127, found uint8 .* 230.*preprocess"),
        ("int8", Q, Tensor.quantize(CLEAN, "int8"), "scale 0.5, zero point 3, found a Tensor"),
        ("bool", None, CLEAN.astype(int), "holds 0 to 1"),
        ("float32", None, CLEAN.astype(np.uint8), "scaling is ambiguous.*preprocess"),
        ("float32", None, CLEAN.astype(int) + 2**24, "cannot hold exactly"),
        ("float32", None, CLEAN.astype(float) * 1e300, "would become infinite"),
        ("float32", None, CLEAN * 1j, "found complex64"),
        ("float32", None, np.ma.masked_less(CLEAN, 3), "masked"),
        ("float32", None, CLEAN.transpose(0, 3, 1, 2), r"channels first.*moveaxis\(array, -3, -1"),
        ("float32", None, np.zeros((9, 9, 3)), r"found \(9, 9, 3\).*preprocess"),
        ("float32", None, CLEAN.ravel(), r"expected shape \(1, 2, 4, 3\), found \(24,\)"),
        ("float32", None, [[1], [1, 2]], "not an array"),
        ("float32", None, "cat.jpg", "a path or text"),
        ("float32", None, None, "NoneType"),
    ],
)
def test_lossy_or_ambiguous_input_names_cause_and_remedy(dtype, quantization, value, message):
    model = identity(CLEAN.shape, dtype, quantization).compile()
    with pytest.raises(pynn.InputError, match=f"input 'x': .*{message}"):
        model(value)
