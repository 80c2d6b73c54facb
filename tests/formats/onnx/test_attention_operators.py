"""Attention and its relatives, against ONNX Runtime and `onnx.reference`."""

import numpy as np
import onnx
import pytest
from support.onnx_models import Const, check, floats, run_onnxruntime, run_reference

import pynn

QUERY, KEYS, VALUES = floats(2, 3, 32), floats(2, 5, 32), floats(2, 5, 24)
PAST = floats(2, 2, 4, 16), floats(2, 2, 4, 12)
COSINES, SINES = np.cos(floats(20, 8)), np.sin(floats(20, 8))


def heads_first(x, heads=2):
    return np.ascontiguousarray(x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2))


def standard(*operands, **fields):
    check("Attention", *operands, opset=25, oracle=run_reference, known="rank", **fields)


@pytest.mark.parametrize("stage", range(4))
def test_attention_with_a_past_and_each_stage_of_its_scores(stage):
    operands = floats(2, 3, 64), KEYS, VALUES, floats(3, 9), *PAST
    fields = {"q_num_heads": 4, "kv_num_heads": 2, "is_causal": 1, "scale": 0.3}
    fields["softcap"] = 2.0 if stage else 0.0  # onnx.reference caps stage 0, against the standard
    standard(*operands, outputs=4, qk_matmul_output_mode=stage, **fields)


def test_attention_with_a_short_mask_lengths_and_windows():
    operands = [heads_first(x) for x in (QUERY, KEYS, VALUES)]
    standard(*operands, floats(2, 1, 3, 4) > 0)
    standard(*operands, None, None, None, np.int64([2, 4]), is_causal=1)
    standard(*operands, left_window_size=1, right_window_size=2)


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embeddings(interleaved):
    positions = np.int64([[0, 5, 2], [7, 8, 9]])
    part = COSINES[:, :4], SINES[:, :4]
    for x in (QUERY, heads_first(QUERY)):
        fields = {"interleaved": interleaved, "num_heads": 2, "opset": 23}
        check("RotaryEmbedding", x, COSINES[positions], SINES[positions], **fields)
        check("RotaryEmbedding", x, *part, positions, rotary_embedding_dim=8, **fields)
        name = "com.microsoft.RotaryEmbedding"
        check(name, x, np.int64([4]), COSINES, SINES, interleaved=interleaved)
        check(name, x, positions, *part, rotary_embedding_dim=8, **fields)


def test_tensor_scatter():
    operands = PAST[0], floats(2, 2, 2, 16)
    check("TensorScatter", *operands, opset=24)
    check("TensorScatter", *operands, np.int64([3, 1]), mode="circular", opset=24)


def paddings(keys):
    return {
        "none": None,
        "ends": np.int32([2, keys]),
        "ends and starts": np.int32([2, keys, 0, 1]),
        "keys": np.int32(floats(2, keys) > -0.5),
        "queries and keys": np.int32(floats(2, 3, keys) > -0.5),
    }


@pytest.mark.parametrize("padding", paddings(1))
def test_packed_attention_with_each_kind_of_padding(padding):
    operands = QUERY, Const(floats(32, 88) / 6), Const(floats(88)), paddings(3)[padding]
    fields = {"num_heads": 2, "qkv_hidden_sizes": [32, 32, 24], "known": "rank"}
    check("com.microsoft.Attention", *operands, None, floats(1, 2, 3, 3), **fields)


def test_packed_attention_with_a_past():
    operands = QUERY, floats(32, 96) / 6, floats(96), paddings(7)["keys"], floats(2, 2, 2, 4, 16)
    check("com.microsoft.Attention", *operands, num_heads=2, unidirectional=1, scale=0.2, outputs=2)


def multi_head(*operands, **fields):
    return check("com.microsoft.MultiHeadAttention", *operands, num_heads=2, **fields)


@pytest.mark.parametrize("padding", ["none", "ends", "keys", "queries and keys"])
def test_multi_head_attention_with_biases(padding):
    masks = paddings(5)[padding], floats(2, 1, 3, 5)
    multi_head(QUERY, KEYS, VALUES, floats(88), *masks, mask_filter_value=-3.0, known="rank")


def test_multi_head_attention_with_a_past_or_with_heads_first():
    past = PAST[0], PAST[0] + 1
    multi_head(QUERY, QUERY + 1, QUERY * 2, None, None, None, *past, unidirectional=1, outputs=3)
    multi_head(QUERY[:, :1], KEYS, VALUES, unidirectional=1)
    multi_head(QUERY, *past, floats(96))


def test_multi_head_attention_gives_its_masked_scores():
    def with_float_scores(proto, feeds):
        proto.graph.output[3].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
        return run_onnxruntime(proto, feeds)

    operands = QUERY, KEYS, KEYS + 1, None, None, floats(2, 1, 3, 5)
    multi_head(*operands, outputs=4, oracle=with_float_scores)


def test_multi_head_attention_with_packed_operands():
    parts = [floats(2, 3, 32, seed=seed) for seed in range(3)]
    expected = multi_head(*parts)
    packed = np.stack([part.reshape(2, 3, 2, 16) for part in parts], 3)
    multi_head(packed, oracle=lambda *_: expected)
    multi_head(parts[0], packed[:, :, :, 1:], oracle=lambda *_: expected)


def grouped(new, lengths, room, *more, packed=False, outputs=3, **fields):
    """`lengths` include the new tokens. The cache has `room` positions, and zeros where unused."""
    batch = len(lengths)
    operands = [floats(batch, new, 16 * heads, seed=i) for i, heads in enumerate([4, 2, 2])]
    operands = [np.concatenate(operands, 2), None, None] if packed else operands
    used = np.arange(room)[:, None] < np.reshape(lengths, (-1, 1, 1, 1)) - new
    past = [floats(batch, 2, room, 16, seed=seed) * used for seed in range(2)]
    operands += [*past, np.int32(lengths) - 1, np.int32([max(lengths)]), *more]
    name = "com.microsoft.GroupQueryAttention"
    check(name, *operands, num_heads=4, kv_num_heads=2, outputs=outputs, **fields)


@pytest.mark.parametrize(
    ("new", "lengths", "room"), [(5, [5, 5], 0), (1, [7, 3], 6), (1, [7, 3], 12), (3, [8], 5)]
)
@pytest.mark.parametrize("packed", [False, True])
def test_group_query_attention_continues_each_batch(new, lengths, room, packed):
    grouped(new, lengths, room, COSINES, SINES, do_rotary=1, packed=packed)


def test_group_query_attention_options():
    grouped(3, [8], 5, local_window_size=4, softcap=1.5, scale=0.4, smooth_softmax=1)
    grouped(3, [8], 5, None, None, None, floats(1, 4, 3, 8), floats(4))
    grouped(3, [8], 5, outputs=4, qk_output=2)
    grouped(1, [8], 7, None, None, None, floats(1, 4, 1, 8), outputs=4, qk_output=1, softcap=1.5)
    grouped(1, [4, 6], 5, COSINES, SINES, np.int64([[9], [2]]), do_rotary=1, rotary_interleaved=1)


def test_a_cache_that_keeps_only_a_window_is_refused():
    with pytest.raises(pynn.UnsupportedError, match="sliding_window_cache"):
        grouped(1, [3], 4, sliding_window_cache=1, oracle=lambda *_: [])
