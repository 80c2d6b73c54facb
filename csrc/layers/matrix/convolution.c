/* Convolution2d correlates an image with one filter per output channel. Its weights are OHWI, or
 * OIHW under NCHW; with fewer input channels than the image has, the channels form groups.
 *
 * DepthwiseConvolution2d filters each channel by itself. Its weights are (1, H, W, C * M) in both
 * layouts, and output channel c * M + m comes from input channel c. */
#include "layers/matrix/convolution.h"

#include "layers/common/expect.h"
#include "layers/common/poll.h"
#include "layers/matrix/dynamic_range.h"

#include <math.h>

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_convolution, stride, SPATIAL, .axes = 2),
    PYNN_FIELD(pynn_convolution, padding, PADDING, .axes = 2),
    PYNN_FIELD(pynn_convolution, dilation, SPATIAL, .axes = 2),
    PYNN_FIELD(pynn_convolution, activation, CHOICE, .choices = pynn_clamp_names),
    PYNN_FIELD(pynn_convolution, layout, CHOICE, .choices = pynn_layout_names),
    PYNN_ARITHMETIC_FIELD(pynn_convolution),
    {0},
};

static const pynn_convolution defaults = {.stride = {1, 1}, .dilation = {1, 1}};

static bool is_depthwise(const pynn_node *node)
{
    return node->type == &pynn_type_depthwise_convolution2d;
}

/* The weights as images: one per output channel, or for a depthwise layer one in all. */
static pynn_image filters_of(const pynn_node *node)
{
    const pynn_convolution *d = node->descriptor;
    return pynn_image_of(&node->inputs[PYNN_WEIGHTS]->shape,
                         is_depthwise(node) ? PYNN_NHWC : d->layout);
}

static pynn_status measure(const pynn_node *node, pynn_convolution_geometry *g, pynn_error *error)
{
    const pynn_convolution *d = node->descriptor;
    PYNN_TRY(pynn_input_image(node, PYNN_DATA, d->layout, &g->input, error));
    PYNN_TRY(pynn_expect_rank(node, PYNN_WEIGHTS, 4, error));
    pynn_image filters = filters_of(node);
    g->rows = (pynn_window){g->input.height, filters.height, d->stride[0], d->dilation[0]};
    g->columns = (pynn_window){g->input.width, filters.width, d->stride[1], d->dilation[1]};
    PYNN_TRY(pynn_window_place(node, &d->padding, 0, &g->rows, error));
    PYNN_TRY(pynn_window_place(node, &d->padding, 1, &g->columns, error));
    g->output = (pynn_image){d->layout, g->input.batch, g->rows.output, g->columns.output,
                             is_depthwise(node) ? filters.channels : filters.batch};
    return PYNN_OK;
}

pynn_convolution_geometry pynn_convolution_geometry_of(const pynn_node *node)
{
    pynn_convolution_geometry geometry = {0};
    pynn_error ignored;
    measure(node, &geometry, &ignored);
    return geometry;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    pynn_convolution_geometry g = {0};
    PYNN_TRY(measure(node, &g, error));
    outputs[0] = pynn_image_shape(g.output);
    return PYNN_OK;
}

/* The input channels that one output channel reads. */
static int32_t group_size(const pynn_node *node)
{
    return is_depthwise(node) ? 1 : filters_of(node).channels;
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    pynn_convolution_geometry g = pynn_convolution_geometry_of(node);
    if (g.rows.dilation < 1 || g.columns.dilation < 1) {
        return pynn_node_invalid(node, error, "the dilation is (%d, %d), expected at least 1",
                                 g.rows.dilation, g.columns.dilation);
    }
    if (is_depthwise(node)) {
        pynn_shape one_image = {4, {1, PYNN_UNKNOWN, PYNN_UNKNOWN, PYNN_UNKNOWN}};
        PYNN_TRY(pynn_expect_shape(node, PYNN_WEIGHTS, one_image, error));
    }
    int32_t inputs = g.input.channels;
    int32_t group = group_size(node);
    bool known = inputs >= 0 && group >= 0 && g.output.channels >= 0;
    if (known && (inputs == 0 || group == 0 || inputs % group != 0 ||
                  g.output.channels % (inputs / group) != 0)) {
        return pynn_node_invalid(node, error, "weights of shape %s do not fit %d input channel(s)",
                                 pynn_shape_text(&node->inputs[PYNN_WEIGHTS]->shape).text, inputs);
    }
    return pynn_weighted_check(node, is_depthwise(node) ? 3 : 0, error);
}

static int32_t image_size(const pynn_node *node)
{
    return pynn_shape_product(&node->inputs[PYNN_DATA]->shape, 1, 4);
}

/* A dynamic-range image without steps makes every output NaN, even one of padding alone. */
static pynn_accumulator empty_sum(const pynn_weighted_sum *sum, int32_t n)
{
    int32_t size = ((const pynn_convolution *)sum->node->descriptor)->dynamic_range
                       ? image_size(sum->node)
                       : 0;
    return (pynn_accumulator){size > 0 && isnan(sum->data[n * size]) ? NAN : 0};
}

