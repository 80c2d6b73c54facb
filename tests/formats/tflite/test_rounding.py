"""rounding="litert-2" against LiteRT's reference kernels, on enough values to tell the last bit."""

import pickle

import numpy as np
import pytest
from support.tflite_builder import LiteRT, ModelBuilder, Scale, options

import pynn

SHAPE = (1, 2, 512, 32)
BINARY = ["ADD", "SUB", "MUL", "DIV", "PRELU"]
UNARY = ["ABS", "RELU", "RELU6", "LEAKY_RELU", "QUANTIZE", "MEAN"]
PRODUCTS = ["FULLY_CONNECTED", "CONV_2D", "BATCH_MATMUL"]
DIFFERENT = ["MUL", "DIV", "PRELU", "ABS", "RELU", "RELU6", "LEAKY_RELU", "FULLY_CONNECTED"]
SETTINGS = {
    "LEAKY_RELU": options("LeakyRelu", alpha=0.2),
    "MEAN": options("Reducer", keep_dims=True),
    "FULLY_CONNECTED": options("FullyConnected", keep_num_dims=True),
    "CONV_2D": options("Conv2D", stride_w=1, stride_h=1),
    "BATCH_MATMUL": options("BatchMatMul"),
} | {name: options(name.title()) for name in ["ADD", "SUB", "MUL", "DIV"]}


def random_model(name, dtype, seed):
    rng = np.random.default_rng(seed)
    zero = 128 if dtype == "uint8" else 0
    narrow = "uint8" if dtype == "uint8" else "int8"
    first, second, result = np.float32(rng.uniform(1, 8, 3) / np.iinfo(dtype).max)

    def stored(shape, dtype):
        return rng.integers(np.iinfo(dtype).min + 1, np.iinfo(dtype).max, shape, dtype)

    model = ModelBuilder()
    main, x = model.main, stored(SHAPE, dtype)
    operands = [main.input(SHAPE, dtype, Scale(first, zero))]
    if name in BINARY:
        other = stored(SHAPE, narrow if name == "PRELU" else dtype)
        if name == "DIV":  # LiteRT shifts by over 31 bits for quotients next to 0
            x[abs(x.astype(int) - zero) < 16] = zero + 16
            other[other == zero] = zero + 1
        operands.append(main.constant(other, Scale(second, zero)))
    elif name == "MEAN":
        operands.append(main.constant(np.int32([3])))
    elif name == "BATCH_MATMUL":
        operands.append(main.constant(stored((32, 32), dtype), Scale(second)))
    elif name in PRODUCTS:
        scales = np.float32(rng.uniform(0.01, 0.05, 32 if seed % 2 and zero == 0 else ()))
        weights = stored((32, 1, 1, 32) if name == "CONV_2D" else (32, 32), narrow)
        bias = rng.integers(-999, 999, 32, "int64" if dtype == "int16" and seed < 2 else "int32")
        operands.append(main.constant(weights, Scale(scales, zero)))
        operands.append(main.constant(bias, Scale(first * scales)))
    shape = (*SHAPE[:3], 1) if name == "MEAN" else SHAPE
    output = main.output(shape, dtype, Scale(result * (20 if name in PRODUCTS else 1), zero))
    main.add(name, operands, [output], SETTINGS.get(name))
    return model.build(), x


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        (name, dtype)
        for name in BINARY + UNARY + PRODUCTS
        for dtype in ("int8", "uint8", "int16")
        if dtype != "uint8" or name not in ("ABS", "BATCH_MATMUL")
    ],
)
def test_litert_2_gives_litert_bits_on_every_backend(name, dtype):
    default_differs = False
    for seed in range(4):
        file, x = random_model(name, dtype, seed)
        (expected,) = LiteRT(file)(x)
        for backend in pynn.backends():
            found = pynn.load(file, backend=backend, threads=1, rounding="litert-2")(x)
            np.testing.assert_array_equal(found, expected, backend)
        default_differs |= not np.array_equal(pynn.load(file, threads=1)(x), expected)
    if dtype == "int16":
        assert default_differs == (name in DIFFERENT)


def test_the_option_is_checked_and_pickled():
    file, x = random_model("FULLY_CONNECTED", "int8", 0)
    model = pynn.load(file, rounding="litert-2")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(x), model(x))
    assert not np.array_equal(pynn.load(file, rounding="tflite-2.19")(x), model(x))
    with pytest.raises(pynn.InputError, match=r"rounding is 'once', expected one of .*litert-2"):
        pynn.load(file, rounding="once")
