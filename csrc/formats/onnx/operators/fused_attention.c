/* The operators of attention that ONNX Runtime's tools write, in the domain com.microsoft. */
#include "formats/onnx/operators/attention.h"
#include "layers/attention/cache_update.h"
#include "layers/matrix/fully_connected.h"
#include "layers/movement/concat.h"
#include "layers/movement/split.h"
#include "layers/normalization/standardization.h"

enum {
    QUERY = PYNN_ATTENTION_QUERY,
    KEYS = PYNN_ATTENTION_KEYS,
    VALUES = PYNN_ATTENTION_VALUES,
};

static pynn_onnx_attention start(pynn_onnx_op *op)
{
    return (pynn_onnx_attention){{
        .scale = pynn_onnx_float(op, "scale", 0),
        .causal = pynn_onnx_flag(op, "unidirectional", false),
        PYNN_ATTENTION_DEFAULTS,
        .query_layout = PYNN_BSHD,
        .key_layout = PYNN_BSHD,
        .value_layout = PYNN_BSHD,
        .output_layout = PYNN_BSHD,
    }};
}

static void refuse_flag(pynn_onnx_op *op, const char *attribute)
{
    if (pynn_onnx_flag(op, attribute, false)) {
        pynn_onnx_refuse(op, "%s is set", attribute);
    }
}

static void refuse_input(pynn_onnx_op *op, int32_t input, const char *name)
{
    if (pynn_onnx_has_input(op, input)) {
        pynn_onnx_refuse(op, "it has the input %s", name);
    }
}

/* Cuts `x` into `count` parts, which are equal unless there are sizes. */
static void split(pynn_onnx_op *op, pynn_slot *x, pynn_split how, pynn_slot **parts)
{
    pynn_slot *first = pynn_onnx_layer(op, &pynn_type_split, &how, PYNN_FROM(x));
    for (int32_t i = 0; i < how.count; i++) {
        parts[i] = pynn_onnx_sibling(first, i);
    }
}

static pynn_slot *key_count(pynn_onnx_op *op, const pynn_onnx_attention *a)
{
    return pynn_onnx_size(op, a->inputs[KEYS], a->descriptor.key_layout == PYNN_BSHD ? 1 : 2);
}

/* ---- Attention and MultiHeadAttention ---- */

/* Which keys are hidden, as (batch, keys), by a vector of where each batch's keys end. If the
 * vector is twice as long as the batch, its second half has where they start. */
static pynn_slot *outside_bounds(pynn_onnx_op *op, const pynn_onnx_attention *a, pynn_slot *bounds)
{
    bounds = pynn_onnx_cast(op, bounds, PYNN_INT64);
    pynn_slot *batches = pynn_onnx_size(op, a->inputs[QUERY], 0);
    pynn_slot *rest = pynn_onnx_sub(op, pynn_onnx_size(op, bounds, 0), batches);
    pynn_slot *rows = pynn_onnx_unsqueeze(op, pynn_onnx_count_to(op, batches), 1);
    pynn_slot *ends = pynn_onnx_gather(op, bounds, rows, 0);
    pynn_slot *starts = pynn_onnx_gather(op, bounds, pynn_onnx_add(op, rows, rest), 0);
    pynn_slot *has_starts = pynn_onnx_compare(op, PYNN_COMPARE_EQUAL, rest, batches);
    starts = pynn_onnx_select(op, has_starts, starts, pynn_onnx_integer(op, 0));

    pynn_slot *keys = pynn_onnx_count_to(op, key_count(op, a));
    pynn_slot *early = pynn_onnx_compare(op, PYNN_COMPARE_LESS, keys, starts);
    pynn_slot *late = pynn_onnx_compare(op, PYNN_COMPARE_GREATER_OR_EQUAL, keys, ends);
    return pynn_onnx_layer(op, &pynn_type_logical_binary, &(pynn_logical_binary){PYNN_LOGICAL_OR},
                           PYNN_FROM(early, late));
}

/* The padding mask is such a vector, or has a 0 for each hidden key, as (batch, keys) or (batch,
 * queries, keys). Hidden keys get a term that is finite. */
