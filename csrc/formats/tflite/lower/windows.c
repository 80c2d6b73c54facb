/* Convolutions and pooling, whose operators pad only as SAME or VALID. Channels are last by now. */
#include "formats/tflite/lower/lower.h"
#include "layers/common/values.h"
#include "layers/matrix/convolution.h"
#include "layers/matrix/convolution3d.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/movement/dilate.h"
#include "layers/movement/pad.h"
#include "layers/spatial/pooling.h"

#include <float.h>
#include <string.h>

typedef int32_t margins[PYNN_MAX_SPATIAL_AXES][2];

static int64_t span_of(const pynn_window *window)
{
    return ((int64_t)window->size - 1) * window->dilation + 1;
}

static bool is_none(margins amounts, int32_t axes)
{
    const margins none = {{0}};
    return memcmp(amounts, none, axes * sizeof *none) == 0;
}

/* Whether SAME places the windows as these amounts do, whatever the size if that is unknown. */
static bool is_same(const pynn_window *windows, margins amounts, int32_t axes)
{
    for (int32_t axis = 0; axis < axes; axis++) {
        const pynn_window *w = &windows[axis];
        int64_t span = span_of(w);
        int64_t total = (int64_t)amounts[axis][0] + amounts[axis][1];
        if (w->size < 1 || (w->input < 1 && w->stride > 1 && span > 1)) {
            return false;
        }
        int64_t input = pynn_max(w->input, 1);
        int64_t output = (input + w->stride - 1) / w->stride;
        int64_t needed = pynn_max((output - 1) * w->stride + span - input, 0);
        if (amounts[axis][0] != needed / 2 || input + total < span ||
            (input + total - span) / w->stride + 1 != output ||
            (w->input < 1 && total != span - 1)) {
            return false;
        }
    }
    return true;
}

static pynn_slot *surround(pynn_formula *f, pynn_slot *x, margins amounts, int32_t axes,
                           float value)
{
    int32_t padding[2 * (PYNN_MAX_SPATIAL_AXES + 2)] = {0};
    memcpy(padding + 2, amounts, axes * sizeof *amounts);
    return is_none(amounts, axes)
               ? x
               : pynn_make(f, &pynn_type_pad, &(pynn_pad){{2 * (axes + 2), padding}, value},
                           FROM(x));
}

/* ---- Convolutions ---- */

/* XNNPACK and Vela want a bias. */
static pynn_slot *bias_of(pynn_formula *f)
{
    pynn_slot *bias = input_of(f, PYNN_BIAS);
    int32_t channels = dim_of(f->root->outputs, -1);
    pynn_dtype data = f->node->inputs[PYNN_DATA]->dtype;
    if (bias != NULL && data == PYNN_INT16 && bias->tensor.dtype == PYNN_INT32 &&
        f->node->type == &pynn_type_depthwise_convolution2d) {
        return pynn_make_encoded(f, &pynn_type_cast, NULL, FROM(bias), &(pynn_tensor){PYNN_INT64});
    }
    if (bias != NULL || channels < 1) {
        return bias;
    }
    pynn_tensor zeros = {pynn_dtype_in(data, PYNN_FLOATS) ? data
                         : data == PYNN_INT16             ? PYNN_INT64
                                                          : PYNN_INT32,
                         {1, {channels}}};
    zeros.data = pynn_formula_alloc(f, pynn_tensor_bytes(&zeros), 1);
    return pynn_make_constant(f, zeros);
}

/* Leaves `padding` as SAME or VALID. */
static pynn_slot *pad_for(pynn_formula *f, const pynn_window *windows, int32_t axes,
                          pynn_padding *padding)
{
    pynn_slot *x = input_of(f, PYNN_DATA);
    bool same = padding->same ||
                (!is_none(padding->amounts, axes) && is_same(windows, padding->amounts, axes));
    x = same ? x : surround(f, x, padding->amounts, axes, 0);
    *padding = (pynn_padding){same};
    return x;
}

static pynn_slot *convolution(pynn_formula *f)
{
    pynn_convolution d = *(const pynn_convolution *)f->node->descriptor;
    pynn_slot *bias = bias_of(f);
    if (d.layout != PYNN_NHWC ||
        ((d.padding.same || is_none(d.padding.amounts, 2)) && bias == input_of(f, PYNN_BIAS))) {
        return NULL;
    }
    pynn_convolution_geometry g = pynn_convolution_geometry_of(f->node);
    pynn_slot *x = pad_for(f, (pynn_window[]){g.rows, g.columns}, 2, &d.padding);
    return pynn_make_again(f, &d, FROM(x, input_of(f, PYNN_WEIGHTS), bias));
}

