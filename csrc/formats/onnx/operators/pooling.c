/* The pooling operators. */
#include "base/integers.h"
#include "formats/onnx/compose.h"
#include "formats/onnx/operators/window.h"
#include "layers/spatial/indexed_pooling.h"
#include "layers/spatial/reduce_window.h"

#include <string.h>

static pynn_onnx_window window_of(pynn_onnx_op *op)
{
    pynn_onnx_require(op, "kernel_shape");
    return pynn_onnx_window_of(op, pynn_onnx_ints(op, "kernel_shape").count + 2);
}

static bool is_dilated(const pynn_onnx_window *w)
{
    return w->dilation[0] > 1 || w->dilation[1] > 1 || w->dilation[2] > 1;
}

/* With auto_pad, ceil_mode plays no part. */
static bool rounds_up(pynn_onnx_op *op)
{
    return pynn_onnx_flag(op, "ceil_mode", false) && pynn_onnx_auto_pad_of(op) == PYNN_ONNX_NOTSET;
}

static pynn_slot *pooling_layer(pynn_onnx_op *op, const pynn_onnx_window *w, pynn_pooling d,
                                pynn_slot *x)
{
    d.padding = w->padding;
    d.layout = PYNN_NCHW;
    memcpy(d.size, w->size, sizeof d.size);
    memcpy(d.stride, w->stride, sizeof d.stride);
    return pynn_onnx_layer(op, w->axes == 3 ? &pynn_type_pooling3d : &pynn_type_pooling2d, &d,
                           PYNN_FROM(x));
}

static int32_t span_of(const pynn_onnx_window *w, int32_t axis)
{
    return (int32_t)pynn_min(((int64_t)w->size[axis] - 1) * w->dilation[axis] + 1, INT32_MAX);
}

/* What ceil_mode adds after the padding: just enough for every window that starts before the
 * input's end. */
static pynn_padding overhang_of(pynn_onnx_op *op, const pynn_onnx_window *w)
{
    pynn_padding overhang = {0};
    for (int32_t axis = 0; axis < w->axes && rounds_up(op); axis++) {
        overhang.amounts[axis][1] = (int32_t)pynn_min(
            w->stride[axis] - 1, span_of(w, axis) - 1 - w->padding.amounts[axis][1]);
    }
    return overhang;
}

/* Under auto_pad that is span - 1 - (size - 1) % stride in all, with the odd element after. */
static pynn_slot *add_padding(pynn_onnx_op *op, const pynn_onnx_window *w, pynn_slot *x)
{
    if (!w->padding.same) {
        return pynn_onnx_pad_spatial(op, w, x, &w->padding);
    }
    const int32_t reach[] = {span_of(w, 0) - 1, span_of(w, 1) - 1, span_of(w, 2) - 1};
    pynn_slot *size = pynn_onnx_span(op, pynn_onnx_shape(op, x), 2, INT32_MAX);
    pynn_slot *spare =
        pynn_onnx_binary(op, PYNN_BINARY_FLOOR_MOD, pynn_onnx_with(op, PYNN_BINARY_SUB, size, 1),
                         pynn_onnx_vector(op, (pynn_ints){w->axes, w->stride}));
    pynn_slot *total = pynn_onnx_sub(op, pynn_onnx_vector(op, (pynn_ints){w->axes, reach}), spare);
    total = pynn_onnx_with(op, PYNN_BINARY_MAXIMUM, total, 0);
    pynn_slot *before = pynn_onnx_with(op, PYNN_BINARY_DIV, total, 2);
    return pynn_onnx_pad_computed(op, x, before, pynn_onnx_sub(op, total, before));
}

static pynn_slot *dilated_sums(pynn_onnx_op *op, const pynn_onnx_window *w, pynn_slot *padded)
{
    int32_t lists[3][PYNN_MAX_RANK] = {{1, 1}, {1, 1}, {1, 1}};
    memcpy(lists[0] + 2, w->size, sizeof w->size);
    memcpy(lists[1] + 2, w->stride, sizeof w->stride);
    memcpy(lists[2] + 2, w->dilation, sizeof w->dilation);
    int32_t rank = w->axes + 2;
    pynn_reduce_window d = {PYNN_WINDOW_SUM, {rank, lists[0]}, {rank, lists[1]}, {rank, lists[2]}};
    pynn_padding overhang = overhang_of(op, w);
    pynn_slot *x = pynn_onnx_pad_spatial(op, w, padded, &overhang);
    return pynn_onnx_layer(op, &pynn_type_reduce_window, &d,
                           PYNN_FROM(x, pynn_onnx_scalar(op, x, 0)));
}

