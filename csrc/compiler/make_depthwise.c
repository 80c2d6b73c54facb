/* A convolution whose groups are single channels is a depthwise one, which has far faster kernels.
 */
#include "compiler/passes.h"

#include "layers/convolution.h"

pynn_status pynn_make_depthwise(pynn_layer *layer, pynn_pass_state *state, pynn_error *error)
{
    static const int32_t outputs_last[] = {3, 1, 2, 0};
    const pynn_node *node = &layer->node;
    if (node->type != &pynn_type_convolution2d || state->method != PYNN_METHOD_AUTO ||
        ((const pynn_convolution *)node->descriptor)->layout != PYNN_NHWC ||
        node->inputs[PYNN_DATA]->shape.dims[3] <= 1 ||
        node->inputs[PYNN_WEIGHTS]->shape.dims[3] != 1) {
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
