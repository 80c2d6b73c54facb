#include "layers/indexing/slices.h"

#include "base/integers.h"
#include "layers/common/copy.h"
#include "layers/common/rearrange.h"
#include "layers/common/values.h"

#define SHARED_FIELDS                                                                              \
    PYNN_FIELD(pynn_slices, window_axes, INTS), PYNN_FIELD(pynn_slices, collapsed_axes, INTS),     \
        PYNN_FIELD(pynn_slices, indexed_axes, INTS), PYNN_FIELD(pynn_slices, vector_axis, INT)

/* Where the axes of the slices come from. */
typedef struct {
    int32_t rank;
    uint32_t windows;              /* bit i: axis i runs through a box */
    int32_t source[PYNN_MAX_RANK]; /* then an axis of the data, and otherwise of the indices */
} slice_axes;

/* False unless the axes are distinct and below `rank`. */
static bool mask_of(pynn_ints axes, int32_t rank, uint32_t *mask)
{
    *mask = 0;
    for (int32_t i = 0; i < axes.count; i++) {
        if (axes.values[i] < 0 || axes.values[i] >= rank || pynn_has_bit(*mask, axes.values[i])) {
            return false;
        }
        *mask |= 1U << axes.values[i];
    }
    return true;
}

static pynn_status match_axes(const pynn_node *node, slice_axes *axes, pynn_error *error)
{
    const pynn_slices *d = node->descriptor;
    const pynn_shape *data = &node->inputs[PYNN_SLICES_DATA]->shape;
    const pynn_shape *indices = &node->inputs[PYNN_SLICES_INDICES]->shape;
    bool has_vectors = d->vector_axis >= 0 && d->vector_axis < indices->rank;
    *axes =
        (slice_axes){.rank = data->rank - d->collapsed_axes.count + indices->rank - has_vectors};
    uint32_t collapsed;
    uint32_t indexed;
    if (axes->rank > PYNN_MAX_RANK || d->vector_axis < 0 || d->vector_axis > indices->rank ||
        d->window_axes.count + d->collapsed_axes.count != data->rank ||
        !mask_of(d->window_axes, axes->rank, &axes->windows) ||
        !mask_of(d->collapsed_axes, data->rank, &collapsed) ||
        !mask_of(d->indexed_axes, data->rank, &indexed) ||
        pynn_dims_differ(has_vectors ? indices->dims[d->vector_axis] : 1, d->indexed_axes.count)) {
        return pynn_node_invalid(node, error,
                                 "the lists of axes do not fit data of shape %s and indices of "
                                 "shape %s",
                                 pynn_shape_text(data).text, pynn_shape_text(indices).text);
    }
    for (int32_t axis = 0, of_data = 0, of_indices = 0; axis < axes->rank; axis++) {
        while (pynn_has_bit(collapsed, of_data)) {
            of_data++;
        }
        of_indices += of_indices == d->vector_axis;
        axes->source[axis] = pynn_has_bit(axes->windows, axis) ? of_data++ : of_indices++;
    }
    return PYNN_OK;
}

/* The shape of the slices, for boxes of these sizes. */
static pynn_shape shape_of(const pynn_node *node, const slice_axes *axes, const int32_t *sizes)
{
    const int32_t *indices = node->inputs[PYNN_SLICES_INDICES]->shape.dims;
    pynn_shape shape = {.rank = axes->rank};
    for (int32_t axis = 0; axis < axes->rank; axis++) {
        shape.dims[axis] =
            (pynn_has_bit(axes->windows, axis) ? sizes : indices)[axes->source[axis]];
    }
    return shape;
}

/* The element of the data that one element of the slices stands for, or -1 if it is outside. With
 * `sizes`, a box of these is moved to fit. */
static int64_t locate(const pynn_node *node, const slice_axes *axes, const int32_t *place,
                      const int32_t *sizes)
{
    const pynn_slices *d = node->descriptor;
    const pynn_shape *data = &node->inputs[PYNN_SLICES_DATA]->shape;
    const pynn_tensor *indices = node->inputs[PYNN_SLICES_INDICES];
    int32_t steps[PYNN_MAX_RANK + 1] = {0};
    pynn_shape_strides(&indices->shape, steps);
    int64_t at[PYNN_MAX_RANK] = {0};
    int32_t vector = 0;
    for (int32_t axis = 0; axis < axes->rank; axis++) {
        if (pynn_has_bit(axes->windows, axis)) {
            at[axes->source[axis]] = place[axis];
        } else {
            vector += place[axis] * steps[axes->source[axis]];
        }
    }
    for (int32_t i = 0; i < d->indexed_axes.count; i++) {
        int32_t axis = d->indexed_axes.values[i];
        int64_t start = pynn_load_integer(indices, vector + i * steps[d->vector_axis]);
        at[axis] += sizes != NULL ? pynn_clamp(start, 0, data->dims[axis] - sizes[axis])
                                  : pynn_clamp(start, INT32_MIN, INT32_MAX);
    }
    int64_t element = 0;
    for (int32_t axis = 0; axis < data->rank; axis++) {
        if (at[axis] < 0 || at[axis] >= data->dims[axis]) {
            return -1;
        }
        element = element * data->dims[axis] + at[axis];
    }
    return element;
}