/* The sums of the values over the sums of ones in the places that count. */
static pynn_slot *dilated_averages(pynn_onnx_op *op, const pynn_onnx_window *w, pynn_slot *x)
{
    bool counts_padding = pynn_onnx_flag(op, "count_include_pad", false);
    pynn_slot *padded = add_padding(op, w, x);
    pynn_slot *counted = pynn_onnx_shape(op, counts_padding ? padded : x);
    pynn_slot *ones = pynn_onnx_fill(op, counted, pynn_onnx_scalar(op, x, 1));
    pynn_slot *counts = dilated_sums(op, w, counts_padding ? ones : add_padding(op, w, ones));
    return pynn_onnx_div(op, dilated_sums(op, w, padded), counts);
}

/* The descriptor of the layers that have indices, which take any number of spatial axes. */
static pynn_indexed_pooling indexed_pooling_of(pynn_onnx_op *op)
{
    static const pynn_padding_rule rules[] = {[PYNN_ONNX_NOTSET] = PYNN_PADDING_EXPLICIT,
                                              [PYNN_ONNX_SAME_UPPER] = PYNN_PADDING_SAME,
                                              [PYNN_ONNX_SAME_LOWER] = PYNN_PADDING_SAME_LOWER,
                                              [PYNN_ONNX_VALID] = PYNN_PADDING_EXPLICIT};
    pynn_onnx_require(op, "kernel_shape");
    pynn_ints size = pynn_onnx_ints(op, "kernel_shape");
    pynn_onnx_auto_pad auto_pad = pynn_onnx_auto_pad_of(op);
    int32_t count = auto_pad == PYNN_ONNX_NOTSET ? size.count : 0;
    const int32_t *pads = count > 0 ? pynn_onnx_window_numbers(op, "pads", 2 * count, 0) : NULL;
    int32_t *padding = pynn_onnx_alloc(op, size.count, 2 * sizeof *padding);
    if (padding == NULL) {
        return (pynn_indexed_pooling){0};
    }
    for (int32_t i = 0; pads != NULL && i < 2 * count; i++) {
        padding[i] = pads[i / 2 + i % 2 * count];
    }
    return (pynn_indexed_pooling){
        size,
        pynn_onnx_ints(op, "strides"),
        pynn_onnx_ints(op, "dilations"),
        {2 * count, padding},
        rules[auto_pad],
        rounds_up(op) ? PYNN_POOL_CEILING : PYNN_POOL_FLOOR,
        pynn_onnx_flag(op, "storage_order", false) ? PYNN_INDEX_COLUMN_MAJOR : PYNN_INDEX_TENSOR,
        PYNN_NCHW,
    };
}

static pynn_slot *max_pool_with_indices(pynn_onnx_op *op, pynn_slot *x)
{
    pynn_indexed_pooling d = indexed_pooling_of(op);
    return pynn_onnx_layer(op, &pynn_type_max_pool_with_indices, &d, PYNN_FROM(x));
}

pynn_slot *pynn_onnx_pool(pynn_onnx_op *op, pynn_pool_kind kind, pynn_slot *x,
                          const pynn_tensor *encoding)
{
    pynn_onnx_window w = window_of(op);
    if (is_dilated(&w) && kind == PYNN_POOL_MAX) {
        return pynn_onnx_encode(op, max_pool_with_indices(op, x), encoding);
    }
    pynn_pooling d = {
        kind,
        .padding_method = pynn_onnx_flag(op, "count_include_pad", false) ? PYNN_POOL_IGNORE_VALUE
                                                                         : PYNN_POOL_EXCLUDE,
        .rounding = rounds_up(op) ? PYNN_POOL_CEILING : PYNN_POOL_FLOOR,
    };
    x = pynn_onnx_window_enter(op, &w, x);
    pynn_slot *y = is_dilated(&w) ? dilated_averages(op, &w, x) : pooling_layer(op, &w, d, x);
    return pynn_onnx_window_leave(op, &w, pynn_onnx_encode(op, y, encoding));
}