/* Output row `y` of image `n`, for output channel `o`. */
static pynn_status run_row(const pynn_weighted_sum *sum, const pynn_convolution_geometry *g,
                           int32_t n, int32_t y, int32_t o, pynn_context *context,
                           pynn_error *error)
{
    pynn_image filters = filters_of(sum->node);
    int32_t group = group_size(sum->node);
    int32_t first_input = o / (g->output.channels / (g->input.channels / group)) * group;
    int32_t filter = is_depthwise(sum->node) ? o : pynn_image_index(&filters, o, 0, 0, 0);
    int32_t input_step = pynn_image_index(&g->input, 0, 0, 0, 1);
    int32_t filter_step = pynn_image_index(&filters, 0, 0, 0, 1);
    pynn_accumulator empty = empty_sum(sum, n);
    for (int32_t x = 0; x < g->output.width; x++) {
        PYNN_TRY(pynn_poll_at(context, x, error));
        pynn_accumulator total = empty;
        for (int32_t ky = 0; ky < g->rows.size; ky++) {
            int32_t iy = pynn_window_tap(&g->rows, y, ky);
            for (int32_t kx = 0; iy >= 0 && kx < g->columns.size; kx++) {
                int32_t ix = pynn_window_tap(&g->columns, x, kx);
                if (ix >= 0) {
                    pynn_weighted_add(
                        sum, &total, group, pynn_image_index(&g->input, n, iy, ix, first_input),
                        input_step, filter + pynn_image_index(&filters, 0, ky, kx, 0), filter_step);
                }
            }
        }
        pynn_weighted_store(sum, total, o, pynn_image_index(&g->output, n, y, x, o));
    }
    return PYNN_OK;
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_convolution *d = node->descriptor;
    pynn_convolution_geometry g = pynn_convolution_geometry_of(node);
    pynn_weighted_sum sum;
    PYNN_TRY(pynn_weighted_begin(node, g.output.channels, d->activation,
                                 pynn_convolution_float_product(node), context, &sum, error));
    if (d->dynamic_range && !sum.is_integer) {
        PYNN_TRY(pynn_round_to_steps(&sum.data, g.input.batch, image_size(node), context, error));
    }
    for (int32_t n = 0; n < g.output.batch; n++) {
        for (int32_t y = 0; y < g.output.height; y++) {
            for (int32_t o = 0; o < g.output.channels; o++) {
                PYNN_TRY(run_row(&sum, &g, n, y, o, context, error));
            }
        }
    }
    return PYNN_OK;
}

static uint64_t macs(const pynn_node *node)
{
    pynn_image filters = filters_of(node);
    return (uint64_t)pynn_elements(node->outputs[0]) * filters.height * filters.width *
           group_size(node);
}

static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    bool depthwise = node->type == &pynn_type_depthwise_convolution2d;
    traits->weights_follow_layout = !depthwise;
    traits->weights_channel_axis = depthwise ? 3 : 0;
    /* A depthwise one is bound by memory, and so has float16 kernels of its own. */
    traits->widens = !depthwise || node->inputs[PYNN_DATA]->dtype != PYNN_FLOAT16;
    /* Small filters are better off as float32, into which their neighbours can be folded. */
    traits->takes_narrow_weights =
        !depthwise && pynn_elements(node->inputs[PYNN_WEIGHTS]) > PYNN_MOST_WIDENED_WEIGHTS;
}

#define CONVOLUTION_TYPE(type_name)                                                                \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .flags = PYNN_PER_AXIS,                                                                    \
        .dtypes = PYNN_FLOATS | PYNN_QUANTIZED,                                                    \
        .fields = fields,                                                                          \
        .defaults = &defaults,                                                                     \
        .descriptor_size = sizeof(pynn_convolution),                                               \
        .inputs = pynn_weighted_inputs,                                                            \
        .output_count = 1,                                                                         \
        .infer = infer,                                                                            \
        .check = check,                                                                            \
        .run = run,                                                                                \
        .traits = {.layout = PYNN_MEMBER(pynn_convolution, layout),                                \
                   .needs_channels_last = true,                                                    \
                   .clamp = PYNN_MEMBER(pynn_convolution, activation),                             \
                   .weighted = true,                                                               \
                   .linear = true,                                                                 \
                   .zero_padding = PYNN_MEMBER(pynn_convolution, padding)},                        \
        .adjust_traits = adjust_traits,                                                            \
        .macs = macs,                                                                              \
    }

const pynn_layer_type pynn_type_convolution2d = CONVOLUTION_TYPE("Convolution2d");
const pynn_layer_type pynn_type_depthwise_convolution2d =
    CONVOLUTION_TYPE("DepthwiseConvolution2d");
