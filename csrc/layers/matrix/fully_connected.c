/* FullyConnected multiplies each row of its input by a matrix of weights, and adds a bias. */
#include "layers/matrix/fully_connected.h"

#include "graph/symbolic.h"
#include "layers/common/expect.h"
#include "layers/common/poll.h"
#include "layers/matrix/dynamic_range.h"

static const char *const batch_names[] = {"first_axis", "flatten", "keep_dims", NULL};

static const pynn_field fields[] = {
    PYNN_FIELD(pynn_fully_connected, transpose_weights, BOOL),
    PYNN_FIELD(pynn_fully_connected, activation, CHOICE, .choices = pynn_clamp_names),
    PYNN_FIELD(pynn_fully_connected, batch, CHOICE, .choices = batch_names),
    PYNN_ARITHMETIC_FIELD(pynn_fully_connected),
    PYNN_FIELD(pynn_fully_connected, quantize_input, BOOL),
    {0},
};

static int32_t output_axis(const pynn_node *node)
{
    const pynn_fully_connected *d = node->descriptor;
    return d->transpose_weights ? 0 : 1;
}

pynn_fully_connected_geometry pynn_fully_connected_geometry_of(const pynn_node *node)
{
    const pynn_fully_connected *d = node->descriptor;
    const pynn_shape *input = &node->inputs[PYNN_DATA]->shape;
    const int32_t *weights = node->inputs[PYNN_WEIGHTS]->shape.dims;
    pynn_fully_connected_geometry g = {PYNN_UNKNOWN, weights[1 - output_axis(node)],
                                       weights[output_axis(node)]};
    int32_t elements = pynn_elements(node->inputs[PYNN_DATA]);
    if (d->batch == PYNN_BATCH_FIRST_AXIS) {
        g.rows = input->dims[0];
    } else if (d->batch == PYNN_BATCH_KEEP_DIMS || g.inputs == 0) {
        g.rows = pynn_shape_product(input, 0, input->rank - 1);
    } else if (elements != PYNN_UNKNOWN && g.inputs != PYNN_UNKNOWN) {
        g.rows = elements / g.inputs;
    }
    return g;
}

static pynn_status infer(const pynn_node *node, pynn_shape *outputs, pynn_error *error)
{
    const pynn_fully_connected *d = node->descriptor;
    const pynn_shape *input = &node->inputs[PYNN_DATA]->shape;
    PYNN_TRY(pynn_expect_rank(node, PYNN_WEIGHTS, 2, error));
    if (input->rank == 0) {
        return pynn_node_invalid(node, error, "the input is a scalar, expected at least one axis");
    }
    pynn_fully_connected_geometry g = pynn_fully_connected_geometry_of(node);
    outputs[0] = d->batch == PYNN_BATCH_KEEP_DIMS ? *input : (pynn_shape){2, {g.rows}};
    outputs[0].dims[outputs[0].rank - 1] = g.outputs;
    return PYNN_OK;
}

static void infer_sizes(const pynn_layer *layer, int32_t rank, pynn_term *sizes)
{
    const pynn_fully_connected *d = layer->node.descriptor;
    const pynn_slot *data = pynn_source(layer, PYNN_DATA);
    const pynn_slot *weights = pynn_source(layer, PYNN_WEIGHTS);
    for (int32_t axis = 0; axis < rank - 1; axis++) {
        sizes[axis] = pynn_size_of(data, axis);
    }
    if (d->batch == PYNN_BATCH_FLATTEN) {
        sizes[0] = pynn_term_quotient(pynn_sizes_product(data, 0, data->tensor.shape.rank),
                                      pynn_size_of(weights, 1 - output_axis(&layer->node)));
    }
    sizes[rank - 1] = pynn_size_of(weights, output_axis(&layer->node));
}

static pynn_status check(const pynn_node *node, pynn_error *error)
{
    const pynn_fully_connected *d = node->descriptor;
    const pynn_shape *input = &node->inputs[PYNN_DATA]->shape;
    pynn_fully_connected_geometry g = pynn_fully_connected_geometry_of(node);
    bool fits;
    if (d->batch == PYNN_BATCH_FLATTEN) {
        fits = g.rows == PYNN_UNKNOWN || !pynn_dims_differ(pynn_elements(node->inputs[PYNN_DATA]),
                                                           (int64_t)g.rows * g.inputs);
    } else {
        int32_t first = d->batch == PYNN_BATCH_KEEP_DIMS ? input->rank - 1 : 1;
        fits = !pynn_dims_differ(pynn_shape_product(input, first, input->rank), g.inputs);
    }
    if (!fits) {
        return pynn_node_invalid(node, error,
                                 "the weights, of shape %s, take rows of %d, which an input of "
                                 "shape %s does not give under batch='%s'",
                                 pynn_shape_text(&node->inputs[PYNN_WEIGHTS]->shape).text, g.inputs,
                                 pynn_shape_text(input).text, batch_names[d->batch]);
    }
    return pynn_weighted_check(node, output_axis(node), error);
}

static pynn_status run(const pynn_node *node, pynn_context *context, pynn_error *error)
{
    const pynn_fully_connected *d = node->descriptor;
    pynn_fully_connected_geometry g = pynn_fully_connected_geometry_of(node);
    pynn_weighted_sum sum;
    PYNN_TRY(pynn_weighted_begin(node, g.outputs, d->activation,
                                 pynn_fully_connected_float_product(node), context, &sum, error));
    if (d->dynamic_range && !sum.is_integer) {
        PYNN_TRY(pynn_round_to_steps(&sum.data, g.rows, g.inputs, context, error));
    }
    if (pynn_rounds_runs(node)) {
        PYNN_TRY(pynn_round_runs(&sum.data, g.rows * g.inputs, context, error));
    }
    int32_t output_step = d->transpose_weights ? g.inputs : 1;
    int32_t input_step = d->transpose_weights ? 1 : g.outputs;
    for (int32_t i = 0; i < g.rows * g.outputs; i++) {
        PYNN_TRY(pynn_poll_at(context, i, error));
        int32_t row = i / g.outputs;
        int32_t channel = i % g.outputs;
        pynn_accumulator total = {0};
        pynn_weighted_add(&sum, &total, g.inputs, row * g.inputs, 1, channel * output_step,
                          input_step);
        pynn_weighted_store(&sum, total, channel, i);
    }
    return PYNN_OK;
}

static uint64_t macs(const pynn_node *node)
{
    return (uint64_t)pynn_elements(node->outputs[0]) *
           pynn_fully_connected_geometry_of(node).inputs;
}

static void adjust_traits(const pynn_node *node, pynn_traits *traits)
{
    const pynn_fully_connected *d = node->descriptor;
    traits->weights_channel_axis = d->transpose_weights ? 0 : 1;
}

const pynn_layer_type pynn_type_fully_connected = {
    .name = "FullyConnected",
    .flags = PYNN_PER_AXIS | PYNN_COMPACT_WEIGHTS,
    .dtypes = PYNN_FLOATS | PYNN_QUANTIZED,
    .fields = fields,
    .descriptor_size = sizeof(pynn_fully_connected),
    .inputs = pynn_weighted_inputs,
    .output_count = 1,
    .infer = infer,
    .infer_sizes = infer_sizes,
    .check = check,
    .run = run,
    .traits = {.widens = true,
               .weighted = true,
               .takes_narrow_weights = true,
               .linear = true,
               .clamp = PYNN_MEMBER(pynn_fully_connected, activation)},
    .adjust_traits = adjust_traits,
    .macs = macs,
};