static void take_masks(pynn_onnx_op *op, pynn_onnx_attention *a, pynn_slot *padding,
                       pynn_slot *bias)
{
    a->inputs[PYNN_ATTENTION_MASK] = bias;
    if (padding == NULL) {
        return;
    }
    int32_t rank = pynn_onnx_require_rank(op, padding);
    if (rank > 3) {
        pynn_onnx_refuse(op, "its padding mask has rank %d, expected at most 3", rank);
    }
    pynn_slot *hidden = rank == 1 ? outside_bounds(op, a, padding)
                                  : pynn_onnx_test(op, PYNN_COMPARE_LESS_OR_EQUAL, padding, 0);
    hidden = pynn_onnx_unsqueeze(op, rank < 3 ? pynn_onnx_unsqueeze(op, hidden, 1) : hidden, 1);
    pynn_slot *query = a->inputs[QUERY];
    pynn_slot *term = pynn_onnx_scalar(op, query, pynn_onnx_float(op, "mask_filter_value", -10000));
    pynn_slot *mask = pynn_onnx_select(op, hidden, term, pynn_onnx_scalar(op, query, 0));
    a->inputs[PYNN_ATTENTION_MASK] = bias != NULL ? pynn_onnx_add(op, mask, bias) : mask;
}

void pynn_onnx_attend_packed(pynn_onnx_op *op, pynn_slot *packed, pynn_slot *mask_index,
                             pynn_slot *past, pynn_slot *attention_bias)
{
    refuse_flag(op, "do_rotary");
    refuse_flag(op, "past_present_share_buffer");
    pynn_onnx_attention a = start(op);
    int32_t heads = pynn_onnx_head_count(op, "num_heads");
    split(op, packed, (pynn_split){3, -1, pynn_onnx_ints(op, "qkv_hidden_sizes")}, a.inputs);
    for (int32_t i = QUERY; i <= VALUES; i++) {
        a.inputs[i] = pynn_onnx_split_heads(op, a.inputs[i], heads);
    }
    if (past != NULL || pynn_onnx_wants(op, 1)) { /* keys and values are stacked */
        pynn_slot *past_keys =
            past ? pynn_onnx_layer(op, &pynn_type_unstack, &(pynn_unstack){2}, PYNN_FROM(past))
                 : NULL;
        pynn_onnx_join_past(op, &a, past_keys, pynn_onnx_sibling(past_keys, 1));
        pynn_onnx_output(op, 1,
                         pynn_onnx_layer(op, &pynn_type_stack, &(pynn_stack){0},
                                         PYNN_FROM(a.inputs[KEYS], a.inputs[VALUES])));
    }
    take_masks(op, &a, mask_index, attention_bias);
    pynn_onnx_attend(op, &a);
}

static void map_attention(pynn_onnx_op *op)
{
    enum { INPUT, WEIGHTS, BIAS, MASK_INDEX, PAST, ATTENTION_BIAS, COUNT };
    pynn_slot *in[COUNT];
    for (int32_t i = 0; i < COUNT; i++) {
        in[i] = pynn_onnx_input(op, i);
    }
    pynn_slot *packed = pynn_onnx_layer(op, &pynn_type_fully_connected,
                                        &(pynn_fully_connected){.batch = PYNN_BATCH_KEEP_DIMS},
                                        PYNN_FROM(in[INPUT], in[WEIGHTS], in[BIAS]));
    pynn_onnx_attend_packed(op, packed, in[MASK_INDEX], in[PAST], in[ATTENTION_BIAS]);
}

/* One that has rank 5 holds the later operands too, along axis 3. Keys and values of rank 4 have
 * their heads first. */
static void take_operands(pynn_onnx_op *op, pynn_onnx_attention *a, int32_t heads)
{
    for (int32_t i = QUERY; i <= VALUES; i++) {
        pynn_slot *x = pynn_onnx_input(op, i);
        if (x == NULL) {
            pynn_onnx_invalid(op, "input %d is missing, and no earlier one holds it", i);
        }
        int32_t rank = pynn_onnx_require_rank(op, x);
        if (rank == 5) {
            x = pynn_onnx_layer(op, &pynn_type_unstack, &(pynn_unstack){3 - i, 3}, PYNN_FROM(x));
            for (int32_t part = i; part <= VALUES; part++) {
                a->inputs[part] = pynn_onnx_sibling(x, part - i);
            }
            return;
        }
        a->inputs[i] = rank == 4 ? x : pynn_onnx_split_heads(op, x, heads);
        if (rank == 4) {
            a->descriptor.key_layout = a->descriptor.value_layout = PYNN_BHSD;
        }
    }
}

