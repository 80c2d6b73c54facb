/* A convolution whose groups are single channels becomes a depthwise one, which is far faster. */
#include "rewrite/rules.h"

#include "layers/matrix/convolution.h"
#include "layers/matrix/dynamic_range.h"

/* Only the matrix kernels change an integer's type, take int16 with a zero point, or quantize
 * their own input. */
static bool has_depthwise_kernel(const pynn_node *node)
{
    const pynn_tensor *data = node->inputs[PYNN_DATA];
    return (pynn_dtype_in(data->dtype, PYNN_FLOATS) && !pynn_is_dynamic_range(node)) ||
           (pynn_dtype_in(data->dtype, PYNN_QUANTIZED) && data->dtype == node->outputs[0]->dtype &&
            (data->dtype != PYNN_INT16 || pynn_zero_point(data, 0) == 0));
}

static bool has_single_channel_groups(const pynn_match *match)
{
    const pynn_node *node = &match->root->node;
    return node->type == &pynn_type_convolution2d &&
           ((const pynn_convolution *)node->descriptor)->layout == PYNN_NHWC &&
           node->inputs[PYNN_WEIGHTS]->shape.dims[0] > 1 &&
           node->inputs[PYNN_DATA]->shape.dims[3] != 0 &&
           node->inputs[PYNN_DATA]->shape.dims[3] != 1 &&
           node->inputs[PYNN_WEIGHTS]->shape.dims[3] == 1 && has_depthwise_kernel(node);
}

static pynn_status make_depthwise(const pynn_match *match, pynn_error *error)
{
    static const int32_t outputs_last[] = {3, 1, 2, 0};
    pynn_layer *layer = match->root;
    pynn_slot *weights;
    PYNN_TRY(pynn_transposed(match->rewriter, layer->inputs[PYNN_WEIGHTS].source,
                             (pynn_ints){4, outputs_last}, &weights, error));
    if (weights == NULL) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_reconnect(match->rewriter, layer, PYNN_WEIGHTS, weights, error));
    return pynn_restate(layer, &pynn_type_depthwise_convolution2d, layer->node.descriptor, error);
}

const pynn_rule pynn_make_depthwise[] = {
    {.when = has_single_channel_groups, .apply = make_depthwise},
    {0},
};
