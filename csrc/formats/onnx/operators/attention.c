/* Attention, RotaryEmbedding and TensorScatter. */
#include "formats/onnx/operators/attention.h"

#include "layers/attention/cache_update.h"

int32_t pynn_onnx_head_count(pynn_onnx_op *op, const char *attribute)
{
    int32_t heads = pynn_onnx_require(op, attribute) ? pynn_onnx_int(op, attribute, 1) : 1;
    if (heads < 1 || heads > INT32_MAX / 3) {
        pynn_onnx_invalid(op, "%s is %d, expected a number of heads", attribute, heads);
        return 1;
    }
    return heads;
}

pynn_slot *pynn_onnx_split_heads(pynn_onnx_op *op, pynn_slot *x, int32_t heads)
{
    const pynn_shape *shape = &pynn_onnx_info(op, x)->shape;
    int32_t depth = shape->rank == 3 && shape->dims[2] > 0 ? shape->dims[2] / heads : 0;
    return pynn_onnx_reshape(op, x, PYNN_LIST(0, 0, heads, depth > 0 ? depth : -1));
}

void pynn_onnx_heads_first(pynn_onnx_op *op, pynn_onnx_attention *a)
{
    for (int32_t i = PYNN_ATTENTION_KEYS; i <= PYNN_ATTENTION_VALUES; i++) {
        if (a->descriptor.key_layout == PYNN_BSHD) {
            a->inputs[i] = pynn_onnx_transpose(op, a->inputs[i], PYNN_LIST(0, 2, 1, 3));
        }
    }
    a->descriptor.key_layout = a->descriptor.value_layout = PYNN_BHSD;
}

void pynn_onnx_join_past(pynn_onnx_op *op, pynn_onnx_attention *a, pynn_slot *past_keys,
                         pynn_slot *past_values)
{
    pynn_slot **in = a->inputs;
    pynn_onnx_heads_first(op, a);
    if ((past_keys == NULL) != (past_values == NULL)) {
        pynn_onnx_invalid(op, "it has only one of the past keys and the past values");
    } else if (past_keys != NULL) {
        in[PYNN_ATTENTION_OFFSETS] = pynn_onnx_size(op, past_keys, 2);
        in[PYNN_ATTENTION_KEYS] =
            pynn_onnx_concat(op, PYNN_FROM(past_keys, in[PYNN_ATTENTION_KEYS]), 2);
        in[PYNN_ATTENTION_VALUES] =
            pynn_onnx_concat(op, PYNN_FROM(past_values, in[PYNN_ATTENTION_VALUES]), 2);
    }
}

void pynn_onnx_attend(pynn_onnx_op *op, const pynn_onnx_attention *a)
{
    pynn_slot *y = pynn_onnx_layer(op, &pynn_type_attention, &a->descriptor,
                                   (pynn_onnx_sources){a->inputs, PYNN_ATTENTION_INPUTS});
    if (a->descriptor.scores != PYNN_SCORES_NONE) {
        pynn_onnx_output(op, 3, pynn_onnx_sibling(y, 1));
    }
    bool merges = a->descriptor.output_layout == PYNN_BSHD;
    pynn_onnx_output(op, 0, merges ? pynn_onnx_reshape(op, y, PYNN_LIST(0, 0, -1)) : y);
}

pynn_slot *pynn_onnx_rotate(pynn_onnx_op *op, pynn_rotary_embedding descriptor, pynn_slot *x,
                            pynn_head_layout layout, pynn_slot *cosines, pynn_slot *sines,
                            pynn_slot *positions)
{
    /* The layer would take a table that is twice as wide as having an angle for each element. */
    const pynn_shape *heads = &pynn_onnx_info(op, x)->shape;
    const pynn_shape *table = &pynn_onnx_info(op, cosines)->shape;
    int32_t size = descriptor.size != 0 || heads->rank != 4 ? descriptor.size : heads->dims[3];
    if (size > 0 && table->rank > 0 && pynn_dims_differ(table->dims[table->rank - 1], size / 2)) {
        pynn_onnx_invalid(op, "the cosines have the shape %s, expected a last axis of %d",
                          pynn_shape_text(table).text, size / 2);
    }
    pynn_slot *angles[] = {cosines, sines};
    for (int32_t i = 0; i < 2; i++) {
        angles[i] = positions != NULL ? pynn_onnx_gather(op, angles[i], positions, 0) : angles[i];
        angles[i] = pynn_onnx_unsqueeze(op, angles[i], layout == PYNN_BHSD ? -3 : -2);
    }
    return pynn_onnx_layer(op, &pynn_type_rotary_embedding, &descriptor,
                           PYNN_FROM(x, angles[0], angles[1]));
}

