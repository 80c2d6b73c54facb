/* Conv and ConvTranspose, and the operators that are made of them. */
#include "base/integers.h"
#include "formats/onnx/compose.h"
#include "formats/onnx/operators/window.h"
#include "layers/matrix/convolution3d.h"
#include "layers/matrix/transpose_convolution.h"
#include "layers/movement/dilate.h"
#include "layers/movement/slice.h"
#include "layers/movement/split.h"

#include <string.h>

/* Where a layer has no groups, each becomes a layer of its own. */
enum { MOST_SEPARATE_GROUPS = 2048, FEW_GROUPS = 4 };

/* A node's operands, with the layer's spatial axes. */
typedef struct {
    pynn_onnx_window window;
    int32_t groups;
    pynn_slot *x;
    pynn_slot *weights;
    pynn_slot *bias;
    const pynn_tensor *encoding;
} convolution;

typedef pynn_slot *convolution_layer(pynn_onnx_op *op, const convolution *c);

/* Also takes the window's size from the weights. */
static convolution convolution_of(pynn_onnx_op *op, pynn_slot *x, pynn_slot *weights,
                                  pynn_slot *bias, const pynn_tensor *encoding)
{
    pynn_shape shape = pynn_onnx_info(op, weights)->shape;
    int32_t listed = pynn_onnx_ints(op, "kernel_shape").count;
    int32_t rank = shape.rank != PYNN_UNKNOWN ? shape.rank
                   : listed > 0               ? listed + 2
                                              : pynn_onnx_require_rank(op, x);
    convolution c = {
        pynn_onnx_window_of(op, rank), pynn_onnx_int(op, "group", 1), x, weights, bias, encoding};
    pynn_onnx_window *w = &c.window;
    for (int32_t axis = w->one_row; shape.rank != PYNN_UNKNOWN && axis < w->axes; axis++) {
        int32_t size = shape.dims[2 + axis - w->one_row];
        if (pynn_dims_differ(size, w->size[axis])) {
            pynn_onnx_invalid(op, "kernel_shape does not fit weights of shape %s",
                              pynn_shape_text(&shape).text);
        }
        w->size[axis] = size != PYNN_UNKNOWN ? size : w->size[axis];
    }
    if (c.groups < 1) {
        pynn_onnx_invalid(op, "group is %d, expected at least 1", c.groups);
    }
    return c;
}

static pynn_slot *split(pynn_onnx_op *op, pynn_slot *x, int32_t parts, int32_t axis)
{
    return x != NULL
               ? pynn_onnx_layer(op, &pynn_type_split, &(pynn_split){parts, axis}, PYNN_FROM(x))
               : NULL;
}

static pynn_slot *group_by_group(pynn_onnx_op *op, const convolution *c, convolution_layer *layer)
{
    if (c->groups == 1) {
        return layer(op, c);
    }
    if (c->groups > MOST_SEPARATE_GROUPS) {
        pynn_onnx_refuse(op, "it has %d groups, expected at most %d", c->groups,
                         MOST_SEPARATE_GROUPS);
    }
    pynn_slot *images = split(op, c->x, c->groups, 1);
    pynn_slot *weights = split(op, c->weights, c->groups, 0);
    pynn_slot *biases = split(op, c->bias, c->groups, 0);
    pynn_slot **parts = pynn_onnx_alloc(op, c->groups, sizeof(pynn_slot *));
    for (int32_t g = 0; pynn_onnx_ok(op) && g < c->groups; g++) {
        parts[g] = layer(op, &(convolution){c->window, 1, pynn_onnx_sibling(images, g),
                                            pynn_onnx_sibling(weights, g),
                                            pynn_onnx_sibling(biases, g), c->encoding});
    }
    return pynn_onnx_concat(op, (pynn_onnx_sources){parts, c->groups}, 1);
}

/* ---- Conv ---- */

static pynn_slot *convolve_volume(pynn_onnx_op *op, const convolution *c)
{
    pynn_convolution3d d = {.padding = c->window.padding, .layout = PYNN_NCHW};
    memcpy(d.stride, c->window.stride, sizeof d.stride);
    memcpy(d.dilation, c->window.dilation, sizeof d.dilation);
    pynn_slot *weights = pynn_onnx_transpose(op, c->weights, PYNN_LIST(2, 3, 4, 1, 0));
    return pynn_onnx_encode(
        op, pynn_onnx_layer(op, &pynn_type_convolution3d, &d, PYNN_FROM(c->x, weights, c->bias)),
        c->encoding);
}

