/* The fused layers of transformers. */
#include "layers/attention/attention.h"

#include "formats/tflite/lower/lower.h"
#include "layers/attention/cache_update.h"
#include "layers/attention/rotary_embedding.h"
#include "layers/indexing/gather.h"
#include "layers/matrix/batch_matmul.h"
#include "layers/reduction/softmax.h"

#include <math.h>

/* ---- Attention, with the axes in the order batch, heads, sequence, depth ---- */

static pynn_slot *heads_of(pynn_formula *f, int32_t input, pynn_head_layout layout)
{
    return pynn_reorder(f, real_input(f, input),
                        (pynn_ints){PYNN_HEAD_RANK, pynn_head_axes[layout]});
}

/* The heads of `x` that share one head of `y` are more rows of one product. */
static pynn_slot *multiply_heads(pynn_formula *f, pynn_slot *x, pynn_slot *y, bool transposed)
{
    pynn_batch_matmul product = {
        .transpose_y = transposed, .layout_x = PYNN_NCHW, .layout_y = PYNN_NCHW};
    int32_t shared = dim_of(y, PYNN_HEAD_AXIS);
    if (shared == 1 || dim_of(x, PYNN_HEAD_AXIS) == shared) {
        return pynn_make(f, &pynn_type_batch_matmul, &product, FROM(x, y));
    }
    pynn_slot *groups = pynn_make_size(f, y, PYNN_HEAD_AXIS);
    pynn_slot *rows = divide(f, pynn_make_volume(f, x, 1, 3), groups);
    pynn_slot *stacked =
        pynn_reshape_to(f, x, FROM(pynn_make_size(f, x, 0), groups, rows, pynn_make_size(f, x, 3)));
    pynn_slot *result = pynn_make(f, &pynn_type_batch_matmul, &product, FROM(stacked, y));
    return pynn_reshape_to(f, result,
                           FROM(pynn_make_sizes(f, x, 0, 3), pynn_make_size(f, result, 3)));
}

/* An input with an integer for each batch, or one for all, along axis 0 of this rank; or NULL. */
static pynn_slot *by_batch(pynn_formula *f, int32_t input, int32_t rank)
{
    pynn_slot *values = pynn_cast_to(f, input_of(f, input), PYNN_INT32);
    return values != NULL ? pynn_lay_along(f, values, 0, rank) : NULL;
}

/* Which keys the causality, windows and lengths leave to each query; NULL for all. */
static pynn_slot *visible_keys(pynn_formula *f, pynn_slot *scores, pynn_slot *keys)
{
    const pynn_attention *d = f->node->descriptor;
    pynn_slot *queries = pynn_count_to(f, pynn_make_size(f, scores, PYNN_SEQUENCE_AXIS));
    pynn_slot *positions = add(f, pynn_lay_along(f, queries, PYNN_SEQUENCE_AXIS, PYNN_HEAD_RANK),
                               by_batch(f, PYNN_ATTENTION_OFFSETS, PYNN_HEAD_RANK));
    pynn_slot *ahead = subtract(f, keys, positions);
    pynn_slot *lengths = by_batch(f, PYNN_ATTENTION_KEY_LENGTHS, PYNN_HEAD_RANK);
    pynn_slot *visible = lengths != NULL ? compare(f, keys, PYNN_COMPARE_LESS, lengths) : NULL;
    if (d->causal || d->right_window >= 0) {
        visible = both(f, visible, is_below(f, ahead, d->causal ? 1 : d->right_window + 1.0));
    }
    if (d->left_window >= 0) {
        pynn_slot *least = pynn_make_integer(f, -d->left_window);
        visible = both(f, visible, compare(f, ahead, PYNN_COMPARE_GREATER_OR_EQUAL, least));
    }
    return visible;
}