static pynn_slot *convolution3d(pynn_formula *f)
{
    pynn_convolution3d d = *(const pynn_convolution3d *)f->node->descriptor;
    if (d.layout != PYNN_NHWC || d.padding.same || is_none(d.padding.amounts, 3)) {
        return NULL;
    }
    pynn_volume_geometry g = pynn_convolution3d_geometry_of(f->node);
    pynn_slot *x = pad_for(f, g.windows, 3, &d.padding);
    return pynn_make_again(f, &d, FROM(x));
}

/* ---- Transposed convolutions ---- */

/* The operator needs the whole shape of its output: that of the input times `factors` plus
 * `terms`. */
static pynn_slot *spread_to(pynn_formula *f, pynn_transpose_convolution d, pynn_slot *weights,
                            const int32_t *factors, const int32_t *terms)
{
    pynn_slot *x = input_of(f, PYNN_DATA);
    int32_t rank = rank_of(x);
    pynn_shape shape = {rank};
    for (int32_t axis = 0; axis < rank; axis++) {
        int64_t size = factors[axis] == 0 ? 0 : dim_of(x, axis);
        shape.dims[axis] = size < 0
                               ? PYNN_UNKNOWN
                               : (int32_t)pynn_min(size * factors[axis] + terms[axis], INT32_MAX);
    }
    bool known = pynn_shape_is_known(&shape);
    d.output_shape = (pynn_ints){known ? rank : 0, shape.dims};
    pynn_slot *sizes =
        known
            ? NULL
            : add(f,
                  multiply(f, pynn_make_shape(f, x), pynn_make_ints(f, (pynn_ints){rank, factors})),
                  pynn_make_ints(f, (pynn_ints){rank, terms}));
    return pynn_assume_shape(
        f, pynn_make_again(f, &d, FROM(x, weights, input_of(f, PYNN_BIAS), sizes)), shape);
}

/* The layer reads only the spatial sizes of its output shape, but LiteRT all of them. */
static bool is_stated_as_tflite(const pynn_formula *f, int32_t axes)
{
    pynn_transpose_convolution d = *(const pynn_transpose_convolution *)f->node->descriptor;
    if ((!d.padding.same && !is_none(d.padding.amounts, axes)) ||
        pynn_tflite_code_of(f->node) == PYNN_UNKNOWN) {
        return false;
    }
    const pynn_shape *shape = &f->node->outputs[0]->shape;
    return input_of(f, PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE) != NULL ||
           (d.output_shape.values[0] == shape->dims[0] &&
            d.output_shape.values[axes + 1] == shape->dims[axes + 1]);
}

static pynn_slot *transpose_convolution(pynn_formula *f)
{
    pynn_transpose_convolution d = *(const pynn_transpose_convolution *)f->node->descriptor;
    int32_t axes = rank_of(input_of(f, PYNN_DATA)) - 2;
    pynn_volume_geometry g = pynn_transpose_convolution_geometry_of(f->node);
    const pynn_window *windows = g.windows + PYNN_VOLUME_AXES - axes;
    pynn_slot *weights = input_of(f, PYNN_WEIGHTS);
    if (d.layout != PYNN_NHWC || is_stated_as_tflite(f, axes) ||
        input_of(f, PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE) != NULL ||
        !pynn_shape_is_known(&weights->tensor.shape)) {
        return NULL;
    }
    if (axes == 2 && (d.dilation[0] != 1 || d.dilation[1] != 1)) {
        pynn_dilate dilate = {INTS(1, d.dilation[0], d.dilation[1], 1)};
        weights = pynn_make(f, &pynn_type_dilate, &dilate, FROM(weights));
        d.dilation[0] = d.dilation[1] = 1;
    }
    int32_t factors[PYNN_MAX_RANK] = {1};
    int32_t terms[PYNN_MAX_RANK] = {0};
    terms[axes + 1] = g.output.channels;
    bool sized = d.output_shape.count > 0;
    bool same = true;
    for (int32_t i = 0; i < axes; i++) {
        int64_t overlap = span_of(&windows[i]) - windows[i].stride;
        same = same && !sized && overlap >= 0 && d.padding.amounts[i][0] == overlap / 2 &&
               d.padding.amounts[i][1] == overlap - overlap / 2;
    }
    pynn_padding crop = same ? (pynn_padding){true} : d.padding;
    d.padding = (pynn_padding){crop.same};
    for (int32_t i = 0; i < axes; i++) {
        const pynn_window *w = &windows[i];
        int64_t overlap = span_of(w) - w->stride;
        int64_t reached = w->output * (int64_t)w->stride + overlap;
        if (sized && !crop.same && w->output > 0) {
            crop.amounts[i][1] = (int32_t)(reached - crop.amounts[i][0] - w->input);
        }
        /* What lies past the taps is only bias, and less than a stride of it fits. */
        int32_t extra = crop.same ? 0 : (int32_t)pynn_max(-crop.amounts[i][1], 0);
        if (extra >= w->stride ||
            (sized && !crop.same && w->output < 1 && !is_none(crop.amounts, axes))) {
            return NULL;
        }
        bool fixed = sized && (crop.same || w->output < 1);
        factors[i + 1] = fixed ? 0 : w->stride;
        terms[i + 1] = fixed ? w->input : crop.same ? 0 : (int32_t)overlap + extra;
    }
    pynn_slot *y = spread_to(f, d, weights, factors, terms);
    for (int32_t i = 0; i < axes && !crop.same; i++) {
        int32_t after = crop.amounts[i][1];
        y = pynn_cut(f, y, i + 1, crop.amounts[i][0], after > 0 ? -after : INT32_MAX, 1);
    }
    return y;
}

