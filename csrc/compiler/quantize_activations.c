/* The option quantize_activations: marks the layers that it applies to. */
#include "compiler/passes.h"
#include "layers/common/image.h"
#include "layers/matrix/dynamic_range.h"
#include "layers/matrix/fully_connected.h"
#include "layers/matrix/weighted_sum.h"
#include "operators/weighted.h"
#include "tensor/blocks.h"

/* A longer sum could overflow 32 bits. */
enum { MOST_TERMS = 1 << 16 };

static bool has_symmetric_bytes(const pynn_tensor *weights)
{
    return weights->dtype == PYNN_INT8 && pynn_is_quantized(weights) && !pynn_is_compact(weights) &&
           pynn_has_one_zero_point(weights) && pynn_zero_point(weights, 0) == 0;
}

/* FullyConnected also rounds its rows for the 4-bit weights that pynn_rounds_runs names. */
static void mark_runs(const pynn_node *node)
{
    if (node->type == &pynn_type_fully_connected && pynn_is_compact(node->inputs[PYNN_WEIGHTS])) {
        ((pynn_fully_connected *)node->descriptor)->quantize_input = true;
    }
}

static pynn_status mark(const pynn_match *match, pynn_error *error)
{
    (void)error;
    const pynn_node *node = &match->root->node;
    mark_runs(node);
    bool *flag = pynn_dynamic_range_flag(node);
    if (flag == NULL) {
        return PYNN_OK;
    }
    const pynn_tensor *weights = node->inputs[PYNN_WEIGHTS];
    const pynn_tensor *bias = node->inputs[PYNN_BIAS];
    pynn_traits traits = pynn_traits_of(node);
    int32_t terms = traits.weights_channel_axis != 0
                        ? weights->shape.dims[0]
                        : pynn_shape_product(&weights->shape, 1, weights->shape.rank);
    const pynn_layout *layout = pynn_member_of(node->descriptor, traits.layout);
    bool filters_channels = layout != NULL && pynn_image_of(&weights->shape, *layout).channels == 1;
    *flag = !filters_channels && node->inputs[PYNN_DATA]->dtype == PYNN_FLOAT32 &&
            node->outputs[0]->dtype == PYNN_FLOAT32 && pynn_weights_are_constant(node) &&
            has_symmetric_bytes(weights) && terms <= MOST_TERMS &&
            (bias == NULL || bias->dtype == PYNN_FLOAT32);
    return PYNN_OK;
}

const pynn_rule pynn_quantize_activations[] = {{.apply = mark}, {0}};
