/* Gathering and scattering. The operators take no negative index, and none updates a tensor. */
#include "formats/tflite/lower/lower.h"
#include "layers/indexing/elements.h"
#include "layers/indexing/gather.h"
#include "layers/indexing/scatter.h"
#include "layers/reduction/segment_reduce.h"
#include "tensor/blocks.h"
#include "tensor/elements.h"

static bool may_be_negative(const pynn_slot *indices)
{
    const pynn_tensor *tensor = &indices->tensor;
    bool negative = tensor->data == NULL;
    for (int32_t i = 0; !negative && i < pynn_elements(tensor); i++) {
        negative = pynn_load_integer(tensor, i) < 0;
    }
    return negative;
}

/* `sizes` broadcast to the indices without changing their rank. */
static pynn_slot *from_start(pynn_formula *f, pynn_slot *indices, pynn_slot *sizes)
{
    bool negative = may_be_negative(indices);
    indices = pynn_cast_to(f, indices, PYNN_INT32);
    if (!negative) {
        return indices;
    }
    sizes = rank_of(indices) == 0 ? pynn_make(f, &pynn_type_reshape, NULL, FROM(sizes)) : sizes;
    return choose(f, is_below(f, indices, 0), add(f, indices, sizes), indices);
}

static bool dequantizes(const pynn_node *node)
{
    return node->inputs[PYNN_GATHER_DATA]->dtype != node->outputs[0]->dtype;
}

static pynn_slot *gather(pynn_formula *f)
{
    pynn_gather d = *(const pynn_gather *)f->node->descriptor;
    pynn_slot *x = input_of(f, PYNN_GATHER_DATA);
    if (!d.negative_indices) {
        return dequantizes(f->node) ? pynn_lower_lookup(f) : NULL;
    }
    d.negative_indices = false;
    pynn_slot *indices =
        from_start(f, input_of(f, PYNN_GATHER_INDICES), pynn_make_size(f, x, d.axis));
    return pynn_make_again(f, &d, FROM(x, indices));
}

/* The number of the slice that each row of coordinates picks, along axes `first` on of `x`. */
static pynn_slot *slice_numbers(pynn_formula *f, pynn_slot *indices, pynn_slot *x, int32_t first,
                                bool from_end)
{
    int32_t depth = dim_of(indices, -1);
    pynn_slot *steps[PYNN_MAX_RANK];
    if (depth < 1 || depth > PYNN_MAX_RANK) {
        return NULL;
    }
    for (int32_t i = 0; i < depth; i++) {
        steps[i] = pynn_make_volume(f, x, first + i + 1, first + depth);
    }
    indices = from_end ? from_start(f, indices, pynn_make_sizes(f, x, first, first + depth))
                       : pynn_cast_to(f, indices, PYNN_INT32);
    pynn_slot *terms = multiply(f, indices, pynn_join(f, 0, (pynn_sources){steps, depth}));
    return pynn_make(f, &pynn_type_reduce, &(pynn_reduce){PYNN_REDUCE_SUM, INTS(-1)}, FROM(terms));
}

static pynn_slot *gather_nd(pynn_formula *f)
{
    pynn_gather d = *(const pynn_gather *)f->node->descriptor;
    pynn_slot *x = input_of(f, PYNN_GATHER_DATA);
    pynn_slot *indices = input_of(f, PYNN_GATHER_INDICES);
    int32_t depth = dim_of(indices, -1);
    if (d.batch_dims == 0 && !d.negative_indices) {
        return dequantizes(f->node) ? pynn_lower_lookup(f) : NULL;
    }
    if (d.batch_dims == 0 && depth >= 0) {
        return pynn_make_again(f, &(pynn_gather){0},
                               FROM(x, from_start(f, indices, pynn_make_sizes(f, x, 0, depth))));
    }
    int32_t first = d.batch_dims;
    pynn_slot *numbers = slice_numbers(f, indices, x, first, d.negative_indices);
    x = pynn_reshape_to(f, x,
                        FROM(pynn_make_sizes(f, x, 0, first),
                             pynn_make_volume(f, x, first, first + depth),
                             pynn_make_sizes(f, x, first + depth, rank_of(x))));
    return numbers != NULL
               ? pynn_make(f, &pynn_type_gather, &(pynn_gather){first, first}, FROM(x, numbers))
               : NULL;
}

/* The element of the flattened data that each index of GatherElements stands for. */
static pynn_slot *element_numbers(pynn_formula *f)
{
    pynn_slot *x = input_of(f, 0);
    pynn_slot *indices = input_of(f, 1);
    int32_t along = axis_of(x, ((const pynn_indexed_elements *)f->node->descriptor)->axis);
    int32_t rank = rank_of(x);
    pynn_slot *numbers = multiply(f, from_start(f, indices, pynn_make_size(f, x, along)),
                                  pynn_make_volume(f, x, along + 1, rank));
    for (int32_t axis = 0; axis < rank; axis++) {
        if (axis != along && dim_of(indices, axis) != 1) {
            pynn_slot *places = multiply(f, pynn_count_to(f, pynn_make_size(f, indices, axis)),
                                         pynn_make_volume(f, x, axis + 1, rank));
            numbers = add(f, numbers, pynn_lay_along(f, places, axis, rank));
        }
    }
    return numbers;
}