static void take_mask(pynn_onnx_op *op, pynn_onnx_attention *a, pynn_slot *mask)
{
    pynn_slot **in = a->inputs;
    in[PYNN_ATTENTION_MASK] =
        pynn_onnx_is(op, mask, PYNN_BOOLS) ? mask : pynn_onnx_cast_like(op, mask, in[0]);

    /* From opset 24, the keys that a mask does not reach are hidden. */
    if (op->opset >= 24 && in[PYNN_ATTENTION_KEY_LENGTHS] == NULL &&
        pynn_onnx_rank(op, mask) != 0) {
        in[PYNN_ATTENTION_KEY_LENGTHS] = pynn_onnx_size(op, mask, -1);
    }
}

static void map_attention(pynn_onnx_op *op)
{
    enum { QUERY, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_LENGTHS };
    bool merged = pynn_onnx_require_rank(op, pynn_onnx_input(op, QUERY)) == 3;
    pynn_head_layout layout = merged ? PYNN_BSHD : PYNN_BHSD;
    pynn_onnx_attention a = {{
        pynn_onnx_float(op, "scale", 0),
        pynn_onnx_flag(op, "is_causal", false),
        pynn_onnx_float(op, "softcap", 0),
        pynn_onnx_int(op, "left_window_size", -1),
        pynn_onnx_int(op, "right_window_size", -1),
        layout,
        layout,
        layout,
        layout,
    }};
    int32_t stage = pynn_onnx_int(op, "qk_matmul_output_mode", 0);
    if (stage < 0 || stage > 3) {
        pynn_onnx_invalid(op, "qk_matmul_output_mode is %d, expected 0 to 3", stage);
    } else if (pynn_onnx_wants(op, 3)) {
        a.descriptor.scores = PYNN_SCORES_SCALED + stage;
    }
    for (int32_t i = QUERY; i <= VALUES; i++) {
        a.inputs[i] = pynn_onnx_input(op, i);
        if (merged) {
            int32_t heads = pynn_onnx_head_count(op, i == QUERY ? "q_num_heads" : "kv_num_heads");
            a.inputs[i] = pynn_onnx_split_heads(op, a.inputs[i], heads);
        }
    }
    if (pynn_onnx_has_input(op, KEY_LENGTHS)) {
        pynn_slot *lengths = pynn_onnx_input(op, KEY_LENGTHS);
        pynn_slot *queries = pynn_onnx_size(op, a.inputs[QUERY], merged ? 1 : 2);
        a.inputs[PYNN_ATTENTION_KEY_LENGTHS] = lengths;
        a.inputs[PYNN_ATTENTION_OFFSETS] = pynn_onnx_sub(op, lengths, queries);
    }
    if (pynn_onnx_has_input(op, PAST_KEYS) || pynn_onnx_has_input(op, PAST_VALUES) ||
        pynn_onnx_wants(op, 1) || pynn_onnx_wants(op, 2)) {
        pynn_slot *past_keys = pynn_onnx_input(op, PAST_KEYS);
        pynn_onnx_join_past(op, &a, past_keys, pynn_onnx_input(op, PAST_VALUES));
        pynn_onnx_output(op, 1, a.inputs[KEYS]);
        pynn_onnx_output(op, 2, a.inputs[VALUES]);
    }
    if (pynn_onnx_has_input(op, MASK)) {
        take_mask(op, &a, pynn_onnx_input(op, MASK));
    }
    pynn_onnx_attend(op, &a);
}

static void map_rotary_embedding(pynn_onnx_op *op)
{
    pynn_rotary_embedding d = {pynn_onnx_flag(op, "interleaved", false),
                               pynn_onnx_int(op, "rotary_embedding_dim", 0)};
    pynn_slot *x = pynn_onnx_input(op, 0);
    bool merged = pynn_onnx_require_rank(op, x) == 3;
    x = merged ? pynn_onnx_split_heads(op, x, pynn_onnx_head_count(op, "num_heads")) : x;
    pynn_slot *cosines = pynn_onnx_input(op, 1);
    pynn_slot *sines = pynn_onnx_input(op, 2);
    x = pynn_onnx_rotate(op, d, x, merged ? PYNN_BSHD : PYNN_BHSD, cosines, sines,
                         pynn_onnx_input(op, 3));
    pynn_onnx_output(op, 0, merged ? pynn_onnx_reshape(op, x, PYNN_LIST(0, 0, -1)) : x);
}

static void map_tensor_scatter(pynn_onnx_op *op)
{
    static const char *const modes[] = {"linear", "circular", NULL};
    pynn_cache_update d = {pynn_onnx_int(op, "axis", -2),
                           pynn_onnx_choice(op, "mode", modes, 0) == 1};
    pynn_onnx_emit(op, &pynn_type_cache_update, &d);
}

const pynn_onnx_mapping pynn_onnx_attention_operators[] = {
    {"Attention", map_attention, 3, 7},
    {"RotaryEmbedding", map_rotary_embedding, 3, 4},
    {"TensorScatter", map_tensor_scatter, 2, 3},
    {0},
};
