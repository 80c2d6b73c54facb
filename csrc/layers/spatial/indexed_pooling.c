#include "layers/spatial/indexed_pooling.h"

#include "base/integers.h"
#include "layers/common/copy.h"
#include "layers/common/rearrange.h"
#include "layers/common/values.h"

#include <math.h>

enum { INDEX_TYPES = PYNN_INDICES | PYNN_DTYPE(PYNN_FLOAT32) };

static const char *const padding_rule_names[] = {"explicit", "same", "same_lower", NULL};
static const char *const rounding_names[] = {"floor", "ceiling", NULL};
static const char *const indexing_names[] = {"tensor", "column_major", "window", NULL};
static const char *const layout_names[] = {"channels_last", "channels_first", NULL};

#define SHARED_FIELDS                                                                              \
    PYNN_FIELD(pynn_indexed_pooling, size, INTS), PYNN_FIELD(pynn_indexed_pooling, stride, INTS),  \
        PYNN_FIELD(pynn_indexed_pooling, dilation, INTS),                                          \
        PYNN_FIELD(pynn_indexed_pooling, padding, PAIRS),                                          \
        PYNN_FIELD(pynn_indexed_pooling, padding_rule, CHOICE, .choices = padding_rule_names),     \
        PYNN_FIELD(pynn_indexed_pooling, indexing, CHOICE, .choices = indexing_names),             \
        PYNN_FIELD(pynn_indexed_pooling, layout, CHOICE, .choices = layout_names)

static int32_t first_spatial_axis(const pynn_indexed_pooling *d)
{
    return d->layout == PYNN_NHWC ? 1 : 2;
}

/* The windows as the descriptor gives them, over a tensor of this shape. They are not placed. */
static pynn_status describe_windows(const pynn_node *node, const pynn_shape *shape,
                                    pynn_windows *windows, pynn_error *error)
{
    const pynn_indexed_pooling *d = node->descriptor;
    int32_t axes = d->size.count;
    *windows = pynn_windows_over(shape);
    if (shape->rank != axes + 2) {
        return pynn_node_invalid(node, error,
                                 "size has %d value(s), expected 2 fewer than the rank of %s", axes,
                                 pynn_shape_text(shape).text);
    }
    if ((d->stride.count != 0 && d->stride.count != axes) ||
        (d->dilation.count != 0 && d->dilation.count != axes) ||
        (d->padding.count != 0 && d->padding.count != 2 * axes)) {
        return pynn_node_invalid(
            node, error, "stride, dilation and padding must be empty or have %d entries", axes);
    }
    for (int32_t i = 0; i < axes; i++) {
        pynn_window *window = &windows->axes[first_spatial_axis(d) + i];
        window->size = d->size.values[i];
        window->stride = d->stride.count > 0 ? d->stride.values[i] : 1;
        window->dilation = d->dilation.count > 0 ? d->dilation.values[i] : 1;
        window->before = d->padding.count > 0 ? d->padding.values[2 * i] : 0;
        window->after = d->padding.count > 0 ? d->padding.values[2 * i + 1] : 0;
        if (window->size < 1 || window->stride < 1 || window->dilation < 1) {
            return pynn_node_invalid(node, error,
                                     "each size, stride and dilation must be positive");
        }
    }
    return PYNN_OK;
}

static int64_t span_of(const pynn_window *window)
{
    return ((int64_t)window->size - 1) * window->dilation + 1;
}

static pynn_status place(const pynn_node *node, pynn_window *window, pynn_error *error)
{
    const pynn_indexed_pooling *d = node->descriptor;
    pynn_padding padding = {d->padding_rule != PYNN_PADDING_EXPLICIT,
                            {{window->before, window->after}}};
    PYNN_TRY(pynn_window_place(node, &padding, 0, window, error));
    if (padding.same && d->padding_rule == PYNN_PADDING_SAME_LOWER) {
        window->before = window->after;
    }
    if (!padding.same && d->rounding == PYNN_POOL_CEILING && window->output > 0) {
        /* One more window, if it covers a remainder and starts before the padding at the end. */
        int64_t reach = (int64_t)window->before + window->input;
        window->output += (reach + window->after - span_of(window)) % window->stride != 0 &&
                          (int64_t)window->output * window->stride < reach;
    }
    return PYNN_OK;
}

pynn_status pynn_indexed_pooling_measure(const pynn_node *node, const pynn_shape *unpooled,
                                         pynn_windows *windows, pynn_error *error)
{
    const pynn_indexed_pooling *d = node->descriptor;
    PYNN_TRY(describe_windows(node, unpooled, windows, error));
    for (int32_t i = 0; i < d->size.count; i++) {
        PYNN_TRY(place(node, &windows->axes[first_spatial_axis(d) + i], error));
    }
    return PYNN_OK;
}

