/* The layers that move elements in ways that the format lacks, or at ranks beyond LiteRT. */
#include "formats/tflite/lower/lower.h"
#include "layers/movement/blocks.h"
#include "layers/movement/concat.h"
#include "layers/movement/pad.h"
#include "layers/movement/reorder.h"
#include "layers/movement/slice.h"
#include "layers/movement/split.h"
#include "layers/movement/transpose.h"

static const int32_t ones[PYNN_MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1};

/* Axes that stay side by side count as one. */
static pynn_slot *transpose_merged(pynn_formula *f, pynn_slot *x, const int32_t *order)
{
    int32_t rank = rank_of(x);
    int32_t group_at[PYNN_MAX_RANK + 1] = {0}; /* 1 + the place of the group that starts here */
    int32_t groups = 0;
    pynn_slot *sizes[PYNN_MAX_RANK];
    for (int32_t axis = 0; axis < rank; axis++) {
        if (axis == 0 || order[axis] != order[axis - 1] + 1) {
            group_at[order[axis]] = ++groups;
        }
        sizes[axis] = pynn_make_size(f, x, order[axis]);
    }
    if (groups == rank) {
        return NULL;
    }
    pynn_slot *merged[PYNN_MAX_RANK];
    int32_t merged_order[PYNN_MAX_RANK] = {0};
    for (int32_t first = 0, end = 1, count = 0; first < rank; first = end++) {
        while (end < rank && group_at[end] == 0) {
            end++;
        }
        merged_order[group_at[first] - 1] = count;
        merged[count++] = pynn_make_volume(f, x, first, end);
    }
    x = pynn_reshape_to(f, x, (pynn_sources){merged, groups});
    x = pynn_reorder(f, x, (pynn_ints){groups, merged_order});
    return pynn_reshape_to(f, x, (pynn_sources){sizes, rank});
}

static pynn_slot *transpose(pynn_formula *f)
{
    pynn_slot *x = input_of(f, 0);
    int32_t order[PYNN_MAX_RANK];
    if (input_of(f, 1) != NULL || !pynn_transpose_sources(f->node, order)) {
        return NULL;
    }
    if (((const pynn_transpose *)f->node->descriptor)->mappings.count == 0 ||
        pynn_is_identity((pynn_ints){rank_of(x), order})) {
        return pynn_reorder(f, x, (pynn_ints){rank_of(x), order});
    }
    return rank_of(x) > pynn_tflite_highest_rank(BUILTIN_TRANSPOSE) ? transpose_merged(f, x, order)
                                                                    : NULL;
}

static pynn_slot *strided_slice(pynn_formula *f)
{
    pynn_strided_slice d = *(const pynn_strided_slice *)f->node->descriptor;
    pynn_slot *begin = input_of(f, PYNN_STRIDED_SLICE_BEGIN);
    int32_t count = begin != NULL ? dim_of(begin, 0) : d.begin.count;
    if (d.stride.count > 0 || input_of(f, PYNN_STRIDED_SLICE_STRIDE) != NULL || count < 0 ||
        count > PYNN_MAX_RANK) {
        return NULL;
    }
    d.stride = (pynn_ints){count, ones};
    return count > 0 ? pynn_make_again(f, &d, (pynn_sources){0}) : input_of(f, 0);
}

/* Arm NN says where each input starts. They must lie end to end along one axis. */
static pynn_slot *concat(pynn_formula *f)
{
    const pynn_concat *d = f->node->descriptor;
    const pynn_shape *whole = &f->node->outputs[0]->shape;
    if (d->origins.count == 0 || !pynn_node_inputs_known(f->node)) {
        return NULL;
    }
    for (int32_t axis = 0; axis < whole->rank; axis++) {
        int64_t end = 0;
        bool fits = true;
        for (int32_t i = 0; fits && i < d->origins.count; i++) {
            int32_t size = dim_of(input_of(f, i / whole->rank), i % whole->rank);
            bool along = i % whole->rank == axis;
            fits = along ? d->origins.values[i] == end
                         : d->origins.values[i] == 0 && size == whole->dims[i % whole->rank];
            end += along ? size : 0;
        }
        if (fits) {
            return pynn_make_again(f, &(pynn_concat){axis}, (pynn_sources){0});
        }
    }
    return NULL;
}

static pynn_slot *splitter(pynn_formula *f)
{
    const pynn_splitter *d = f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    size_t rank = (size_t)rank_of(x);
    for (size_t i = 0; i < (size_t)d->count; i++) {
        pynn_slice part = {{(int32_t)rank, d->origins.values + i * rank},
                           {(int32_t)rank, d->sizes.values + i * rank}};
        f->results[i] = pynn_make(f, &pynn_type_slice, &part, FROM(x));
    }
    return f->results[0];
}

