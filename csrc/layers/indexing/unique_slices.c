#include "layers/indexing/unique_slices.h"

#include "base/integers.h"
#include "layers/common/expect.h"
#include "layers/common/lines.h"
#include "layers/common/values.h"

#include <math.h>

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_unique_slices, axis, INT),
    PYNN_FIELD(pynn_unique_slices, sorted, BOOL),
    {0},
};

static pynn_status read_axis(const pynn_node *node, int32_t *axis, pynn_error *error)
{
    const pynn_unique_slices *d = node->descriptor;
    return pynn_resolve_axis(node, d->axis, node->inputs[0]->shape.rank, axis, error);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    int32_t axis;
    PYNN_TRY(read_axis(node, &axis, error));
    outputs[PYNN_UNIQUE_FIRSTS] = outputs[PYNN_UNIQUE_COUNTS] = pynn_shape_of_rank(1);
    outputs[PYNN_UNIQUE_PLACES] = (pynn_shape){1, {node->inputs[0]->shape.dims[axis]}};
    return PYNN_OK;
}

static void infer_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    (void)node;
    (void)output;
    pynn_take_type(info, NULL, PYNN_INT64);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        PYNN_TRY(pynn_expect_output_dtype(node, i, PYNN_DTYPE(PYNN_INT64), error));
    }
    return PYNN_OK;
}

/* Negative, zero or positive, by the first elements that differ. */
static int compare(const pynn_tensor *input, const pynn_lines *lines, int32_t a, int32_t b)
{
    int order = 0;
    for (int32_t line = 0; order == 0 && line < lines->count; line++) {
        int32_t x = pynn_line_at(lines, line, a);
        int32_t y = pynn_line_at(lines, line, b);
        order = pynn_stored_above(input, x, y) - pynn_stored_above(input, y, x) +
                (isnan(pynn_load_real(input, x)) != 0) - (isnan(pynn_load_real(input, y)) != 0);
    }
    return order;
}

/* A merge sort, which keeps equal slices in their order. `*order` and `*spare` may trade places. */
static pynn_status sort(const pynn_tensor *input, const pynn_lines *lines, int32_t **order,
                        int32_t **spare, pynn_context *context, pynn_error *error)
{
    int64_t count = lines->length;
    for (int64_t width = 1; width < count; width *= 2) {
        int32_t *from = *order;
        PYNN_TRY(pynn_poll(context, error));
        for (int64_t start = 0; start < count; start += 2 * width) {
            int64_t middle = pynn_min(start + width, count);
            int64_t end = pynn_min(middle + width, count);
            for (int64_t at = start, left = start, right = middle; at < end; at++) {
                bool takes_left =
                    right == end ||
                    (left < middle && compare(input, lines, from[left], from[right]) <= 0);
                (*spare)[at] = from[takes_left ? left++ : right++];
            }
        }
        *order = *spare;
        *spare = from;
    }
    return PYNN_OK;
}

static pynn_status allocate(const pynn_node *node, int32_t slices, int32_t distinct,
                            pynn_context *context, pynn_error *error)
{
    for (int32_t i = 0; i < node->output_count; i++) {
        pynn_shape shape = {1, {i == PYNN_UNIQUE_PLACES ? slices : distinct}};
        PYNN_TRY(context->services->allocate(context, node->outputs[i], &shape, error));
    }
    return PYNN_OK;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_unique_slices *d = node->descriptor;
    const pynn_tensor *input = node->inputs[0];
    int32_t axis;
    PYNN_TRY(read_axis(node, &axis, error));
    pynn_lines lines = pynn_lines_of(&input->shape, axis);
    int32_t *order = pynn_scratch(context, lines.length, 2 * sizeof *order, error);
    PYNN_TRY_POINTER(order, error);
    int32_t *first_equal = order + lines.length;
    for (int32_t i = 0; i < lines.length; i++) {
        order[i] = i;
    }
    PYNN_TRY(sort(input, &lines, &order, &first_equal, context, error));
    int32_t distinct = 0;
    for (int32_t i = 0; i < lines.length; i++) {
        bool repeats = i > 0 && compare(input, &lines, order[i - 1], order[i]) == 0;
        first_equal[order[i]] = repeats ? first_equal[order[i - 1]] : order[i];
        distinct += !repeats;
    }
    PYNN_TRY(allocate(node, lines.length, distinct, context, error));
    int64_t *firsts = node->outputs[PYNN_UNIQUE_FIRSTS]->data;
    int64_t *places = node->outputs[PYNN_UNIQUE_PLACES]->data;
    int64_t *counts = node->outputs[PYNN_UNIQUE_COUNTS]->data;
    for (int32_t i = 0, found = 0; i < lines.length; i++) {
        int32_t slice = d->sorted ? order[i] : i;
        if (first_equal[slice] == slice) {
            firsts[found] = slice;
            counts[found] = 0;
            places[slice] = found++;
        }
        places[slice] = places[first_equal[slice]];
        counts[places[slice]]++;
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_unique_slices = {
    .name = "UniqueSlices",
    .flags = PYNN_SIDE_EFFECTS,
    .dtypes = PYNN_NUMBERS | PYNN_BOOLS,
    .fields = fields,
    .descriptor_size = sizeof(pynn_unique_slices),
    .inputs = pynn_one_input,
    .output_count = 3,
    .infer = infer,
    .infer_type = infer_type,
    .check = check,
    .run = run,
};