/* The axis that an index counts at one level, from the outermost. */
static int32_t counted_axis(const pynn_indexed_pooling *d, int32_t level)
{
    int32_t spatial = level - first_spatial_axis(d);
    bool reversed =
        d->indexing == PYNN_INDEX_COLUMN_MAJOR && spatial >= 0 && spatial < d->size.count;
    return reversed ? first_spatial_axis(d) + d->size.count - 1 - spatial : level;
}

/* ---- MaxPoolWithIndices ---- */

static const pynn_field pool_fields[] = {
    SHARED_FIELDS,
    PYNN_FIELD(pynn_indexed_pooling, rounding, CHOICE, .choices = rounding_names),
    {0},
};

static pynn_status infer_pool(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_windows windows;
    PYNN_TRY(pynn_indexed_pooling_measure(node, &node->inputs[0]->shape, &windows, error));
    outputs[PYNN_POOLED_VALUES] = outputs[PYNN_POOLED_INDICES] = pynn_windows_output(&windows);
    return PYNN_OK;
}

static void infer_pool_type(const pynn_node *node, int32_t output, pynn_tensor *info)
{
    pynn_take_type(info, output == PYNN_POOLED_VALUES ? node->inputs[0] : NULL, PYNN_INT64);
}

static pynn_status check_pool(const pynn_node *node, pynn_error *error)
{
    const pynn_indexed_pooling *d = node->descriptor;
    int32_t taps = 1;
    for (int32_t i = 0; i < d->size.count; i++) {
        PYNN_TRY(pynn_narrow_size(node, (int64_t)taps * d->size.values[i], &taps, error));
    }
    PYNN_TRY(pynn_expect_dtype_of_output(node, 0, error));
    return pynn_expect_output_dtype(node, PYNN_POOLED_INDICES, INDEX_TYPES, error);
}

void pynn_indexed_pooling_steps(const pynn_indexed_pooling *d, const pynn_windows *windows,
                                int32_t steps[PYNN_MAX_RANK])
{
    int64_t step = 1;
    for (int32_t level = windows->rank - 1; level >= 0; level--) {
        int32_t axis = counted_axis(d, level);
        const pynn_window *window = &windows->axes[axis];
        steps[axis] = (int32_t)step;
        step = pynn_min(step * (d->indexing == PYNN_INDEX_WINDOW ? window->size : window->input),
                        INT32_MAX);
    }
}

static int32_t index_of(const pynn_indexed_pooling *d, const pynn_taps *taps)
{
    int32_t steps[PYNN_MAX_RANK];
    pynn_indexed_pooling_steps(d, taps->windows, steps);
    int32_t index = 0;
    for (int32_t axis = 0; axis < taps->windows->rank; axis++) {
        index += (d->indexing == PYNN_INDEX_WINDOW ? taps->tap : taps->at)[axis] * steps[axis];
    }
    return index;
}

static bool replaces(const pynn_tensor *input, int32_t candidate, int32_t best)
{
    return pynn_stored_above(input, candidate, best) ||
           (isnan(pynn_load_real(input, candidate)) && !isnan(pynn_load_real(input, best)));
}

