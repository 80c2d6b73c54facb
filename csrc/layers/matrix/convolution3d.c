/* Convolution3d correlates a volume with one filter per output channel. */
#include "layers/matrix/convolution3d.h"

#include "layers/common/expect.h"
#include "layers/matrix/volume_filter.h"

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_convolution3d, stride, SPATIAL, .axes = 3),
    PYNN_FIELD(pynn_convolution3d, padding, PADDING, .axes = 3),
    PYNN_FIELD(pynn_convolution3d, dilation, SPATIAL, .axes = 3),
    PYNN_FIELD(pynn_convolution3d, activation, CHOICE, .choices = pynn_clamp_names),
    PYNN_FIELD(pynn_convolution3d, layout, CHOICE, .choices = pynn_volume_layout_names),
    PYNN_ARITHMETIC_FIELD(pynn_convolution3d),
    {0},
};

static const pynn_convolution3d defaults = {.stride = {1, 1, 1}, .dilation = {1, 1, 1}};

static const pynn_filter_axes dhwio = {.first_spatial = 0, .inputs = 3, .outputs = 4};

static pynn_status measure(const pynn_node *node, pynn_volume_geometry *g, pynn_error *error)
{
    const pynn_convolution3d *d = node->descriptor;
    PYNN_TRY(pynn_volume_begin(node, 3, d->layout, g, error));
    PYNN_TRY(pynn_expect_rank(node, PYNN_WEIGHTS, 5, error));
    const int32_t *weights = node->inputs[PYNN_WEIGHTS]->shape.dims;
    g->output.channels = weights[dhwio.outputs];
    for (int32_t axis = 0; axis < PYNN_VOLUME_AXES; axis++) {
        pynn_window *window = &g->windows[axis];
        *window =
            (pynn_window){g->input.size[axis], weights[axis], d->stride[axis], d->dilation[axis]};
        PYNN_TRY(pynn_window_place(node, &d->padding, axis, window, error));
        g->output.size[axis] = window->output;
    }
    return PYNN_OK;
}

pynn_volume_geometry pynn_convolution3d_geometry_of(const pynn_node *node)
{
    return pynn_volume_geometry_of(node, measure);
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    return pynn_volume_infer(node, measure, outputs, error);
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    pynn_volume_filter filter = {pynn_convolution3d_geometry_of(node), dhwio};
    return pynn_volume_filter_check(node, &filter, error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_convolution3d *d = node->descriptor;
    pynn_volume_filter filter = {pynn_convolution3d_geometry_of(node), dhwio};
    pynn_weighted_sum sum;
    PYNN_TRY(pynn_weighted_begin(node, filter.geometry.output.channels, d->activation,
                                 pynn_convolution_float_product(node), context, &sum, error));
    return pynn_volume_filter_run(&filter, &sum, context, error);
}

static uint64_t macs(const pynn_node *node)
{
    pynn_volume_geometry g = pynn_convolution3d_geometry_of(node);
    return pynn_volume_filter_macs(node, &g.output);
}

const pynn_layer_type pynn_type_convolution3d = {
    .name = "Convolution3d",
    .flags = PYNN_PER_AXIS,
    .dtypes = PYNN_FLOATS | PYNN_QUANTIZED,
    .fields = fields,
    .defaults = &defaults,
    .descriptor_size = sizeof(pynn_convolution3d),
    .inputs = pynn_weighted_inputs,
    .output_count = 1,
    .infer = infer,
    .check = check,
    .run = run,
    .traits = {.layout = PYNN_MEMBER(pynn_convolution3d, layout),
               .needs_channels_last = true,
               .clamp = PYNN_MEMBER(pynn_convolution3d, activation),
               .linear = true,
               .weights_channel_axis = 4},
    .macs = macs,
};
