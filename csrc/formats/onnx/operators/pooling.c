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
static bool rounds_up(pynn_onnx_op *op, const pynn_onnx_window *w)
{
    return pynn_onnx_flag(op, "ceil_mode", false) && w->auto_pad == PYNN_ONNX_NOTSET;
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

/* Makes the padding explicit for a dilated window, and gives it ceil_mode's part too: just enough
 * for every window that starts before the input's end. */
static pynn_padding whole_padding(pynn_onnx_op *op, pynn_onnx_window *w)
{
    pynn_padding padding = w->padding;
    for (int32_t axis = 0; axis < w->axes; axis++) {
        int32_t *amounts = padding.amounts[axis];
        if (w->padding.same && is_dilated(w)) {
            if (w->stride[axis] > 1) {
                pynn_onnx_refuse(op, "it has auto_pad, dilations and strides together");
            }
            amounts[0] = w->padding.amounts[axis][0] = (span_of(w, axis) - 1) / 2;
            amounts[1] = w->padding.amounts[axis][1] = span_of(w, axis) - 1 - amounts[0];
        } else if (rounds_up(op, w)) {
            amounts[1] = (int32_t)pynn_min(amounts[1] + w->stride[axis] - 1, span_of(w, axis) - 1);
        }
    }
    return padding;
}

static pynn_slot *dilated_sums(pynn_onnx_op *op, const pynn_onnx_window *w, pynn_slot *x,
                               const pynn_padding *padding)
{
    int32_t lists[3][PYNN_MAX_RANK] = {{1, 1}, {1, 1}, {1, 1}};
    memcpy(lists[0] + 2, w->size, sizeof w->size);
    memcpy(lists[1] + 2, w->stride, sizeof w->stride);
    memcpy(lists[2] + 2, w->dilation, sizeof w->dilation);
    int32_t rank = w->axes + 2;
    pynn_reduce_window d = {PYNN_WINDOW_SUM, {rank, lists[0]}, {rank, lists[1]}, {rank, lists[2]}};
    pynn_slot *zero = pynn_onnx_scalar(op, x, 0);
    return pynn_onnx_layer(op, &pynn_type_reduce_window, &d,
                           PYNN_FROM(pynn_onnx_pad_spatial(op, w, x, padding), zero));
}

/* The sums of the values over the sums of ones in the places that count. */
static pynn_slot *dilated_averages(pynn_onnx_op *op, pynn_onnx_window w, pynn_slot *x)
{
    pynn_padding padding = whole_padding(op, &w);
    pynn_slot *sums = dilated_sums(op, &w, x, &padding);
    if (pynn_onnx_flag(op, "count_include_pad", false)) {
        x = pynn_onnx_pad_spatial(op, &w, x, &w.padding);
        for (int32_t i = 0; i < 2 * w.axes; i++) {
            padding.amounts[i / 2][i % 2] -= w.padding.amounts[i / 2][i % 2];
        }
    }
    pynn_slot *ones = pynn_onnx_fill(op, pynn_onnx_shape(op, x), pynn_onnx_scalar(op, x, 1));
    return pynn_onnx_div(op, sums, dilated_sums(op, &w, ones, &padding));
}

/* The descriptor of the layers that have indices, which take any number of spatial axes. */
static pynn_indexed_pooling indexed_pooling_of(pynn_onnx_op *op)
{
    pynn_onnx_window w = window_of(op);
    int32_t count = w.axes - w.one_row;
    int32_t *padding = pynn_onnx_alloc(op, count, 2 * sizeof *padding);
    if (padding == NULL) {
        return (pynn_indexed_pooling){0};
    }
    memcpy(padding, w.padding.amounts[w.one_row], 2 * sizeof *padding * count);
    return (pynn_indexed_pooling){
        pynn_onnx_ints(op, "kernel_shape"),
        pynn_onnx_ints(op, "strides"),
        pynn_onnx_ints(op, "dilations"),
        {w.padding.same ? 0 : 2 * count, padding},
        !w.padding.same                      ? PYNN_PADDING_EXPLICIT
        : w.auto_pad == PYNN_ONNX_SAME_UPPER ? PYNN_PADDING_SAME
                                             : PYNN_PADDING_SAME_LOWER,
        rounds_up(op, &w) ? PYNN_POOL_CEILING : PYNN_POOL_FLOOR,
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
        .rounding = rounds_up(op, &w) ? PYNN_POOL_CEILING : PYNN_POOL_FLOOR,
    };
    x = pynn_onnx_window_enter(op, &w, x);
    pynn_slot *y = is_dilated(&w) ? dilated_averages(op, w, x) : pooling_layer(op, &w, d, x);
    return pynn_onnx_window_leave(op, &w, pynn_onnx_encode(op, y, encoding));
}

static void map_pool(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    bool indices = op->mapping->variant == PYNN_POOL_MAX && pynn_onnx_wants(op, 1);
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
    pynn_onnx_window padded = w;
    padded.padding = whole_padding(op, &w);
    double taps = (double)w.size[0] * w.size[1] * (w.axes == 3 ? w.size[2] : 1);
    if (is_dilated(&w)) {
        x = dilated_sums(op, &w, x, &padded.padding);
    } else {
        x = pooling_layer(
            op, &padded,
            (pynn_pooling){PYNN_POOL_AVERAGE, .padding_method = PYNN_POOL_IGNORE_VALUE}, x);
        x = pynn_onnx_scale(op, x, taps);
    }
    pynn_onnx_output(op, 0, power(op, pynn_onnx_window_leave(op, &w, x), true));
}

static void map_global_pool(pynn_onnx_op *op)
{
    static const int32_t spatial[] = {2, 3, 4, 5, 6, 7};
    pynn_slot *x = pynn_onnx_input(op, 0);
    int32_t count = (int32_t)pynn_max(pynn_onnx_require_rank(op, x) - 2, 0);
    pynn_reduce d = {
        op->mapping->variant, {count, spatial}, .keep_dims = true, .listed_only = true};
    bool norm = d.function == PYNN_REDUCE_SUM;
    x = pynn_onnx_layer(op, &pynn_type_reduce, &d, PYNN_FROM(norm ? power(op, x, false) : x));
    pynn_onnx_output(op, 0, norm ? power(op, x, true) : x);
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