/* The bias is the query's, the keys' and the values' end to end. Keys and values that have their
 * heads first have theirs already. */
static void add_biases(pynn_onnx_op *op, pynn_onnx_attention *a, pynn_slot *bias, int32_t heads)
{
    pynn_slot *size = pynn_onnx_scale(op, pynn_onnx_size(op, a->inputs[QUERY], 3), heads);
    size = pynn_onnx_unsqueeze(op, size, 0);
    pynn_slot *sizes =
        pynn_onnx_concat(op, PYNN_FROM(size, size, pynn_onnx_vector(op, PYNN_LIST(-1))), 0);
    pynn_slot *parts =
        pynn_onnx_layer(op, &pynn_type_split, &(pynn_split){3}, PYNN_FROM(bias, NULL, sizes));
    for (int32_t i = QUERY; i <= (a->descriptor.key_layout == PYNN_BSHD ? VALUES : QUERY); i++) {
        pynn_slot *part = pynn_onnx_reshape(op, pynn_onnx_sibling(parts, i), PYNN_LIST(heads, -1));
        a->inputs[i] = pynn_onnx_add(op, a->inputs[i], part);
    }
}

static void map_multi_head_attention(pynn_onnx_op *op)
{
    enum { BIAS = 3, PADDING, ATTENTION_BIAS, PAST_KEYS, PAST_VALUES, PAST_LENGTH, INDIRECTION };
    refuse_input(op, PAST_LENGTH, "past_sequence_length");
    refuse_input(op, INDIRECTION, "cache_indirection");
    pynn_onnx_attention a = start(op);
    a.descriptor.scores = pynn_onnx_wants(op, 3) ? PYNN_SCORES_MASKED : PYNN_SCORES_NONE;
    int32_t heads = pynn_onnx_head_count(op, "num_heads");
    take_operands(op, &a, heads);
    if (pynn_onnx_has_input(op, BIAS)) {
        add_biases(op, &a, pynn_onnx_input(op, BIAS), heads);
    }
    if (pynn_onnx_has_input(op, PAST_KEYS) || pynn_onnx_wants(op, 1) || pynn_onnx_wants(op, 2)) {
        pynn_slot *past_keys = pynn_onnx_input(op, PAST_KEYS);
        pynn_onnx_join_past(op, &a, past_keys, pynn_onnx_input(op, PAST_VALUES));
        pynn_onnx_output(op, 1, a.inputs[KEYS]);
        pynn_onnx_output(op, 2, a.inputs[VALUES]);
    }
    if (a.descriptor.causal) { /* a single query sees every key */
        pynn_slot **offset = &a.inputs[PYNN_ATTENTION_OFFSETS];
        pynn_slot *single =
            pynn_onnx_test(op, PYNN_COMPARE_EQUAL, pynn_onnx_size(op, a.inputs[QUERY], 1), 1);
        pynn_slot *past = *offset != NULL ? *offset : pynn_onnx_integer(op, 0);
        *offset = pynn_onnx_select(op, single, key_count(op, &a), past);
    }
    pynn_slot *padding = pynn_onnx_input(op, PADDING);
    take_masks(op, &a, padding, pynn_onnx_input(op, ATTENTION_BIAS));
    pynn_onnx_attend(op, &a);
}

/* ---- RotaryEmbedding and GroupQueryAttention ---- */

/* (batch, sequence) positions that count on from a vector of each batch's first. */
static pynn_slot *positions_from(pynn_onnx_op *op, pynn_slot *firsts, pynn_slot *count)
{
    pynn_slot *steps = pynn_onnx_cast_like(op, pynn_onnx_count_to(op, count), firsts);
    return pynn_onnx_add(op, pynn_onnx_reshape(op, firsts, PYNN_LIST(-1, 1)), steps);
}

/* How many elements a table of cosines rotates. */
static int32_t rotated_by(pynn_onnx_op *op, const pynn_slot *table)
{
    const pynn_shape *shape = &pynn_onnx_info(op, table)->shape;
    if (shape->rank != 2 || shape->dims[1] < 1 || shape->dims[1] > INT32_MAX / 2) {
        pynn_onnx_refuse(op, "cos_cache has the shape %s, expected a matrix of known width",
                         pynn_shape_text(shape).text);
        return 2;
    }
    return 2 * shape->dims[1];
}

