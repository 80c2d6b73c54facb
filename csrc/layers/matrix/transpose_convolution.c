/* A transposed convolution spreads each input element over a window of the output. It is the
 * gradient of the convolution that has the same parameters. */
#include "layers/matrix/transpose_convolution.h"

#include "layers/common/expect.h"
#include "layers/common/parameter.h"
#include "layers/matrix/volume_filter.h"

#define TRANSPOSE_CONVOLUTION_FIELDS(count, layout_names)                                          \
    {                                                                                              \
        PYNN_FIELD(pynn_transpose_convolution, stride, SPATIAL, .axes = (count)),                  \
        PYNN_FIELD(pynn_transpose_convolution, padding, PADDING, .axes = (count)),                 \
        PYNN_FIELD(pynn_transpose_convolution, dilation, SPATIAL, .axes = (count)),                \
        PYNN_FIELD(pynn_transpose_convolution, output_shape, INTS),                                \
        PYNN_FIELD(pynn_transpose_convolution, activation, CHOICE, .choices = pynn_clamp_names),   \
        PYNN_FIELD(pynn_transpose_convolution, layout, CHOICE, .choices = (layout_names)),         \
        PYNN_ARITHMETIC_FIELD(pynn_transpose_convolution),                                         \
        {0},                                                                                       \
    }

static const pynn_field fields2d[] = TRANSPOSE_CONVOLUTION_FIELDS(2, pynn_layout_names);
static const pynn_field fields3d[] = TRANSPOSE_CONVOLUTION_FIELDS(3, pynn_volume_layout_names);

static const pynn_transpose_convolution defaults = {.stride = {1, 1, 1}, .dilation = {1, 1, 1}};

static const pynn_input inputs[] = {
    {"input"}, {"weights"}, {"bias", PYNN_OPTIONAL}, {"output_shape", PYNN_OPTIONAL}, {0},
};

static int32_t spatial_axes(const pynn_node *node)
{
    return node->type == &pynn_type_transpose_convolution3d ? 3 : 2;
}

static pynn_filter_axes filter_axes(const pynn_node *node)
{
    const pynn_transpose_convolution *d = node->descriptor;
    if (spatial_axes(node) == 3) {
        return (pynn_filter_axes){.first_spatial = 0, .outputs = 3, .inputs = 4};
    }
    return d->layout == PYNN_NHWC ? (pynn_filter_axes){.first_spatial = 1, .inputs = 3}
                                  : (pynn_filter_axes){.inputs = 1, .first_spatial = 2};
}

/* Sets the spatial sizes of `output` to the requested ones. While their values are not at hand,
 * they are those of `settled`. */
static pynn_status read_output_shape(const pynn_node *node, pynn_shape settled, pynn_volume *output,
                                     pynn_error *error)
{
    const pynn_transpose_convolution *d = node->descriptor;
    pynn_parameter parameter;
    PYNN_TRY(pynn_read_parameter(node, PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE, d->output_shape,
                                 &parameter, error));
    pynn_shape shape = pynn_shape_of_rank(spatial_axes(node) + 2);
    if (pynn_dims_differ(parameter.count, shape.rank)) {
        return pynn_node_invalid(node, error, "output_shape has %d value(s), expected %d",
                                 parameter.count, shape.rank);
    }
    pynn_shape_merge(&shape, &settled, &shape);
    for (int32_t i = 0; parameter.known && i < shape.rank; i++) {
        shape.dims[i] = parameter.values[i];
    }
    *output = pynn_volume_of(&shape, spatial_axes(node), d->layout);
    for (int32_t axis = 0; parameter.known && axis < PYNN_VOLUME_AXES; axis++) {
        PYNN_TRY(pynn_narrow_size(node, output->size[axis], &output->size[axis], error));
    }
    return PYNN_OK;
}

/* The output size where none is requested. */
static pynn_status natural_size(const pynn_node *node, int32_t axis, int32_t input,
                                pynn_window *window, pynn_error *error)
{
    const pynn_padding *padding = &((const pynn_transpose_convolution *)node->descriptor)->padding;
    if (input == PYNN_UNKNOWN || (window->size == PYNN_UNKNOWN && !padding->same)) {
        return PYNN_OK;
    }
    int64_t size = (int64_t)input * window->stride;
    if (!padding->same && input > 0) {
        size += ((int64_t)window->size - 1) * window->dilation + 1 - window->stride;
        size -= (int64_t)padding->amounts[axis][0] + padding->amounts[axis][1];
    }
    return pynn_narrow_size(node, size, &window->input, error);
}

/* Places the window on one axis, whose output size is `*size` unless `natural`. A requested size
 * need not be one that the convolution maps back to the input: the rest is cropped, or is bias. */
static pynn_status place(const pynn_node *node, int32_t axis, int32_t input, bool natural,
                         int32_t *size, pynn_window *window, pynn_error *error)
{
    const pynn_transpose_convolution *d = node->descriptor;
    window->input = PYNN_UNKNOWN;
    PYNN_TRY(pynn_window_place(node, &d->padding, axis, window, error));
    if (natural) {
        PYNN_TRY(natural_size(node, axis, input, window, error));
        *size = window->input;
    }
    window->input = *size;
    PYNN_TRY(pynn_window_place(node, &d->padding, axis, window, error));
    window->output = input;
    if (input <= 0 || window->size == PYNN_UNKNOWN) {
        return PYNN_OK;
    }
    int64_t last_tap =
        ((int64_t)input - 1) * window->stride + ((int64_t)window->size - 1) * window->dilation;
    int32_t narrow;
    return pynn_narrow_size(node, last_tap, &narrow, error);
}