static pynn_slot *split(pynn_formula *f)
{
    pynn_split d = *(const pynn_split *)f->node->descriptor;
    pynn_slot *x = input_of(f, PYNN_SPLIT_DATA);
    bool equal = pynn_tflite_code_of(f->node) == BUILTIN_SPLIT;
    int32_t size = dim_of(x, d.axis);
    bool lacks_type = x->tensor.dtype == PYNN_INT64 && equal;
    if ((!d.uneven && !lacks_type) || input_of(f, PYNN_SPLIT_AXIS) != NULL) {
        return NULL;
    }
    d.uneven = false;
    if (!equal || (size >= 0 && size % d.count == 0 && !lacks_type)) {
        return pynn_make_again(f, &d, (pynn_sources){0});
    }
    pynn_slot *count = pynn_fixed_size(f, d.count);
    pynn_slot *part = divide(f, plus(f, pynn_make_size(f, x, d.axis), d.count - 1), count);
    pynn_slot *parts =
        pynn_make(f, &pynn_type_tile, NULL, FROM(part, pynn_fixed_size(f, d.count - 1)));
    return pynn_make_again(f, &d,
                           FROM(x, NULL, pynn_join(f, 0, FROM(parts, pynn_fixed_size(f, -1)))));
}

/* ---- Padding ---- */

/* The index that each place of a padded axis copies. */
static pynn_slot *padded_indices(pynn_formula *f, pynn_slot *size, pynn_slot *before,
                                 pynn_slot *after, pynn_pad_mode mode)
{
    pynn_slot *places = subtract(f, pynn_count_to(f, add(f, add(f, size, before), after)), before);
    pynn_slot *last = plus(f, size, -1);
    if (mode == PYNN_PAD_EDGE) {
        return binary(f, PYNN_BINARY_MINIMUM, at_least(f, places, 0), last);
    }
    if (mode == PYNN_PAD_WRAP) {
        return binary(f, PYNN_BINARY_FLOOR_MOD, places, size);
    }
    bool reflects = mode == PYNN_PAD_REFLECT;
    pynn_slot *period = at_least(f, times(f, reflects ? last : size, 2), 1);
    places = binary(f, PYNN_BINARY_FLOOR_MOD, places, period);
    return binary(f, PYNN_BINARY_MINIMUM, places,
                  subtract(f, plus(f, period, reflects ? 0 : -1), places));
}

/* Amounts that arrive at run time may be negative too. */
static pynn_slot *pad_by_input(pynn_formula *f, const pynn_pad *d)
{
    pynn_slot *x = input_of(f, PYNN_PAD_DATA);
    pynn_slot *amounts = input_of(f, PYNN_PAD_PADDING);
    if (rank_of(amounts) == 2 && pynn_tflite_code_of(f->node) != PYNN_UNKNOWN) {
        return NULL;
    }
    amounts = pynn_cast_to(f, amounts, PYNN_INT32);
    if (pynn_tflite_code_of(f->node) != PYNN_UNKNOWN) {
        amounts = pynn_reshape_to(f, amounts, FROM(pynn_make_ints(f, INTS(rank_of(x), 2))));
        return pynn_make_again(f, NULL, FROM(x, amounts));
    }
    amounts = pynn_lay_along(f, amounts, 0, 1);
    for (int32_t axis = 0; axis < rank_of(x); axis++) {
        pynn_slot *before = pynn_cut(f, amounts, 0, 2 * axis, 2 * axis + 1, 1);
        pynn_slot *after = pynn_cut(f, amounts, 0, 2 * axis + 1, 2 * axis + 2, 1);
        x = pynn_pick(f, x, axis,
                      padded_indices(f, pynn_make_size(f, x, axis), before, after, d->mode));
    }
    return x;
}