static pynn_slot *convolve(pynn_onnx_op *op, const convolution *c)
{
    if (c->window.axes == 3) {
        return group_by_group(op, c, convolve_volume);
    }
    pynn_convolution d = {.padding = c->window.padding, .layout = PYNN_NCHW};
    memcpy(d.stride, c->window.stride, sizeof d.stride);
    memcpy(d.dilation, c->window.dilation, sizeof d.dilation);
    return pynn_onnx_encode(
        op, pynn_onnx_layer(op, &pynn_type_convolution2d, &d, PYNN_FROM(c->x, c->weights, c->bias)),
        c->encoding);
}

static int32_t channels_of(pynn_onnx_op *op, const pynn_slot *x)
{
    const pynn_shape *shape = &pynn_onnx_info(op, x)->shape;
    return shape->rank > 1 ? shape->dims[1] : PYNN_UNKNOWN;
}

void pynn_onnx_check_groups(pynn_onnx_op *op, const pynn_slot *x, const pynn_slot *weights)
{
    int32_t groups = pynn_onnx_int(op, "group", 1);
    int32_t channels = channels_of(op, x);
    int32_t group_size = channels_of(op, weights);
    if (group_size != PYNN_UNKNOWN && pynn_dims_differ(channels, (int64_t)groups * group_size)) {
        pynn_onnx_invalid(op, "the input has %d channel(s), expected %d group(s) of %d", channels,
                          groups, group_size);
    }
}

pynn_slot *pynn_onnx_convolve(pynn_onnx_op *op, pynn_slot *x, pynn_slot *weights, pynn_slot *bias,
                              const pynn_tensor *encoding)
{
    convolution c = convolution_of(op, x, weights, bias, encoding);
    pynn_onnx_check_groups(op, x, weights);
    c.x = pynn_onnx_window_enter(op, &c.window, x);
    c.weights = pynn_onnx_window_enter(op, &c.window, weights);
    return pynn_onnx_window_leave(op, &c.window, convolve(op, &c));
}

/* ---- ConvTranspose ---- */

static int64_t reach_of(const pynn_onnx_window *w, int32_t axis)
{
    return ((int64_t)w->size[axis] - 1) * w->dilation[axis];
}

/* Replaces the padding by what is cropped from all that the taps reach. The amount after may be
 * negative, for outputs that are only the bias. */
static void settle_cropping(pynn_onnx_op *op, pynn_onnx_window *w, const pynn_shape *input)
{
    int32_t extra[PYNN_MAX_SPATIAL_AXES];
    int32_t wanted[PYNN_MAX_SPATIAL_AXES];
    pynn_onnx_window_list(op, w, "output_padding", 0, 0, extra);
    pynn_onnx_window_list(op, w, "output_shape", 1, 0, wanted);
    for (int32_t axis = w->one_row; axis < w->axes && pynn_onnx_ok(op); axis++) {
        int32_t size = input->rank == w->axes + 2 ? input->dims[2 + axis] : PYNN_UNKNOWN;
        int64_t total = reach_of(w, axis) + extra[axis] + 1 - w->stride[axis];
        total += wanted[axis] > 0 ? (int64_t)size * w->stride[axis] - wanted[axis] : 0;
        int32_t *cropped = w->padding.amounts[axis];
        if (w->size[axis] == PYNN_UNKNOWN || (wanted[axis] > 0 && size == PYNN_UNKNOWN)) {
            pynn_onnx_refuse(
                op, "the size of its weights, and with output_shape of its input, must be known");
        } else if (total > INT32_MAX / 4 || reach_of(w, axis) > INT32_MAX / 4 ||
                   total < INT32_MIN / 4) {
            pynn_onnx_invalid(op, "its padding is out of range");
        } else if (w->padding.same || wanted[axis] > 0) {
            cropped[0] = (int32_t)pynn_max(
                w->auto_pad == PYNN_ONNX_SAME_UPPER ? total / 2 : total - total / 2, 0);
            cropped[1] = (int32_t)total - cropped[0];
        }
        cropped[1] -= extra[axis];
    }
    w->padding.same = false;
}