/* ---- Pooling ---- */

static pynn_slot *pool_globally(pynn_formula *f, const pynn_pooling *d)
{
    pynn_slot *x = input_of(f, 0);
    int32_t axes = rank_of(x) - 2;
    for (int32_t i = 0; i < axes; i++) {
        if (d->size[i] != 0 && d->size[i] != dim_of(x, i + 1)) {
            return NULL;
        }
    }
    pynn_reduce all = {d->kind == PYNN_POOL_MAX ? PYNN_REDUCE_MAX : PYNN_REDUCE_MEAN,
                       {axes, (const int32_t[]){1, 2, 3}},
                       true};
    if (d->kind == PYNN_POOL_L2) {
        x = unary(f, PYNN_UNARY_SQUARE, real_input(f, 0));
        x = unary(f, PYNN_UNARY_SQRT, reduce(f, PYNN_REDUCE_MEAN, x, all.axes));
    } else {
        x = pynn_make_encoded(f, d->kind == PYNN_POOL_MAX ? &pynn_type_reduce : &pynn_type_mean,
                              &all, FROM(x), f->node->outputs[0]);
    }
    return pynn_make_clamp(f, x, d->activation);
}

/* Zeros do for padding a maximum among values that are not negative. */
static float lowest_value(const pynn_slot *x)
{
    const pynn_node *producer = &x->layer->node;
    const pynn_clamp_kind *clamp = pynn_clamp_of(producer);
    pynn_bounds bounds = {-1};
    if (producer->type == &pynn_type_activation) {
        pynn_activation_bounds(producer->descriptor, &bounds);
    } else if (clamp != NULL) {
        bounds = pynn_clamp_bounds(*clamp);
    }
    if (pynn_is_scaled(&x->tensor) && bounds.low < 0) {
        return (float)(pynn_dtype_range(x->tensor.dtype).low - pynn_zero_point(&x->tensor, 0)) *
               pynn_scale(&x->tensor, 0);
    }
    return bounds.low >= 0 ? 0 : x->tensor.dtype == PYNN_FLOAT16 ? -65504 : -FLT_MAX;
}

/* The mean over windows with zeros around the input, divided by the part of each that counts. */
static pynn_slot *average_counted(pynn_formula *f, pynn_pooling valid, margins reach,
                                  margins counted)
{
    pynn_clamp_kind clamp = valid.activation;
    bool squares = valid.kind == PYNN_POOL_L2;
    valid.activation = PYNN_CLAMP_NONE;
    pynn_slot *x = real_input(f, 0);
    pynn_slot *one = pynn_fixed_size(f, 1);
    pynn_slot *ones =
        pynn_fill_with(f, pynn_make_scalar(f, x, 1), FROM(one, pynn_make_sizes(f, x, 1, 3), one));
    margins rest;
    for (int32_t i = 0; i < 4; i++) {
        counted[i / 2][i % 2] = (int32_t)pynn_min(counted[i / 2][i % 2], reach[i / 2][i % 2]);
        rest[i / 2][i % 2] = reach[i / 2][i % 2] - counted[i / 2][i % 2];
    }
    ones = surround(f, surround(f, ones, counted, 2, 1), rest, 2, 0);
    pynn_slot *part = pynn_make(f, &pynn_type_pooling2d, &valid, FROM(ones));
    pynn_slot *mean = pynn_make(f, &pynn_type_pooling2d, &valid, FROM(surround(f, x, reach, 2, 0)));
    pynn_slot *factor =
        divide(f, pynn_make_scalar(f, x, 1), at_least(f, part, squares ? 1e-6 : 1e-12));
    return pynn_make_clamp(f, multiply(f, mean, factor), clamp);
}