static pynn_slot *mask_scores(pynn_formula *f, pynn_slot *scores)
{
    pynn_slot *keys = pynn_count_to(f, pynn_make_size(f, scores, -1));
    pynn_slot *visible = visible_keys(f, scores, keys);
    pynn_slot *mask = input_of(f, PYNN_ATTENTION_MASK);
    if (mask != NULL && input_of(f, PYNN_ATTENTION_KEY_LENGTHS) != NULL && rank_of(mask) > 0 &&
        dim_of(mask, -1) != 1) {
        pynn_slot *covered = pynn_make_size(f, mask, -1);
        pynn_slot *last = plus(f, covered, -1);
        mask = pynn_pick(f, mask, -1, binary(f, PYNN_BINARY_MINIMUM, keys, last));
        covered = choose(f, is_below(f, last, 1), pynn_make_size(f, keys, 0), covered);
        visible = both(f, visible, compare(f, keys, PYNN_COMPARE_LESS, covered));
    }
    if (mask != NULL && mask->tensor.dtype == PYNN_BOOL) {
        visible = both(f, visible, mask);
    } else {
        scores = add(f, scores, pynn_cast_to(f, mask, PYNN_FLOAT32));
    }
    return visible != NULL ? choose(f, visible, scores, pynn_make_scalar(f, scores, -INFINITY))
                           : scores;
}

static pynn_slot *softmax(pynn_formula *f, pynn_slot *scores)
{
    pynn_slot *sinks = real_input(f, PYNN_ATTENTION_SINKS);
    if (sinks != NULL) {
        pynn_slot *shape =
            pynn_join(f, 0, FROM(pynn_make_sizes(f, scores, 0, 3), pynn_fixed_size(f, 1)));
        sinks = pynn_lay_along(f, sinks, PYNN_HEAD_AXIS, PYNN_HEAD_RANK);
        scores = pynn_join(
            f, -1, FROM(scores, pynn_make(f, &pynn_type_broadcast_to, NULL, FROM(sinks, shape))));
    }
    pynn_slot *weights = pynn_make(f, &pynn_type_softmax, NULL, FROM(scores));
    return sinks != NULL ? pynn_cut(f, weights, -1, 0, -1, 1) : weights;
}

static pynn_slot *attention(pynn_formula *f)
{
    const pynn_attention *d = f->node->descriptor;
    pynn_slot *query = heads_of(f, PYNN_ATTENTION_QUERY, d->query_layout);
    if (d->scale == 0 && dim_of(query, PYNN_DEPTH_AXIS) < 1) {
        return NULL;
    }
    pynn_slot *stages[PYNN_SCORES_WEIGHTS + 1] = {0};
    pynn_slot *scores = multiply_heads(f, times(f, query, pynn_attention_scale(f->node)),
                                       heads_of(f, PYNN_ATTENTION_KEYS, d->key_layout), true);
    stages[PYNN_SCORES_SCALED] = scores;
    if (d->softcap != 0) {
        scores = activate(f, PYNN_ACTIVATION_SCALED_TANH, d->softcap, 1 / d->softcap, scores);
    }
    stages[PYNN_SCORES_CAPPED] = scores;
    pynn_slot *masked = stages[PYNN_SCORES_MASKED] = mask_scores(f, scores);
    pynn_slot *weights = softmax(f, masked);
    bool sees_itself = input_of(f, PYNN_ATTENTION_MASK) == NULL && d->left_window < 0 &&
                       input_of(f, PYNN_ATTENTION_OFFSETS) == NULL &&
                       input_of(f, PYNN_ATTENTION_KEY_LENGTHS) == NULL;
    if (d->all_hidden == PYNN_HIDDEN_ZERO && !sees_itself) {
        pynn_slot *hidden = compare(f, reduce(f, PYNN_REDUCE_MAX, masked, INTS(-1)),
                                    PYNN_COMPARE_EQUAL, pynn_make_scalar(f, masked, -INFINITY));
        weights = choose(f, hidden, pynn_make_scalar(f, weights, 0), weights);
    }
    stages[PYNN_SCORES_WEIGHTS] = weights;
    if (d->scores != PYNN_SCORES_NONE) {
        f->results[1] = stages[d->scores];
    }
    int32_t order[PYNN_HEAD_RANK];
    for (int32_t axis = 0; axis < PYNN_HEAD_RANK; axis++) {
        order[pynn_head_axes[d->output_layout][axis]] = axis;
    }
    pynn_slot *values = heads_of(f, PYNN_ATTENTION_VALUES, d->value_layout);
    return pynn_reorder(f, multiply_heads(f, weights, values, false),
                        (pynn_ints){PYNN_HEAD_RANK, order});
}

/* ---- RotaryEmbedding ---- */

