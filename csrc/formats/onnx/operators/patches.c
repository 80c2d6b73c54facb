/* Col2Im and DeformConv, which place each tap of each window by its coordinates. */
#include "base/integers.h"
#include "formats/onnx/compose.h"
#include "formats/onnx/operators/window.h"
#include "layers/matrix/convolution.h"
#include "layers/movement/slice.h"
#include "layers/spatial/grid_sample.h"

enum { MOST_AXES = PYNN_MAX_RANK - 2 };

/* Windows over an image. Each slot is an int64 vector with a value for each spatial axis. */
typedef struct {
    int32_t axes;
    pynn_slot *taps;
    pynn_slot *stride;
    pynn_slot *dilation;
    pynn_slot *before; /* padding */
    pynn_slot *padded; /* the image's size with all padding */
    pynn_slot *count;  /* of windows */
} windows;

static pynn_slot *attribute_vector(pynn_onnx_op *op, const char *name, int32_t count, int32_t least)
{
    int32_t values[2 * MOST_AXES];
    const int32_t *given = pynn_onnx_window_numbers(op, name, count, least);
    for (int32_t i = 0; i < count; i++) {
        values[i] = given != NULL ? given[i] : least;
    }
    return pynn_onnx_vector(op, (pynn_ints){count, values});
}

static windows windows_of(pynn_onnx_op *op, int32_t axes, pynn_slot *image, pynn_slot *taps)
{
    windows w = {axes, taps};
    w.stride = attribute_vector(op, "strides", axes, 1);
    w.dilation = attribute_vector(op, "dilations", axes, 1);
    pynn_slot *pads = attribute_vector(op, "pads", 2 * axes, 0);
    w.before = pynn_onnx_span(op, pads, 0, axes);
    pynn_slot *padding = pynn_onnx_add(op, w.before, pynn_onnx_span(op, pads, axes, 2 * axes));
    w.padded = pynn_onnx_add(op, image, padding);
    pynn_slot *reach = pynn_onnx_mul(op, pynn_onnx_with(op, PYNN_BINARY_SUB, taps, 1), w.dilation);
    pynn_slot *starts = pynn_onnx_sub(op, w.padded, reach);
    pynn_slot *last = pynn_onnx_binary(op, PYNN_BINARY_FLOOR_DIV,
                                       pynn_onnx_with(op, PYNN_BINARY_SUB, starts, 1), w.stride);
    w.count = pynn_onnx_with(op, PYNN_BINARY_ADD, last, 1);
    return w;
}

/* As a vector of one element. */
static pynn_slot *product(pynn_onnx_op *op, pynn_slot *vector)
{
    return pynn_onnx_reduce(op, PYNN_REDUCE_PROD, vector, PYNN_LIST(0), true);
}

/* Reshapes to the sizes of several vectors. */
static pynn_slot *arrange(pynn_onnx_op *op, pynn_slot *x, pynn_onnx_sources sizes)
{
    return pynn_onnx_reshape_to(op, x, pynn_onnx_concat(op, sizes, 0));
}

/* (product of sizes, axes): all multiples of `steps` in a grid of these sizes, row by row. */
static pynn_slot *lattice(pynn_onnx_op *op, int32_t axes, pynn_slot *sizes, pynn_slot *steps)
{
    pynn_slot *total = pynn_onnx_squeeze(op, product(op, sizes), 0);
    pynn_slot *rest = pynn_onnx_unsqueeze(op, pynn_onnx_count_to(op, total), 1);
    pynn_slot *columns[MOST_AXES];
    for (int32_t axis = axes - 1; axis >= 0; axis--) {
        pynn_slot *size = pynn_onnx_span(op, sizes, axis, axis + 1);
        pynn_slot *outer = pynn_onnx_div(op, rest, size);
        columns[axis] = pynn_onnx_sub(op, rest, pynn_onnx_mul(op, outer, size));
        rest = outer;
    }
    return pynn_onnx_mul(op, pynn_onnx_concat(op, (pynn_onnx_sources){columns, axes}, 1), steps);
}

/* (taps, windows, axes): where each tap lies in the padded image. */
static pynn_slot *coordinates(pynn_onnx_op *op, const windows *w)
{
    pynn_slot *taps = pynn_onnx_unsqueeze(op, lattice(op, w->axes, w->taps, w->dilation), 1);
    return pynn_onnx_add(op, taps, lattice(op, w->axes, w->count, w->stride));
}

/* The columns are summed into a padded image whose samples and channels are its last axes. */
static void map_columns_to_image(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *image = pynn_onnx_input(op, 1);
    int32_t axes = pynn_elements(pynn_onnx_info(op, image));
    if (axes < 1 || axes > MOST_AXES) {
        pynn_onnx_refuse(op, "image_shape must have a known length from 1 to %d", MOST_AXES);
        return;
    }
    windows w = windows_of(op, axes, image, pynn_onnx_input(op, 2));
    pynn_slot *shape = pynn_onnx_shape(op, x);
    pynn_slot *taps = product(op, w.taps);
    pynn_slot *samples = pynn_onnx_span(op, shape, 0, 1);
    pynn_slot *channels = pynn_onnx_div(op, pynn_onnx_span(op, shape, 1, 2), taps);
    x = arrange(op, x, PYNN_FROM(samples, channels, taps, pynn_onnx_span(op, shape, 2, 3)));
    x = pynn_onnx_transpose(op, x, PYNN_LIST(2, 3, 0, 1));
    pynn_slot *sizes = pynn_onnx_concat(op, PYNN_FROM(w.padded, samples, channels), 0);
    pynn_slot *zeros = pynn_onnx_fill(op, sizes, pynn_onnx_scalar(op, x, 0));
    pynn_slot *sums =
        pynn_onnx_layer(op, &pynn_type_scatter_nd, &(pynn_scatter_nd){PYNN_SCATTER_ADD},
                        PYNN_FROM(zeros, coordinates(op, &w), x));
    pynn_slot *y = pynn_onnx_layer(op, &pynn_type_strided_slice, NULL,
                                   PYNN_FROM(sums, w.before, pynn_onnx_add(op, w.before, image)));
    int32_t order[PYNN_MAX_RANK];
    for (int32_t axis = 0; axis < axes + 2; axis++) {
        order[axis] = (axis + axes) % (axes + 2);
    }
    pynn_onnx_output(op, 0, pynn_onnx_transpose(op, y, (pynn_ints){axes + 2, order}));
}