/* Outputs past the taps' reach are reached by adding taps of zero. */
static pynn_slot *spread(pynn_onnx_op *op, const convolution *c)
{
    const pynn_onnx_window *w = &c->window;
    pynn_transpose_convolution d = {.padding = w->padding, .layout = PYNN_NCHW};
    memcpy(d.stride, w->stride, sizeof d.stride);
    memcpy(d.dilation, w->dilation, sizeof d.dilation);
    pynn_padding taps = {0};
    for (int32_t axis = 0; axis < w->axes; axis++) {
        int32_t *after = &d.padding.amounts[axis][1];
        taps.amounts[axis][1] = (int32_t)pynn_divide_up(pynn_max(-*after, 0), w->dilation[axis]);
        *after += taps.amounts[axis][1] * w->dilation[axis];
    }
    pynn_slot *weights =
        pynn_onnx_transpose(op, pynn_onnx_pad_spatial(op, w, c->weights, &taps),
                            w->axes == 3 ? PYNN_LIST(2, 3, 4, 1, 0) : PYNN_LIST(1, 0, 2, 3));
    const pynn_layer_type *type =
        w->axes == 3 ? &pynn_type_transpose_convolution3d : &pynn_type_transpose_convolution2d;
    return pynn_onnx_encode(op, pynn_onnx_layer(op, type, &d, PYNN_FROM(c->x, weights, c->bias)),
                            c->encoding);
}

/* The same as a plain convolution, which has groups: of the input with gaps of zeros, by the mirror
 * image of the weights. */
static pynn_slot *spread_by_convolving(pynn_onnx_op *op, convolution c, const pynn_shape *weights)
{
    pynn_onnx_window *w = &c.window;
    if (w->stride[0] > 1 || w->stride[1] > 1) {
        c.x = pynn_onnx_layer(op, &pynn_type_dilate,
                              &(pynn_dilate){PYNN_LIST(1, 1, w->stride[0], w->stride[1])},
                              PYNN_FROM(c.x));
    }
    pynn_padding excess = {0};
    for (int32_t i = 0; i < 4; i++) {
        int32_t *amount = &w->padding.amounts[i / 2][i % 2];
        int64_t padding = reach_of(w, i / 2) - *amount;
        excess.amounts[i / 2][i % 2] = (int32_t)pynn_min(padding, 0);
        *amount = (int32_t)pynn_max(padding, 0);
        w->stride[i / 2] = 1;
    }
    int32_t inputs = weights->dims[0] / c.groups;
    pynn_slot *grouped =
        pynn_onnx_reshape(op, c.weights, PYNN_LIST(c.groups, inputs, weights->dims[1], -1));
    grouped = pynn_onnx_transpose(op, grouped, PYNN_LIST(0, 2, 1, 3));
    c.weights = pynn_onnx_mirror(
        op, w, pynn_onnx_reshape(op, grouped, PYNN_LIST(-1, inputs, w->size[0], w->size[1])));
    return pynn_onnx_pad_spatial(op, w, convolve(op, &c), &excess);
}

pynn_slot *pynn_onnx_transpose_convolve(pynn_onnx_op *op, pynn_slot *x, pynn_slot *weights,
                                        pynn_slot *bias, const pynn_tensor *encoding)
{
    convolution c = convolution_of(op, x, weights, bias, encoding);
    pynn_onnx_window *w = &c.window;
    c.x = w->one_row ? pynn_onnx_unsqueeze(op, x, 2) : x;
    c.weights = w->one_row ? pynn_onnx_unsqueeze(op, weights, 2) : weights;
    pynn_shape shape = pynn_onnx_info(op, c.weights)->shape;
    settle_cropping(op, w, &pynn_onnx_info(op, c.x)->shape);
    if (!pynn_onnx_ok(op)) {
        return NULL;
    }
    bool dense = w->stride[0] == 1 && w->stride[1] == 1;
    bool convolves = w->axes == 2 && c.groups > (dense ? 1 : FEW_GROUPS) &&
                     pynn_shape_is_known(&shape) && shape.dims[0] % c.groups == 0;
    return pynn_onnx_window_leave(
        op, w, convolves ? spread_by_convolving(op, c, &shape) : group_by_group(op, &c, spread));
}

/* ---- The operators ---- */

static pynn_slot *convolve_inputs(pynn_onnx_op *op)
{
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *weights = pynn_onnx_input(op, 1);
    pynn_slot *bias = pynn_onnx_input(op, 2);
    return (op->mapping->variant ? pynn_onnx_transpose_convolve
                                 : pynn_onnx_convolve)(op, x, weights, bias, NULL);
}

static void map_convolution(pynn_onnx_op *op)
{
    pynn_onnx_output(op, 0, convolve_inputs(op));
}