/* A window that covers only padding gives 0, at the index -1. */
static pynn_status run_pool(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_tensor *input = node->inputs[0];
    const pynn_tensor *values = node->outputs[PYNN_POOLED_VALUES];
    pynn_tensor indices = pynn_unscaled(node->outputs[PYNN_POOLED_INDICES]);
    pynn_windows windows;
    PYNN_TRY(pynn_indexed_pooling_measure(node, &input->shape, &windows, error));
    pynn_copy_everywhere(NULL, values);
    int32_t place_index[PYNN_MAX_RANK] = {0};
    for (int32_t i = 0, count = pynn_elements(values); i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int32_t best = -1;
        int32_t index = -1;
        pynn_taps taps = pynn_taps_begin(&windows, place_index);
        for (; taps.left > 0; pynn_taps_next(&taps)) {
            int32_t element = pynn_taps_element(&taps);
            if (best < 0 || replaces(input, element, best)) {
                best = element;
                index = index_of(node->descriptor, &taps);
            }
        }
        if (best >= 0) {
            pynn_copy_run(input, best, values, i, 1);
        }
        if (indices.dtype == PYNN_FLOAT32) {
            pynn_store_real(&indices, i, index);
        } else {
            pynn_store_integer(&indices, i, index);
        }
        pynn_index_advance(place_index, &values->shape);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_max_pool_with_indices = {
    .name = "MaxPoolWithIndices",
    .dtypes = PYNN_NUMBERS,
    .fields = pool_fields,
    .descriptor_size = sizeof(pynn_indexed_pooling),
    .inputs = pynn_one_input,
    .output_count = 2,
    .infer = infer_pool,
    .infer_type = infer_pool_type,
    .check = check_pool,
    .run = run_pool,
};

/* ---- MaxUnpool ---- */

static const pynn_field unpool_fields[] = {SHARED_FIELDS, {0}};
static const pynn_input unpool_inputs[] = {{"values"}, {"indices"}, {"shape", PYNN_OPTIONAL}, {0}};

static pynn_status infer_unpool(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_indexed_pooling *d = node->descriptor;
    pynn_shape shape = node->inputs[PYNN_UNPOOL_VALUES]->shape;
    pynn_windows windows;
    PYNN_TRY(describe_windows(node, &shape, &windows, error));
    if (node->inputs[PYNN_UNPOOL_SHAPE] != NULL) {
        PYNN_TRY(pynn_expect_elements(node, PYNN_UNPOOL_SHAPE, shape.rank, error));
        return pynn_read_shape(node, PYNN_UNPOOL_SHAPE, (pynn_ints){0}, &outputs[0], error);
    }
    for (int32_t axis = first_spatial_axis(d), end = axis + d->size.count; axis < end; axis++) {
        const pynn_window *window = &windows.axes[axis];
        int64_t overhang = span_of(window) - window->stride - window->before - window->after;
        PYNN_TRY(pynn_size_times(node, &shape.dims[axis], window->stride, error));
        PYNN_TRY(pynn_size_plus(node, &shape.dims[axis],
                                d->padding_rule == PYNN_PADDING_EXPLICIT ? overhang : 0, error));
    }
    outputs[0] = shape;
    return PYNN_OK;
}

static pynn_status check_unpool(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_UNPOOL_VALUES, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_UNPOOL_INDICES, INDEX_TYPES, error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_UNPOOL_SHAPE, PYNN_INDICES, error));
    return pynn_expect_shape(node, PYNN_UNPOOL_INDICES, node->inputs[PYNN_UNPOOL_VALUES]->shape,
                             error);
}

/* The element of the output that the index at `place_index` names, or -1 if it has none. */
static int64_t locate(const pynn_indexed_pooling *d, const pynn_windows *windows,
                      const int32_t *place_index, int64_t index)
{
    bool in_window = d->indexing == PYNN_INDEX_WINDOW;
    int64_t at[PYNN_MAX_RANK] = {0};
    for (int32_t level = windows->rank - 1; level >= 0; level--) {
        int32_t axis = counted_axis(d, level);
        const pynn_window *window = &windows->axes[axis];
        int64_t radix = in_window ? window->size : window->input;
        at[axis] = index % radix;
        index /= radix;
        if (in_window) {
            at[axis] = at[axis] * window->dilation + (int64_t)place_index[axis] * window->stride -
                       window->before;
        }
    }
    int64_t element = 0;
    for (int32_t axis = 0; axis < windows->rank; axis++) {
        if (index != 0 || at[axis] < 0 || at[axis] >= windows->axes[axis].input) {
            return -1;
        }
        element = element * windows->axes[axis].input + at[axis];
    }
    return element;
}

static pynn_status run_unpool(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_indexed_pooling *d = node->descriptor;
    const pynn_tensor *values = node->inputs[PYNN_UNPOOL_VALUES];
    pynn_tensor indices = pynn_unscaled(node->inputs[PYNN_UNPOOL_INDICES]);
    const pynn_tensor *output = node->outputs[0];
    pynn_windows windows = pynn_windows_over(&output->shape);
    if (d->indexing == PYNN_INDEX_WINDOW &&
        pynn_indexed_pooling_measure(node, &output->shape, &windows, error)) {
        return pynn_blame_values(error);
    }
    pynn_copy_everywhere(NULL, output);
    int32_t place_index[PYNN_MAX_RANK] = {0};
    for (int32_t i = 0, count = pynn_elements(values); i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        double index = pynn_load_real(&indices, i);
        bool countable = index >= 0 && index <= INT32_MAX;
        int64_t element = countable ? locate(d, &windows, place_index, (int64_t)index) : -1;
        if (element < 0) {
            return pynn_node_bad_value(node, error, "index %.0f is outside the output of shape %s",
                                       index, pynn_shape_text(&output->shape).text);
        }
        pynn_copy_run(values, i, output, element, 1);
        pynn_index_advance(place_index, &values->shape);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_max_unpool = {
    .name = "MaxUnpool",
    .dtypes = PYNN_NUMBERS,
    .fields = unpool_fields,
    .descriptor_size = sizeof(pynn_indexed_pooling),
    .inputs = unpool_inputs,
    .output_count = 1,
    .infer = infer_unpool,
    .check = check_unpool,
    .run = run_unpool,
};