static void map_rotary_embedding(pynn_onnx_op *op)
{
    refuse_flag(op, "is_packed_batching");
    if (pynn_onnx_float(op, "scale", 1) != 1) {
        pynn_onnx_refuse(op, "its scale is not 1");
    }
    pynn_rotary_embedding d = {pynn_onnx_flag(op, "interleaved", false),
                               pynn_onnx_int(op, "rotary_embedding_dim", 0)};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *positions = pynn_onnx_input(op, 1);
    pynn_slot *cosines = pynn_onnx_input(op, 2);
    bool merged = pynn_onnx_require_rank(op, x) == 3;
    if (pynn_onnx_require_rank(op, positions) < 2) {
        positions = positions_from(op, positions, pynn_onnx_size(op, x, -2));
    }
    if (merged && d.size != 0) {
        x = pynn_onnx_split_heads(op, x, pynn_onnx_head_count(op, "num_heads"));
    } else if (merged) {
        x = pynn_onnx_reshape(op, x, PYNN_LIST(0, 0, -1, rotated_by(op, cosines)));
    }
    x = pynn_onnx_rotate(op, d, x, merged ? PYNN_BSHD : PYNN_BHSD, cosines, pynn_onnx_input(op, 3),
                         positions);
    pynn_onnx_output(op, 0, merged ? pynn_onnx_reshape(op, x, PYNN_LIST(0, 0, -1)) : x);
}

enum {
    GQA_PAST_KEYS = 3,
    GQA_PAST_VALUES,
    GQA_LAST_POSITIONS,
    GQA_TOTAL_LENGTH,
    GQA_COSINES,
    GQA_SINES,
    GQA_POSITIONS,
    GQA_ATTENTION_BIAS,
    GQA_SINKS,
    GQA_KEY_SCALE,
    GQA_VALUE_SCALE,
    GQA_QUERY_GAMMA,
    GQA_KEY_GAMMA,
    GQA_QUERY_LENGTHS,
    GQA_INPUTS,
};

static pynn_onnx_attention start_grouped(pynn_onnx_op *op)
{
    static const char *const unquantized[] = {"NONE", NULL};
    pynn_onnx_choice(op, "k_quant_type", unquantized, 0);
    pynn_onnx_choice(op, "v_quant_type", unquantized, 0);
    refuse_flag(op, "sliding_window_cache");
    refuse_input(op, GQA_QUERY_LENGTHS, "query_seqlens");
    pynn_onnx_attention a = start(op);
    pynn_attention *d = &a.descriptor;
    d->causal = pynn_onnx_flag(op, "causal", true);
    d->softcap = pynn_onnx_float(op, "softcap", 0);
    int32_t window = pynn_onnx_int(op, "local_window_size", -1); /* with the query's own key */
    d->left_window = window > 0 ? window - 1 : -1;
    int32_t stage = pynn_onnx_wants(op, 3) ? pynn_onnx_int(op, "qk_output", 0) : 0;
    d->scores = stage == 0   ? PYNN_SCORES_NONE
                : stage == 1 ? PYNN_SCORES_MASKED
                             : PYNN_SCORES_WEIGHTS;

    int32_t heads = pynn_onnx_head_count(op, "num_heads");
    int32_t shared = pynn_onnx_head_count(op, "kv_num_heads");
    if (pynn_onnx_has_input(op, KEYS)) {
        for (int32_t i = QUERY; i <= VALUES; i++) {
            a.inputs[i] =
                pynn_onnx_split_heads(op, pynn_onnx_input(op, i), i == QUERY ? heads : shared);
        }
    } else {
        pynn_slot *all = pynn_onnx_split_heads(op, pynn_onnx_input(op, QUERY), heads + 2 * shared);
        split(op, all, (pynn_split){3, 2, PYNN_LIST(heads, shared, shared)}, a.inputs);
    }
    a.inputs[PYNN_ATTENTION_MASK] = pynn_onnx_input(op, GQA_ATTENTION_BIAS);
    a.inputs[PYNN_ATTENTION_SINKS] = pynn_onnx_input(op, GQA_SINKS);
    if (!pynn_onnx_has_input(op, GQA_SINKS) && pynn_onnx_int(op, "smooth_softmax", 0) == 1) {
        a.inputs[PYNN_ATTENTION_SINKS] = pynn_onnx_fill(op, pynn_onnx_vector(op, PYNN_LIST(heads)),
                                                        pynn_onnx_scalar(op, a.inputs[QUERY], 0));
    }
    return a;
}