static pynn_slot *flatten(pynn_formula *f, pynn_slot *x)
{
    return pynn_lay_along(f, x, 0, 1);
}

static pynn_slot *gather_elements(pynn_formula *f)
{
    return pynn_pick(f, flatten(f, input_of(f, 0)), 0, element_numbers(f));
}

/* Row i of `updates` goes to row `numbers[i]` of `rows`. With the updates after the rows, each
 * result is a reduction of a segment; or, to replace, the last of its segment. */
static pynn_slot *scatter_rows(pynn_formula *f, pynn_scatter_function function, pynn_slot *rows,
                               pynn_slot *numbers, pynn_slot *updates)
{
    static const pynn_segment_function reductions[] = {
        [PYNN_SCATTER_UPDATE] = PYNN_SEGMENT_MAX, [PYNN_SCATTER_ADD] = PYNN_SEGMENT_SUM,
        [PYNN_SCATTER_SUB] = PYNN_SEGMENT_SUM,    [PYNN_SCATTER_MAX] = PYNN_SEGMENT_MAX,
        [PYNN_SCATTER_MIN] = PYNN_SEGMENT_MIN,    [PYNN_SCATTER_MUL] = PYNN_SEGMENT_PROD,
    };
    if (function != PYNN_SCATTER_UPDATE && pynn_is_quantized(&rows->tensor)) {
        rows = pynn_cast_to(f, rows, PYNN_FLOAT32);
    }
    updates = pynn_convert(f, updates, &rows->tensor);
    updates = function == PYNN_SCATTER_SUB ? unary(f, PYNN_UNARY_NEG, updates) : updates;
    pynn_slot *count = pynn_make_size(f, rows, 0);
    pynn_slot *segments = pynn_join(f, 0, FROM(pynn_count_to(f, count), numbers));
    pynn_slot *all = pynn_join(f, 0, FROM(rows, updates));
    bool replaces = function == PYNN_SCATTER_UPDATE;
    pynn_slot *values = replaces ? pynn_count_to(f, pynn_make_size(f, segments, 0)) : all;
    pynn_slot *reduced =
        pynn_make(f, &pynn_type_segment_reduce, &(pynn_segment_reduce){reductions[function], -1},
                  FROM(values, segments, count));
    return replaces ? pynn_pick(f, all, 0, reduced) : reduced;
}

static pynn_slot *scatter_elements(pynn_formula *f)
{
    const pynn_indexed_elements *d = f->node->descriptor;
    pynn_slot *x = input_of(f, 0);
    pynn_slot *y = scatter_rows(f, d->function, flatten(f, x), flatten(f, element_numbers(f)),
                                flatten(f, input_of(f, 2)));
    return pynn_reshape_to(f, y, FROM(pynn_make_shape(f, x)));
}

static pynn_slot *scatter_nd(pynn_formula *f)
{
    const pynn_scatter_nd *d = f->node->descriptor;
    pynn_slot *x = input_of(f, PYNN_SCATTER_DATA);
    pynn_slot *indices = input_of(f, PYNN_SCATTER_INDICES);
    pynn_slot *updates = input_of(f, PYNN_SCATTER_UPDATES);
    if ((pynn_tflite_code_of(f->node) != PYNN_UNKNOWN && !d->negative_indices) ||
        (d->stored_values && pynn_is_quantized(&updates->tensor))) {
        return NULL;
    }
    if (x == NULL) {
        pynn_slot *shape = pynn_cast_to(f, input_of(f, PYNN_SCATTER_SHAPE), PYNN_INT32);
        x = pynn_fill_with(f, pynn_make_scalar(f, f->root->outputs, 0),
                           FROM(shape != NULL ? shape : pynn_make_ints(f, d->shape)));
    }
    pynn_slot *numbers = slice_numbers(f, indices, x, 0, d->negative_indices);
    if (numbers == NULL) {
        return NULL;
    }
    numbers = flatten(f, numbers);
    int32_t depth = dim_of(indices, -1);
    pynn_slot *length = pynn_make_volume(f, x, depth, rank_of(x));
    pynn_slot *rows = pynn_reshape_to(f, x, FROM(pynn_make_volume(f, x, 0, depth), length));
    updates = pynn_reshape_to(f, updates, FROM(pynn_make_size(f, numbers, 0), length));
    return pynn_reshape_to(f, scatter_rows(f, d->function, rows, numbers, updates),
                           FROM(pynn_make_shape(f, x)));
}

const pynn_lowering_row pynn_indexing_lowerings[] = {
    {&pynn_type_gather_nd, gather_nd},
    {&pynn_type_gather, gather},
    {&pynn_type_gather_elements, gather_elements},
    {&pynn_type_scatter_elements, scatter_elements},
    {&pynn_type_scatter_nd, scatter_nd},
    {0},
};