/* ---- GatherSlices ---- */

static const pynn_field gather_fields[] = {SHARED_FIELDS, PYNN_FIELD(pynn_slices, size, INTS), {0}};
static const pynn_input gather_inputs[] = {{"data"}, {"indices"}, {0}};

static pynn_status infer_gather(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_slices *d = node->descriptor;
    const pynn_shape *data = &node->inputs[PYNN_SLICES_DATA]->shape;
    slice_axes axes;
    PYNN_TRY(match_axes(node, &axes, error));
    if (d->size.count != data->rank) {
        return pynn_node_invalid(node, error, "size has %d value(s), expected %d", d->size.count,
                                 data->rank);
    }
    for (int32_t axis = 0; axis < data->rank; axis++) {
        int32_t size;
        PYNN_TRY(pynn_narrow_size(node, d->size.values[axis], &size, error));
        PYNN_TRY(pynn_expect_within(node, data, axis, 0, size, error));
    }
    for (int32_t i = 0; i < d->collapsed_axes.count; i++) {
        if (d->size.values[d->collapsed_axes.values[i]] != 1) {
            return pynn_node_invalid(node, error, "size must be 1 on the collapsed axis %d",
                                     d->collapsed_axes.values[i]);
        }
    }
    outputs[0] = shape_of(node, &axes, d->size.values);
    return PYNN_OK;
}

static pynn_status run_gather(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_slices *d = node->descriptor;
    const pynn_tensor *output = node->outputs[0];
    slice_axes axes;
    PYNN_TRY(match_axes(node, &axes, error));
    int32_t place[PYNN_MAX_RANK] = {0};
    for (int32_t i = 0, count = pynn_elements(output); i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        pynn_copy_run(node->inputs[PYNN_SLICES_DATA], locate(node, &axes, place, d->size.values),
                      output, i, 1);
        pynn_index_advance(place, &output->shape);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_gather_slices = {
    .name = "GatherSlices",
    .dtypes = PYNN_ANY_DTYPE,
    .fields = gather_fields,
    .descriptor_size = sizeof(pynn_slices),
    .inputs = gather_inputs,
    .output_count = 1,
    .infer = infer_gather,
    .check = pynn_check_rearrangement,
    .run = run_gather,
};

/* ---- ScatterSlices ---- */

static const pynn_field scatter_fields[] = {
    PYNN_FIELD(pynn_slices, function, CHOICE, .choices = pynn_scatter_function_names),
    SHARED_FIELDS,
    {0},
};

static const pynn_input scatter_inputs[] = {{"data"}, {"indices"}, {"updates"}, {0}};

static pynn_status check_scatter(const pynn_node *node, pynn_error *error)
{
    slice_axes axes;
    PYNN_TRY(match_axes(node, &axes, error));
    pynn_shape any_box = pynn_shape_of_rank(PYNN_MAX_RANK);
    PYNN_TRY(
        pynn_expect_shape(node, PYNN_SLICES_UPDATES, shape_of(node, &axes, any_box.dims), error));
    PYNN_TRY(pynn_expect_dtype(node, PYNN_SLICES_INDICES, PYNN_INDICES, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_SLICES_DATA, error));
    PYNN_TRY(pynn_expect_dtype_of_output(node, PYNN_SLICES_UPDATES, error));
    return pynn_check_scales(node, error);
}

static pynn_status run_scatter(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_slices *d = node->descriptor;
    const pynn_tensor *updates = node->inputs[PYNN_SLICES_UPDATES];
    const pynn_tensor *output = node->outputs[0];
    slice_axes axes;
    PYNN_TRY(match_axes(node, &axes, error));
    pynn_copy_run(node->inputs[PYNN_SLICES_DATA], 0, output, 0, pynn_elements(output));
    int32_t place[PYNN_MAX_RANK] = {0};
    for (int32_t i = 0, count = pynn_elements(updates); i < count; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int64_t element = locate(node, &axes, place, NULL);
        if (element >= 0) {
            pynn_scatter_run(d->function, updates, i, output, element, 1);
        }
        pynn_index_advance(place, &updates->shape);
    }
    return PYNN_OK;
}

const pynn_layer_type pynn_type_scatter_slices = {
    .name = "ScatterSlices",
    .dtypes = PYNN_NUMBERS | PYNN_BOOLS,
    .fields = scatter_fields,
    .descriptor_size = sizeof(pynn_slices),
    .inputs = scatter_inputs,
    .output_count = 1,
    .infer = pynn_infer_same_shape,
    .check = check_scatter,
    .run = run_scatter,
};