/* Normalizes and rotates the query or the keys, as far as the node asks for that. */
static void encode(pynn_onnx_op *op, pynn_onnx_attention *a, int32_t operand, pynn_slot *positions)
{
    pynn_slot **x = &a->inputs[operand];
    pynn_slot *gamma = pynn_onnx_input(op, GQA_QUERY_GAMMA + operand);
    if (gamma != NULL) {
        float epsilon = pynn_onnx_float(op, "qk_norm_epsilon", 1e-6F);
        epsilon =
            pynn_onnx_float(op, operand == QUERY ? "q_norm_epsilon" : "k_norm_epsilon", epsilon);
        *x = pynn_onnx_layer(op, &pynn_type_rms_normalization,
                             &(pynn_layer_normalization){-1, epsilon}, PYNN_FROM(*x, gamma));
    }
    if (positions != NULL) {
        pynn_slot *cosines = pynn_onnx_input(op, GQA_COSINES);
        pynn_rotary_embedding d = {pynn_onnx_flag(op, "rotary_interleaved", false),
                                   rotated_by(op, cosines)};
        *x = pynn_onnx_rotate(op, d, *x, PYNN_BSHD, cosines, pynn_onnx_input(op, GQA_SINES),
                              positions);
    }
}

/* Each batch has a length of its own, and the cache may have room beyond the longest. A prompt may
 * be padded at its end, and is then longer than its batch's length. */
static void map_group_query_attention(pynn_onnx_op *op)
{
    pynn_onnx_attention a = start_grouped(op);
    pynn_slot *lengths = pynn_onnx_input(op, GQA_LAST_POSITIONS);
    lengths = pynn_onnx_with(op, PYNN_BINARY_ADD, lengths, 1);
    pynn_slot *queries = pynn_onnx_size(op, a.inputs[QUERY], 1);
    pynn_slot *offsets = pynn_onnx_sub(op, lengths, pynn_onnx_cast_like(op, queries, lengths));
    offsets = pynn_onnx_with(op, PYNN_BINARY_MAXIMUM, offsets, 0);
    a.inputs[PYNN_ATTENTION_KEY_LENGTHS] = lengths;
    a.inputs[PYNN_ATTENTION_OFFSETS] = offsets;

    pynn_slot *positions = NULL;
    if (pynn_onnx_flag(op, "do_rotary", false)) {
        positions = pynn_onnx_has_input(op, GQA_POSITIONS) ? pynn_onnx_input(op, GQA_POSITIONS)
                                                           : positions_from(op, offsets, queries);
    }
    encode(op, &a, QUERY, positions);
    encode(op, &a, KEYS, positions);
    pynn_onnx_heads_first(op, &a);
    for (int32_t i = KEYS; i <= VALUES; i++) {
        pynn_slot *past = pynn_onnx_input(op, GQA_PAST_KEYS + i - KEYS);
        pynn_slot *total = pynn_onnx_input(op, GQA_TOTAL_LENGTH);
        if (past != NULL) {
            a.inputs[i] = pynn_onnx_layer(op, &pynn_type_cache_update, &(pynn_cache_update){2},
                                          PYNN_FROM(past, a.inputs[i], offsets, total));
        }
        pynn_onnx_output(op, i, a.inputs[i]);
    }
    pynn_onnx_attend(op, &a);
}

const pynn_onnx_mapping pynn_onnx_fused_attention_operators[] = {
    {"com.microsoft.Attention", map_attention, 2, 7,
     .attributes = "do_rotary mask_filter_value num_heads past_present_share_buffer "
                   "qkv_hidden_sizes rotary_embedding_dim scale unidirectional"},
    {"com.microsoft.GroupQueryAttention", map_group_query_attention, 1, GQA_INPUTS,
     .attributes = "causal do_rotary k_norm_epsilon k_quant_type kv_cache_bit_width kv_num_heads "
                   "local_window_size num_heads q_norm_epsilon qk_norm_epsilon qk_output "
                   "rotary_interleaved scale sliding_window_cache smooth_softmax softcap "
                   "v_quant_type"},
    {"com.microsoft.MultiHeadAttention", map_multi_head_attention, 1, 10,
     .attributes = "mask_filter_value num_heads scale unidirectional"},
    {"com.microsoft.RotaryEmbedding", map_rotary_embedding, 4, 4,
     .attributes = "interleaved is_packed_batching num_heads rotary_embedding_dim scale"},
    {0},
};
