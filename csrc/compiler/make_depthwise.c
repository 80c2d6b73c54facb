/* A convolution whose groups are single channels becomes a depthwise one, which is far faster. */
#include "compiler/passes.h"

#include "layers/matrix/convolution.h"

/* Only the matrix kernels change an integer's type, or take int16 with a zero point. */
static bool has_depthwise_kernel(const pynn_node *node)
{
    const pynn_tensor *data = node->inputs[PYNN_DATA];
    return pynn_dtype_in(data->dtype, PYNN_FLOATS) ||
           (data->dtype == node->outputs[0]->dtype &&
            (data->dtype != PYNN_INT16 || pynn_zero_point(data, 0) == 0));
}

pynn_status pynn_make_depthwise(pynn_layer *layer, pynn_pass_state *state, pynn_error *error)
{
    static const int32_t outputs_last[] = {3, 1, 2, 0};
    const pynn_node *node = &layer->node;
    if (node->type != &pynn_type_convolution2d || state->method != PYNN_METHOD_AUTO ||
        ((const pynn_convolution *)node->descriptor)->layout != PYNN_NHWC ||
        node->inputs[PYNN_DATA]->shape.dims[3] <= 1 ||
        node->inputs[PYNN_WEIGHTS]->shape.dims[3] != 1 || !has_depthwise_kernel(node)) {
        return PYNN_OK;
    }
    pynn_slot *weights;
    PYNN_TRY(pynn_transposed(layer->inputs[PYNN_WEIGHTS].source, (pynn_ints){4, outputs_last},
                             state, &weights, error));
    if (weights != NULL) {
        PYNN_TRY(pynn_layer_connect(layer, PYNN_WEIGHTS, weights, error));
        layer->node.type = &pynn_type_depthwise_convolution2d;
    }
    return PYNN_OK;
}