/* ONNX Runtime's Conv with a sum and an activation after it. */
static void map_fused_convolution(pynn_onnx_op *op)
{
    enum { RELU, TANH, SIGMOID, HARD_SWISH, LEAKY_RELU, CLIP, HARD_SIGMOID, NONE };
    static const char *const names[] = {"Relu",      "Tanh", "Sigmoid",     "HardSwish",
                                        "LeakyRelu", "Clip", "HardSigmoid", NULL};
    static const int32_t parameters[NONE + 1] = {[LEAKY_RELU] = 1, [CLIP] = 2, [HARD_SIGMOID] = 2};
    static const pynn_activation_function plain[] = {PYNN_ACTIVATION_RELU, PYNN_ACTIVATION_TANH,
                                                     PYNN_ACTIVATION_SIGMOID,
                                                     PYNN_ACTIVATION_HARD_SWISH};
    int32_t kind = pynn_onnx_choice(op, "activation", names, NONE);
    pynn_onnx_float_list p = pynn_onnx_floats(op, "activation_params");
    if (p.count < parameters[kind]) {
        pynn_onnx_invalid(op, "activation_params has %d value(s), expected %d", p.count,
                          parameters[kind]);
        return;
    }
    pynn_slot *y = convolve_inputs(op);
    y = pynn_onnx_add_optional(op, y, pynn_onnx_input(op, 3));
    if (kind <= HARD_SWISH) {
        y = pynn_onnx_activate(op, plain[kind], y);
    } else if (kind == LEAKY_RELU) {
        y = pynn_onnx_activation(op, (pynn_activation){PYNN_ACTIVATION_LEAKY_RELU, p.values[0]}, y);
    } else if (kind == CLIP) {
        y = pynn_onnx_clamp(op, y, p.values[0], p.values[1]);
    } else if (kind == HARD_SIGMOID) {
        y = pynn_onnx_hard_sigmoid(op, y, p.values[0], p.values[1]);
    }
    pynn_onnx_output(op, 0, y);
}

/* The input follows the past state, and the end of the two is the next state. */
static void map_causal_convolution(pynn_onnx_op *op)
{
    static const char *const activations[] = {"none", "silu", "swish", NULL};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *weights = pynn_onnx_input(op, 1);
    const pynn_shape *shape = &pynn_onnx_info(op, weights)->shape;
    int32_t dilation = pynn_onnx_int(op, "dilation", 1);
    int64_t history = shape->rank == 3 ? ((int64_t)shape->dims[2] - 1) * dilation : -1;
    if (history < 0 || history > INT32_MAX || dilation < 1) {
        pynn_onnx_refuse(
            op, "it needs a positive dilation, and weights of rank 3 and of a known length");
        return;
    }
    pynn_slot *length = pynn_onnx_span(op, pynn_onnx_shape(op, x), 2, 3);
    pynn_onnx_window row = {.axes = 1};
    x = pynn_onnx_has_input(op, 3)
            ? pynn_onnx_concat(op, PYNN_FROM(pynn_onnx_input(op, 3), x), 2)
            : pynn_onnx_pad_spatial(op, &row, x, &(pynn_padding){.amounts = {{(int32_t)history}}});
    convolution c = {{2, true, .stride = {1, 1}, .dilation = {1, dilation}},
                     .bias = pynn_onnx_input(op, 2)};
    /* No window fits the past alone, so an empty input is given one element, for nothing. */
    pynn_slot *zero = pynn_onnx_vector(op, PYNN_LIST(0));
    pynn_slot *is_empty = pynn_onnx_test(op, PYNN_COMPARE_EQUAL, length, 0);
    c.x = pynn_onnx_pad_computed(op, x, zero, pynn_onnx_cast(op, is_empty, PYNN_INT64));
    c.x = pynn_onnx_window_enter(op, &c.window, c.x);
    c.weights = pynn_onnx_window_enter(op, &c.window, weights);
    pynn_slot *y = pynn_onnx_window_leave(op, &c.window, convolve(op, &c));
    y = pynn_onnx_slice_axis(op, y, zero, length, 2);
    if (pynn_onnx_choice(op, "activation", activations, 0) > 0) {
        y = pynn_onnx_swish(op, y, 1);
    }
    pynn_onnx_output(op, 0, y);
    pynn_strided_slice last = {PYNN_LIST(0, 0, (int32_t)-history), PYNN_LIST(0, 0, 0),
                               .end_mask = history > 0 ? 7 : 3};
    pynn_onnx_output(op, 1, pynn_onnx_layer(op, &pynn_type_strided_slice, &last, PYNN_FROM(x)));
}

const pynn_onnx_mapping pynn_onnx_convolution_operators[] = {
    {"CausalConvWithState", map_causal_convolution, 2, 4, .attributes = "activation dilation"},
    {"Conv", map_convolution, 2, 3},
    {"ConvTranspose", map_convolution, 2, 3, true},
    {"com.microsoft.CausalConvWithState", map_causal_convolution, 2, 4,
     .attributes = "activation dilation ndim"},
    {"com.microsoft.FusedConv", map_fused_convolution, 2, 4},
    {0},
};
