/* Gives a ReLU-like Activation to the layer before it. */
#include "compiler/passes.h"

#include "layers/elementwise/activation.h"
#include "layers/elementwise/binary.h"

static const pynn_layer_type *const clamping[] = {
    &pynn_type_convolution2d,
    &pynn_type_depthwise_convolution2d,
    &pynn_type_transpose_convolution2d,
    &pynn_type_fully_connected,
    &pynn_type_pooling2d,
    NULL,
};

static pynn_clamp_kind *clamp_of(pynn_layer *layer)
{
    if (pynn_node_is(&layer->node, &pynn_type_elementwise_binary)) {
        pynn_binary *d = (pynn_binary *)layer->node.descriptor;
        return d->function <= PYNN_BINARY_MUL ? &d->activation : NULL;
    }
    return pynn_node_among(&layer->node, clamping) ? pynn_named_member(layer, "activation") : NULL;
}

pynn_status pynn_fuse_clamp(pynn_layer *layer, pynn_pass_state *state, pynn_error *error)
{
    (void)state;
    (void)error;
    const pynn_node *node = &layer->node;
    pynn_bounds bounds;
    if (!pynn_node_is(node, &pynn_type_activation) ||
        !pynn_activation_bounds(node->descriptor, &bounds) ||
        !pynn_same_encoding(node->inputs[0], node->outputs[0])) {
        return PYNN_OK;
    }
    pynn_layer *producer = pynn_sole_producer(layer, 0);
    pynn_clamp_kind *clamp = producer != NULL ? clamp_of(producer) : NULL;
    if (clamp == NULL || *clamp != PYNN_CLAMP_NONE) {
        return PYNN_OK;
    }
    for (pynn_clamp_kind kind = PYNN_CLAMP_RELU; pynn_clamp_names[kind] != NULL; kind++) {
        if (pynn_clamp_bounds(kind).low == bounds.low &&
            pynn_clamp_bounds(kind).high == bounds.high) {
            *clamp = kind;
            pynn_absorb(producer, layer);
            break;
        }
    }
    return PYNN_OK;
}