/* ---- DeformConv ---- */

enum { X, WEIGHTS, OFFSETS, BIAS, MASK };

/* (images, taps, windows, axes): the moved taps in GridSample's coordinates. */
static pynn_slot *moved_taps(pynn_onnx_op *op, const windows *w, pynn_slot *images, pynn_slot *size)
{
    pynn_slot *offsets = pynn_onnx_input(op, OFFSETS);
    pynn_slot *axes = pynn_onnx_vector(op, PYNN_LIST(w->axes));
    pynn_slot *taps = product(op, w->taps);
    offsets = arrange(op, offsets, PYNN_FROM(images, taps, axes, product(op, w->count)));
    offsets =
        pynn_onnx_transpose(op, pynn_onnx_cast(op, offsets, PYNN_FLOAT32), PYNN_LIST(0, 1, 3, 2));
    pynn_slot *pixels =
        pynn_onnx_cast(op, pynn_onnx_sub(op, coordinates(op, w), w->before), PYNN_FLOAT32);
    pynn_slot *half = pynn_onnx_scale(op, pynn_onnx_cast(op, size, PYNN_FLOAT32), 0.5);
    pynn_slot *centred = pynn_onnx_sub(op, pixels, pynn_onnx_with(op, PYNN_BINARY_SUB, half, 0.5));
    return pynn_onnx_reverse(op, pynn_onnx_div(op, pynn_onnx_add(op, offsets, centred), half), -1);
}

/* Each group of channels that shares offsets is sampled as an image of its own. The samples of a
 * window then become the channels of one pixel, for a pointwise convolution. */
static void map_deformable_convolution(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, X);
    pynn_slot *weights = pynn_onnx_input(op, WEIGHTS);
    int32_t axes = pynn_onnx_require_rank(op, weights) - 2;
    int32_t groups = pynn_onnx_int(op, "offset_group", 1);
    if (axes < 1 || axes > PYNN_MAX_SPATIAL_AXES) {
        pynn_onnx_refuse(op, "it has %d spatial axes, expected 1 to 3", axes);
        return;
    }
    if (groups < 1) {
        pynn_onnx_invalid(op, "offset_group is %d, expected at least 1", groups);
    }
    pynn_onnx_check_groups(op, x, weights);
    pynn_slot *shape = pynn_onnx_shape(op, x);
    pynn_slot *samples = pynn_onnx_span(op, shape, 0, 1);
    pynn_slot *channels = pynn_onnx_span(op, shape, 1, 2);
    pynn_slot *size = pynn_onnx_span(op, shape, 2, INT32_MAX);
    pynn_slot *filters = pynn_onnx_shape(op, weights);
    windows w = windows_of(op, axes, size, pynn_onnx_span(op, filters, 2, INT32_MAX));
    pynn_slot *taps = product(op, w.taps);
    pynn_slot *count = product(op, w.count);
    pynn_slot *images = pynn_onnx_with(op, PYNN_BINARY_MUL, samples, groups);
    pynn_slot *shared = pynn_onnx_with(op, PYNN_BINARY_DIV, channels, groups);
    pynn_slot *one = pynn_onnx_vector(op, PYNN_LIST(1));

    const int32_t row[] = {1, 1, axes}; /* the grid has the image's rank */
    pynn_slot *ending = pynn_onnx_vector(op, (pynn_ints){axes, row + PYNN_COUNT_OF(row) - axes});
    pynn_slot *grid = arrange(op, moved_taps(op, &w, images, size),
                              PYNN_FROM(images, pynn_onnx_mul(op, taps, count), ending));
    x = arrange(op, x, PYNN_FROM(images, shared, size));
    x = pynn_onnx_layer(op, &pynn_type_grid_sample, &(pynn_grid_sample){PYNN_SAMPLE_LINEAR},
                        PYNN_FROM(x, grid));
    if (pynn_onnx_has_input(op, MASK)) {
        pynn_slot *mask =
            arrange(op, pynn_onnx_input(op, MASK), PYNN_FROM(images, one, taps, count));
        x = pynn_onnx_mul(op, arrange(op, x, PYNN_FROM(images, shared, taps, count)), mask);
    }

    x = arrange(op, x, PYNN_FROM(samples, pynn_onnx_mul(op, channels, taps), one, count));
    weights = pynn_onnx_reshape(op, weights, PYNN_LIST(0, -1, 1, 1));
    pynn_convolution pointwise = {.stride = {1, 1}, .dilation = {1, 1}, .layout = PYNN_NCHW};
    pynn_slot *y = pynn_onnx_layer(op, &pynn_type_convolution2d, &pointwise,
                                   PYNN_FROM(x, weights, pynn_onnx_input(op, BIAS)));
    pynn_onnx_output(
        op, 0, arrange(op, y, PYNN_FROM(samples, pynn_onnx_span(op, filters, 0, 1), w.count)));
}

const pynn_onnx_mapping pynn_onnx_patches_operators[] = {
    {"Col2Im", map_columns_to_image, 3, 3},
    {"DeformConv", map_deformable_convolution, 3, 5},
    {0},
};