static pynn_slot *pooling(pynn_formula *f)
{
    pynn_pooling d = *(const pynn_pooling *)f->node->descriptor;
    if (d.layout != PYNN_NHWC) {
        return NULL;
    }
    pynn_volume_geometry g = pynn_pooling_geometry_of(f->node);
    const pynn_window *windows = g.windows + PYNN_ROWS;
    if (d.stride[0] == 0) {
        return d.padding.same || is_none(d.padding.amounts, 2) ? pool_globally(f, &d) : NULL;
    }
    bool counts_padding = d.padding_method == PYNN_POOL_IGNORE_VALUE && d.kind != PYNN_POOL_MAX;
    pynn_pooling plain = d;
    plain.padding = (pynn_padding){d.padding.same};
    plain.padding_method = PYNN_POOL_EXCLUDE;
    plain.rounding = PYNN_POOL_FLOOR;
    if (d.rounding == plain.rounding && d.padding_method == plain.padding_method &&
        (d.padding.same || is_none(d.padding.amounts, 2))) {
        return NULL;
    }
    if (d.padding.same && !counts_padding) {
        return pynn_make_again(f, &plain, (pynn_sources){0});
    }
    /* How far the windows reach, so that rounding down gives them all. */
    margins reach = {{0}};
    margins stated = {{0}};
    bool overhangs = false;
    for (int32_t i = 0; i < 2; i++) {
        const pynn_window *w = &windows[i];
        if (w->output < 0 && d.padding.same) {
            return NULL;
        }
        stated[i][0] = reach[i][0] = w->output < 0 ? d.padding.amounts[i][0] : w->before;
        stated[i][1] = w->output < 0 ? d.padding.amounts[i][1] : w->after;
        int64_t after =
            w->output >= 0 ? ((int64_t)w->output - 1) * w->stride + w->size - w->input - w->before
                           : stated[i][1] + (d.rounding == PYNN_POOL_CEILING ? w->stride - 1LL : 0);
        reach[i][1] = (int32_t)pynn_clamp(after, 0, w->size - 1);
        overhangs = overhangs || reach[i][1] > stated[i][1];
        if (reach[i][0] >= w->size && d.kind == PYNN_POOL_MAX) {
            return NULL;
        }
    }
    pynn_slot *x = input_of(f, 0);
    plain.padding.same = !counts_padding && !is_none(reach, 2) && is_same(windows, reach, 2);
    if (plain.padding.same || is_none(reach, 2)) {
        return pynn_make_again(f, &plain, FROM(x));
    }
    if (d.kind == PYNN_POOL_MAX || (counts_padding && !overhangs)) {
        float value = d.kind == PYNN_POOL_MAX ? lowest_value(x) : 0;
        return pynn_make_again(f, &plain, FROM(surround(f, x, reach, 2, value)));
    }
    return average_counted(f, plain, reach, counts_padding ? stated : (margins){{0}});
}

/* A window over a volume is one over each plane, and then one along the depth. */
static pynn_slot *pooling3d(pynn_formula *f)
{
    const pynn_pooling *d = f->node->descriptor;
    if (d->layout != PYNN_NHWC || d->stride[0] == 0) {
        return d->layout == PYNN_NHWC ? pool_globally(f, d) : NULL;
    }
    pynn_pooling planes = *d;
    pynn_pooling depth = *d;
    for (int32_t i = 0; i < 2; i++) {
        planes.size[i] = d->size[i + 1];
        planes.stride[i] = d->stride[i + 1];
        memcpy(planes.padding.amounts[i], d->padding.amounts[i + 1], sizeof *d->padding.amounts);
        depth.padding.amounts[1][i] = 0;
    }
    planes.activation = PYNN_CLAMP_NONE;
    depth.size[1] = depth.stride[1] = 1;
    pynn_slot *x = d->kind == PYNN_POOL_MAX ? input_of(f, 0) : real_input(f, 0);
    pynn_slot *images =
        pynn_reshape_to(f, x, FROM(pynn_make_volume(f, x, 0, 2), pynn_make_sizes(f, x, 2, 5)));
    images = pynn_make(f, &pynn_type_pooling2d, &planes, FROM(images));
    pynn_slot *columns =
        pynn_reshape_to(f, images,
                        FROM(pynn_make_sizes(f, x, 0, 2), pynn_make_volume(f, images, 1, 3),
                             pynn_make_size(f, x, 4)));
    columns = pynn_make(f, &pynn_type_pooling2d, &depth, FROM(columns));
    return pynn_reshape_to(
        f, columns, FROM(pynn_make_sizes(f, columns, 0, 2), pynn_make_sizes(f, images, 1, 4)));
}

const pynn_lowering_row pynn_window_lowerings[] = {
    {&pynn_type_convolution2d, convolution},
    {&pynn_type_depthwise_convolution2d, convolution},
    {&pynn_type_convolution3d, convolution3d},
    {&pynn_type_transpose_convolution2d, transpose_convolution},
    {&pynn_type_transpose_convolution3d, transpose_convolution},
    {&pynn_type_pooling2d, pooling},
    {&pynn_type_pooling3d, pooling3d},
    {0},
};
