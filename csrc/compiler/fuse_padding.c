/* Lets a convolution or a max pooling do the zero padding of the Pad before it. */
#include "compiler/passes.h"

#include "layers/matrix/convolution.h"
#include "layers/movement/pad.h"
#include "layers/spatial/pooling.h"
#include "tensor/elements.h"
#include "tensor/finite.h"

enum { LARGEST_AMOUNT = 1 << 16 };

/* The amounts of a layer that only surrounds NHWC images with zeros, or NULL. */
static const int32_t *zero_border(const pynn_node *node)
{
    if (node->type != &pynn_type_pad || !pynn_node_ranks_known(node)) {
        return NULL;
    }
    const pynn_pad *d = node->descriptor;
    const pynn_tensor *value = node->inputs[PYNN_PAD_VALUE];
    if (d->mode != PYNN_PAD_CONSTANT || d->padding.count != 8 ||
        node->inputs[PYNN_PAD_PADDING] != NULL || (value != NULL && value->data == NULL) ||
        !pynn_same_encoding(node->inputs[0], node->outputs[0])) {
        return NULL;
    }
    int64_t element = 0;
    pynn_tensor filler = *node->outputs[0];
    filler.data = &element;
    pynn_pad_element(node, &element);
    const int32_t *amounts = d->padding.values;
    for (int32_t i = 0; i < 8; i++) {
        if (amounts[i] < 0 || amounts[i] > (i >= 2 && i < 6 ? LARGEST_AMOUNT : 0)) {
            return NULL;
        }
    }
    return pynn_load_real(&filler, 0) == 0 ? amounts + 2 : NULL;
}

/* A maximum ignores its own padding, which is the same as zeros only among values of at least 0,
 * and only while every window still covers some input. */
static bool pooling_can_pad(const pynn_layer *pool, pynn_layer *pad, const int32_t *amounts)
{
    const pynn_pooling *d = pool->node.descriptor;
    pynn_layer *producer = pad->inputs[0].source->layer;
    if (producer->node.type != &pynn_type_convolution2d) {
        return false;
    }
    bool fits =
        d->kind == PYNN_POOL_MAX && d->rounding == PYNN_POOL_FLOOR &&
        pynn_clamp_bounds(*(pynn_clamp_kind *)pynn_named_member(producer, "activation")).low == 0;
    for (int32_t i = 0; i < 4; i++) {
        fits = fits && d->stride[i / 2] > 0 && d->padding.amounts[i / 2][i % 2] == 0 &&
               amounts[i] < d->size[i / 2];
    }
    return fits;
}

/* A convolution skips its own padding, which is the same as zeros only for finite weights. */
static bool convolution_can_pad(const pynn_layer *layer, pynn_pass_state *state)
{
    const pynn_tensor *weights = layer->node.inputs[PYNN_WEIGHTS];
    return pynn_afford(state, pynn_tensor_bytes(weights)) && pynn_is_finite(weights);
}

pynn_status pynn_fuse_padding(pynn_layer *layer, pynn_pass_state *state, pynn_error *error)
{
    const pynn_layer_type *type = layer->node.type;
    if (type != &pynn_type_convolution2d && type != &pynn_type_depthwise_convolution2d &&
        type != &pynn_type_pooling2d) {
        return PYNN_OK;
    }
    pynn_layer *pad = layer->inputs[0].source->layer;
    const int32_t *amounts = zero_border(&pad->node);
    pynn_padding *padding = pynn_named_member(layer, "padding");
    if (amounts == NULL || padding->same ||
        *(pynn_layout *)pynn_named_member(layer, "layout") != PYNN_NHWC ||
        !(type == &pynn_type_pooling2d ? pooling_can_pad(layer, pad, amounts)
                                       : convolution_can_pad(layer, state))) {
        return PYNN_OK;
    }
    pynn_padding total = *padding;
    for (int32_t i = 0; i < 4; i++) {
        if (__builtin_add_overflow(amounts[i], padding->amounts[i / 2][i % 2],
                                   &total.amounts[i / 2][i % 2])) {
            return PYNN_OK;
        }
    }
    *padding = total;
    if (pad->outputs->connection_count == 1) {
        pad->absorbed = layer->absorbed;
        layer->absorbed = pad;
    }
    return pynn_layer_connect(layer, 0, pad->inputs[0].source, error);
}