static void map_pool(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    bool many_axes = pynn_onnx_ints(op, "kernel_shape").count > PYNN_MAX_SPATIAL_AXES;
    bool indices = op->mapping->variant == PYNN_POOL_MAX && (pynn_onnx_wants(op, 1) || many_axes);
    pynn_slot *y =
        indices ? max_pool_with_indices(op, x) : pynn_onnx_pool(op, op->mapping->variant, x, NULL);
    pynn_onnx_output(op, 0, y);
    if (indices) {
        pynn_onnx_output(op, 1, pynn_onnx_sibling(y, PYNN_POOLED_INDICES));
    }
}

static void map_max_unpool(pynn_onnx_op *op)
{
    pynn_indexed_pooling d = indexed_pooling_of(op);
    pynn_onnx_emit(op, &pynn_type_max_unpool, &d);
}

/* |x|^p, and the p-th root. */
static pynn_slot *power(pynn_onnx_op *op, pynn_slot *x, bool root)
{
    int32_t p = pynn_onnx_int(op, "p", 2);
    if (p < 1) {
        pynn_onnx_invalid(op, "p is %d, expected at least 1", p);
    }
    if (p == 2) {
        return pynn_onnx_unary(op, root ? PYNN_UNARY_SQRT : PYNN_UNARY_SQUARE, x);
    }
    x = root ? x : pynn_onnx_unary(op, PYNN_UNARY_ABS, x);
    return p <= 1 ? x : pynn_onnx_with(op, PYNN_BINARY_POWER, x, root ? 1.0 / p : p);
}

static void map_lp_pool(pynn_onnx_op *op)
{
    pynn_onnx_window w = window_of(op);
    pynn_slot *x = pynn_onnx_window_enter(op, &w, power(op, pynn_onnx_input(op, 0), false));
    if (is_dilated(&w)) {
        x = dilated_sums(op, &w, add_padding(op, &w, x));
    } else {
        pynn_padding overhang = overhang_of(op, &w);
        double taps = 1;
        for (int32_t axis = 0; axis < w.axes; axis++) {
            w.padding.amounts[axis][1] += overhang.amounts[axis][1];
            taps *= w.size[axis];
        }
        pynn_pooling d = {PYNN_POOL_AVERAGE, .padding_method = PYNN_POOL_IGNORE_VALUE};
        x = pooling_layer(op, &w, d, x);
        x = pynn_onnx_scale(op, x, taps);
    }
    pynn_onnx_output(op, 0, power(op, pynn_onnx_window_leave(op, &w, x), true));
}

/* Without a rank, the spatial axes are pooled as one. */
static void map_global_pool(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    int32_t rank = pynn_onnx_rank(op, x);
    int32_t count = rank != PYNN_UNKNOWN ? (int32_t)pynn_max(rank - 2, 0) : 1;
    pynn_reduce d = {op->mapping->variant, pynn_axis_range(2, count), .keep_dims = true,
                     .listed_only = true};
    bool norm = d.function == PYNN_REDUCE_SUM;
    pynn_slot *y = rank != PYNN_UNKNOWN ? x : pynn_onnx_reshape(op, x, PYNN_LIST(0, 0, -1));
    y = pynn_onnx_layer(op, &pynn_type_reduce, &d, PYNN_FROM(norm ? power(op, y, false) : y));
    if (rank == PYNN_UNKNOWN) {
        pynn_slot *shape = pynn_onnx_shape(op, x);
        pynn_slot *sizes = pynn_onnx_span(op, shape, 2, INT32_MAX);
        pynn_slot *ones = pynn_onnx_with(op, PYNN_BINARY_MINIMUM, sizes, 1);
        shape = pynn_onnx_concat(op, PYNN_FROM(pynn_onnx_span(op, shape, 0, 2), ones), 0);
        y = pynn_onnx_reshape_to(op, y, shape);
    }
    pynn_onnx_output(op, 0, norm ? power(op, y, true) : y);
}

const pynn_onnx_mapping pynn_onnx_pooling_operators[] = {
    {"AveragePool", map_pool, 1, 1, PYNN_POOL_AVERAGE},
    {"GlobalAveragePool", map_global_pool, 1, 1, PYNN_REDUCE_MEAN},
    {"GlobalLpPool", map_global_pool, 1, 1, PYNN_REDUCE_SUM},
    {"GlobalMaxPool", map_global_pool, 1, 1, PYNN_REDUCE_MAX},
    {"LpPool", map_lp_pool, 1, 1},
    {"MaxPool", map_pool, 1, 1, PYNN_POOL_MAX},
    {"MaxUnpool", map_max_unpool, 2, 3},
    {0},
};