static pynn_slot *pad(pynn_formula *f)
{
    pynn_pad d = *(const pynn_pad *)f->node->descriptor;
    pynn_slot *x = input_of(f, PYNN_PAD_DATA);
    if (input_of(f, PYNN_PAD_PADDING) != NULL) {
        return pad_by_input(f, &d);
    }
    int32_t amounts[2 * PYNN_MAX_RANK] = {0};
    bool gathers = d.mode == PYNN_PAD_EDGE || d.mode == PYNN_PAD_WRAP;
    bool pads = false;
    for (int32_t i = 0; i < d.padding.count; i++) {
        int32_t size = dim_of(x, i / 2);
        amounts[i] = (int32_t)pynn_max(d.padding.values[i], 0);
        pads = pads || amounts[i] > 0;
        gathers = gathers || (d.mode != PYNN_PAD_CONSTANT && size > 0 &&
                              amounts[i] > size - (d.mode == PYNN_PAD_REFLECT));
    }
    if (!gathers && pynn_tflite_code_of(f->node) != PYNN_UNKNOWN) {
        return NULL;
    }
    for (int32_t i = 0; i < d.padding.count; i += 2) {
        const int32_t *edges = &d.padding.values[i];
        x = pynn_cut(f, x, i / 2, amounts[i] - edges[0], edges[1] < 0 ? edges[1] : INT32_MAX, 1);
        if (gathers && (amounts[i] > 0 || amounts[i + 1] > 0)) {
            x = pynn_pick(f, x, i / 2,
                          padded_indices(f, pynn_make_size(f, x, i / 2),
                                         pynn_fixed_size(f, amounts[i]),
                                         pynn_fixed_size(f, amounts[i + 1]), d.mode));
        }
    }
    d.padding.values = amounts;
    return gathers || !pads ? x : pynn_make_again(f, &d, FROM(x));
}

/* ---- Channels ---- */

pynn_slot *pynn_interleave(pynn_formula *f, pynn_slot *x, int32_t axis, int32_t groups)
{
    int32_t channels = dim_of(x, axis);
    if (channels < 0 || groups < 1) {
        return failed(f) ? x : NULL;
    }
    pynn_slot *indices = pynn_count_to(f, pynn_fixed_size(f, channels));
    indices = pynn_reshape_to(f, indices, FROM(pynn_make_ints(f, INTS(groups, channels / groups))));
    return pynn_pick(f, x, axis, pynn_lay_along(f, pynn_reorder(f, indices, INTS(1, 0)), 0, 1));
}

static pynn_slot *channel_shuffle(pynn_formula *f)
{
    const pynn_channel_shuffle *d = f->node->descriptor;
    return pynn_interleave(f, input_of(f, 0), d->axis, d->groups);
}

static pynn_slot *depth_blocks(pynn_formula *f)
{
    pynn_depth_blocks d = *(const pynn_depth_blocks *)f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    int32_t patch = d.block * d.block;
    if (!d.by_channel || d.layout != PYNN_NHWC || dim_of(x, -1) < 0) {
        return NULL;
    }
    d.by_channel = false;
    if (f->node->type == &pynn_type_space_to_depth) {
        return pynn_interleave(f, pynn_make_again(f, &d, FROM(x)), -1, patch);
    }
    return pynn_make_again(f, &d, FROM(pynn_interleave(f, x, -1, dim_of(x, -1) / patch)));
}

static pynn_slot *batch_blocks(pynn_formula *f)
{
    static const int32_t none[2 * PYNN_MAX_RANK] = {0};
    pynn_batch_blocks d = *(const pynn_batch_blocks *)f->node->descriptor;
    if (d.margins.count > 0 || input_of(f, PYNN_BLOCKS_MARGINS) != NULL || d.block.count == 0) {
        return NULL;
    }
    d.margins = (pynn_ints){2 * d.block.count, none};
    return pynn_make_again(f, &d, (pynn_sources){0});
}

/* REVERSE_V2 takes only neighbouring axes. */
static pynn_slot *reverse(pynn_formula *f)
{
    const pynn_reverse_v2 *d = f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    if (input_of(f, 1) != NULL || d->axes.count == 1) {
        return NULL;
    }
    for (int32_t i = 0; i < d->axes.count; i++) {
        x = pynn_make(f, &pynn_type_reverse_v2, &(pynn_reverse_v2){{1, &d->axes.values[i]}},
                      FROM(x));
    }
    return x;
}

const pynn_lowering_row pynn_movement_lowerings[] = {
    {&pynn_type_transpose, transpose},
    {&pynn_type_strided_slice, strided_slice, true},
    {&pynn_type_concat, concat},
    {&pynn_type_splitter, splitter},
    {&pynn_type_split, split},
    {&pynn_type_pad, pad},
    {&pynn_type_channel_shuffle, channel_shuffle},
    {&pynn_type_space_to_depth, depth_blocks},
    {&pynn_type_depth_to_space, depth_blocks},
    {&pynn_type_space_to_batch_nd, batch_blocks},
    {&pynn_type_batch_to_space_nd, batch_blocks},
    {&pynn_type_reverse_v2, reverse},
    {0},
};