/* The first or the second element of each pair. */
static pynn_slot *member_of(pynn_formula *f, pynn_slot *x, int32_t size, int32_t which)
{
    const pynn_rotary_embedding *d = f->node->descriptor;
    if (dim_of(x, -1) == size / 2) {
        return x;
    }
    return d->interleaved ? pynn_cut(f, x, -1, which, size, 2)
                          : pynn_cut(f, x, -1, which * size / 2, (which + 1) * size / 2, 1);
}

static pynn_slot *rotary_embedding(pynn_formula *f)
{
    const pynn_rotary_embedding *d = f->node->descriptor;
    pynn_slot *x = real_input(f, PYNN_ROTARY_INPUT);
    pynn_slot *cosines = real_input(f, PYNN_ROTARY_COSINES);
    pynn_slot *sines = real_input(f, PYNN_ROTARY_SINES);
    int32_t size = pynn_rotary_size(f->node);
    if (dim_of(x, -1) < 1 || dim_of(cosines, -1) < 1) {
        return NULL;
    }
    pynn_slot *a = member_of(f, x, size, 0);
    pynn_slot *b = member_of(f, x, size, 1);
    pynn_slot *pair[2];
    for (int32_t i = 0; i < 2; i++) {
        pair[i] = binary(f, i == 0 ? PYNN_BINARY_SUB : PYNN_BINARY_ADD,
                         multiply(f, i == 0 ? a : b, member_of(f, cosines, size, i)),
                         multiply(f, i == 0 ? b : a, member_of(f, sines, size, i)));
    }
    pynn_slot *y = pynn_join(f, -1, (pynn_sources){pair, 2});
    y = d->interleaved ? pynn_interleave(f, y, -1, 2) : y;
    return size < dim_of(x, -1) ? pynn_join(f, -1, FROM(y, pynn_cut(f, x, -1, size, INT32_MAX, 1)))
                                : y;
}

/* ---- CacheUpdate ---- */

/* Each batch picks its entries from the cache, one of zeros, and the update. */
static pynn_slot *cache_update(pynn_formula *f)
{
    const pynn_cache_update *d = f->node->descriptor;
    pynn_slot *cache = input_of(f, PYNN_CACHE_UPDATE_CACHE);
    pynn_slot *update = input_of(f, PYNN_CACHE_UPDATE_UPDATE);
    int32_t axis = axis_of(cache, d->axis);
    pynn_slot *held = pynn_make_size(f, cache, axis);
    pynn_slot *length = by_batch(f, PYNN_CACHE_UPDATE_LENGTH, 1);
    length = length != NULL ? binary(f, PYNN_BINARY_MAXIMUM, length, held) : held;
    pynn_slot *zeros =
        pynn_fill_with(f, pynn_make_scalar(f, cache, 0),
                       FROM(pynn_make_sizes(f, cache, 0, axis), pynn_fixed_size(f, 1),
                            pynn_make_sizes(f, cache, axis + 1, rank_of(cache))));
    pynn_slot *starts = pynn_fill_with(f, pynn_make_integer(f, 0),
                                       FROM(pynn_make_size(f, cache, 0), pynn_fixed_size(f, 1)));
    pynn_slot *places = pynn_count_to(f, length);
    pynn_slot *within =
        subtract(f, places, add(f, starts, by_batch(f, PYNN_CACHE_UPDATE_POSITIONS, 2)));
    within = d->circular ? binary(f, PYNN_BINARY_FLOOR_MOD, within, length) : within;
    pynn_slot *is_new =
        both(f, compare(f, within, PYNN_COMPARE_GREATER_OR_EQUAL, pynn_make_integer(f, 0)),
             compare(f, within, PYNN_COMPARE_LESS, pynn_make_size(f, update, axis)));
    pynn_slot *indices = choose(f, is_new, add(f, within, plus(f, held, 1)),
                                binary(f, PYNN_BINARY_MINIMUM, places, held));
    return pynn_make(f, &pynn_type_gather, &(pynn_gather){axis, 1},
                     FROM(pynn_join(f, axis, FROM(cache, zeros, update)), indices));
}

const pynn_lowering_row pynn_attention_lowerings[] = {
    {&pynn_type_attention, attention},
    {&pynn_type_rotary_embedding, rotary_embedding},
    {&pynn_type_cache_update, cache_update},
    {0},
};
