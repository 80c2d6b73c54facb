"""The forms in which files store weights, against the product of their real values."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support.tflite_builder import ModelBuilder, Scale, options, table
from support.tflite_cases import Draw, assert_close, assert_follows_litert, run

import pynn

ROWS, COLUMNS = 6, 8
X = Draw().values((2, COLUMNS))
SMALL = np.random.default_rng(1).integers(-8, 8, (ROWS, COLUMNS)).astype(np.int8)
SCALES = np.linspace(0.1, 0.6, ROWS, dtype=np.float32)


def product_with(model, weights):
    main = model.main
    operands = [main.input(X.shape), weights, -1]
    main.add("FULLY_CONNECTED", operands, [main.output((2, ROWS))], options("FullyConnected"))
    return model.build()


def assert_multiplies_by(file, real):
    for backend in pynn.backends():
        assert_close(run(pynn.load(file, backend=backend), X), [X @ real.astype(np.float32).T])


def behind(graph, name, stored):
    result = graph.tensor((ROWS, COLUMNS))
    graph.add(name, [stored], [result])
    return result


def packed(model, values, bits):
    fields = values.reshape(-1, 8 // bits).astype(np.uint8) % 2**bits
    return model.buffer((fields << np.arange(0, 8, bits)).sum(axis=1).astype(np.uint8).tobytes())


def test_float16_weights_give_their_real_values():
    model = ModelBuilder()
    real = (SMALL / 7).astype(np.float16)
    weights = behind(model.main, "DEQUANTIZE", model.main.constant(real))
    assert_multiplies_by(product_with(model, weights), real)


@pytest.mark.parametrize("scales", [SCALES, SCALES[:1]], ids=["per channel", "per tensor"])
def test_dynamic_range_weights_give_their_real_values(scales):
    model = ModelBuilder()
    weights = model.main.constant(SMALL, Scale(scales))
    assert_multiplies_by(product_with(model, weights), SMALL * scales[:, None])


def test_early_dynamic_range_weights_are_signed_although_labelled_uint8():
    model = ModelBuilder()
    weights = model.main.constant(SMALL.view(np.uint8), Scale(0.5))
    assert_multiplies_by(product_with(model, weights), SMALL * 0.5)


@pytest.mark.parametrize("bits", [2, 4])
def test_packed_weights_give_their_real_values(bits):
    model, values = ModelBuilder(), SMALL >> (4 - bits)
    buffer = packed(model, values, bits)
    weights = model.main.tensor(SMALL.shape, f"int{bits}", Scale(SCALES), buffer=buffer)
    assert_multiplies_by(product_with(model, weights), values * SCALES[:, None])


def blockwise_model(scales, block_size, zero_points=None, through=None, **fields):
    model = ModelBuilder()
    details = table(
        "BlockwiseQuantization",
        scales=model.main.constant(scales),
        zero_points=-1 if zero_points is None else model.main.constant(zero_points),
        block_size=block_size,
        **fields,
    )
    kind = schema.QuantizationDetails.BlockwiseQuantization
    quantization = table("QuantizationParameters", details_type=kind, details=details)
    buffer = packed(model, SMALL, 4)
    weights = model.main.tensor(SMALL.shape, "int4", quantization=quantization, buffer=buffer)
    return product_with(model, behind(model.main, through, weights) if through else weights)


def stored_weights(file):
    (constant,) = [layer for layer in pynn.read(file).layers if layer.type == "Constant"]
    return constant.outputs[0].info


def test_blockwise_weights_give_their_real_values():
    scales = Draw("float16").values((ROWS, 2), 0.1, 1)
    real = SMALL * np.repeat(scales.astype(np.float32), 4, axis=1)
    file = blockwise_model(scales, 4)
    assert_multiplies_by(file, real)
    assert stored_weights(file).dtype_name == "int4"
    assert stored_weights(file).quantization.block_size == 4


@pytest.mark.parametrize(
    ("box", "dtype"), [((1, 3), "int4"), ((4, 1), "int4"), ((2, 4), "float32")]
)
@pytest.mark.parametrize("zero_type", ["int8", "int32"])
def test_a_block_shape_overrides_the_block_size(box, dtype, zero_type):
    grid = -(-ROWS // box[0]), -(-COLUMNS // box[1])
    scales = Draw().values(grid, 0.1, 1)
    zeros = np.random.default_rng(0).integers(-8, 8, grid).astype(zero_type)
    scale, zero = (np.kron(each, np.ones(box))[:ROWS, :COLUMNS] for each in (scales, zeros))
    file = blockwise_model(scales, 2, zeros, block_shape=list(box))
    assert_multiplies_by(file, (SMALL - zero) * scale)
    assert stored_weights(file).dtype_name == dtype


def test_blocks_are_expanded_for_an_operator_that_needs_floats():
    file = blockwise_model(np.full((ROWS, 1), 0.5, np.float16), 8, through="NEG")
    assert_multiplies_by(file, SMALL * -0.5)


def test_blocks_are_expanded_for_a_format_that_lacks_them(tmp_path):
    pynn.read(blockwise_model(np.full((ROWS, 1), 0.5, np.float16), 8)).save(tmp_path / "a.armnn")
    assert_multiplies_by(tmp_path / "a.armnn", SMALL * 0.5)


@pytest.mark.parametrize("block_size", [0, -4, 3])
def test_blocks_that_do_not_fit_are_refused(block_size):
    with pytest.raises(pynn.FormatError, match="blocks of"):
        pynn.read(blockwise_model(np.ones((ROWS, 2), np.float16), block_size))


def dense_level(size):
    return table("DimensionMetadata", dense_size=size)


def compressed_level(segments, indices, kind="Int32Vector"):
    tag = getattr(schema.SparseIndexVector, kind)
    return table(
        "DimensionMetadata",
        format=schema.DimensionType.SPARSE_CSR,
        array_segments_type=tag,
        array_segments=table(kind, values=segments),
        array_indices_type=tag,
        array_indices=table(kind, values=indices),
    )


def sparse_model(values, levels, shape=(ROWS, COLUMNS)):
    model = ModelBuilder()
    sparsity = table(
        "SparsityParameters",
        traversal_order=list(range(len(levels))),
        block_map=list(range(len(levels) - 2)),
        dim_metadata=levels,
    )
    stored = model.main.tensor(shape, buffer=model.buffer(values.tobytes()), sparsity=sparsity)
    return product_with(model, behind(model.main, "DENSIFY", stored))


@pytest.mark.parametrize("kind", ["Int32Vector", "Uint16Vector", "Uint8Vector"])
@pytest.mark.parametrize("block", [(1, 1), (1, 4), (3, 2)])
def test_sparse_weights_give_their_real_values(block, kind):
    d = Draw()
    kept = d.values((ROWS // block[0], COLUMNS // block[1])) > 0
    blocks = d.values(kept.shape + block) * kept[:, :, None, None]
    segments = [0, *np.cumsum(kept.sum(axis=1)).tolist()]
    levels = [dense_level(len(kept)), compressed_level(segments, kept.nonzero()[1].tolist(), kind)]
    levels += [dense_level(size) for size in block if block != (1, 1)]
    file = sparse_model(blocks[kept], levels)
    assert_multiplies_by(file, blocks.transpose(0, 2, 1, 3).reshape(ROWS, COLUMNS))
    assert_follows_litert(file, [X])


@pytest.mark.parametrize(
    ("segments", "indices"),
    [
        pytest.param([0, 2, 2, 2, 2, 2, 2], [1, COLUMNS], id="index past the axis"),
        pytest.param([0, 2, 2, 2, 2, 2, 2], [-1, 2], id="negative index"),
        pytest.param([0, 2, 2, 2, 2, 2, 9], [1, 2], id="segment past the indices"),
        pytest.param([0, 2, 0, 2, 0, 2, 2], [1, 2], id="falling segments"),
        pytest.param([0, 2], [1, 2], id="too few segments"),
        pytest.param([0, 3, 3, 3, 3, 3, 3], [1, 2, 3], id="too few values"),
    ],
)
def test_inconsistent_sparse_indices_are_refused(segments, indices):
    levels = [dense_level(ROWS), compressed_level(segments, indices)]
    with pytest.raises(pynn.FormatError, match="sparse indices"):
        pynn.read(sparse_model(np.ones(2, np.float32), levels))


def test_a_small_file_cannot_expand_without_bound():
    levels = [dense_level(1), compressed_level([0, 1], [0])]
    with pytest.raises(pynn.LimitError, match="expands"):
        pynn.read(sparse_model(np.ones(1, np.float32), levels, shape=(1, 2**30)))


def file_with_weights_at(offset, size):
    model = ModelBuilder()
    model.root.buffers.append(table("Buffer", offset=offset, size=size))
    return product_with(model, model.main.tensor(SMALL.shape, buffer=1)).ljust(offset, b"\0")


@pytest.mark.parametrize("offset", [4096, 4097])
def test_weights_may_follow_the_flatbuffer_at_any_alignment(offset):
    data = SMALL.astype(np.float32).tobytes()
    file = file_with_weights_at(offset, len(data)) + data
    assert_multiplies_by(file, SMALL)
    with pytest.raises(pynn.FormatError, match="truncated"):
        pynn.read(file[:-1])