static pynn_status measure(const pynn_node *node, pynn_shape settled, pynn_volume_geometry *g,
                           pynn_error *error)
{
    const pynn_transpose_convolution *d = node->descriptor;
    int32_t axes = spatial_axes(node);
    PYNN_TRY(pynn_volume_begin(node, axes, d->layout, g, error));
    PYNN_TRY(pynn_expect_rank(node, PYNN_WEIGHTS, axes + 2, error));
    const int32_t *weights = node->inputs[PYNN_WEIGHTS]->shape.dims;
    bool natural =
        d->output_shape.count == 0 && node->inputs[PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE] == NULL;
    if (!natural) {
        PYNN_TRY(read_output_shape(node, settled, &g->output, error));
    }
    g->output.batch = g->input.batch;
    g->output.channels = weights[filter_axes(node).outputs];
    for (int32_t i = 0; i < axes; i++) {
        int32_t axis = PYNN_VOLUME_AXES - axes + i;
        g->windows[axis] = (pynn_window){.size = weights[filter_axes(node).first_spatial + i],
                                         .stride = d->stride[i],
                                         .dilation = d->dilation[i]};
        PYNN_TRY(place(node, i, g->input.size[axis], natural, &g->output.size[axis],
                       &g->windows[axis], error));
    }
    return PYNN_OK;
}

/* The shape rule may not go by the output's shape, which is what it decides. */
static pynn_status measure_afresh(const pynn_node *node, pynn_volume_geometry *g, pynn_error *error)
{
    return measure(node, PYNN_UNKNOWN_SHAPE, g, error);
}

static pynn_status measure_settled(const pynn_node *node, pynn_volume_geometry *g,
                                   pynn_error *error)
{
    return measure(node, node->outputs[0]->shape, g, error);
}

pynn_volume_geometry pynn_transpose_convolution_geometry_of(const pynn_node *node)
{
    return pynn_volume_geometry_of(node, measure_settled);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    return pynn_volume_infer(node, measure_afresh, outputs, error);
}

static pynn_volume_filter filter_of(const pynn_node *node)
{
    return (pynn_volume_filter){pynn_transpose_convolution_geometry_of(node), filter_axes(node),
                                true};
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    PYNN_TRY(pynn_expect_dtype(node, PYNN_TRANSPOSE_CONVOLUTION_OUTPUT_SHAPE, PYNN_INDICES, error));
    pynn_volume_filter filter = filter_of(node);
    return pynn_volume_filter_check(node, &filter, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_transpose_convolution *d = node->descriptor;
    pynn_volume_filter filter = filter_of(node);
    pynn_weighted_sum sum;
    PYNN_TRY(pynn_weighted_begin(node, filter.geometry.output.channels, d->activation,
                                 pynn_convolution_float_product(node), context, &sum, error));
    return pynn_volume_filter_run(&filter, &sum, context, error);
}

static uint64_t macs(const pynn_node *node)
{
    pynn_volume_geometry g = pynn_transpose_convolution_geometry_of(node);
    return pynn_volume_filter_macs(node, &g.input);
}

static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    bool planar = node->type == &pynn_type_transpose_convolution2d;
    traits->weights_follow_layout = planar;
    traits->widens = traits->weighted = planar;
    traits->weights_channel_axis = planar ? 0 : 3;
}

#define TRANSPOSE_CONVOLUTION_TYPE(type_name, type_fields)                                         \
    {                                                                                              \
        .name = (type_name),                                                                       \
        .flags = PYNN_PER_AXIS,                                                                    \
        .dtypes = PYNN_FLOATS | PYNN_QUANTIZED,                                                    \
        .fields = (type_fields),                                                                   \
        .defaults = &defaults,                                                                     \
        .descriptor_size = sizeof(pynn_transpose_convolution),                                     \
        .inputs = inputs,                                                                          \
        .output_count = 1,                                                                         \
        .infer = infer,                                                                            \
        .check = check,                                                                            \
        .run = run,                                                                                \
        .traits = {.layout = PYNN_MEMBER(pynn_transpose_convolution, layout),                      \
                   .needs_channels_last = true,                                                    \
                   .clamp = PYNN_MEMBER(pynn_transpose_convolution, activation),                   \
                   .axis_lists = {PYNN_MEMBER(pynn_transpose_convolution, output_shape)},          \
                   .linear = true,                                                                 \
                   .quadratic = true},                                                             \
        .adjust_traits = adjust_traits,                                                            \
        .macs = macs,                                                                              \
    }

const pynn_layer_type pynn_type_transpose_convolution2d =
    TRANSPOSE_CONVOLUTION_TYPE("TransposeConvolution2d", fields2d);
const pynn_layer_type pynn_type_transpose_convolution3d =
    TRANSPOSE_CONVOLUTION_TYPE("TransposeConvolution3d", fields3d);
